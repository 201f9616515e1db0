"""Checks that a translation uses the terms that a glossary gives for its source's terms."""

import hashlib
import json
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import regex

from mtgauge.checks.differences import listed
from mtgauge.checks.placeholders import without_placeholders
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.languages import UNSPACED_SCRIPTS, Pair, best_tags, language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import without_access_keys
from mtgauge.formats.terms import SOURCE, TARGET, Termbase, read_terms
from mtgauge.formats.text import InputFile

_UNSPACED = f"{UNSPACED_SCRIPTS}ー"
WORD = regex.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+[+#]*")
GLUED = regex.compile(rf"[{_UNSPACED}\p{{Hangul}}]")
ACCENTS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200c\u200d]")
HYPHENATED = regex.compile(r"\b(\p{L}++)[-‐‑]")
PARTICLE = regex.compile(r"\b(\p{L}++)(?=\s*+(?:[^\w\s]|$)| (?:und|oder|en|of) )")
"""It matches a word that ends a clause, where a separable verb's first part stands."""
MAX_WORDS = 40

OPPOSITE_PREFIXES = {
    "de": "un ent de des dis in im il ir miss nicht anti gegen ab",
    "en": "un de dis in im il ir mis non anti",
    "nl": "on ont de des in mis niet anti",
    "da nb nn no sv": "o u av af de in miss mis ikke icke",
    "ca es fr gl pt ro": "de des dez dis in im il ir i non ne anti contra",
    "it": "s de dis in im il ir non anti",
    "be bg mk ru uk": "не раз рас роз без бес де дез анти от",
    "bs cs hr pl sk sl sr": "ne nie od ot roz raz bez de dez anti не од де",
    "el": "α αν απ απο ξε αντι",
    "et fi": "epa eba de mitte",
    "bn hi mr ne": "अ अन निर गैर অ",
    "ja zh": "非 不 未 无 無 反 解 解除 取消 アン",
    "ko": "비 불 미 무",
}
"""These turn a word into its opposite. Any other start is an inflection or part of a compound."""
OPPOSITE_SUFFIXES = ("less", "free", "los", "frei", "loos", "vrij", "解除", "해제")
NEGATION = regex.compile(
    r"\b(?:not?|non|never|cannot|without|nicht|kein\w*|ohne|pas|sans|sin|sem|senza|não|niet|не|без)\b"
    r"|n['’]t\b|[不没未无]|ない|ません",
    regex.IGNORECASE,
)
ENDINGS = {"de": regex.compile(r"(?:e?n|e)$"), "en": regex.compile(r"[ey]$")}
"""Inflection can take these off a word. In other languages it can take the last two letters."""


class Term(NamedTuple):
    """A term of the source language, with its agreed translations."""

    source: str
    targets: tuple[str, ...]
    """Any one of them will do."""


class _TermIndex(NamedTuple):
    """The terms of one direction by their words, and the first words of the longer ones."""

    terms: dict[tuple[str, ...], Term]
    beginnings: set[tuple[str, ...]]


class Glossary:
    """The terms of one file, which may serve several language pairs. `digest` identifies them."""

    def __init__(self, name: str, terms: Termbase, pair: Pair | None = None) -> None:
        self.digest = hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]
        self._name, self._terms, self._pair = name, terms, pair
        self._indexes: dict[tuple[tuple[str, ...], ...], _TermIndex] = {}

    def terms_in(self, source: str, pair: Pair | None = None) -> list[Term]:
        """Return the source's terms in order. Of two that overlap, the first or longer counts."""
        pair = pair or self._pair
        index, words = self.index(pair), _words(without_placeholders(without_access_keys(source)))
        english = pair is None or language_of(pair.source) == "en"
        terms, at = [], 0
        while at < len(words):
            matches = list(_matches(index, words[at : at + MAX_WORDS], english))
            size, term = matches[-1] if matches else (1, None)
            if term:
                terms.append(term)
            at += size
        return list(dict.fromkeys(terms))

    def check(self, segment: Segment) -> Flag | None:
        """Flag a translation that has none of the agreed translations of a source's term."""
        terms = self.terms_in(segment.source, segment.pair)
        if not terms:
            return None
        pair = segment.pair or self._pair
        translation = _TranslatedWords(segment, language_of(pair.target) if pair else None)
        missed = [term for term in terms if not any(map(translation.uses, term.targets))]
        if not missed:
            return None
        demands = (f"“{'” or “'.join(term.targets)}” for “{term.source}”" for term in missed)
        return Flag("glossary", f"The glossary asks for {listed(demands)}.")

    def index(self, pair: Pair | None) -> _TermIndex:
        """Return the terms for a pair, or refuse a pair that the glossary has no languages for."""
        sources, targets = self._sides(pair)
        sides = tuple(sources), tuple(targets)
        if sides not in self._indexes:
            terms: dict[tuple[str, ...], Term] = {}
            for concept in self._terms.concepts:
                renderings = [term for side in targets for term in concept.get(side, ())]
                for term in (
                    term for side in sources for term in concept.get(side, ()) if renderings
                ):
                    key = tuple(w if _is_acronym(w) else w.casefold() for w in _words(term))
                    earlier = terms.get(key, Term(term, ()))
                    terms[key] = Term(
                        earlier.source, (*dict.fromkeys([*earlier.targets, *renderings]),)
                    )
            beginnings = {key[:size] for key in terms for size in range(1, len(key[:MAX_WORDS]))}
            self._indexes[sides] = _TermIndex(terms, beginnings)
        return self._indexes[sides]

    def _sides(self, pair: Pair | None) -> tuple[list[str], list[str]]:
        """Return the glossary's columns for the pair's source, and those for its target."""
        sides = self._terms.sides
        if SOURCE in sides:
            return [SOURCE], [TARGET]
        if pair is None:
            raise InputError(
                f"The glossary {self._name} is in {', '.join(sides)}. Say which way to use it, "
                f"as in {option('pair', 'en-de')}."
            )
        sources, targets = (best_tags(tag, sides, any_script=True) for tag in pair)
        if not sources or not targets:
            raise InputError(f"The glossary {self._name} has no {pair}, only {', '.join(sides)}.")
        return sources, targets


def read_glossary(
    path: PathLike, pair: Pair | None = None, encoding: str | None = None
) -> Glossary:
    """Read a table or a TBX file of terms. `pair` serves for segments that name none."""
    file = InputFile(path, encoding)
    return Glossary(file.name, read_terms(file), pair)


def _words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text))


def _is_acronym(word: str) -> bool:
    """Say whether the word's case counts: IT is not it."""
    return word.isupper() and 1 < len(word) < 5


def _forms(word: str, english: bool) -> list[str]:
    """Return the forms in which the glossary may have a word of a text, the word itself first."""
    folded = word.casefold()
    forms = [word, folded]
    if english:
        endings = {"s": "", "es": "", "ies": "y"}
        forms += [
            folded.removesuffix(e) + bare for e, bare in endings.items() if folded.endswith(e)
        ]
        forms = [*forms[:2], *(form for form in forms[2:] if len(form) > 2), word.removesuffix("s")]
    else:
        least = 2 if GLUED.match(word) else 5
        forms += [folded[:-cut] for cut in (1, 2) if len(folded) - cut >= least]
    return forms


def _matches(index: _TermIndex, words: list[str], english: bool) -> Iterator[tuple[int, Term]]:
    """Yield each term that these words begin with and its length in words, shortest first."""
    paths: list[tuple[str, ...]] = [()]
    for size, word in enumerate(words, 1):
        keys = dict.fromkeys((*path, form) for path in paths for form in _forms(word, english))
        if term := next((index.terms[key] for key in keys if key in index.terms), None):
            yield size, term
        if not (paths := [key for key in keys if key in index.beginnings]):
            return


def _folded(text: str) -> str:
    return ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def _joined(affix: str) -> str:
    return "".join(_words(_folded(affix)))


@cache
def _opposite_prefixes(language: str | None) -> frozenset[str]:
    """Return the language's negating prefixes, or those of every language if it is unknown."""
    return frozenset(
        prefix
        for languages, prefixes in OPPOSITE_PREFIXES.items()
        if language is None or language in languages.split()
        for prefix in map(_joined, prefixes.split())
        if language or len(prefix) > 1 or not prefix.isascii()
    )


class _TranslatedWords:
    """A translation's words, in which to look for a term's."""

    def __init__(self, segment: Segment, language: str | None) -> None:
        text = _folded(without_access_keys(segment.translation, segment.source))
        self._language = language
        self._prefixes = _opposite_prefixes(language)
        self._suffixes = tuple(map(_joined, OPPOSITE_SUFFIXES))
        if NEGATION.search(segment.source):  # "Not valid" is rightly "ungültig".
            self._prefixes, self._suffixes = frozenset(), ()
        # A prefix negates across a hyphen too: non-modal.
        joined = HYPHENATED.sub(
            lambda match: match[1] if match[1] in self._prefixes else match[0], text
        )
        self._words = _words(joined)
        self._particles = PARTICLE.findall(text) if language in ("de", "nl") else []

    def uses(self, target: str) -> bool:
        """Say whether it has each word of a term, inflected or in a compound but not negated."""
        words = _words(_folded(target))
        if GLUED.search(target):
            return self._has_unspaced("".join(words))
        return all(self._has_word(word) or self._has_separated(word) for word in words)

    def _has_separated(self, verb: str) -> bool:
        """Find German or Dutch "anmelden" in "angemeldet", "anzumelden" or "Melde dich an"."""
        if self._language not in ("de", "nl") or not verb.endswith("n"):
            return False
        for cut in range(2, min(len(verb) - 4, 10)):
            particle, rest = verb[:cut], verb[cut:]
            if particle in self._particles and self._has_word(rest):
                return True
            if any(self._has_word(particle + infix + rest) for infix in ("ge", "zu", "te")):
                return True
        return False

    def _has_unspaced(self, term: str) -> bool:
        pieces = "".join(self._words).split(term)
        prefixes = tuple(prefix for prefix in self._prefixes if GLUED.match(prefix))
        if self._language == "ko":  # Its prefixes are common last syllables too.
            prefixes = tuple(
                p for p in prefixes if any(w.startswith(p + term) for w in self._words)
            )
        return any(
            not before.endswith(prefixes) and not after.startswith(self._suffixes)
            for before, after in pairwise(pieces)
        )

    def _has_word(self, term: str) -> bool:
        ending = ENDINGS.get(self._language or "") if term.isascii() else None
        stem = term[: max(4, len(ending.sub("", term)) if ending else len(term) - 2)]
        for word in self._words:
            before, present, after = word.partition(stem)
            if not present or (before and len(stem) < 4):
                continue
            # A participle's "ge" stands between the prefix and the stem: ungesperrt.
            has_prefix = not self._prefixes.isdisjoint((before, before.removesuffix("ge")))
            rest = after.removeprefix(term[len(stem) :])
            if not has_prefix and not rest.removeprefix("s").startswith(self._suffixes):
                return True
        return False
