"""Python arguments become the same `Input` and options that files and flags do."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.languages import parse_pair
from mtgauge.segments import Role, Segment

Texts = Iterable[str]
References = Iterable[str | Sequence[str]]


def as_list(values: Any, name: str, count: int | None = None) -> list[Any]:
    """One value a segment, from a list, an array, a column or a generator."""
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(
            f"{name} must be a list with one item a segment, not a {type(values).__name__}."
        )
    items = list(values)
    if count is not None and len(items) != count:
        raise InputError(f"{name} has {len(items):,} items for {count:,} segments. Give one each.")
    return items


def _text(value: Any, name: str, index: int) -> str:
    if not isinstance(value, str):
        raise InputError(f'{name}[{index}] is {value!r:.40}, not text. Use "" for a missing one.')
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{name}[{index}] is not valid Unicode: {error.reason}.") from error
    return str(value)


def as_input(
    sources: Texts | Input | None,
    translations: Texts | None = None,
    references: References | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
) -> Input:
    """`references` holds one text, or one list of texts, for each segment."""
    if isinstance(sources, Input):
        if any(value is not None for value in (translations, references, pair, documents)):
            raise InputError("What mtgauge.read gives is whole. Pass the other inputs to it.")
        return sources
    given: dict[Role, Any] = {
        "translation": translations,
        "source": sources,
        "reference": references,
        "document": documents,
    }
    columns: dict[Role, list[Any]] = {}
    count = None
    for role, values in given.items():
        if values is not None:
            columns[role] = as_list(values, f"{role}s", count)
            count = len(columns[role])
    count = count or 0
    pairs = (
        [pair] * count if pair is None or isinstance(pair, str) else as_list(pair, "pair", count)
    )

    segments = []
    for index, row in enumerate(zip(*columns.values(), strict=True)):
        fields: dict[str, Any] = dict(zip(columns, row, strict=True))
        listed = fields.get("reference", ())
        listed = (
            listed if isinstance(listed, Iterable) and not isinstance(listed, str) else [listed]
        )
        segment = Segment(
            _text(fields.get("source", ""), "sources", index),
            _text(fields.get("translation", ""), "translations", index),
            tuple(_text(reference, "references", index) for reference in listed),
            parse_pair(written) if (written := pairs[index]) else None,
            str(fields["document"]) if "document" in fields else None,
            fields,
            f"Segment {index}",
        )
        segments.append(segment)
    return Input("the input", count, tuple(columns), frozenset(columns), segments.__iter__)


def as_inputs(sources: Any, *rest: Any, **named: Any) -> list[Input]:
    """As `as_input`, where `sources` may also be a list of what `mtgauge.read` gives."""
    if isinstance(sources, Sequence) and sources and isinstance(sources[0], Input):
        return [as_input(one, *rest, **named) for one in sources]
    return [as_input(sources, *rest, **named)]


def as_names(metrics: str | Iterable[str]) -> list[str]:
    return [metrics] if isinstance(metrics, str) else list(dict.fromkeys(map(str, metrics)))
