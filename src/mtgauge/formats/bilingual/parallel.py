"""Several translations of one localisation file: as references, or as the systems to compare."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from mtgauge.core.errors import InputError
from mtgauge.core.segments import Role, Segment
from mtgauge.core.tabular import unique
from mtgauge.formats.bilingual.content import KEYED
from mtgauge.formats.inputs import Input, Survey, Surveyed
from mtgauge.formats.lines import aligned_count, line_counts, plain_lines, reference_columns
from mtgauge.formats.text import InputFile


def with_references(segments: Input, references: Sequence[InputFile | Input]) -> Input:
    """Add references. A text file has a line for each segment, or for each that is scored."""
    if not references or not segments.localisation:
        return segments
    states = segments.localisation.states
    # Where there are only keys, the translations can still be held against their references.
    only_keys = states[KEYED] > 0 and not states[None]
    scored = states[KEYED] if only_keys else states[None]
    names = reference_columns(len(references))
    counts = []
    for reference in references:
        if isinstance(reference, Input):
            _check_sources(segments, reference)
            counts.append(len(reference))
        else:
            filled, (lines, _) = aligned_count([reference]), line_counts(reference)
            # Blank last lines may stand for untranslated segments.
            counts.append(len(segments) if scored < filled <= len(segments) <= lines else filled)
        if counts[-1] not in (len(segments), scored):
            raise InputError(
                f"{reference.name} has {counts[-1]:,} lines but {segments.name} has "
                f"{len(segments):,} segments, {scored:,} of them translated. Give one line each."
            )

    def texts(reference: InputFile | Input, count: int) -> Iterator[str]:
        if isinstance(reference, Input):
            return (segment.translation for segment in reference)
        return islice(plain_lines(reference), count)

    def read() -> Iterator[Segment]:
        columns = [
            (texts(r, n), n == len(segments)) for r, n in zip(references, counts, strict=True)
        ]
        for segment in segments:
            if only_keys and segment.skipped == KEYED:
                segment = replace(segment, skipped=None)
            row = tuple(next(c) if every or not segment.skipped else "" for c, every in columns)
            fields = {**segment.fields, **dict(zip(names, row, strict=True))}
            yield replace(segment, references=row, fields=fields)

    roles = frozenset[Role]({*segments.roles, "reference"})
    if only_keys:
        roles -= {"source"}
    joined = replace(segments, columns=(*segments.columns, *names), roles=roles, read=read)
    if only_keys or None in segments.pairs:
        return joined  # Its survey needs the references' text, and is made when it is asked for.
    survey = Survey()
    survey.reference_counts = {pair: {len(references)} for pair in segments.pairs}
    return replace(joined, read=Surveyed(read, survey))


def with_keyed_references(segments: Input, references: Sequence[Input], has_source: bool) -> Input:
    """Add references from files of one language. A key that one lacks is not scored.

    Without `has_source`, the sources were a reference's text, and are dropped.
    """
    if not references:
        return segments
    names = reference_columns(len(references))
    texts = [{s.fields["id"]: s.translation for s in reference} for reference in references]
    dropped = set() if has_source else {"source"}

    def read() -> Iterator[Segment]:
        for segment in segments:
            row = tuple(by_key.get(segment.fields["id"], "") for by_key in texts)
            fields = {k: v for k, v in segment.fields.items() if k not in dropped}
            yield replace(
                segment,
                source=segment.source if has_source else "",
                references=row,
                fields=fields | dict(zip(names, row, strict=True)),
                skipped=segment.skipped or (None if all(row) else "without a reference"),
            )

    columns = (*(column for column in segments.columns if column not in dropped), *names)
    roles = frozenset[Role]({*segments.roles, "reference"}) - dropped
    return replace(segments, columns=columns, roles=roles, read=read)


def as_systems(systems: Sequence[Input]) -> Input:
    """Join the files' segments, one file after another, with its name in the field `system`."""
    if len(systems) == 1:
        return systems[0]
    for system in systems[1:]:
        if not system.with_target:  # Those that have it were paired with one source file.
            _check_sources(systems[0], system)
    columns = dict.fromkeys(column for system in systems for column in system.columns)
    # A memory may have a property called `system`, which must not pass for the file's name.
    names = dict(zip(columns, unique(columns, ["system"]), strict=True))

    def read() -> Iterator[Segment]:
        for system in systems:
            for segment in system:
                fields = {names[column]: cell for column, cell in segment.fields.items()}
                yield replace(segment, fields={"system": system.name, **fields})

    count, first = sum(map(len, systems)), systems[0]
    return Input(first.name, count, ("system", *names.values()), first.roles, read)


def _check_sources(one: Input, other: Input) -> None:
    for a, b in zip_longest(one, other):
        if a is None or b is None or a.source != b.source:
            raise InputError(
                f"{one.name} and {other.name} differ in their sources, at {(b or a).place}. "
                "They must be translations of the same file."
            )
