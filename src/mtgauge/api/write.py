"""`mtgauge.write`: results to a file."""

from typing import Any

from mtgauge.api.arguments import check_keywords
from mtgauge.api.keep import Keep
from mtgauge.api.output import output_format, write_results
from mtgauge.api.score import Results
from mtgauge.errors import InputError
from mtgauge.files import PathLike


def write(results: Results, output: PathLike, *, format: str | None = None, **keep: Any) -> None:
    """Save what `score` or `triage` gave, in the format of the file's extension.

    An XLIFF, TMX, PO or Excel file that `mtgauge.read` gave comes back with the results added.
    `keep` holds the options of `Keep`, such as `keep_above=70`.
    """
    check_keywords(write, keep, Keep)
    if not isinstance(results, Results) or len(results) != len(results.segments):
        raise InputError("Pass the whole of what mtgauge.score or mtgauge.triage returned.")
    form = output_format(output, format)
    decided = any(result.decision for result in results)
    statement = getattr(results, "statement", "")
    write_results(
        results, results.segments, results, output, form, decided, statement, Keep(**keep)
    )
