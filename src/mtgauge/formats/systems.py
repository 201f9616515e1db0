"""Several systems' translations of one test set, from line-aligned files or from a table."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from mtgauge.errors import InputError
from mtgauge.formats.columns import find_column
from mtgauge.formats.corpus import Corpus, is_asked
from mtgauge.formats.inputs import Input
from mtgauge.formats.lines import aligned_count, plain_lines
from mtgauge.formats.tables import cell_text, cut_short, is_blank
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair
from mtgauge.segments import Segment

SYSTEM_COLUMNS = ("system", "sys", "mt_system", "system_name", "engine", "model", "model_name")
"""The usual names of a column that says which system made a row's translation, best first."""

log = logging.getLogger(__name__)


def from_lines(
    systems: Mapping[str, InputFile],
    source: InputFile | None,
    references: Sequence[InputFile],
    documents: InputFile | None,
    pair: Pair | None,
) -> Corpus:
    count = aligned_count([f for f in (source, documents, *references, *systems.values()) if f])

    def column(file: InputFile | None) -> list[str]:
        return list(islice(plain_lines(file), count)) if file else []

    return Corpus(
        {name: column(file) for name, file in systems.items()},
        column(source),
        list(zip(*map(column, references), strict=True)),
        [line.strip() for line in column(documents)],
        pair,
    )


def system_column(columns: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(columns, name) for name in SYSTEM_COLUMNS)), None)


def from_table(
    table: Input, column: str | None = None, systems: Sequence[str] = (), labels: Sequence[str] = ()
) -> list[Corpus]:
    """One corpus a language pair. Either `column` names each row's system, or `systems` are columns
    of translations. Those of `labels` that are columns are kept."""
    if column and not find_column(table.columns, column):
        raise InputError(f"{table.name} has no column '{column}': {', '.join(table.columns)}.")
    translated = "translation" in table.roles
    if column:
        column = find_column(table.columns, column)
    elif translated:
        column = system_column(table.columns)
    wide = {name: found for name in systems if (found := find_column(table.columns, name))}
    if len(wide) < len(systems) and not column:
        lacking = next(name for name in systems if name not in wide)
        raise InputError(f"{table.name} has no column '{lacking}': {', '.join(table.columns)}.")
    if column and not wide:
        log.info("The column '%s' of %s names the systems.", column, table.name)
    by_pair: dict[Pair | None, dict[str, list[Segment]]] = {}
    for segment in table:
        pair = segment.pair
        if pair and pair not in by_pair:  # In one file, en-GB and plain en are the same language.
            pair = next((known for known in by_pair if known and is_asked(pair, known)), pair)
        own = by_pair.setdefault(pair, {})
        for name, heading in wide.items():
            if heading not in segment.fields:
                raise cut_short(segment.place, heading)
            text = cell_text(segment.fields[heading])
            own.setdefault(name, []).append(replace(segment, translation=text))
        if not wide:
            name = cell_text(segment.fields.get(column)).strip() if column else table.name
            if name:
                own.setdefault(name, []).append(segment)
            elif not is_blank([segment.source, segment.translation, *segment.references]):
                raise InputError(f"{segment.place} names no system in the column '{column}'.")
    kept = {name: found for name in labels if (found := find_column(table.columns, name))}
    corpora = [corpus for own in by_pair.values() if (corpus := _aligned(own, table, kept))]
    if not corpora:
        raise InputError(f"{table.name} has no segment that every system has translated.")
    return corpora if wide or translated else [replace(corpus, systems={}) for corpus in corpora]


def _aligned(
    systems: Mapping[str, Sequence[Segment]], table: Input, labels: Mapping[str, str]
) -> Corpus | None:
    """Rows are matched by what the systems share, so their order does not matter."""
    keyed = {name: dict(zip(_keys(own), own, strict=True)) for name, own in systems.items()}
    every = {key: segment for own in keyed.values() for key, segment in own.items()}
    skipped = {key for own in keyed.values() for key, segment in own.items() if segment.skipped}
    rows = {key: segment for key, segment in every.items() if key not in skipped}
    if not rows:
        return None
    refused = {
        name: f"{name} has no row with the source and reference of {rows[lacking[0]].place}"
        + f", and lacks {len(lacking) - 1:,} more" * (len(lacking) > 1)
        + "."
        for name, own in keyed.items()
        if (lacking := [key for key in rows if key not in own])
    }
    segments = rows.values()
    return Corpus(
        {n: [own[key].translation for key in rows] for n, own in keyed.items() if n not in refused},
        [s.source for s in segments] if "source" in table.roles else (),
        [s.references for s in segments] if "reference" in table.roles else (),
        [s.document or "" for s in segments] if "document" in table.roles else (),
        next(iter(segments)).pair,
        {name: [cell_text(s.fields.get(c)) for s in segments] for name, c in labels.items()},
        refused,
    )


def _keys(segments: Iterable[Segment]) -> Iterable[Hashable]:
    seen: Counter[Hashable] = Counter()
    for segment in segments:
        shared = (segment.document, segment.source, segment.references)
        seen[shared] += 1
        yield shared, seen[shared]
