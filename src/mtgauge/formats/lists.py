"""Python's lists and columns become the same `Input` that files do."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, cast

from mtgauge.core.documents import members
from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, parse_pair, standard_tag
from mtgauge.core.segments import Role, Segment
from mtgauge.formats.frames import (
    as_rows,
    column_values,
    is_frame,
    is_missing,
    labelled,
    read_frame,
)
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.lines import LinedUp, line_up

Texts = Iterable[str]
References = Iterable[str | Sequence[str]]


def as_input(
    sources: Texts | Input | None,
    translations: Texts | None = None,
    references: References | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
) -> Input:
    """Check the lists. `references` holds one text, or one list of texts, for each segment.

    With `documents`, the translations may instead be one a document.
    `sources` may be a whole data frame, and the other arguments then name its columns.
    """
    if is_frame(sources):
        return frame_input(sources, translations, references, pair, documents)
    if isinstance(sources, Input):
        if any(value is not None for value in (translations, references, pair, documents)):
            raise InputError("What mtgauge.read gives is whole. Pass the other inputs to it.")
        return sources
    if translations is not None and documents is not None:
        translations = as_list(translations, "translations")
        documents = as_list(documents, "documents")
        if len(translations) < len(documents):
            return _with_documents(
                as_input(sources, None, references, pair, documents), translations
            )
    given: dict[Role, Any] = {
        "translation": translations,
        "source": sources,
        "reference": as_rows(references) if is_frame(references) else references,
        "document": documents,
    }
    columns: dict[Role, list[Any]] = {}
    count = None
    for role, values in given.items():
        if values is not None:
            columns[role] = as_list(values, f"{role}s", count)
            count = len(columns[role])
    count = count or 0
    pairs = as_pairs(pair, count)

    segments = []
    rows = zip(*columns.values(), strict=True)
    records: list[dict[str, Any]] = [dict(zip(columns, row, strict=True)) for row in rows]
    for index, fields in enumerate(labelled(records, [translations, sources])):
        listed = _references(fields.get("reference", ()), index)
        if not isinstance(fields.get("reference", ""), str):
            fields["reference"] = list(listed)  # Output can write a list, but not an array.
        segment = Segment(
            _text(fields.get("source", ""), "sources", index),
            _text(fields.get("translation", ""), "translations", index),
            listed,
            pairs[index],
            as_label(fields["document"]) if "document" in fields else None,
            fields,
            f"Segment {index}",
        )
        segments.append(segment)
    return Input("the input", count, tuple(columns), frozenset(columns), segments.__iter__)


def line_up_lists(systems: Mapping[str, Sequence[Any]], test_set: Input) -> LinedUp:
    """Check that each system has one text a segment or one a document, and line them all up."""
    ids = [(s.pair, s.document) if s.document else None for s in test_set]
    count, documents = len(ids), len(members(ids))
    for name, texts in systems.items():
        if len(texts) not in (count, documents):
            other = f", or one a document: {documents:,}" if documents < count else ""
            raise InputError(
                f"{name} has {len(texts):,} items for {count:,} segments. Give one each{other}."
            )
        for index, text in enumerate(texts):
            _text(text, name, index)
    return line_up(systems, ids, [segment.references for segment in test_set])


def _with_documents(test_set: Input, translations: Sequence[Any]) -> Input:
    """Return the test set with translations that are one a document."""
    lined_up = line_up_lists({"translations": translations}, test_set)
    sources = lined_up.texts([segment.source for segment in test_set])
    rows = zip(lined_up.labels(list(test_set)), sources, *lined_up.systems.values(), strict=True)
    segments = []
    for segment, source, translation in rows:
        fields = {"translation": translation, **segment.fields}
        if "source" in fields:
            fields["source"] = source
        segments.append(replace(segment, source=source, translation=translation, fields=fields))
    columns = ("translation", *test_set.columns)
    roles = frozenset[Role]({"translation", *test_set.roles})
    return Input(test_set.name, len(segments), columns, roles, segments.__iter__)


def frame_input(
    frame: Any,
    translations: Any = None,
    references: Any = None,
    pair: Any = None,
    documents: Any = None,
    columns: Sequence[str] = (),
) -> Input:
    """Read a data frame, whose columns have their usual names or else those given."""
    listed = references if isinstance(references, list | tuple) else [references]
    if not all(isinstance(name, str | None) for name in (translations, pair, documents, *listed)):
        raise InputError(
            'Beside a whole data frame, name its columns, as in translations="mt". '
            'Or else pass only columns, as in frame["src"], frame["mt"].'
        )
    options = ReadOptions(
        pair=pair,
        translation_column=translations,
        reference_column=[name for name in listed if name],
        document_column=documents,
    )
    return read_frame(frame, options, columns=columns)


def as_inputs(
    sources: Texts | Input | Sequence[Input] | None,
    translations: Texts | None = None,
    references: References | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
) -> list[Input]:
    """Do as `as_input`, where `sources` may also be a list of inputs or of data frames."""
    first = sources[0] if isinstance(sources, Sequence) and sources else None
    several = isinstance(first, Input) or is_frame(first)
    listed = cast(Sequence[Texts | Input | None], sources if several else [sources])
    return [as_input(one, translations, references, pair, documents) for one in listed]


def as_list(values: Any, name: str, count: int | None = None) -> list[Any]:
    """Return one value a segment, from a list, an array, a column or a generator."""
    is_one = isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable)
    if is_one or is_frame(values):
        advice = " Pass one of its columns." if is_frame(values) else ""
        if isinstance(values, str | os.PathLike) and os.path.isfile(values):  # noqa: PTH113
            advice = " mtgauge.read reads files."
        kind = type(values).__name__
        raise InputError(f"{name} must be a list with one item a segment, not a {kind}.{advice}")
    items = column_values(values)
    if count is not None and len(items) != count:
        raise InputError(f"{name} has {len(items):,} items for {count:,} segments. Give one each.")
    return items


def as_texts(values: Any, name: str) -> list[str]:
    """Return a list of texts, in which a missing one is empty."""
    listed = enumerate(as_list(values, name))
    return ["" if is_missing(value) else _text(value, name, index) for index, value in listed]


def as_label(value: Any) -> str:
    """Return an id or a group's name, which is empty where the value is missing."""
    return "" if is_missing(value) else str(value)


def _references(given: Any, index: int) -> tuple[str, ...]:
    """Return one segment's references. In a list, None is no reference, as in sacreBLEU."""
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        return (_text(given, "references", index),)
    return tuple(_text(one, "references", index) for one in given if not is_missing(one))


def as_pairs(pair: Any, count: int) -> list[Pair | None]:
    """Return each segment's pair, from one for all, which may be two tags, or from one each."""
    if pair is None or isinstance(pair, str):
        return [parse_pair(pair) if pair else None] * count
    listed = as_list(pair, "pair")
    if isinstance(pair, Pair) or (len(listed) == 2 and all(map(_is_language, listed))):
        return [parse_pair((listed[0], listed[1]))] * count
    return [
        parse_pair(as_label(p)) if as_label(p) else None for p in as_list(listed, "pair", count)
    ]


def _is_language(tag: Any) -> bool:
    return isinstance(tag, str) and tag.isalpha() and standard_tag(tag) is not None


def _text(value: Any, name: str, index: int) -> str:
    if not isinstance(value, str):
        raise InputError(f'{name}[{index}] is {value!r:.40}, not text. Use "" for a missing one.')
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{name}[{index}] is not valid Unicode: {error.reason}.") from error
    return str(value)


def names_for(keyword: str, names: Any) -> list[str]:
    """Do as `as_names` for an argument that takes only names. None stands for no name."""
    if isinstance(names, str | os.PathLike):
        return as_names(names)
    listed = list(names) if isinstance(names, Iterable) else [] if names is None else [names]
    for name in listed:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"{option(keyword)} takes a name or a list of them, not {name!r:.40}.")
    return as_names(listed)


def as_names(names: str | os.PathLike[str] | Iterable[Any]) -> list[str]:
    listed = [names] if isinstance(names, str | os.PathLike) else names
    return list(dict.fromkeys(map(str, listed)))
