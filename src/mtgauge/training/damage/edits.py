"""The kinds of damage, and the changes that vary a pair without damaging it.

A small edit returns an `Edit`, or None where it does not apply to the text. A failure of the whole
translation returns the new text. The order of the random draws fixes the shipped model's examples.
"""

import random
import string
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex
from scipy import sparse

from mtgauge.training.damage.text import Edit, Good, MonolingualCorpus, Text
from mtgauge.training.damage.words import ANTONYMS, COHYPONYMS, NEGATIONS, SYNONYMS

NUMBER = regex.compile(r"[0-9]+")
ARTICLE = regex.compile(r"\b[Aa](n?) $", regex.REVERSE)


@dataclass(frozen=True)
class Side:
    """The side of a pair to edit, the other side, and the corpus of the first one's language."""

    edited: Text
    other: Text
    corpus: MonolingualCorpus
    rng: random.Random

    def phrase(self, shortest: int, longest: int) -> tuple[int, int] | None:
        """Return the start and end of a random phrase, which is at most half of the text."""
        words = self.edited.words()
        if len(words) < 2 * shortest + 1:
            return None
        length = self.rng.randint(shortest, min(longest, len(words) // 2))
        first = self.rng.randint(0, len(words) - length)
        return words[first].start(), words[first + length - 1].end()


def other_number(digits: str, rng: random.Random) -> str:
    index = rng.randrange(len(digits))
    changed = digits[:index] + rng.choice("123456789".replace(digits[index], ""))
    changed += digits[index + 1 :]
    candidates = [changed] * 4 + [digits + "0", digits[:-1], digits[:-2] + digits[:-3:-1]]
    return rng.choice([candidate for candidate in candidates if candidate not in ("", digits)])


def number(side: Side) -> Edit | None:
    if not (numbers := list(NUMBER.finditer(side.edited.text))):
        return None
    chosen = side.rng.choice(numbers)
    return Edit(*chosen.span(), other_number(chosen[0], side.rng))


def name(side: Side) -> Edit | None:
    if not side.corpus.names:
        return None
    other = side.rng.choice(side.corpus.names)
    names = [
        word for word in side.edited.words() if side.corpus.is_name(word[0]) and word[0] != other
    ]
    return Edit(*side.rng.choice(names).span(), other) if names else None


def negation(side: Side) -> Edit | None:
    edits = [
        Edit(*match.span(), match.expand(replacement))
        for pattern, replacement in NEGATIONS.get(side.edited.language, ())
        for match in regex.finditer(pattern, side.edited.text)
    ]
    # Few sentences hold a negation, so one that does mostly loses it.
    weights = [5 if len(edit.replacement) < edit.end - edit.start else 1 for edit in edits]
    return side.rng.choices(edits, weights)[0] if edits else None


def antonym(side: Side) -> Edit | None:
    return _listed(side, ANTONYMS)


def cohyponym(side: Side) -> Edit | None:
    """Put in another word of the same kind: Friday for Monday, or "may" for "must"."""
    return _listed(side, COHYPONYMS)


def synonym(side: Side) -> Edit | None:
    """Put in a word of the same meaning, which is no damage."""
    return _listed(side, SYNONYMS)


def _listed(side: Side, lists: Mapping[str, Mapping[str, list[str]]]) -> Edit | None:
    """Replace a word with one that its language's list gives for it, and that the corpus has."""
    text, counts, listed = side.edited.text, side.corpus.counts, lists.get(side.edited.language, {})
    words = (
        side.edited.words() if side.edited.space else regex.finditer("..", text, overlapped=True)
    )
    english = side.edited.language == "en"
    edits, weights = [], []
    for word in words:
        entry = word[0].lower() if word[0] not in listed and word[0].istitle() else word[0]
        others = [o for o in listed.get(entry, ()) if counts[o] or not side.edited.space]
        if others and english and (article := ARTICLE.search(text, 0, word.start())):
            # "An Monday" would give the edit away.
            others = [other for other in others if (other[0] in "aeiouAEIOU") == bool(article[1])]
        if others:
            other = side.rng.choice(others)
            edits.append(Edit(*word.span(), other if entry == word[0] else other.capitalize()))
            weights.append((counts[entry] / len(side.corpus.texts) + 0.004) ** -1)
    # Rarer words first, or "with" and "and" would be most of what the model sees.
    if not edits or side.rng.uniform(0, 60) > max(weights):
        return None
    return side.rng.choices(edits, weights)[0]


def wrong_word(side: Side) -> Edit | None:
    words = side.edited.words()
    if not (content := [i for i, word in enumerate(words) if side.corpus.is_content(word[0])]):
        return None
    index = side.rng.choice(content)
    other = side.corpus.filler([word[0] for word in words], index, side.rng)
    return Edit(*words[index].span(), other) if other else None


def dropped_phrase(side: Side) -> Edit | None:
    text = side.edited.text
    clauses = list(regex.finditer(r"[,，;] ?[^,，;.。]{8,}(?=[,，;.。])| \([^()]{6,}\)", text))
    if clauses and side.rng.random() < 0.5:
        return Edit(*side.rng.choice(clauses).span(), "")
    span = side.phrase(1, 6)
    if not span or not any(side.corpus.is_content(w) for w in text[slice(*span)].split()):
        return None
    return Edit(len(text[: span[0]].removesuffix(" ")), span[1], "")


def added_phrase(side: Side) -> Edit | None:
    donor = side.corpus.neighbour(side.edited, side.rng)
    span = Side(donor, side.other, side.corpus, side.rng).phrase(2, 7)
    if not span or not (words := side.edited.words()):
        return None
    at = side.rng.choice([words[-1], side.rng.choice(words)]).end()
    return Edit(at, at, side.edited.space + donor.text[slice(*span)])


def shuffled(side: Side) -> Edit | None:
    if not (span := side.phrase(4, 12)):
        return None
    words = [word[0] for word in Text(side.edited.text[slice(*span)], side.edited.language).words()]
    mixed = side.rng.sample(words, len(words))
    return Edit(*span, side.edited.space.join(mixed)) if mixed != words else None


def swapped(side: Side) -> Edit | None:
    """Two names, numbers or other content words change places, and with them who does what."""
    words, corpus = side.edited.words(), side.corpus
    for alike in (corpus.is_name, str.isdigit, lambda w: corpus.is_content(w) and not w.istitle()):
        candidates = [word for word in words if alike(word[0])]
        if len(candidates) > 1 and side.rng.random() < 0.7:
            first, second = sorted(side.rng.sample(candidates, 2), key=lambda word: word.start())
            between = side.edited.text[first.end() : second.start()]
            # The items of a list may stand in any order.
            if first[0] != second[0] and len(between) > 5 and not regex.search("[,、]", between):
                return Edit(first.start(), second.end(), second[0] + between + first[0])
    return None


def untranslated(side: Side) -> Edit | None:
    if not (span := side.phrase(1, 7)) or not (words := side.other.words()):
        return None
    first, last = (int(at / len(side.edited.text) * (len(words) - 1)) for at in span)
    left = side.other.text[words[first].start() : words[last].end()]
    return Edit(*span, left) if left not in side.edited.text and not left.istitle() else None


def slip(side: Side) -> Edit | None:
    """Make an error that leaves the meaning clear: a typo, case, punctuation or a doubled word."""
    text = side.edited.text
    if not (words := [word for word in side.edited.words() if not word[0][0].isdigit()]):
        return None
    word = side.rng.choice(words)
    middle = (word.start() + word.end()) // 2
    edits = [Edit(0, 1, text[0].lower())]
    edits += [Edit(*mark.span(), "") for mark in regex.finditer(r"[,，](?!\d)|[.。।]$", text)][-2:]
    if len(word[0]) > 4 and not word[0].istitle():
        edits += [Edit(middle, middle + 1, ""), Edit(middle, middle, text[middle])]
        edits += [Edit(middle, middle + 2, text[middle : middle + 2][::-1])]
    elif not side.corpus.is_content(word[0]):
        edits += [Edit(word.end(), word.end(), side.edited.space + word[0])]
    edit = side.rng.choice(edits)
    return edit if edit.applied(text) != text else None


# Translations that fail as a whole. Each function returns the text that replaces a good one.


def empty(side: Side) -> str:
    words = side.edited.text.split() or [""]
    return side.rng.choice(["", ".", "...", "?", "-", "N/A", words[0][:6], words[-1][-6:]])


def copied(side: Side) -> str:
    text = side.other.text
    return side.rng.choice([text, text, text.lower(), text.rstrip(".。।") + "!"])


def unrelated(side: Side) -> str:
    return side.rng.choice(side.corpus.texts).text


def same_subject(side: Side) -> str:
    return side.corpus.neighbour(side.edited, side.rng).text


def _cut(side: Side, least: float, most: float) -> int:
    """Return the end of a word that stands between those shares of the way through."""
    words = side.edited.words()
    return words[int((len(words) - 1) * side.rng.uniform(least, most))].end()


def half_missing(side: Side) -> str:
    text = side.edited.text
    if side.rng.random() < 0.3:
        return text[_cut(side, 0.4, 0.7) :].lstrip(" ,，")
    return text[: _cut(side, 0.2, 0.55)] + side.rng.choice(["", text[-1]])


def drifting(side: Side) -> str:
    """The translation starts right, and goes on about something else."""
    rest = same_subject(side).split(" ", 2)[-1]
    return side.edited.text[: _cut(side, 0.1, 0.45)] + side.edited.space + rest


def repeating(side: Side) -> str:
    text, space = side.edited.text, side.edited.space
    if side.rng.random() < 0.2:
        return space.join([text] * side.rng.randint(2, 4))
    start, end = side.phrase(1, 5) or (0, len(text))
    loop = (space + text[start:end]) * side.rng.randint(4, 14)
    return side.rng.choice([text[:end] + loop, text[:end] + loop + text[end:], text + loop])


def run_on(side: Side) -> str:
    """The translation is right, but adds a sentence that the source does not have."""
    return side.edited.space.join(side.rng.sample([side.edited.text, same_subject(side)], 2))


# Good pairs in shapes that rated news sentences lack: terms, placeholders, codes, paragraphs.


PLACEHOLDERS = (
    "%s",
    "%d",
    "%1$s",
    "{0}",
    "{1}",
    "{name}",
    "{count}",
    "{{user}}",
    "%(total)s",
    "$1",
)
TAGS = (("<b>", "</b>"), ('<a href="#">', "</a>"), ("<g id='1'>", "</g>"), ("**", "**"))
SHARED = regex.compile(r"\b(?:[0-9]+|\p{Lu}\p{Ll}{2,})\b")


def terms(goods: Sequence[Good]) -> list[Good]:
    """Find phrases of up to three words that translate each other, in pairs of one direction.

    Two phrases count where each is the other's best match by the Dice coefficient.
    """
    (sources, held), (translations, other_held) = (
        _phrases(side) for side in zip(*goods, strict=True)
    )
    if not sources or not translations:
        return []
    together = (held.T @ other_held).tocoo()
    dice = 2 * together.data / (held.sum(0)[together.row] + other_held.sum(0)[together.col])
    pairs, taken = [], set()
    strong = np.flatnonzero((dice >= 0.55) & (together.data >= 4))
    for index in strong[np.argsort(-dice[strong], kind="stable")]:
        source, translation = sources[together.row[index]], translations[together.col[index]]
        if source not in taken and translation not in taken:
            pairs.append(Good(source, translation))
        taken |= {source, translation}
    return pairs


def _phrases(texts: Sequence[Text]) -> tuple[list[Text], sparse.csr_array]:
    """Return the recurring phrases, and which texts hold each: [texts, phrases]."""
    held = []
    for text in texts:
        units = regex.findall(r"[\p{L}\p{M}\u200c\u200d]+" if text.space else r"\p{L}", text.text)
        sizes = (1, 2, 3) if text.space else (2, 3, 4)
        grams = (
            text.space.join(units[i : i + n]) for n in sizes for i in range(len(units) - n + 1)
        )
        held.append(list(dict.fromkeys(gram for gram in grams if gram in text.text)))
    counts = Counter(gram for grams in held for gram in grams)
    kept = [gram for gram, count in counts.items() if 4 <= count <= len(texts) / 20]
    column = {gram: index for index, gram in enumerate(kept)}
    cells = [(row, column[g]) for row, grams in enumerate(held) for g in grams if g in column]
    places = np.array(cells, int).reshape(-1, 2).T
    matrix = sparse.csr_array((np.ones(len(cells)), tuple(places)), (len(texts), len(kept)))
    return [Text(gram, texts[0].language) for gram in kept], matrix


def rewritten(good: Good, source: str, translation: str) -> Good:
    return Good(good.source._replace(text=source), good.translation._replace(text=translation))


def label_style(rng: random.Random) -> Callable[[str], str]:
    """Return one of the ways in which a menu or a dialog shows a term."""
    ending = rng.choice([""] * 8 + [":", "...", ": %s", " ({0})", "?", "."])
    capital = rng.random() < 0.7
    return lambda text: (text[0].upper() + text[1:] if capital else text) + ending


def code(good: Good, rng: random.Random) -> Good:
    """Make a pair of a product code, an address or a number, which rightly stays as it is."""
    letters = "".join(rng.choices(string.ascii_uppercase, k=rng.randint(1, 4)))
    digits = str(rng.randint(1, 10 ** rng.randint(1, 5)))
    word = rng.choice(regex.findall(r"\b[A-Za-z]{3,}\b", good.source.text) or [letters]).lower()
    text = rng.choice(
        [
            *(f"{letters}-{digits}", f"{letters}{digits}", f"{word.title()} {letters[0]}{digits}"),
            *(f"v{digits[0]}.{digits[-2:]}", digits, f"{digits}%", f"{digits} MB", f"{word}.pdf"),
            *(f"https://{word}.example/{digits}", f"{word}@example.org", letters + letters[0]),
            rng.choice(PLACEHOLDERS),
        ]
    )
    return rewritten(good, text, text)


def with_shared_change(good: Good, names: Sequence[str], rng: random.Random) -> Good:
    """Make the same change on both sides, so that an odd name or number is no sign of damage."""
    source, translation = good.source.text, good.translation.text
    shared = [x for x in SHARED.findall(source) if source.count(x) == translation.count(x) == 1]
    if not shared:
        return good
    old = rng.choice(shared)
    opening, closing = rng.choice(TAGS)
    swapped = other_number(old, rng) if NUMBER.fullmatch(old) else rng.choice(names or [old])
    new = rng.choice([swapped, swapped, rng.choice(PLACEHOLDERS), opening + old + closing])
    return rewritten(good, source.replace(old, new), translation.replace(old, new))


def paragraph(goods: Sequence[Good]) -> Good:
    sides = zip(*goods, strict=True)
    return rewritten(goods[0], *(s[0].space.join(text.text for text in s) for s in sides))
