"""Texts, edits to them, and the statistics of a language's words that edits draw on."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

# Chinese and Japanese have no spaces; two characters are about a word.
WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[[\w\u200c\u200d]--\p{Han}]+", regex.V1
)
FUNCTION_WORDS = 60
"""This many of a language's commonest words count as grammar, not content."""


class Text(NamedTuple):
    """One side of a pair, with the code of its language."""

    text: str
    language: str

    def words(self) -> list[regex.Match[str]]:
        return list(WORD.finditer(self.text))

    @property
    def space(self) -> str:
        return "" if self.language in ("zh", "ja") else " "


class Good(NamedTuple):
    """A source and a good translation of it, from which damaged examples are made."""

    source: Text
    translation: Text


class Edit(NamedTuple):
    """The replacement of `text[start:end]`."""

    start: int
    end: int
    replacement: str

    def applied(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]


class MonolingualCorpus:
    """The texts of one language: a supply of names, phrases and words that fit a context."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self.texts = sorted(set(texts))
        sentences = [WORD.findall(text.text) for text in self.texts]
        self.counts = Counter(word for sentence in sentences for word in sentence)
        self._function_words = {word.lower() for word, _ in self.counts.most_common(FUNCTION_WORDS)}
        self.names = [word for word in self.counts if self.is_name(word)]
        self._fillers: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._texts_with: dict[str, list[Text]] = defaultdict(list)
        for text, sentence in zip(self.texts, sentences, strict=True):
            for word, contexts in zip(sentence, _contexts(sentence), strict=True):
                if self.is_content(word):
                    self._texts_with[word].append(text)
                    for context in contexts:
                        self._fillers[context].append(word)

    def is_content(self, word: str) -> bool:
        long_enough = len(word) > 3 or (len(word) > 1 and word.lower() == word.upper())
        return long_enough and word.lower() not in self._function_words and not word[0].isdigit()

    def is_name(self, word: str) -> bool:
        return len(word) > 2 and word.istitle() and word.lower() not in self.counts

    def filler(self, sentence: list[str], index: int, rng: random.Random) -> str | None:
        """Return another word that the corpus has between the same neighbours, so it reads well."""
        word = sentence[index]
        for context in list(_contexts(sentence))[index]:
            candidates = self._fillers.get(context, [])
            for other in rng.sample(candidates, min(len(candidates), 6)):
                if other[:3].lower() != word[:3].lower() and other.istitle() == word.istitle():
                    return other
        return None

    def neighbour(self, text: Text, rng: random.Random) -> Text:
        """Return another text, on the same subject where the corpus has one."""
        words = set(WORD.findall(text.text))
        shared = [word for word in sorted(words) if 1 < len(self._texts_with.get(word, ())) < 40]
        other = rng.choice(self._texts_with[rng.choice(shared)] if shared else self.texts)
        # A second translation of the same sentence shares many words, and is no damage.
        alike = len(words & set(WORD.findall(other.text))) > len(words) / 3
        return rng.choice(self.texts) if alike else other


def _contexts(sentence: list[str]) -> Iterator[tuple[tuple[str, str], ...]]:
    """Yield each word's contexts: both neighbours, and then each one with the word's ending."""
    padded = ["^", *sentence, "$"]
    for before, word, after in zip(padded, sentence, padded[2:], strict=False):
        yield (before, after), (before, f"-{word[-2:]}"), (f"-{word[-2:]}", after)
