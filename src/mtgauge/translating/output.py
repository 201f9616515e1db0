"""Writes translations: as lines, as the input's table with more columns, or into its own file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output, PathLike
from mtgauge.core.segments import Segment
from mtgauge.formats.inputs import Filling
from mtgauge.formats.registry import TABLES
from mtgauge.formats.write import (
    SUFFIXES,
    localisation_for,
    output_for,
    output_format,
    write_rows,
    write_translations,
)
from mtgauge.translating.protocol import Translation

if TYPE_CHECKING:
    from mtgauge.translating.run import Run

Translated = Iterable[tuple[Segment, Translation]]
LINE_COLUMNS = {"source", "document"}


def translation_output(run: "Run", path: PathLike | None, asked: str | None) -> tuple[Output, str]:
    """The output, and the format asked for, or else its extension's, or else the input's kind.

    It refuses an output that would replace a file of the run's, other than its own table or
    localisation file.
    """
    segments = run.whole
    suffix = Path(str(path or "").lower().removesuffix(".gz")).suffix
    in_place = segments.snapshot is not None and segments.snapshot.is_of(path)
    if asked or suffix in SUFFIXES or suffix == ".xml":
        form = output_format(path, asked)
    elif segments.localisation and segments.format and (in_place or not suffix):
        form = segments.format.name
    else:
        is_table = segments.dialect or not LINE_COLUMNS.issuperset(segments.columns)
        form = "tsv" if in_place or (is_table and not suffix) else "text"
    output, form = output_for(segments.with_files(*run.files), path, form)
    if form == "html":
        raise InputError("translate writes no page. Write a table, and score that with -o x.html.")
    if form not in ("text", *TABLES):
        localisation_for(segments, form)
    return output, form


def write_output(run: "Run", results: Translated, output: Output, form: str) -> list[str]:
    """Returns a message for each translation that a localisation file could not take."""
    if form == "text":
        with output.text() as out:
            for _, result in results:
                out.write(" ".join((result.text or "").splitlines()) + "\n")
    elif form in TABLES:
        # Of a localisation file's own columns, these two say only that the segment was empty.
        stale = ("translation", "status") if run.whole.localisation else ()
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
        return write_translations((_filling(result) for _, result in results), run.whole, output)
    return []


def _filling(result: Translation) -> Filling | None:
    if result.text is None:
        return None
    return Filling(result.text, result.notes, result.match if result.is_fuzzy else None)


def _extra_columns(run: "Run", metric: str | None) -> list[str]:
    wanted = {"match": run.has_memory, metric or "": metric, "routed": run.routing.fallback}
    return [name for name, present in wanted.items() if present]


def _values(run: "Run", result: Translation, metric: str | None) -> dict[str, Any]:
    extra = {"match": result.match, metric: result.score, "routed": result.routed}
    values: dict[str, Any] = {"translation": result.text, "engine": result.engine}
    values |= {name: extra[name] for name in _extra_columns(run, metric)}
    return values | ({"notes": list(result.notes)} if result.notes else {})
