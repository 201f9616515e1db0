"""Draws good pairs, damages them, and says what each result should score."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from mtgauge.core.segments import Span
from mtgauge.training.damage import edits
from mtgauge.training.damage.edits import Side
from mtgauge.training.damage.text import Edit, Good, MonolingualCorpus
from mtgauge.training.examples import Example

GOOD = 80.0
"""The least that a good pair should score."""

# Kind of damage: how often it is tried, and the least and the most that its result should score.
# Without the least, one wrong word would sink as low as a sentence that is wholly made up.
EDITS: dict[Callable[[Side], Edit | None], tuple[float, float, float]] = {
    edits.number: (5, 30, 55),
    edits.name: (2, 30, 58),
    edits.negation: (4, 22, 45),
    edits.antonym: (6, 28, 52),
    edits.cohyponym: (20, 30, 55),
    edits.wrong_word: (3, 35, 68),
    edits.dropped_phrase: (2, 35, 68),
    edits.added_phrase: (1, 30, 65),
    edits.shuffled: (0.5, 25, 55),
    edits.swapped: (2.5, 32, 62),
    edits.untranslated: (0.7, 22, 62),
}
# Failure of the whole translation: how often it is tried, and the most that it should score.
FAILURES: dict[Callable[[Side], str], tuple[float, float]] = {
    edits.empty: (0.5, 3),
    edits.copied: (1, 5),
    edits.unrelated: (1, 3),
    edits.same_subject: (2, 8),
    edits.half_missing: (2, 30),
    edits.drifting: (1.5, 20),
    edits.repeating: (1.5, 15),
    edits.run_on: (1, 50),
}
# Editing the source instead leaves a translation that is perfectly fluent, and wrong.
ON_EITHER_SIDE = {*EDITS} - {edits.shuffled, edits.untranslated}


def generate(goods: Sequence[Good], seed: int = 0, failed: float = 0.07) -> Iterator[Example]:
    """Yield examples without end. A direction is drawn by the square root of its size.

    `failed` is the share of the damaged pairs whose whole translation fails.
    """
    goods = [good for good in goods if good.source.words() and good.translation.words()]
    if not goods:
        return
    generator = _Generator(goods, random.Random(seed), failed)
    while True:
        if example := generator.example():
            yield example


class _Generator:
    def __init__(self, goods: Sequence[Good], rng: random.Random, failed: float) -> None:
        self.rng, self.failed = rng, failed
        directions, texts = defaultdict(list), defaultdict(list)
        for good in goods:
            directions[good.source.language, good.translation.language].append(good)
            for side in good:
                texts[side.language].append(side)
        self.directions = list(directions.values())
        self.weights = [len(direction) ** 0.5 for direction in self.directions]
        self.corpora = {language: MonolingualCorpus(texts[language]) for language in texts}
        # One translation a source, or every phrase of a much-translated sentence would recur.
        self.terms = [edits.terms(list({g.source: g for g in d}.values())) for d in self.directions]

    def example(self) -> Example | None:
        """Draw one example, or return None where the drawn damage does not apply to the pair."""
        rng = self.rng
        (index,) = rng.choices(range(len(self.directions)), self.weights)
        good, draw = rng.choice(self.directions[index]), rng.random()
        if draw < 0.04:
            return self._term(self.terms[index])
        if draw < 0.045:
            return self._code(good)
        if draw < 0.08:
            good = edits.paragraph(rng.choices(self.directions[index], k=rng.randint(2, 3)))
        elif draw < 0.35:
            good = edits.with_shared_change(good, self.corpora[good.source.language].names, rng)
        if rng.random() < 0.35:
            good = Good(good.translation, good.source)
        if draw > 0.985:
            slipped = self._slipped(good)
            return slipped and replace(slipped, better=_good(good), weight=0.3)
        return self._failed(good) if rng.random() < self.failed else self._edited(good)

    def _side(self, good: Good, on_source: bool = False) -> Side:
        edited, other = good if on_source else good[::-1]
        return Side(edited, other, self.corpora[edited.language], self.rng)

    def _failed(self, good: Good) -> Example | None:
        (kind,) = self.rng.choices(list(FAILURES), [weight for weight, _ in FAILURES.values()])
        side = self._side(good)
        if len(side.edited.words()) < 4 or (text := kind(side)) == side.edited.text:
            return None
        most = FAILURES[kind][1]
        spans = (Span(0, len(text)),) if most < 10 else None
        better = _good(good) if most >= 20 else None
        return Example(good.source.text, text, high=most, spans=spans, better=better)

    def _edited(self, good: Good) -> Example | None:
        (kind,) = self.rng.choices(list(EDITS), [weight for weight, *_ in EDITS.values()])
        on_source = kind in ON_EITHER_SIDE and self.rng.random() < 0.4
        side = self._side(good, on_source)
        if not (edit := kind(side)):
            return None
        text, end = edit.applied(side.edited.text), edit.start + len(edit.replacement)
        spans = (Span(edit.start, end),) if edit.replacement and kind != edits.swapped else None
        # A clumsy translation that is right must still beat a fluent one that is wrong.
        better = (self.rng.random() < 0.15 and self._slipped(good)) or self._reworded(good)
        # In a label of a few words, one of them is most of the meaning.
        low, high = (
            bound * min(1, 0.4 + len(side.edited.words()) / 10) for bound in EDITS[kind][1:]
        )
        damaged = Example(good.source.text, good.translation.text, low, high, better=better)
        if on_source:
            return replace(damaged, source=text, source_spans=spans)
        return replace(damaged, translation=text, spans=spans)

    def _reworded(self, good: Good) -> Example:
        """Return the good pair, at times with a synonym, so that no change is wrong in itself."""
        sides = (self._side(good, on_source) for on_source in (True, False))
        texts = [
            edit.applied(side.edited.text)
            if self.rng.random() < 0.4 and (edit := edits.synonym(side))
            else side.edited.text
            for side in sides
        ]
        return faultless(*texts)

    def _slipped(self, good: Good) -> Example | None:
        if not (edit := edits.slip(self._side(good))):
            return None
        return Example(good.source.text, edit.applied(good.translation.text), low=68)

    def _term(self, terms: Sequence[Good]) -> Example | None:
        if len(terms) < 20:
            return None
        term, other = self.rng.sample(terms, 2)
        if self.rng.random() < 0.5:
            term, other = Good(*term[::-1]), Good(*other[::-1])
        if term.translation.text[:3] in other.translation.text:
            return None
        show = edits.label_style(self.rng)
        source, right, wrong = (show(t.text) for t in (*term, other.translation))
        if self.rng.random() < 0.15 and source[:3].lower() != right[:3].lower():
            wrong = source
        better = faultless(source, right)
        return Example(source, wrong, high=25, spans=(Span(0, len(wrong)),), better=better)

    def _code(self, good: Good) -> Example | None:
        right, other = (edits.code(good, self.rng) for _ in range(2))
        edit = edits.number(self._side(right))
        wrong = edit.applied(right.source.text) if edit else other.source.text
        if wrong == right.source.text:
            return None
        return Example(right.source.text, wrong, high=30, better=replace(_good(right), low=90))


def _good(good: Good) -> Example:
    return faultless(good.source.text, good.translation.text)


def faultless(source: str, translation: str) -> Example:
    """Return the example of a translation that is known to be good, with no error in any word."""
    return Example(source, translation, low=GOOD, spans=(), source_spans=())
