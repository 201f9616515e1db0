"""The pages on which a person judges and corrects segments: scored ones, or a blind sample."""

import hashlib
import heapq
import logging
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import PurePath
from typing import Any

import numpy as np

from mtgauge.core.languages import Pair
from mtgauge.core.segments import Result, Segment
from mtgauge.formats.bilingual.content import SPACES, WHITE, Code, UnitSegment, side_of
from mtgauge.formats.job import identifier
from mtgauge.formats.tables import cell_text, plain
from mtgauge.formats.verdicts import COLUMNS, ID_COLUMN, MARK, Entry, note_of, spelled
from mtgauge.report.page import render, right_to_left
from mtgauge.scoring.results import Results, Stream
from mtgauge.scoring.words import WordCounts

MOST_ROWS = 50_000
BINS = 20
VISIBLE = re.compile(f"[^{WHITE}]")
LABEL = re.compile(f"{ID_COLUMN.pattern}|context|msgctxt|resname|form|system")
"""The columns that name a segment, as `plain` spells them."""
log = logging.getLogger(__name__)


def review_page(results: Stream | Results, warnings: Sequence[str] = ()) -> str:
    """The figures count every segment, but only the worst `MOST_ROWS` are listed."""
    segments, metric = results.segments, results.metrics[0]
    sign = 1 if metric.higher_is_better else -1
    counts, page = WordCounts(segments, metric), _Page(blind=False)
    identify = identifier(segments)

    def ranked() -> Iterator[tuple[tuple[bool, bool, float, int], Entry, Result]]:
        for number, result in enumerate(counts.watch(results), 1):
            page.add_to_name(entry := Entry(*identify(result.segment), result.segment))
            value = -math.inf if result.score is None else sign * result.score
            yield (result.left_alone, result.decision == "accept", value, number), entry, result

    worst = heapq.nsmallest(MOST_ROWS, ranked())
    rows = [page.row(key[-1], entry, result) for key, entry, result in worst]
    if (count := len(segments)) > MOST_ROWS:
        log.warning(
            "The page lists the worst %s of %s segments. A .tsv or .jsonl file holds them all.",
            *(f"{MOST_ROWS:,}", f"{count:,}"),
        )
    return render(
        "review.html",
        data=page.data(rows) | {"higherIsBetter": sign > 0},
        warnings=warnings,
        name=_title(segments.name),
        metric=metric,
        totals=results.totals,
        histogram=_histogram(counts, results.totals.segments),
        report=counts.report(results.signatures, results.statement),
        signatures=results.signatures,
        statement=results.statement,
    )


def sample_page(entries: Sequence[Entry], name: str) -> str:
    """The page holds no score and no flag, not even in its data, so that none can sway a judge."""
    page = _Page(blind=True)
    for entry in entries:
        page.add_to_name(entry)
    rows = [page.row(number, entry) for number, entry in enumerate(entries, 1)]
    data = page.data(rows) | {"higherIsBetter": True}
    return render("sample.html", data=data, warnings=(), name=_title(name))


def report_page(report: dict[str, Any], name: str) -> str:
    """The page holds the figures of `WordCounts.report`, and none of the text."""
    return render("report.html", data={}, warnings=(), report=report, name=_title(name))


def _title(name: str) -> str:
    return PurePath(name).name or name


def _histogram(counts: WordCounts, statuses: Iterable[str]) -> dict[str, Any] | None:
    """Count each status's scores."""
    if not (every := counts.scores()).size:
        return None
    edges = counts.edges(BINS)
    return {
        "edges": edges.tolist(),
        "counts": {s: np.histogram(counts.scores(s), edges)[0].tolist() for s in sorted(statuses)},
        "tallest": max(1, int(np.histogram(every, edges)[0].max())),
        "mean": every.mean(),
    }


class _Page:
    """Gathers the data of a page's script. A `blind` page is that of a random sample."""

    def __init__(self, blind: bool) -> None:
        self._blind = blind
        self._job = hashlib.sha256(str(blind).encode())
        self._files: dict[str, int] = {}
        self._pairs: set[Pair | None] = set()

    def add_to_name(self, entry: Entry) -> None:
        """Add a segment, in the input's order, to the name under which a browser keeps verdicts.

        Scores are no part of that name, so the same job keeps its verdicts if it is scored again.
        """
        segment = entry.segment
        texts = entry.file, entry.id, str(segment.pair), *spelled(segment)[:2]
        self._job.update(ascii(texts).encode())

    def row(self, number: int, entry: Entry, result: Result | None = None) -> dict[str, Any]:
        segment, cells = entry.segment, entry.row(self._blind)
        source, translation = shown_sides(segment)
        labels = [column for column in segment.fields if LABEL.fullmatch(plain(column))]
        # A system's name would sway a judge as a score does.
        systems = [column for column in labels if plain(column) == "system"]
        labels = [column for column in labels if not (self._blind and column in systems)]
        texts = cells["source"], cells["translation"]
        self._pairs.add(segment.pair)
        row = {
            "number": number,
            "file": self._files.setdefault(cells["file"], len(self._files)),
            **{name: cells[name] for name in ("id", "lp", "context")},
            "facts": cells[MARK],
            "names": [text for key in labels if (text := _label(segment, key))],
            "place": segment.place.removeprefix(f"{entry.file} "),
            "system": "" if self._blind or not systems else _label(segment, systems[0]),
            "note": note_of(segment),
            "before": entry.before,
            "after": entry.after,
            "source": source.text,
            "sourceCodes": source.codes,
            "translation": translation.text,
            "translationCodes": translation.codes,
            "spelled": texts if texts != (source.text, translation.text) else None,
            "tags": spelled(segment).tags,
            "references": segment.references,
            "pair": segment.pair,
            **(_findings(result, translation) if result else {}),
        }
        return {key: value for key, value in row.items() if value}

    def data(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "job": self._job.hexdigest()[:32],
            "blind": self._blind,
            "columns": COLUMNS,
            "files": list(self._files),
            "rightToLeft": right_to_left(self._pairs),
            "rows": rows,
        }


def _findings(result: Result, translation: "Shown") -> dict[str, Any]:
    scores = result.scores
    spans = [span for score in scores.values() for span in score.spans]
    return {
        "scores": [(name, score.value) for name, score in scores.items()],
        "spans": [(*translation.locate(s.start, s.end), s.severity, s.category) for s in spans],
        "flags": [(flag.name, flag.detail, flag.severity) for flag in result.flags],
        "notes": [score.reason for score in scores.values() if score.reason],
        "status": result.status,
        # Failed checks and missing scores are shown with their own, fuller words.
        "reason": None if result.errors or result.score is None else result.reason,
    }


def _label(segment: Segment, column: str) -> str:
    text = cell_text(segment.fields.get(column))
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
        self.text, preserve = "", side_of(scored, parts).preserve
        for part in parts:
            if isinstance(part, Code) and _is_drawn(part):
                start, self.text = len(self.text), self.text + part.label
                self._codes.append(
                    (start, len(self.text), part.id if part.label in ambiguous else "")
                )
                continue
            text = part if isinstance(part, str) else part.text
            text = text if preserve else SPACES.sub(" ", text)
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
