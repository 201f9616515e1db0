"""Writes an input again: as a table with added values, or as the localisation file that it is.

A `form` is the name of a format, or of something else that a caller can write, such as a page.
"""

from collections.abc import Iterable, Sequence

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.segments import Result
from mtgauge.formats.inputs import Filling, Input, LocalisationFile, TableFile
from mtgauge.formats.records import Records, Row
from mtgauge.formats.registry import BY_SUFFIX, FORMATS, LOCALISATION, TABLES

SUFFIXES = {suffix: row.name for suffix, row in BY_SUFFIX.items() if row.holds_notes}
SUFFIXES[".html"] = "html"
ANY_XML = "xml"
"""The form of a path that ends in .xml, which stands for the input's own format if that is XML."""


def output_format(path: PathLike | None, asked: str | None) -> str:
    """Return the form that is asked for, or else that of the path's suffix, or else TSV."""
    suffix = suffix_of(path or "")
    form = asked or {**SUFFIXES, ".xml": ANY_XML, ".txt": "tsv", "": "tsv"}.get(suffix)
    if not form:
        raise InputError(
            f"{path} names no known format. "
            f"End it in {', '.join(SUFFIXES)}, or pass {option('format')}."
        )
    if (format := FORMATS.get(form)) and format.packed:
        if path in (None, "-"):
            raise InputError(
                f"{format.title} cannot go to standard output. Name a file with {option('output')}."
            )
        if str(path).lower().endswith(".gz"):
            raise InputError(f"{format.title} is packed already. Leave .gz out of {path}.")
    return form


def output_for(segments: Input, path: PathLike | None, form: str) -> tuple[Output, str]:
    """Return the output for a table or a localisation file of the input's records, and its form.

    A file that is written over itself stays what it is, though its name or `form` may say
    otherwise. Any other `form`, such as a page or plain lines, replaces no input.
    """
    if form not in (*TABLES, *LOCALISATION, ANY_XML) or not (segments.snapshot and segments.format):
        return Output(path, segments.files), form
    others = list(segments.files)
    others.remove(segments.snapshot.path)  # Only once: the same file may be a glossary too.
    output = Output(path, others, updates=segments.snapshot)
    return output, segments.format.name if output.in_place else form


def write_rows(
    rows: Iterable[Row | None],
    segments: Input,
    added: Sequence[str],
    output: Output,
    form: str,
    numbers: Sequence[str] = (),
    filtered: bool = False,
) -> None:
    """Write the input's records as a table, with the `added` columns. `Records` tells the rest."""
    if form not in TABLES:
        raise InputError(f"Cannot write {segments.name} as {form}. Use {', '.join(TABLES)}.")
    records = Records(rows, segments, added, numbers, filtered)
    if output.in_place and isinstance(segments.original, TableFile) and not filtered:
        segments.original.extend(records.added_values(), added, output)
    else:
        FORMATS[form].load().write(records, form, output)


def write_annotated(results: Iterable[Result], segments: Input, output: Output, form: str) -> None:
    """Write a localisation file again, with one result for each of its segments."""
    file = localisation_for(segments, form)
    if segments.format and not segments.format.holds_notes:
        raise InputError(
            f"{segments.name} has no place for scores. Write a .tsv, .xlsx, .jsonl or .html file."
        )
    with output.binary() as binary:
        binary.writelines(file.annotate(results))


def write_translations(
    texts: Iterable[Filling | str | None], segments: Input, output: Output
) -> list[str]:
    """Write a localisation file again, with a text or None for each untranslated segment.

    Returns a message for each text that is left out since it broke the inline codes.
    """
    file = segments.localisation
    is_other = output.path and output.path.suffix and not names_format(segments, output.path)
    if not file or (is_other and not output.in_place):
        file = localisation_for(segments, output_format(output.path, None))
    refused: list[str] = []
    with output.binary() as binary:
        binary.writelines(file.fill(texts, refused))
    return refused


def names_format(segments: Input, path: PathLike) -> bool:
    """Say whether the path's suffix is one of the input's localisation format."""
    format = segments.localisation and segments.format
    return bool(format and suffix_of(path) in format.suffixes)


def localisation_for(segments: Input, form: str) -> LocalisationFile:
    """Return the input's localisation file, and refuse a `form` that is not its format."""
    file, format = segments.localisation, segments.format
    if file and format and (form == format.name or (form == ANY_XML and format.root)):
        return file
    if form not in (*LOCALISATION, ANY_XML):
        raise InputError(f"Cannot write {segments.name} as {form}.")
    title = FORMATS[form].title if form in FORMATS else "XML"
    again = f"as {format.title} again, or " if file and format else ""
    raise InputError(
        f"Only one {title} file can be written back as {title}. "
        f"Write {segments.name} {again}to a .tsv, .xlsx or .jsonl file."
    )
