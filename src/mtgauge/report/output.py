"""Where results go: into a table, onto a page, or back into the input's own file."""

from collections.abc import Sequence

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike
from mtgauge.core.languages import AssumedPair
from mtgauge.core.segments import result_values
from mtgauge.formats.records import result_columns
from mtgauge.formats.registry import TABLES
from mtgauge.formats.write import output_for, write_annotated, write_rows
from mtgauge.scoring.options import EVERYTHING, Keep
from mtgauge.scoring.results import Results, Stream


def write_results(
    results: Stream | Results,
    path: PathLike | None,
    form: str,
    keep: Keep = EVERYTHING,
    warnings: Sequence[str] = (),
) -> None:
    """Write one result for each segment. A page shows the `warnings`, which may grow meanwhile."""
    segments = results.segments
    if keep.is_filter:
        output = Output(path, segments.files)
    else:
        output, form = output_for(segments, path, form)
    check_filter(keep, form)
    if form in TABLES:
        rows = ((r.segment.fields, result_values(r)) if keep(r) else None for r in results)
        added = result_columns(results.metrics, bool(results.statement))
        numbers = [metric.name for metric in results.metrics]
        write_rows(rows, segments, added, output, form, numbers, keep.is_filter)
    elif form == "html":
        from mtgauge.report.review import review_page

        with output.text() as out:
            out.write(review_page(results, warnings))
    elif form == "wmt":
        from mtgauge.formats.ratings import write_submission

        is_named = all(pair and not isinstance(pair, AssumedPair) for pair in segments.pairs)
        if len(results.scorers) > 1 or not is_named:
            raise InputError(
                "A WMT submission takes one metric, and the language pair, "
                f"as in {option('pair', 'en-de')}."
            )
        with output.text() as out:
            write_submission(results, results.scorers[0].footprint(), out)
    else:
        write_annotated(results, segments, output, form)


def check_filter(keep: Keep, form: str) -> None:
    if keep.is_filter and form not in (*TABLES, "table"):
        raise InputError(f"Segments cannot be left out of {form}. Write {', '.join(TABLES)}.")
