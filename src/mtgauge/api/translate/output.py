"""Writes translations: as lines, as the input's table with more columns, or into its own file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mtgauge.api.output import (
    SUFFIXES,
    TABLES,
    native_for,
    output_format,
    own_format,
    text_output,
    write_rows,
    write_translations,
)
from mtgauge.api.translate.run import Run
from mtgauge.errors import InputError
from mtgauge.files import PathLike, protect
from mtgauge.segments import Segment
from mtgauge.translators.protocol import Translation

Translated = Iterable[tuple[Segment, Translation]]
LINE_COLUMNS = {"source", "document"}


def translation_format(run: Run, output: PathLike | None, asked: str | None) -> str:
    """The format asked for, or else that of the file's extension, or else the input's kind.

    It refuses an output that would replace a file of the run's, other than its own table or
    localisation file.
    """
    segments = run.whole
    suffix = Path(str(output or "").lower().removesuffix(".gz")).suffix
    if asked or suffix in SUFFIXES or suffix == ".xml":
        form = output_format(output, asked)
    elif segments.native and not suffix:
        form = segments.native.form
    else:
        is_table = segments.dialect or not LINE_COLUMNS.issuperset(segments.columns)
        form = "tsv" if is_table and not suffix else "text"
    form = own_format(segments, output) or form
    protect(output, [*run.files, *(segments.files if form == "text" else segments.beside)])
    if form == "html":
        raise InputError("translate writes no page. Write a table, and score that with -o x.html.")
    if form not in ("text", *TABLES):
        native_for(segments, form)
    return form


def write_output(run: Run, results: Translated, output: PathLike | None, form: str) -> list[str]:
    """Returns a message for each translation that a localisation file could not take."""
    if form == "text":
        with text_output(output) as out:
            for _, result in results:
                out.write(" ".join((result.text or "").splitlines()) + "\n")
    elif form in TABLES:
        # Of a localisation file's own columns, these two say only that the segment was empty.
        stale = ("translation", "status") if run.whole.native else ()
        table = replace(
            run.segments, columns=tuple(c for c in run.segments.columns if c not in stale)
        )
        metric = run.scorer.metric.name if run.scorer else None
        rows = (
            ({k: v for k, v in segment.fields.items() if k not in stale}, _values(run, one, metric))
            for segment, one in results
        )
        added = ["translation", "engine", *_extra_columns(run, metric), "notes"]
        write_rows(rows, table, added, output, form)
    else:
        return write_translations((result.text for _, result in results), run.whole, output)
    return []


def _extra_columns(run: Run, metric: str | None) -> list[str]:
    wanted = {"match": run.has_memory, metric or "": metric, "routed": run.routing.fallback}
    return [name for name, present in wanted.items() if present]


def _values(run: Run, result: Translation, metric: str | None) -> dict[str, Any]:
    extra = {"match": result.match, metric: result.score, "routed": result.routed}
    values: dict[str, Any] = {"translation": result.text, "engine": result.engine}
    values |= {name: extra[name] for name in _extra_columns(run, metric)}
    notes = [*filter(None, [result.reason]), *(flag.detail for flag in result.flags)]
    return values | ({"notes": notes} if notes else {})
