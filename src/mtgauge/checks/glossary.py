"""Terms that must be translated in an agreed way."""

import hashlib
import json
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from mtgauge.checks.differences import listed
from mtgauge.checks.placeholders import without_placeholders
from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.terms import SOURCE, TARGET, Terms, read_terms
from mtgauge.formats.text import InputFile
from mtgauge.languages import UNSPACED_SCRIPTS, Pair, best_tags, language_of
from mtgauge.segments import Flag, Segment

_UNSPACED = f"{UNSPACED_SCRIPTS}ー"
WORD = regex.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+[+#]*")
UNSPACED = regex.compile(rf"[{_UNSPACED}\p{{Hangul}}]")
ACCENTS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200c\u200d]")
MAX_WORDS = 40


class Term(NamedTuple):
    source: str
    targets: tuple[str, ...]
    """Any one of them will do."""


class _Index(NamedTuple):
    terms: dict[tuple[str, ...], Term]
    beginnings: set[tuple[str, ...]]


class Glossary:
    def __init__(self, name: str, terms: Terms, pair: Pair | None = None) -> None:
        self.digest = hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]
        self._name, self._terms, self._pair = name, terms, pair
        self._indexes: dict[Pair | None, _Index] = {}

    def terms_in(self, source: str, pair: Pair | None = None) -> list[Term]:
        """In order. Of two that overlap, the first and then the longer counts."""
        pair = pair or self._pair
        index, words = self.index(pair), _words(without_placeholders(source))
        english = pair is None or language_of(pair.source) == "en"
        found, at = [], 0
        while at < len(words):
            matches = list(_matches(index, words[at : at + MAX_WORDS], english))
            size, term = matches[-1] if matches else (1, None)
            found += [term] if term else []
            at += size
        return list(dict.fromkeys(found))

    def check(self, segment: Segment) -> Flag | None:
        terms = self.terms_in(segment.source, segment.pair)
        text = f" {' '.join(_words(_folded(segment.translation)))} " if terms else ""
        missed = [t for t in terms if not any(_uses(text, target) for target in t.targets)]
        if not missed:
            return None
        wanted = (f"“{'” or “'.join(term.targets)}” for “{term.source}”" for term in missed)
        return Flag("glossary", f"The glossary asks for {listed(wanted)}.")

    def index(self, pair: Pair | None) -> _Index:
        """Refuses a pair that the glossary has no languages for."""
        if pair not in self._indexes:
            sources, targets = self._sides(pair)
            terms: dict[tuple[str, ...], Term] = {}
            for concept in self._terms.concepts:
                wanted = [term for side in targets for term in concept.get(side, ())]
                for term in (term for side in sources for term in concept.get(side, ()) if wanted):
                    key = tuple(w if _is_acronym(w) else w.casefold() for w in _words(term))
                    earlier = terms.get(key, Term(term, ()))
                    terms[key] = Term(
                        earlier.source, (*dict.fromkeys([*earlier.targets, *wanted]),)
                    )
            beginnings = {key[:size] for key in terms for size in range(1, len(key[:MAX_WORDS]))}
            self._indexes[pair] = _Index(terms, beginnings)
        return self._indexes[pair]

    def _sides(self, pair: Pair | None) -> tuple[list[str], list[str]]:
        sides = self._terms.sides
        if SOURCE in sides:
            return [SOURCE], [TARGET]
        if pair is None:
            raise InputError(
                f"The glossary {self._name} is in {', '.join(sides)}. Say which way to use it, "
                "as in -l en-de."
            )
        sources, targets = best_tags(pair.source, sides), best_tags(pair.target, sides)
        if not sources or not targets:
            raise InputError(f"The glossary {self._name} has no {pair}, only {', '.join(sides)}.")
        return sources, targets


def read_glossary(
    path: PathLike, pair: Pair | None = None, encoding: str | None = None
) -> Glossary:
    """`pair` serves for segments that have none."""
    file = InputFile(path, encoding)
    return Glossary(file.name, read_terms(file), pair)


def _words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text))


def _is_acronym(word: str) -> bool:
    """Its case counts: IT is not it."""
    return word.isupper() and 1 < len(word) < 5


def _forms(word: str, english: bool) -> list[str]:
    """What the glossary may have for a word in a text, the word itself first."""
    folded = word.casefold()
    forms = [word, folded]
    if english:
        endings = {"s": "", "es": "", "ies": "y"}
        forms += [
            folded.removesuffix(e) + bare for e, bare in endings.items() if folded.endswith(e)
        ]
        forms = [*forms[:2], *(form for form in forms[2:] if len(form) > 2), word.removesuffix("s")]
    else:
        least = 2 if UNSPACED.match(word) else 5
        forms += [folded[:-cut] for cut in (1, 2) if len(folded) - cut >= least]
    return forms


def _matches(index: _Index, words: list[str], english: bool) -> Iterator[tuple[int, Term]]:
    """The terms that these words begin with, shortest first."""
    paths: list[tuple[str, ...]] = [()]
    for size, word in enumerate(words, 1):
        keys = dict.fromkeys((*path, form) for path in paths for form in _forms(word, english))
        if term := next((index.terms[key] for key in keys if key in index.terms), None):
            yield size, term
        if not (paths := [key for key in keys if key in index.beginnings]):
            return


def _folded(text: str) -> str:
    return ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def _uses(text: str, target: str) -> bool:
    """Whether the text has each word of the term, inflected or as part of a compound."""
    words = _words(_folded(target))
    if UNSPACED.search(target):
        return "".join(words) in text.replace(" ", "")
    stems = (word[: max(4, len(word) - 2)] for word in words)
    return all(stem in text if len(stem) > 3 else f" {stem}" in text for stem in stems)
