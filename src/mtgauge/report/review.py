"""The page on which a person reviews scored segments, worst first."""

import heapq
import logging
import math
import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import PurePath
from typing import Any

import numpy as np

from mtgauge.core.segments import Metric, Result, Segment
from mtgauge.formats.bilingual.content import SPACES, WHITE, Code, UnitSegment
from mtgauge.formats.tables import plain
from mtgauge.report.page import render, right_to_left
from mtgauge.scoring.results import Results, Stream

MOST_ROWS = 50_000
BINS = 20
VISIBLE = re.compile(f"[^{WHITE}]")
LABEL = re.compile(
    r"(seg|segment|string|unit|resource|message|text|) ?(id|key)"
    r"|context|msgctxt|resname|form|system"
)
"""The columns that name a segment, as `plain` spells them."""
log = logging.getLogger(__name__)


def review_page(results: Stream | Results, warnings: Sequence[str] = ()) -> str:
    """The figures count every segment, but only the worst `MOST_ROWS` are listed."""
    segments, metric = results.segments, results.metrics[0]
    scores: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    sign = 1 if metric.higher_is_better else -1

    def ranked() -> Iterator[tuple[tuple[bool, bool, float, int], Result]]:
        for number, result in enumerate(results, 1):
            if result.score is not None:
                scores[result.status].append(result.score)
            value = -math.inf if result.score is None else sign * result.score
            yield (result.left_alone, result.decision == "accept", value, number), result

    labels = [column for column in segments.columns if LABEL.fullmatch(plain(column))]
    worst = heapq.nsmallest(MOST_ROWS, ranked())
    rows = [_row(key[-1], result, segments.name, labels) for key, result in worst]
    if (count := len(segments)) > MOST_ROWS:
        log.warning(
            "The page lists the worst %s of %s segments. A .tsv or .jsonl file holds them all.",
            *(f"{MOST_ROWS:,}", f"{count:,}"),
        )
    return render(
        "review.html",
        data={
            "rows": rows,
            "higherIsBetter": sign > 0,
            "rightToLeft": right_to_left({result.segment.pair for _, result in worst}),
        },
        warnings=warnings,
        name=PurePath(segments.name).name,
        metric=metric,
        totals=results.totals,
        histogram=_histogram(scores, metric),
        signatures=results.signatures,
        statement=results.statement,
    )


def _histogram(scores: Mapping[str, Sequence[float]], metric: Metric) -> dict[str, Any] | None:
    """Count each status's scores over the metric's usual range, unless they do not suit it."""
    if not scores:
        return None
    every = np.concatenate(list(scores.values()))
    usual = every.min() >= 0 and metric.top / 10 < every.max() <= metric.top
    edges = np.histogram_bin_edges(every, BINS, (0, metric.top) if usual else None)
    return {
        "edges": edges.tolist(),
        "counts": {name: np.histogram(scores[name], edges)[0].tolist() for name in sorted(scores)},
        "tallest": int(np.histogram(every, edges)[0].max()),
        "mean": every.mean(),
    }


def _row(number: int, result: Result, name: str, labels: Sequence[str]) -> dict[str, Any]:
    """`name` is the input's, and `labels` are its columns that tell a segment from the others."""
    segment, scores = result.segment, result.scores
    source, translation = shown_sides(segment)
    spans = [span for score in scores.values() for span in score.spans]
    row = {
        "number": number,
        "names": [text for key in labels if (text := _label(segment, key))],
        "place": segment.place.removeprefix(f"{name} "),
        "system": next((_label(segment, key) for key in labels if plain(key) == "system"), ""),
        "source": source.text,
        "sourceCodes": source.codes,
        "translation": translation.text,
        "translationCodes": translation.codes,
        "references": segment.references,
        "pair": segment.pair,
        "scores": [(name, score.value) for name, score in scores.items()],
        "spans": [(*translation.locate(s.start, s.end), s.severity, s.category) for s in spans],
        "flags": [(flag.name, flag.detail, flag.severity) for flag in result.flags],
        "notes": [score.reason for score in scores.values() if score.reason],
        "status": result.status,
        # Failed checks and missing scores are shown with their own, fuller words.
        "reason": None if result.errors or result.score is None else result.reason,
    }
    return {key: value for key, value in row.items() if value}


def _label(segment: Segment, column: str) -> str:
    value = segment.fields.get(column)
    text = "" if value is None else str(value)
    return f"form {text}" if text and column == "form" else text


class Shown:
    """One side of a segment as a reviewer sees it, with its inline codes, which are not scored.

    Its offsets count UTF-16 units, as a browser does.

    `parts` are the `scored` text with its codes, and may differ from it in white space. A code
    whose label is among `ambiguous` shows its id too.
    """

    def __init__(
        self, scored: str, parts: Sequence[str | Code] = (), ambiguous: Collection[str] = ()
    ) -> None:
        self._scored = self.text = scored
        self._codes: list[tuple[int, int, str]] = []
        if not any(map(_is_drawn, parts)):
            return
        # A file's indentation is no part of the text, unless the scored text kept it too.
        indented = SPACES.sub(" ", scored) == scored
        self.text = ""
        for part in parts:
            if isinstance(part, Code) and _is_drawn(part):
                start, self.text = len(self.text), self.text + part.label
                self._codes.append(
                    (start, len(self.text), part.id if part.label in ambiguous else "")
                )
                continue
            text = part if isinstance(part, str) else part.text
            text = SPACES.sub(" ", text) if indented else text
            self.text += text if self.text else text.lstrip(WHITE)
        self.text = self.text.rstrip(WHITE)

    @property
    def codes(self) -> list[tuple[int, int, str]]:
        """Each code's start and end, and its id where that is to be shown."""
        return [(self._unit(start), self._unit(end), id_) for start, end, id_ in self._codes]

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Return where a span of the scored text stands in the text that is shown."""
        if self._codes:
            scored, shown = self._visible
            places = shown[bisect_left(scored, start) : bisect_left(scored, end)]
            start, end = (places[0], places[-1] + 1) if places else (0, 0)
        return self._unit(start), self._unit(end)

    @cached_property
    def _visible(self) -> tuple[list[int], list[int]]:
        """The places of the characters that the scored and the shown text share."""
        in_codes = {index for start, end, _ in self._codes for index in range(start, end)}
        scored, shown = (
            [match.start() for match in VISIBLE.finditer(text)]
            for text in (self._scored, self.text)
        )
        return scored, [index for index in shown if index not in in_codes]

    @cached_property
    def _units(self) -> list[int]:
        return [0, *accumulate(2 if c > "\uffff" else 1 for c in self.text)]

    def _unit(self, index: int) -> int:
        return self._units[min(index, len(self.text))]


def _is_drawn(part: str | Code) -> bool:
    """Protected text is shown as text, and a PO entry's outer line break is no code of the file."""
    return isinstance(part, Code) and bool(part.label and part.raw) and not part.text


def shown_sides(segment: Segment) -> tuple[Shown, Shown]:
    """Return the source and the translation."""
    if not isinstance(segment, UnitSegment):
        return Shown(segment.source), Shown(segment.translation)
    ids = defaultdict(set)
    for part in segment.source_parts:
        if isinstance(part, Code):
            ids[part.label].add(part.id)
    # Two codes that both read %s could be swapped unseen.
    ambiguous = {label for label, names in ids.items() if len(names) > 1}
    return (
        Shown(segment.source, segment.source_parts, ambiguous),
        Shown(segment.translation, segment.translation_parts, ambiguous),
    )
