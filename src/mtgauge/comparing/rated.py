"""What `correlate` reads: translations with people's scores, and with other tools' scores."""

import logging
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.core.errors import InputError, option
from mtgauge.core.segments import Role, Segment
from mtgauge.formats import systems as tables
from mtgauge.formats.campaign import SCORES, Campaign, Spans, campaigns, read_spans
from mtgauge.formats.corpora import id_column
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.lists import as_label, as_list, as_names
from mtgauge.formats.ratings import Numbers, numbers
from mtgauge.formats.tables import cell_text, find_column
from mtgauge.stats.resampling import Floats

USUAL_KIND = "mqm"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rated:
    """Segments, and what is known of each. NaN stands for a score that is missing."""

    segments: Input
    human: Floats
    scores: Mapping[str, Floats]
    systems: Sequence[str] = ()
    """Empty where the input names none."""
    ids: Sequence[Hashable] = ()
    """What the systems' rows of one source have in common, apart from its text."""
    human_spans: Sequence[Spans | None] = ()
    """None for a segment in which nobody looked for errors."""
    spans: Mapping[str, Sequence[Spans]] = field(default_factory=dict)
    """The errors that each of the other tools marked."""


def from_table(
    table: Input,
    human: Numbers,
    scores: Mapping[str, Numbers],
    system_column: str | Iterable[Any] | None,
) -> Rated:
    """Read the scores, and the systems and spans that stand beside them."""
    table = table.in_memory()
    systems = _systems(table, system_column)
    marked = {name: _spans(table, column) for name, column in scores.items()}
    return Rated(
        table,
        numbers(table, human),
        {name: numbers(table, values, name) for name, values in scores.items()},
        systems,
        _ids(table, systems) if systems else (),
        _spans(table, human),
        {name: [one or () for one in spans] for name, spans in marked.items() if spans},
    )


def _systems(table: Input, given: str | Iterable[Any] | None) -> list[str]:
    if not isinstance(given, str | None):
        return [as_label(name).strip() for name in as_list(given, "system_column", len(table))]
    column = find_column(table.columns, given) if given else tables.system_column(table.columns)
    if given and not column:
        raise InputError(f"{table.name} has no column '{given}': {', '.join(table.columns)}.")
    return [cell_text(segment.fields.get(column)).strip() for segment in table] if column else []


def _ids(table: Input, systems: Sequence[str]) -> Sequence[Hashable]:
    """Return the ids that systems share. Without them or a text, each system's rows are counted."""
    if column := id_column(table, list(zip(systems, table, strict=True))):
        return [cell_text(segment.fields.get(column)).strip() for segment in table]
    if any(segment.source or segment.references for segment in table):
        return ()
    keys = list(zip((segment.pair for segment in table), systems, strict=True))
    counters = {key: count() for key in keys}
    places = [next(counters[key]) for key in keys]
    sizes = {(pair, next(counter)) for (pair, system), counter in counters.items() if system}
    if len(sizes) == len({pair for pair, _ in sizes}):
        return places
    log.warning(
        "The systems of %s cannot be compared source by source, since their numbers of rows "
        "differ. Add the sources, or a column seg_id.",
        table.name,
    )
    return range(len(places))


def _spans(table: Input, scores: Numbers) -> list[Spans | None]:
    """Read the column `NAME_spans`, if one goes with the column of scores `NAME`."""
    if not isinstance(scores, str) or not (column := find_column(table.columns, f"{scores}_spans")):
        return []
    marked: list[Spans | None] = []
    for segment in table:
        cell = segment.fields.get(column)
        try:
            marked.append(read_spans(cell) if cell is not None and as_label(cell).strip() else None)
        except InputError as error:
            log.warning("There is no span F1. %s, column %s: %s", segment.place, column, error)
            return []
    return marked


@dataclass(frozen=True)
class FolderChoice:
    """What to take from an mt-metrics-eval folder."""

    kind: Numbers | None
    scores: Mapping[str, Numbers]
    """Patterns for the published metrics, and files of other metrics' scores."""
    with_references: bool
    reads_reference: bool
    """Whether a metric that is to be computed needs a reference."""


def from_folder(root: Path, choice: FolderChoice, reading: ReadOptions) -> list[Rated]:
    """Return the rated outputs of each language pair that has the chosen kind of human score."""
    if not all(
        isinstance(v, str | os.PathLike) for v in (choice.kind or "", *choice.scores.values())
    ):
        raise InputError(f"With a folder, {option('human')} and {option('scores')} take names.")
    every = campaigns(root, reading.languages, reading.encoding)
    kinds = sorted({kind for campaign in every for kind in campaign.kinds})
    kind = str(choice.kind or (kinds[0] if len(kinds) == 1 else USUAL_KIND))
    if kind not in kinds:
        raise InputError(
            f"{root} has no '{kind}' scores. Choose with {option('human')} from {', '.join(kinds)}."
        )
    if lacking := [campaign.name for campaign in every if kind not in campaign.kinds]:
        log.warning("There are no %s scores for %s.", kind, ", ".join(lacking))
    chosen = [campaign for campaign in every if kind in campaign.kinds]
    published = sorted({name for campaign in chosen for name in campaign.metrics})
    kept, added = [], {}
    for name, given in choice.scores.items():
        if "{pair}" in (given := str(given)) or Path(given).exists():
            if "{pair}" not in given and len(chosen) > 1:
                raise InputError(
                    f"{given} fits one language pair. Choose it with {option('pair')}, "
                    "or write {pair} in the path where the files' names differ."
                )
            added[Path(given).name.removesuffix(SCORES) if name == given else name] = given
        elif matches := [metric for metric in published if fnmatchcase(metric, given)]:
            kept += matches
        else:
            raise InputError(
                f"'{given}' is neither a file nor a metric of {root}, "
                f"which has: {', '.join(published) or 'none'}."
            )
    if taken := added.keys() & set(kept or published):
        raise InputError(f"{root} has a metric {min(taken)} already. Give your file another name.")
    named = as_names(reading.reference_column)
    return [_of_pair(one, kind, kept or published, added, named, choice) for one in chosen]


def _of_pair(
    campaign: Campaign,
    kind: str,
    published: Sequence[str],
    added: Mapping[str, str],
    references: Sequence[str],
    choice: FolderChoice,
) -> Rated:
    human = campaign.scores(campaign.kinds[kind])
    human = {system: scores for system, scores in human.items() if not np.isnan(scores).all()}
    paths = {name: path.replace("{pair}", campaign.name) for name, path in added.items()}
    available = campaign.metrics
    paths |= {name: str(available[name]) for name in published if name in available}
    references = _references(campaign, references, rated=human.keys())
    if choice.reads_reference and references:
        log.info("%s: the metrics computed here read %s.", campaign.name, ", ".join(references))

    left_out = set(campaign.references)
    if choice.with_references:  # No metric can judge the reference that it reads.
        read = {name for metric in paths for name in campaign.references_of(metric)}
        left_out = {name for name in references if choice.reads_reference or name in read}
        for name in sorted(left_out & human.keys()):
            log.warning("%s: %s is left out, since metrics read it.", campaign.name, name)
    lines = {s: np.flatnonzero(~np.isnan(human[s])) for s in sorted(human.keys() - left_out)}
    if not lines:
        raise InputError(f"{campaign.kinds[kind]} has no score for a machine's translation.")

    def column(by_system: Mapping[str, Floats]) -> Floats:
        return np.concatenate([by_system[system][rated] for system, rated in lines.items()])

    scores = {}
    for name, path in paths.items():
        by_system = campaign.scores(path)
        if not (
            lacking := [s for s in lines if s not in by_system or np.isnan(by_system[s]).all()]
        ):
            scores[name] = column(by_system)
        elif name in added:
            raise InputError(f"{path} has no scores for {', '.join(lacking)}.")
        else:
            log.warning("%s: %s is left out, since it lacks %s.", campaign.name, name, lacking[0])

    rows = [(system, line) for system, rated in lines.items() for line in rated.tolist()]
    spans = campaign.spans(kind)
    return Rated(
        _segments(campaign, rows, references),
        column(human),
        scores,
        [system for system, _ in rows],
        [line for _, line in rows],
        [spans[system][line] if system in spans else None for system, line in rows],
    )


def _references(campaign: Campaign, named: Sequence[str], rated: Iterable[str]) -> Sequence[str]:
    """Return the references that are named, or else the one that the campaign is likely to mean.

    That is one that the published metrics read, and of those one that people did not rate.
    """
    known = campaign.references
    for name in named:
        if name not in known:
            raise InputError(
                f"{campaign.name} has no reference '{name}'. It has: {', '.join(known) or 'none'}."
            )
    read = {name for metric in campaign.metrics for name in campaign.references_of(metric)}
    judged = read.intersection(rated)
    return named or sorted(known, key=lambda name: (name not in read, name in judged))[:1]


def _segments(
    campaign: Campaign, rows: Sequence[tuple[str, int]], references: Sequence[str]
) -> Input:
    translations = {system: campaign.translations(system) for system in dict(rows)}
    sets = [campaign.lines(campaign.references[name]) for name in references]
    pair, documents = campaign.pair, campaign.documents
    segments = [
        Segment(
            campaign.sources[line],
            translations[system][line],
            tuple(texts[line] for texts in sets),
            pair,
            documents[line] if documents else None,
            {"system": system},
            f"{campaign.name}/{system}.txt line {line + 1}",
        )
        for system, line in rows
    ]
    sides: dict[Role, object] = {"reference": sets, "document": documents}
    roles = frozenset[Role](["source", "translation", *(role for role in sides if sides[role])])
    name = f"{campaign.name} in {campaign.root}"
    return Input(name, len(rows), ("system",), roles, segments.__iter__, files=(*campaign.files,))
