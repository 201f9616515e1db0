"""Where results go: standard output or a file, in the format that is asked for or that fits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output, PathLike
from mtgauge.core.segments import Metric, Result
from mtgauge.formats.bilingual.content import Filling
from mtgauge.formats.inputs import Dialect, Input, Native
from mtgauge.formats.read import LOCALISATION
from mtgauge.formats.records import (
    Row,
    cells,
    result_columns,
    result_values,
    without_formulas,
    write_delimited,
    write_jsonl,
)
from mtgauge.scoring.totals import EVERYTHING, Keep

SUFFIXES = {
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".tsv": "tsv", ".csv": "csv", ".xlsx": "xlsx"},
    **{".parquet": "parquet", ".html": "html", **LOCALISATION},
}
TABLES = ("jsonl", "tsv", "csv", "xlsx", "parquet")


class Signed(Protocol):
    """What the results came from, such as an `Evaluator`."""

    @property
    def metrics(self) -> Sequence[Metric]: ...

    @property
    def signatures(self) -> Mapping[str, str]: ...


def output_format(output: PathLike | None, asked: str | None) -> str:
    """The format asked for, or else that of the file's extension, or else TSV."""
    suffix = Path(str(output or "").lower().removesuffix(".gz")).suffix
    if not asked and suffix == ".xml":
        return "xml"  # XLIFF or TMX, whichever the input is.
    if not asked and suffix not in (*SUFFIXES, "", ".txt"):
        raise InputError(
            f"{output} names no known format. End it in {', '.join(SUFFIXES)}, or pass --format."
        )
    chosen = asked or SUFFIXES.get(suffix, "tsv")
    if kind := {"xlsx": "A workbook", "parquet": "Parquet"}.get(chosen):
        if output in (None, "-"):
            raise InputError(f"{kind} cannot go to standard output. Name a file with -o.")
        if str(output).lower().endswith(".gz"):
            raise InputError(f"{kind} is packed already. Leave .gz out of {output}.")
    return chosen


def output_for(segments: Input, path: PathLike | None, form: str) -> tuple[Output, str]:
    """The output for a table or a localisation file of the input's records, and its format.

    A file that is written over itself stays what it is, though its name or `form` may say
    otherwise. Any other `form`, such as a page or plain lines, replaces no input.
    """
    if form not in (*TABLES, *LOCALISATION.values(), "xml"):
        return Output(path, segments.files), form
    output = Output(path, segments.beside, segments.snapshot)
    own = segments.native.form if segments.native else segments.form
    return output, own if output.in_place and own else form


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
        native = native_for(segments, form)
        with output.binary() as binary:
            binary.writelines(native.annotate(results))


def check_filter(keep: Keep, form: str) -> None:
    if keep.is_filter and form not in (*TABLES, "table"):
        raise InputError(f"Segments cannot be left out of {form}. Write {', '.join(TABLES)}.")


def write_translations(
    texts: Iterable[Filling | str | None], segments: Input, output: Output
) -> list[str]:
    """Fill a localisation file with one text, or None, for each of `segments.native.untranslated`.

    Returns a message for each text that is left out since it broke the inline codes.
    """
    named = output.path and output.path.suffix and not output.in_place
    form = segments.native.form if segments.native and not named else None
    native = native_for(segments, form or output_format(output.path, None))
    refused: list[str] = []
    with output.binary() as binary:
        binary.writelines(native.fill(texts, refused))
    return refused


def native_for(segments: Input, form: str) -> Native:
    """Refuses to write a localisation format other than the input's own."""
    native = segments.native
    if native and (native.form == form or (form == "xml" and native.form != "po")):
        return native
    if form not in (*LOCALISATION.values(), "xml"):
        raise InputError(f"Cannot write {segments.name} as {form}.")
    own = f"as {native.form.upper()} again, or " if native else ""
    raise InputError(
        f"Only one {form.upper()} file can be written back as {form.upper()}. "
        f"Write {segments.name} {own}to a .tsv, .xlsx or .jsonl file."
    )


def write_rows(
    each: Iterable[Row | None],
    segments: Input,
    added: Sequence[str],
    output: Output,
    form: str,
    numbers: Sequence[str] = (),
    filtered: bool = False,
) -> None:
    """Write the input's records with the `added` columns, of which `numbers` hold scores.

    `each` has a row for each segment, or, if it is `filtered`, None for one that is left out.
    """
    own, rows = segments.columns, filter(None, each)
    if form not in TABLES:
        raise InputError(f"Cannot write {segments.name} as {form}. Use {', '.join(TABLES)}.")
    if form == "parquet":
        from mtgauge.formats.parquet import write_parquet

        with output.binary() as binary:
            write_parquet(each, segments, added, numbers, binary)
        return
    # A filter leaves rows out, so its table is a new one.
    if segments.extend and not filtered and (output.in_place or form == segments.form == "xlsx"):
        segments.extend((values for _, values in rows), added, output)
    elif form == "xlsx":
        from mtgauge.formats.workbook_output import check_fits, write_workbook

        if not filtered:
            check_fits(segments)
        with output.binary() as binary:
            write_workbook(cells(rows, own, added), binary)
    elif form == "jsonl":
        with output.text() as out:
            write_jsonl(rows, own, added, out)
    else:
        table = cells(rows, own, added)
        if form == "csv":
            table = without_formulas(table, len(own) if segments.form == "csv" else 0)
        with output.text() as out:
            write_delimited(table, _dialect(segments, form), out)


def _dialect(segments: Input, form: str) -> Dialect:
    """The input's own, where it is of the same kind."""
    dialect = segments.dialect
    if dialect and (dialect.delimiter == "\t") == (form == "tsv"):
        return dialect if form == "tsv" else replace(dialect, quoted=True)
    # Excel reads a CSV file as UTF-8 only if it has the mark.
    from_excel = form == "csv" and segments.form == "xlsx"
    return Dialect("\t" if form == "tsv" else ",", byte_order_mark=from_excel)
