"""Where results go: into a table, onto a page, or back into the input's own file."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output, PathLike
from mtgauge.core.segments import Metric, Result
from mtgauge.formats.inputs import Input
from mtgauge.formats.records import result_columns, result_values
from mtgauge.formats.registry import TABLES
from mtgauge.formats.write import output_for, write_annotated, write_rows
from mtgauge.scoring.totals import EVERYTHING, Keep


class Signed(Protocol):
    """What the results came from, such as an `Evaluator`."""

    @property
    def metrics(self) -> Sequence[Metric]: ...

    @property
    def signatures(self) -> Mapping[str, str]: ...


def write_results(
    results: Iterable[Result],
    segments: Input,
    scoring: Signed,
    path: PathLike | None,
    form: str,
    decided: bool = False,
    statement: str = "",
    keep: Keep = EVERYTHING,
    warnings: Sequence[str] = (),
) -> None:
    """Write one result for each segment: as a table, as a page, or into the input's own file.

    `decided` says that the results have decisions, and `statement` what those promise. A page
    shows the `warnings`, which may grow while the results come.
    """
    if keep.is_filter:
        output = Output(path, segments.files)
    else:
        output, form = output_for(segments, path, form)
    check_filter(keep, form)
    if form in TABLES:
        rows = ((r.segment.fields, result_values(r)) if keep(r) else None for r in results)
        added = result_columns(scoring.metrics, decided)
        numbers = [metric.name for metric in scoring.metrics]
        write_rows(rows, segments, added, output, form, numbers, keep.is_filter)
    elif form == "html":
        from mtgauge.report.review import write_review

        with output.text() as out:
            metrics, signatures = scoring.metrics, scoring.signatures
            write_review(results, segments, metrics, signatures, out, statement, warnings)
    else:
        write_annotated(results, segments, output, form)


def check_filter(keep: Keep, form: str) -> None:
    if keep.is_filter and form not in (*TABLES, "table"):
        raise InputError(f"Segments cannot be left out of {form}. Write {', '.join(TABLES)}.")
