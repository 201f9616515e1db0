"""TER, the translation edit rate (Snover et al., 2006).

Shifts are found by Tercom's greedy search, with sacreBLEU's limits and its order among ties. All
the shifts of one round are tried together, as the columns of one array.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.ter import TER

from mtgauge.scoring.lexical.counting import Columns, LexicalMetric, Present
from mtgauge.scoring.lexical.tokenizers import SCRIPTS
from mtgauge.scoring.options import LexicalOptions
from mtgauge.scoring.protocol import Floats

LONGEST_SHIFT, FARTHEST_SHIFT, MOST_SHIFTS_TRIED, BEAM = 10, 50, 1000, 25
UNREACHED = 1 << 29
MAX_WORDS = 5_000
UNSPACED = re.compile(SCRIPTS["char"])
"""It matches a character of the scripts with no spaces that sacreBLEU's TER does not split."""

Words = list[int]
Shift = tuple[int, int, int]
"""It holds a phrase's start and length, and the place that the phrase goes before."""


class Ter(LexicalMetric):
    """Its statistics are the fewest edits to any reference, and the references' mean length."""

    sacrebleu: TER
    part_size = 50_000
    seconds_per_million = 3.0

    def __init__(self, options: LexicalOptions, language: str) -> None:
        """`language` is the tokenizer that BLEU would use."""
        asian = language in ("zh", "ja-mecab")
        self._splits = language == "char" and options.ter_asian_support is not False
        support = asian if options.ter_asian_support is None else options.ter_asian_support
        normalized = options.ter_normalized
        self.sacrebleu = TER(
            normalized=(asian and support) if normalized is None else normalized,
            no_punct=options.ter_no_punct,
            asian_support=support,
            case_sensitive=options.ter_case_sensitive,
        )

    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        statistics = np.zeros((len(systems), present.shape[1], 2))
        for index, given in enumerate(present.T):
            # sacreBLEU tokenizes a reference twice, which can split more than once does.
            targets = [
                self._words(self.sacrebleu.tokenizer(side[index].rstrip()))
                for side, there in zip(references, given, strict=True)
                if there
            ]
            edits = {
                text: min(count_edits(self._words(text), target) for target in targets)
                for text in {side[index] for side in systems}
            }
            statistics[:, index, 0] = [edits[side[index]] for side in systems]
            statistics[:, index, 1] = sum(map(len, targets)) / len(targets)
        return statistics

    @np.errstate(all="ignore")
    def scores(self, statistics: Floats) -> Floats:
        edits, length = statistics[..., 0], statistics[..., 1]
        return 100 * np.where(length > 0, edits / length, edits > 0)

    def refusal(self, texts: Sequence[str]) -> str | None:
        words = max((len(self._words(text)) for text in texts if len(text) > MAX_WORDS), default=0)
        if words <= MAX_WORDS:
            return None
        return (
            f"TER takes at most {MAX_WORDS:,} words a segment, as its search slows down on long "
            f"text, and this has {words:,}. Split it, or use chrF."
        )

    def signature(self, reference_counts: set[int]) -> str:
        return super().signature(reference_counts) + ("|split:char" if self._splits else "")

    def _words(self, text: str) -> list[str]:
        if self._splits:
            text = UNSPACED.sub(r" \g<0> ", text)
        words: list[str] = self.sacrebleu.tokenizer(text.rstrip()).split()
        return words


def count_edits(translation: Sequence[str], reference: Sequence[str]) -> int:
    """Count the shifts, insertions, deletions and substitutions that turn one into the other."""
    if not translation or not reference or translation == reference:
        return abs(len(translation) - len(reference))
    places: dict[str, list[int]] = {}
    for place, word in enumerate(reference):
        places.setdefault(word, []).append(place)
    # A word's code is its first place in the reference. Words that it lacks are all alike.
    target = [places[word][0] for word in reference]
    words = [places[word][0] if word in places else -1 for word in translation]
    by_code = {each[0]: each for each in places.values()}

    shifts, budget = 0, MOST_SHIFTS_TRIED
    while True:
        alignment = _Alignment(words, target)
        tried = list(islice(alignment.shifts(by_code), budget))
        budget -= len(tried)
        if not tried or not budget:
            break
        ranked = sorted(set(tried), key=lambda shift: (-shift[1], shift[0], shift[2]))
        moved = [_shifted(words, *shift) for shift in ranked]
        ((_, last),) = deque(_rows(moved, target), maxlen=1)
        best = int(last[-1].argmin())
        if last[-1, best] + len(target) >= alignment.distance:
            break
        words, shifts = moved[best], shifts + 1
    return shifts + alignment.distance


def _shifted(words: Words, start: int, length: int, before: int) -> Words:
    rest = words[:start] + words[start + length :]
    place = before - length if before > start + length else before
    rest[place:place] = words[start : start + length]
    return rest


def _rows(candidates: list[Words], target: Words) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Yield each row of distances within the beam: its first column, and [columns, candidates].

    A cell holds its distance less its column, which makes insertions a running minimum.
    """
    height, width = len(candidates[0]), len(target) + 1
    ratio = len(target) / height
    beam = math.ceil(ratio / 2 + BEAM) if ratio / 2 > BEAM else BEAM
    goal_words = np.array([-2, *target], np.int32)[:, None]
    row = np.zeros((1 + width, len(candidates)), np.int32)  # Column j is at 1 + j.
    row[0], previous = UNREACHED, 0
    one = np.ones((), np.int32)
    for index, word in enumerate(np.array(candidates, np.int32).T.copy(), 1):
        diagonal = int(index * ratio)
        low = diagonal - beam if diagonal > beam else 0
        high = diagonal + beam if index < height and diagonal + beam < width else width
        cells = row[low + 1 : high + 1]
        cheapest = np.minimum(row[low:high] - (goal_words[low:high] == word), cells + one)
        np.minimum.accumulate(cheapest, out=cells)
        if index == 1:
            row[high + 1 :] = UNREACHED
        if low > previous:
            row[previous + 1 : low + 1], previous = UNREACHED, low
        yield low, cells


class _Alignment:
    """The cheapest edit of `words` into `target` with no shift."""

    def __init__(self, words: Words, target: Words) -> None:
        self._words, self._target = words, target
        table = [(0, [0] * (len(target) + 1))]
        table += [(low, cells.ravel().tolist()) for low, cells in _rows([words], target)]
        value = table[-1][1][-1]
        self.distance: int = value + len(target)
        self._partner = [-1] * len(target)
        wrong, missed = [1] * len(words), [1] * len(target)
        i, j = len(words), len(target)
        while i and j:
            low, above = table[i - 1]
            same, at = words[i - 1] == target[j - 1], j - low
            if 0 < at <= len(above) and above[at - 1] - same == value:
                i, j, value = i - 1, j - 1, value + same
                self._partner[j] = i
                wrong[i] = missed[j] = int(not same)
            elif 0 <= at < len(above) and above[at] + 1 == value:
                i, value = i - 1, value - 1
            else:
                j -= 1
                self._partner[j] = i - 1
        self._wrong, self._missed = ([0, *accumulate(errors)] for errors in (wrong, missed))

    def shifts(self, places: dict[int, list[int]]) -> Iterator[Shift]:
        """Yield each move of a phrase with an error to where the target has it with an error."""
        words, target, partner = self._words, self._target, self._partner
        wrong, missed = self._wrong, self._missed
        for start, word in enumerate(words):
            reach = min(LONGEST_SHIFT, len(words) - start)
            if word < 0 or wrong[start + reach] == wrong[start]:
                continue
            near = places[word]
            nearest = bisect_left(near, start - FARTHEST_SHIFT)
            for goal in near[nearest : bisect_right(near, start + FARTHEST_SHIFT)]:
                for length in range(1, min(reach, len(target) - goal) + 1):
                    if words[start + length - 1] != target[goal + length - 1]:
                        break
                    if (
                        wrong[start + length] > wrong[start]
                        and missed[goal + length] > missed[goal]
                        and not start <= partner[goal] < start + length
                    ):
                        anchors = [
                            partner[goal - 1] if goal else -1,
                            *partner[goal : goal + length],
                        ]
                        for anchor in dict.fromkeys(anchors):
                            yield start, length, anchor + 1
