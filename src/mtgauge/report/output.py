"""Where results go: into a table, onto a page, or back into the input's own file."""

from collections.abc import Iterator, Sequence

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike
from mtgauge.core.languages import AssumedPair
from mtgauge.core.segments import Result, result_values
from mtgauge.formats.duplicates import repeats
from mtgauge.formats.records import result_columns
from mtgauge.formats.registry import TABLES
from mtgauge.formats.write import output_for, write_annotated, write_lines, write_rows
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
    if form == "lines":
        write_lines((r.segment for r, kept in _judged(results, keep) if kept), segments, path)
        return
    if keep.is_filter:
        output = Output(path, segments.files)
    else:
        output, form = output_for(segments, path, form)
    check_filter(keep, form)
    if form in TABLES:
        rows = (
            (r.segment.fields, result_values(r)) if kept else None
            for r, kept in _judged(results, keep)
        )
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
        if len(results.metrics) > 1 or not is_named:
            raise InputError(
                "A WMT submission takes one metric, and the language pair, "
                f"as in {option('pair', 'en-de')}."
            )
        with output.text() as out:
            write_submission(
                results, results.scorers[0].footprint() if results.scorers else None, out
            )
    else:
        write_annotated(results, segments, output, form)


def _judged(results: Stream | Results, keep: Keep) -> Iterator[tuple[Result, bool]]:
    """Yield each result, and whether to write it. A stream has marked its duplicates already."""
    if keep.drop_duplicates and isinstance(results, Results):
        pairs = zip(results, repeats(result.segment for result in results), strict=True)
        return ((result, keep(result) and not repeated) for result, repeated in pairs)
    return ((result, keep(result)) for result in results)


def check_filter(keep: Keep, form: str) -> None:
    if keep.is_filter and form not in (*TABLES, "lines", "table"):
        raise InputError(
            f"Segments cannot be left out of {form}. Write {', '.join(TABLES)} or lines."
        )
