"""Translations that have the right words and are wrong all the same: too literal, or ungrammatical.

Words are matched across languages by the encoder's own word embeddings, so no dictionary is needed.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import regex

from mtgauge.models.gauge.inputs import PairTokenizer
from mtgauge.models.gauge.model import BaseFolder
from mtgauge.training.damage import Good, Text
from mtgauge.training.damage.text import Edit

WORD = regex.compile(r"\w+(?:['’-]\w+)*")
LEAST_LIKENESS = 0.3
"""The cosine above which two words mostly translate each other."""


class WordVectors:
    def __init__(self, base: BaseFolder) -> None:
        self._tokenizer = PairTokenizer(base.path / "tokenizer.json")
        self._table = base.tensor("embeddings.word_embeddings.weight")
        self._table -= self._table.mean(0)

    def is_whole(self, word: str) -> bool:
        return len(self._tokenizer.split([word])[0].ids) == 1 and word[1:] == word[1:].lower()

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """[words, width], each of length 1."""
        sums = np.array([self._table[word.ids].sum(0) for word in self._tokenizer.split(words)])
        return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)


def words_of(text: Text) -> list[str]:
    return WORD.findall(text.text)


def with_words(text: Text, words: Sequence[str]) -> str:
    """Other words, with the text's own capital and closing mark."""
    joined = text.space.join(words) + text.text[text.words()[-1].end() :]
    return joined[0].upper() + joined[1:] if text.text[0].isupper() else joined


class Vocabulary:
    """The common words of one language, with their other forms."""

    def __init__(self, texts: Sequence[Text], vectors: WordVectors) -> None:
        self._vectors = vectors
        # The first word's capital says nothing of the word.
        self.counts = Counter(word for text in texts for word in words_of(text)[1:])
        self._words = [word for word, _ in self.counts.most_common(6000) if word.isalpha()]
        self._matrix = vectors(self._words)
        # The sum of a rare word's pieces is too rough a vector to translate into.
        self._is_rough = [self.counts[w] < 3 or not vectors.is_whole(w) for w in self._words]
        self._by_initial = defaultdict(list)
        for index, word in enumerate(self._words):
            self._by_initial[word[0]].append(index)

    def plain(self, text: Text) -> list[str]:
        """Its words, the first as it would stand inside a sentence."""
        first, *rest = words_of(text)
        return [max(first.lower(), first, key=self.counts.__getitem__), *rest]

    def forms(self, word: str) -> list[str]:
        """Words that differ from it in the ending alone, and mean nearly the same."""
        alike = []
        for index in self._by_initial[word[0]]:
            other = self._words[index]
            stem = max(len(word), len(other)) - 2
            if other != word and other[:stem] == word[:stem] and other[1:].islower():
                alike.append(index)
        likeness = self._matrix[alike] @ self._vectors([word])[0]
        return [self._words[i] for i, cosine in zip(alike, likeness, strict=True) if cosine > 0.45]

    def nearest(self, words: Sequence[str]) -> list[tuple[str, float]]:
        """Each foreign word's likeliest translation, whatever its context, and their cosine."""
        likeness = self._vectors(words) @ self._matrix.T
        likeness[:, self._is_rough] = 0
        likeness[np.array(words)[:, None] == np.array(self._words)] = 0
        return [(self._words[row.argmax()], float(row.max())) for row in likeness]


def broken_agreement(
    good: Good, vocabulary: Vocabulary, generator: random.Random
) -> list[Edit] | None:
    """Up to three words in another case, number, gender or person."""
    edits = []
    for found, word in zip(
        WORD.finditer(good.translation.text), vocabulary.plain(good.translation), strict=True
    ):
        if forms := vocabulary.forms(word):
            form = generator.choice(forms[:4])
            edits.append(Edit(*found.span(), form if word == found[0] else form.capitalize()))
    count = min(len(edits), generator.choice((1, 2, 2, 3)))
    return sorted(generator.sample(edits, count)) or None


def _alignment(good: Good, vocabulary: Vocabulary, vectors: WordVectors) -> list[int | None]:
    """For each word of the translation, the source word that it stands for. Best matches first."""
    source = words_of(good.source)
    likeness = (
        vectors(vocabulary.plain(good.translation)) @ vectors([source[0].lower(), *source[1:]]).T
    )
    links: list[int | None] = [None] * len(likeness)
    while likeness.max() > LEAST_LIKENESS / 2:
        own, other = np.unravel_index(likeness.argmax(), likeness.shape)
        links[own], likeness[own], likeness[:, other] = int(other), 0, 0
    return links


def source_order(good: Good, vocabulary: Vocabulary, vectors: WordVectors) -> str | None:
    """The translation's own words, in the order of the source's."""
    links, words = _alignment(good, vocabulary, vectors), vocabulary.plain(good.translation)
    if len(words) < 4 or "," in good.translation.text or links.count(None) > len(links) / 2:
        return None
    places = [
        next((p for p in links[i:] if p is not None), len(links) * 9) for i in range(len(links))
    ]
    ordered = [words[index] for index in sorted(range(len(words)), key=places.__getitem__)]
    return with_words(good.translation, ordered) if ordered != words else None


def word_for_word(good: Good, vocabulary: Vocabulary, vectors: WordVectors) -> str | None:
    """Each source word by itself, in its commonest sense and form."""
    source, words = words_of(good.source), vocabulary.plain(good.translation)
    nearest = vocabulary.nearest([source[0].lower(), *source[1:]])
    links, rendered = _alignment(good, vocabulary, vectors), []
    for index, (word, likeness) in enumerate(nearest):
        if source[index] in words:
            rendered.append(source[index])
        elif likeness >= LEAST_LIKENESS:
            rendered.append(word)
        elif index in links:
            rendered.append(words[links.index(index)])
        elif len(source[index]) > 3:
            return None
    # One other word in the same order may well be right too.
    changed = sum(
        one.lower() != other.lower() for one, other in zip_longest(rendered, words, fillvalue="")
    )
    return with_words(good.translation, rendered) if changed > 1 and len(rendered) > 1 else None


def borrowed(good: Good, vocabulary: Vocabulary, vectors: WordVectors) -> list[Edit] | None:
    """Up to two source words that only get the translation's ending, as in "finishen"."""
    source, edits = words_of(good.source), []
    links = _alignment(good, vocabulary, vectors)
    for found, link in zip(WORD.finditer(good.translation.text), links, strict=True):
        own, foreign = found[0], "" if link is None else source[link]
        if (
            min(len(own), len(foreign)) > 4
            and own[:2].lower() != foreign[:2].lower()
            and own.isascii()
        ):
            word = foreign.capitalize() if own.istitle() else foreign.rstrip("e") + own[-2:]
            edits += [] if vocabulary.counts[word] else [Edit(*found.span(), word)]
    return edits[:2] or None
