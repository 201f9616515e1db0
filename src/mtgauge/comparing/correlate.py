"""`mtgauge.correlate`: how well metrics agree with people."""

import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.checks.options import CheckOptions
from mtgauge.core.documents import members
from mtgauge.core.errors import InputError
from mtgauge.core.languages import parse_pair
from mtgauge.core.options import check_keywords
from mtgauge.core.segments import Progress, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import References, Texts, as_columns, as_inputs, as_list, as_names
from mtgauge.formats.ratings import Numbers, numbers, read_scores
from mtgauge.formats.text import InputFile
from mtgauge.scoring.evaluator import Evaluator, Metrics
from mtgauge.scoring.options import MetricOptions
from mtgauge.stats.correlation import KINDS, Correlations, Floats, bootstrap, mean_of

LEAST_SEGMENTS = 3
SHARED = 0.1
"""Pairs that share more of their sources than this are not independent."""
log = logging.getLogger(__name__)


def correlate(
    sources: Texts | Input | Sequence[Input] | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    human: Numbers,
    metrics: Metrics | Evaluator | None = None,
    scores: Mapping[str, Numbers] | Sequence[str] | Numbers = (),
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    resamples: int = 1000,
    progress: Progress | None = None,
    **options: Any,
) -> dict[str, dict[str, Any]]:
    """Correlate `metrics` (gauge unless `scores` are given) and ready-made `scores` with `human`.

    Each metric gets `spearman`, `pearson`, `kendall`, `n`, their 95% intervals in `ci`, and in `p`
    the paired tests against each other metric. These are means over language pairs (or files),
    and `pairs` has the same for each. Only segments that have every score count. Rows that share
    a source, or a document where there are ids, are resampled together.
    """
    if not 100 <= resamples <= 100_000:
        raise InputError(f"--resamples must be from 100 to 100,000, not {resamples}.")
    check_keywords(correlate, options, MetricOptions, CheckOptions)
    ready = _by_name(as_columns(scores))
    evaluator = Evaluator.of(metrics or "gauge", **options) if metrics or not ready else None
    if sources is None and translations is None and not evaluator:
        if isinstance(human, str | os.PathLike):
            human = read_scores(
                InputFile(human), parse_pair(pair) if isinstance(pair, str) else None
            )
        human = as_list(human, "human")
        sources = [""] * len(human)  # Ready-made scores need no text.
    inputs = as_inputs(sources, translations, references, pair, documents)
    computed = evaluator.metrics if evaluator else []
    names = [*(metric.name for metric in computed), *ready]
    if len(set(names)) < len(names):
        raise InputError(f"A metric and a column of scores share a name: {', '.join(names)}.")

    # Every number is read and every input checked before a model loads.
    known = [[numbers(one, v, k) for k, v in (("human", human), *ready.items())] for one in inputs]
    streams = [
        evaluator.stream(one, _within(progress, inputs, index), flags=False) if evaluator else ()
        for index, one in enumerate(inputs)
    ]
    tables, failed = [], Counter[str]()
    for (people, *columns), stream in zip(known, streams, strict=True):
        values = []
        for result in stream:
            values.append([score.value for score in result.scores.values()])
            failed.update(name for name, score in result.scores.items() if score.failed)
        tables.append(np.vstack([people, *np.array(values, float).T, *columns]))
    table = np.hstack(tables)
    groups = _groups(inputs, table)
    units = _units([segment for one in inputs for segment in one], groups)
    by_pair = {}
    for seed, (family, population) in enumerate(_families(groups, units)):
        for name in family:
            own = groups[name]
            by_pair[name] = bootstrap(
                table[0, own], table[1:, own], resamples, seed, units[own], population
            )
    by_pair = {name: by_pair[name] for name in groups}
    sizes = {name: len(own) for name, own in groups.items()}
    signs = [1 if metric.higher_is_better else -1 for metric in computed] + [1] * len(ready)
    overall = mean_of(list(by_pair.values()))
    return {
        name: {
            **_described(overall, index, names, signs, sum(sizes.values())),
            "missing": int(np.isnan(table[1 + index]).sum()),
            "failed": failed[name],
            "signature": evaluator.signatures.get(name) if evaluator else None,
            "pairs": {p: _described(c, index, names, signs, sizes[p]) for p, c in by_pair.items()},
        }
        for index, name in enumerate(names)
    }


def _by_name(scores: Any) -> dict[str, Numbers]:
    """From a mapping, from the names of columns or files, or from one metric's numbers."""
    if isinstance(scores, Mapping):
        return {str(name): values for name, values in scores.items()}
    listed = as_list([scores] if isinstance(scores, str | os.PathLike) else scores, "scores")
    if all(isinstance(name, str | os.PathLike) for name in listed):
        return {name: name for name in as_names(listed)}
    return {"scores": listed}


def _within(progress: Progress | None, inputs: Sequence[Input], index: int) -> Progress | None:
    before, total = sum(map(len, inputs[:index])), sum(map(len, inputs))
    return (lambda done, _: progress(before + done, total)) if progress else None


def _groups(inputs: Sequence[Input], table: Floats) -> dict[str, list[int]]:
    """The complete columns of [human and metrics, segments], by language pair or else by file."""
    complete = np.isnan(table).sum(axis=0) == 0
    if not complete.all():
        log.warning(
            "%d of %d segments lack a score and are left out.", (~complete).sum(), len(complete)
        )
    labels = chain.from_iterable((str(s.pair or one.name) for s in one) for one in inputs)
    rows: dict[str, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        own = rows[label]
        if complete[index]:
            own.append(index)
    usable = {
        label: indices
        for label, indices in rows.items()
        if len(indices) >= LEAST_SEGMENTS and np.ptp(table[0, indices]) > 0
    }
    need = (
        f"A correlation needs {LEAST_SEGMENTS} segments with scores, and human scores that differ."
    )
    if not usable:
        raise InputError(need)
    for label in rows.keys() - usable.keys():
        log.warning("%s is left out. %s", label, need)
    return usable


def _units(segments: Sequence[Segment], groups: Mapping[str, Sequence[int]]) -> NDArray[np.intp]:
    """Number each row's unit of resampling: its document, or else its source.

    A unit is known by its texts, since ids may differ between systems and pairs. Where there are
    no sources, references stand in. Scores that come with no text stand alone.
    """
    units = np.arange(len(segments))
    first: dict[object, int] = {}
    texts = [s.source or s.references or s.translation for s in segments]
    for name, rows in groups.items():
        documents = [[rows[i] for i in own] for own in members(segments[r].document for r in rows)]
        contents = [frozenset(filter(None, (texts[row] for row in own))) for own in documents]
        if len(documents) == 1 or (contents[0] and len(set(contents)) == 1):
            documents, contents = (
                [[row] for row in rows],
                [frozenset(filter(None, [texts[row]])) for row in rows],
            )
            if contents[0] and len(set(contents)) == 1:
                log.warning("%s has only one source, and the intervals hold only for that.", name)
                contents = [frozenset(filter(None, [segments[row].translation])) for row in rows]
            else:
                log.warning("%s has only one document, so its sources are resampled.", name)
        for own, content in zip(documents, contents, strict=True):
            units[own] = first.setdefault(content or own[0], own[0])
    return units


def _families(
    groups: Mapping[str, Sequence[int]], units: NDArray[np.intp]
) -> list[tuple[list[str], list[int]]]:
    """Gather the groups that translate one test set, with all their units.

    Those must draw the same units, or their mean would look surer than it is. Others must draw
    independently, or groups of equal size would rise and fall together.
    """
    families: list[tuple[list[str], set[int]]] = []
    for name, rows in groups.items():
        own = set(units[rows].tolist())
        for names, known in families:
            if len(own & known) > SHARED * min(len(own), len(known)):
                names.append(name)
                known.update(own)
                break
        else:
            families.append(([name], own))
    return [(names, sorted(known)) for names, known in families]


def _described(
    found: Correlations, index: int, names: Sequence[str], signs: Sequence[int], size: int
) -> dict[str, Any]:
    def by_kind(values: Floats) -> dict[str, Any]:
        return {
            kind: None if math.isnan(value.sum()) else value.tolist()
            for kind, value in zip(KINDS, values, strict=True)
        }

    others = [other for other in range(len(names)) if other != index]
    return {
        **by_kind(found.observed[index]),
        "n": size,
        "ci": by_kind(found.interval(index)),
        "p": {names[o]: by_kind(found.p_value(index, o, signs[index] * signs[o])) for o in others},
    }
