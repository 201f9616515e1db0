"""Where results go: into a table, onto a page, or back into the input's own file."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.languages import AssumedPair
from mtgauge.core.segments import Result, result_values
from mtgauge.formats.duplicates import repeats
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import copy, copy_sources, is_folder, job_of, places_in
from mtgauge.formats.records import result_columns, result_types
from mtgauge.formats.registry import TABLES
from mtgauge.formats.write import (
    output_for,
    output_format,
    write_annotated,
    write_lines,
    write_rows,
)
from mtgauge.report.filtering import MEMORY, FilterReport, write_memory
from mtgauge.scoring.options import EVERYTHING, NOTHING_ASIDE, Keep, SetAside
from mtgauge.scoring.results import Results, Stream
from mtgauge.scoring.words import FORMAT as REPORT

FOLDER = "a folder"
"""The form in which each of a job's files is written back as what it is."""

log = logging.getLogger(__name__)


def write_results(
    results: Stream | Results,
    path: PathLike | None,
    form: str,
    keep: Keep = EVERYTHING,
    warnings: Sequence[str] = (),
    aside: SetAside = NOTHING_ASIDE,
) -> None:
    """Write one result for each segment. A page shows the `warnings`, which may grow meanwhile."""
    segments = results.segments
    check_filter(keep, form, aside)
    if keep.is_filter or form == "lines":
        _write_kept(results, path, form, keep, aside)
        return
    if form == FOLDER:
        _write_files(results, path or "")
        return
    output, form = output_for(segments, path, form)
    if form in TABLES:
        _write_table(_judged(results, keep), segments, results, output, form)
    elif form == "html":
        from mtgauge.report.review import review_page

        with output.text() as out:
            out.write(review_page(results, warnings))
    elif form == "wmt":
        from mtgauge.formats.ratings import write_submission

        is_named = all(pair and not isinstance(pair, AssumedPair) for pair in segments.pairs)
        if len(results.metrics) > 1 or not is_named:
            raise InputError(
                "A WMT submission takes one metric, and the language pair, "
                f"as in {option('pair', 'en-de')}."
            )
        footprint = results.scorers[0].footprint() if results.scorers else None
        with output.text() as out:
            write_submission(results, results.metrics[0], footprint, out)
    else:
        write_annotated(results, segments, output, form)


def _write_kept(
    results: Stream | Results, path: PathLike | None, form: str, keep: Keep, aside: SetAside
) -> None:
    """Write what a filter keeps, which replaces no input, and then what it sets aside."""
    segments = results.segments
    with FilterReport(segments, keep, aside, path, form) as report:
        judged = report.watch(_judged(results, keep))
        if form == "lines":
            write_lines((result.segment for result, kept in judged if kept), segments, path)
        elif form in MEMORY:
            reasons = ("" if kept else "dropped" for _, kept in judged)
            write_memory(reasons, segments, Output(path, segments.files), form)
        else:
            _write_table(judged, segments, results, Output(path, segments.files), form, True)


def _judged(results: Stream | Results, keep: Keep) -> Iterator[tuple[Result, bool]]:
    """Yield each result, and whether to write it. A stream has marked its duplicates already."""
    if keep.drop_duplicates and isinstance(results, Results):
        pairs = zip(results, repeats(result.segment for result in results), strict=True)
        return ((result, keep(result) and not repeated) for result, repeated in pairs)
    return ((result, keep(result)) for result in results)


def _write_table(
    results: Iterable[tuple[Result, bool]],
    segments: Input,
    run: Stream | Results,
    output: Output,
    form: str,
    filtered: bool = False,
) -> None:
    rows = ((r.segment.fields, result_values(r)) if kept else None for r, kept in results)
    added = result_columns(run.metrics, bool(run.statement))
    write_rows(rows, segments, added, output, form, result_types(run.metrics), filtered)


def form_for(segments: Input, path: PathLike | None, asked: str | None) -> str:
    """Do as `output_format`, but tell a folder that is to take a job's files."""
    if not (job_of(segments) and is_folder(path)):
        return output_format(path, asked)
    if asked:
        raise InputError(
            f"The folder {path} takes each file in its own format. Leave out {option('format')}."
        )
    return FOLDER


def _write_files(results: Stream | Results, folder: PathLike) -> None:
    """Write each of a job's files into the folder, with its results."""
    job, left = job_of(results.segments), iter(results)
    assert job is not None
    ours = {file for part in job.parts for file in part.files}
    others = [file for file in results.segments.files if file not in ours]
    if lacking := [part.name for part in job.parts if not part.format]:
        raise InputError(f"{lacking[0]} cannot be written again. Name a table or a page.")
    places = places_in(folder, job, [part.name for part in job.parts])
    for part, place in zip(job.parts, places, strict=True):
        assert part.format is not None
        # A record goes back without the job's column of paths.
        plain = (
            result.replace(segment=replace(result.segment, fields=_without_first(result)))
            for result in islice(left, len(part))
        )
        if not part.format.holds_notes:
            deque(plain, maxlen=0)
            copy(part.name, place)
            continue
        output, form = output_for(part.with_files(*others), place, part.format.name)
        if form in TABLES:
            _write_table(zip(plain, repeat(True)), part, results, output, form)
        else:
            write_annotated(plain, part, output, form)
    next(left, None)  # The run may have something to say at its end.
    copy_sources(folder, job)
    if bare := [part.name for part in job.parts if part.format and not part.format.holds_notes]:
        log.warning(
            "Files such as %s have no place for results, and are left as they were (%s in all). "
            "A page or a table shows their results.",
            *(bare[0], f"{len(bare):,}"),
        )


def _without_first(result: Result) -> dict[str, Any]:
    return dict(islice(result.segment.fields.items(), 1, None))


class ReportFile:
    """Where the report on a run's words goes: a page for .html, and otherwise JSON."""

    def __init__(self, path: PathLike, segments: Input, output: PathLike | None = None) -> None:
        """`output` is where the run's results go. It may be the input, which then changes."""
        if suffix_of(path) not in (".json", ".html"):
            raise InputError(f"The report {path} must end in .json or .html.")
        if output is not None and Path(path).resolve() == Path(output).resolve():
            raise InputError(
                f"Name different files with {option('output')} and {option('report')}."
            )
        Output(path, segments.files)
        self._path, self._name = path, segments.name

    def write(self, report: dict[str, Any]) -> None:
        from mtgauge.report.review import report_page

        is_page = suffix_of(self._path) == ".html"
        with Output(self._path).text() as out:
            out.write(report_page(report, self._name) if is_page else REPORT.dumps(report))


def check_filter(keep: Keep, form: str, aside: SetAside = NOTHING_ASIDE) -> None:
    if keep.is_filter and form not in (*TABLES, *MEMORY, "lines", "table"):
        raise InputError(
            f"Segments cannot be left out of {form}. Write {', '.join(TABLES)}, tmx or lines."
        )
    if aside != NOTHING_ASIDE and (form == "table" or not keep.is_filter):
        raise InputError(
            f"{option('dropped' if aside.dropped else 'conflicts')} goes with a filter, such as "
            f"{option('drop_duplicates', True)}, and with {option('output')}."
        )
