"""Examples that teach fluency and freedom: a person's translation, beside literal or wrong ones."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import regex
from sacrebleu.metrics import CHRF

from mtgauge.core.segments import Span
from mtgauge.models.gauge.model import BaseFolder
from mtgauge.training.damage import Good
from mtgauge.training.damage.text import Edit
from mtgauge.training.examples import Example
from recipes.gauge import everyday, literal, machines, near_misses
from recipes.gauge.everyday import LANGUAGES, is_dev
from recipes.gauge.examples import key
from recipes.gauge.literal import Vocabulary, WordVectors, words_of

WRONG_WEIGHT = 0.5
"""The faults are short and many. At a full weight, they would drown the human ratings."""
GOOD = 92.0
"""Beside so many wrong twins the model hedges, unless a right string must score this high."""
# Kind of fault: the least and the most that it should score, and how far its merit lies below.
FAULTS = {
    "agreement": (40, 72, 3),
    "source order": (35, 70, 3),
    "word for word": (20, 58, 4),
    "borrowed": (30, 62, 4),
    "apertium": (20, 68, 3),
    "t5": (0, 80, 1.5),  # Some of these are right.
    "filled in": (25, 60, 4),
    "small word": (15, 50, 4),
    "neighbour": (10, 48, 4),
    "left in English": (0, 45, 3),
}
# How many good pairs of each kind a language gives, for each unit of its weight in LANGUAGES.
COUNTS = {
    "sentences": 180,
    "labels": 380,
    "literal labels": 40,
    "neighbours": 130,
    "small words": 50,
    "same": 20,
    "messages": 110,
}


class Faults:
    """The wrong translations of each good pair, gathered so that they can share its row."""

    def __init__(self) -> None:
        self.of: dict[Good, dict[str, Example]] = defaultdict(dict)

    def add(self, good: Good, kind: str, wrong: str | Sequence[Edit] | None) -> None:
        text, spans = good.translation.text, []
        if isinstance(wrong, str):
            text = wrong
        else:
            for edit in wrong or ():
                shift = len(text) - len(good.translation.text)
                edit = Edit(edit.start + shift, edit.end + shift, edit.replacement)
                text, end = edit.applied(text), edit.start + len(edit.replacement)
                severity = "minor" if kind == "agreement" else "major"
                spans += [Span(edit.start, end, severity)] if edit.replacement else []
        if good.translation.text[0].isupper():
            text = text[:1].upper() + text[1:]
        if key(text) != key(good.translation.text):
            low, high, behind = FAULTS[kind]
            self.of[good][kind] = Example(
                good.source.text,
                text,
                low,
                high,
                spans=tuple(spans) or None,
                merit=-behind,
                weight=WRONG_WEIGHT,
            )

    def examples(self, generator: random.Random) -> list[Example]:
        """Each good pair with two of its faults at most."""
        return [
            Example(
                good.source.text,
                good.translation.text,
                low=GOOD,
                spans=(),
                alternatives=tuple(generator.sample([*wrong.values()], min(2, len(wrong)))),
            )
            for good, wrong in self.of.items()
        ]


def gather(data: Path, packages: Path, base: BaseFolder, seed: int) -> Faults:
    generator, vectors, faults = random.Random(seed), WordVectors(base), Faults()
    sentences = {code: _training(everyday.sentences(data, code), generator) for code in LANGUAGES}
    labels = {code: _training(everyday.labels(packages, code), generator) for code in LANGUAGES}
    english = Vocabulary([g.source for goods in sentences.values() for g in goods], vectors)
    kept = Counter(g.source.text for goods in labels.values() for g in goods if _is_same(g))
    to_fill = []
    for code, (often, *_) in LANGUAGES.items():
        count = {kind: int(each * often) for kind, each in COUNTS.items()}
        # The sentences count several times, or the commonest sense would always be a program's.
        known = sentences[code] * 5 + labels[code]
        vocabularies = {"en": english, code: Vocabulary([g.translation for g in known], vectors)}

        drawn = [_either_way(good, generator) for good in sentences[code][: count["sentences"]]]
        to_fill += drawn[::2]
        for good in drawn + labels[code][: count["literal labels"]]:
            faults.of.setdefault(good, {})
            _add_literal(faults, good, vocabularies[good.translation.language], vectors, generator)
        for good in labels[code][-count["labels"] :]:
            faults.of.setdefault(good, {})
        if often >= 2:
            messages = _training(everyday.messages(packages, code), generator)
            for good in messages[: count["messages"]]:
                faults.of.setdefault(good, {})

        translations = near_misses.small_words(known)
        half = count["small words"] // 2
        for goods in (sentences[code], labels[code]):
            dropped = ((g, near_misses.without_small_word(g, translations)) for g in goods)
            for good, edits in islice((one for one in dropped if one[1]), half):
                faults.add(good, "small word", edits)
        for good, other in islice(
            near_misses.neighbours(labels[code], generator), count["neighbours"]
        ):
            if generator.random() < 0.5:
                good, other = other, good
            faults.add(good, "neighbour", other.translation.text)

        # The model is not told the target language, so it can only learn which words tend to stay.
        same = (g for g in labels[code] if _is_same(g) and len(words_of(g.source)) < 4)
        for good in islice(same, count["same"] * 2):
            if kept[good.source.text] > 2:
                faults.of.setdefault(good, {})
        for good in labels[code][-count["same"] :]:
            if not kept[good.source.text]:
                faults.add(good, "left in English", good.source.text)
        for good, kind, output in _machine_outputs(code, sentences[code], labels[code]):
            faults.add(good, kind, output)
    for good, edit in near_misses.filled_in(to_fill, vectors, generator):
        faults.add(good, "filled in", [edit])
    return faults


def _training(goods: list[Good], generator: random.Random) -> list[Good]:
    goods = [good for good in goods if not is_dev(good) and words_of(good.translation)]
    return generator.sample(goods, len(goods))


def _is_same(good: Good) -> bool:
    return key(good.source.text) == key(good.translation.text)


def _either_way(good: Good, generator: random.Random) -> Good:
    return Good(good.translation, good.source) if generator.random() < 0.35 else good


def _add_literal(
    faults: Faults,
    good: Good,
    vocabulary: Vocabulary,
    vectors: WordVectors,
    generator: random.Random,
) -> None:
    if not good.translation.space or _is_same(good) or len(words_of(good.source)) < 2:
        return
    # In a label of two words, another form is often as right.
    if len(words_of(good.translation)) > 3:
        faults.add(good, "agreement", literal.broken_agreement(good, vocabulary, generator))
    faults.add(good, "source order", literal.source_order(good, vocabulary, vectors))
    faults.add(good, "word for word", literal.word_for_word(good, vocabulary, vectors))
    if generator.random() < 0.3 and good.source.text.isascii():
        faults.add(good, "borrowed", literal.borrowed(good, vocabulary, vectors))


def _machine_outputs(
    code: str, sentences: list[Good], labels: list[Good]
) -> Iterator[tuple[Good, str, str]]:
    """Only those that are far from the person's translation, since the rest are mostly right."""
    short = [g for g in labels if regex.fullmatch(r"\p{L}+(?: \p{L}+){1,2}", g.source.text)]
    jobs = []
    if ("en", code) in machines.APERTIUM:
        jobs.append((machines.apertium, sentences[:600] + short[:600]))
    if (code, "en") in machines.APERTIUM:
        jobs.append((machines.apertium, [Good(g.translation, g.source) for g in sentences[:400]]))
    if code in machines.T5_LANGUAGES:
        jobs.append((machines.t5, short[: 150 * LANGUAGES[code][0]]))
    for machine, goods in jobs:
        for good, output in zip(goods, machine(goods), strict=True):
            if CHRF(lowercase=True).sentence_score(output, [good.translation.text]).score < 55:
                yield good, machine.__name__, output
