"""Writes an input again: as a table with added values, or as the localisation file that it is.

A `form` is the name of a format, or of something else that a caller can write, such as a page.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.languages import AssumedPair
from mtgauge.core.segments import Result, Segment
from mtgauge.core.tabular import unique
from mtgauge.formats.inputs import Filling, Input, LocalisationFile, TableFile
from mtgauge.formats.lines import as_line
from mtgauge.formats.records import Records, Row
from mtgauge.formats.registry import BY_SUFFIX, FORMATS, LOCALISATION, TABLES

SUFFIXES = {suffix: row.name for suffix, row in BY_SUFFIX.items() if row.holds_notes}
SUFFIXES[".html"] = "html"
ANY_XML = "xml"
"""The form of a path that ends in .xml, which stands for the input's own format if that is XML."""

log = logging.getLogger(__name__)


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
    types: Mapping[str, type] | None = None,
    filtered: bool = False,
) -> None:
    """Write the input's records as a table, with the `added` columns. `Records` tells the rest."""
    if form not in TABLES:
        raise InputError(f"Cannot write {segments.name} as {form}. Use {', '.join(TABLES)}.")
    records = Records(rows, segments, added, types or {}, filtered)
    if output.in_place and isinstance(segments.original, TableFile) and not filtered:
        segments.original.extend(records.added_values(), added, output)
    else:
        FORMATS[form].load().write(records, form, output)


def write_lines(kept: Iterable[Segment], segments: Input, prefix: PathLike | None) -> None:
    """Write a line-aligned file for each side, such as `clean.en` and `clean.de` for `clean`."""
    if prefix is None or prefix == "-":
        raise InputError(
            f"Line-aligned files need the start of their names, as in {option('output', 'clean')}."
        )
    pair, *others = segments.pairs or [None]
    is_named = pair and not others and not isinstance(pair, AssumedPair) and len(set(pair)) == 2
    source, target = pair if pair and is_named else ("src", "tgt")
    sides: list[tuple[object, str, Callable[[Segment], str]]] = [
        ("source" in segments.roles, source, lambda s: s.source),
        ("translation" in segments.roles, target, lambda s: s.translation),
        ("document" in segments.roles, "docids", lambda s: s.document or ""),
        (others, "pair", lambda s: str(s.pair or "")),
    ]
    getters = {suffix: get for is_wanted, suffix, get in sides if is_wanted}
    most = max((max(counts) for counts in segments.survey.reference_counts.values()), default=0)
    for index, suffix in enumerate(unique(["ref"] * most, getters)):
        getters[suffix] = partial(_reference, index)
    stem = str(prefix).removesuffix(".gz")
    packing = str(prefix).removeprefix(stem)
    outputs = [Output(f"{stem}.{suffix}{packing}", segments.files) for suffix in getters]
    with ExitStack() as stack:
        files = [stack.enter_context(output.text()) for output in outputs]
        for segment in kept:
            for file, get in zip(files, getters.values(), strict=True):
                file.write(as_line(get(segment)))
        for file in files:  # A full disk is to show before any of the files appears.
            file.flush()
    log.info("Wrote %s.", ", ".join(output.name for output in outputs))


def _reference(index: int, segment: Segment) -> str:
    return segment.references[index] if index < len(segment.references) else ""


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
