"""Small edits to one side of a pair. Each returns None where the text gives it no hold."""

import random
import string
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex
from scipy import sparse

from mtgauge.training.damage.text import Corpus, Edit, Good, Text
from mtgauge.training.damage.words import ANTONYMS, NEGATIONS, RIVALS, SYNONYMS

NUMBER = regex.compile(r"[0-9]+")
ARTICLE = regex.compile(r"\b[Aa](n?) $", regex.REVERSE)


@dataclass(frozen=True)
class Side:
    """The text to edit, the text across from it, and the corpus of the first one's language."""

    own: Text
    other: Text
    corpus: Corpus
    chance: random.Random

    def run(self, shortest: int, longest: int) -> tuple[int, int] | None:
        """The characters of some consecutive words, which leave most of the text alone."""
        words = self.own.words()
        if len(words) < 2 * shortest + 1:
            return None
        length = self.chance.randint(shortest, min(longest, len(words) // 2))
        first = self.chance.randint(0, len(words) - length)
        return words[first].start(), words[first + length - 1].end()


def other_number(digits: str, chance: random.Random) -> str:
    index = chance.randrange(len(digits))
    changed = digits[:index] + chance.choice("123456789".replace(digits[index], ""))
    changed += digits[index + 1 :]
    candidates = [changed] * 4 + [digits + "0", digits[:-1], digits[:-2] + digits[:-3:-1]]
    return chance.choice([candidate for candidate in candidates if candidate not in ("", digits)])


def number(side: Side) -> Edit | None:
    if not (numbers := list(NUMBER.finditer(side.own.text))):
        return None
    found = side.chance.choice(numbers)
    return Edit(*found.span(), other_number(found[0], side.chance))


def name(side: Side) -> Edit | None:
    if not side.corpus.names:
        return None
    other = side.chance.choice(side.corpus.names)
    names = [word for word in side.own.words() if side.corpus.is_name(word[0]) and word[0] != other]
    return Edit(*side.chance.choice(names).span(), other) if names else None


def negation(side: Side) -> Edit | None:
    edits = [
        Edit(*found.span(), found.expand(replacement))
        for pattern, replacement in NEGATIONS.get(side.own.language, ())
        for found in regex.finditer(pattern, side.own.text)
    ]
    # Few sentences hold a negation, so one that does mostly loses it.
    weights = [5 if len(edit.replacement) < edit.end - edit.start else 1 for edit in edits]
    return side.chance.choices(edits, weights)[0] if edits else None


def antonym(side: Side) -> Edit | None:
    return _listed(side, ANTONYMS)


def rival(side: Side) -> Edit | None:
    """Another word of the same kind: Friday for Monday, miles for metres, "may" for "must"."""
    return _listed(side, RIVALS)


def synonym(side: Side) -> Edit | None:
    """No fault at all."""
    return _listed(side, SYNONYMS)


def _listed(side: Side, lists: Mapping[str, Mapping[str, list[str]]]) -> Edit | None:
    text, counts, listed = side.own.text, side.corpus.counts, lists.get(side.own.language, {})
    words = side.own.words() if side.own.space else regex.finditer("..", text, overlapped=True)
    english = side.own.language == "en"
    edits, weights = [], []
    for word in words:
        entry = word[0].lower() if word[0] not in listed and word[0].istitle() else word[0]
        others = [o for o in listed.get(entry, ()) if counts[o] or not side.own.space]
        if others and english and (article := ARTICLE.search(text, 0, word.start())):
            # "An Monday" would give the edit away.
            others = [other for other in others if (other[0] in "aeiouAEIOU") == bool(article[1])]
        if others:
            other = side.chance.choice(others)
            edits.append(Edit(*word.span(), other if entry == word[0] else other.capitalize()))
            weights.append((counts[entry] / len(side.corpus.texts) + 0.004) ** -1)
    # Rarer words first, or "with" and "and" would be most of what the model sees.
    if not edits or side.chance.uniform(0, 60) > max(weights):
        return None
    return side.chance.choices(edits, weights)[0]


def wrong_word(side: Side) -> Edit | None:
    words = side.own.words()
    if not (content := [i for i, word in enumerate(words) if side.corpus.is_content(word[0])]):
        return None
    index = side.chance.choice(content)
    other = side.corpus.filler([word[0] for word in words], index, side.chance)
    return Edit(*words[index].span(), other) if other else None


def dropped_phrase(side: Side) -> Edit | None:
    text = side.own.text
    clauses = list(regex.finditer(r"[,，;] ?[^,，;.。]{8,}(?=[,，;.。])| \([^()]{6,}\)", text))
    if clauses and side.chance.random() < 0.5:
        return Edit(*side.chance.choice(clauses).span(), "")
    run = side.run(1, 6)
    if not run or not any(side.corpus.is_content(w) for w in text[slice(*run)].split()):
        return None
    return Edit(run[0] - text[: run[0]].endswith(" "), run[1], "")


def added_phrase(side: Side) -> Edit | None:
    donor = side.corpus.neighbour(side.own, side.chance)
    run = Side(donor, side.other, side.corpus, side.chance).run(2, 7)
    if not run or not (words := side.own.words()):
        return None
    at = side.chance.choice([words[-1], side.chance.choice(words)]).end()
    return Edit(at, at, side.own.space + donor.text[slice(*run)])


def shuffled(side: Side) -> Edit | None:
    if not (run := side.run(4, 12)):
        return None
    words = [word[0] for word in Text(side.own.text[slice(*run)], side.own.language).words()]
    mixed = side.chance.sample(words, len(words))
    return Edit(*run, side.own.space.join(mixed)) if mixed != words else None


def swapped(side: Side) -> Edit | None:
    """Two names, numbers or other content words change places, and with them who does what."""
    words, corpus = side.own.words(), side.corpus
    for alike in (corpus.is_name, str.isdigit, lambda w: corpus.is_content(w) and not w.istitle()):
        found = [word for word in words if alike(word[0])]
        if len(found) > 1 and side.chance.random() < 0.7:
            first, second = sorted(side.chance.sample(found, 2), key=lambda word: word.start())
            between = side.own.text[first.end() : second.start()]
            # The items of a list may stand in any order.
            if first[0] != second[0] and len(between) > 5 and not regex.search("[,、]", between):
                return Edit(first.start(), second.end(), second[0] + between + first[0])
    return None


def untranslated(side: Side) -> Edit | None:
    if not (run := side.run(1, 7)) or not (words := side.other.words()):
        return None
    first, last = (int(at / len(side.own.text) * (len(words) - 1)) for at in run)
    left = side.other.text[words[first].start() : words[last].end()]
    return Edit(*run, left) if left not in side.own.text and not left.istitle() else None


def slip(side: Side) -> Edit | None:
    """A fault that leaves the meaning clear: a typo, letter case, punctuation, a doubled word."""
    text = side.own.text
    if not (words := [word for word in side.own.words() if not word[0][0].isdigit()]):
        return None
    word = side.chance.choice(words)
    middle = (word.start() + word.end()) // 2
    edits = [Edit(0, 1, text[0].lower())]
    edits += [Edit(*mark.span(), "") for mark in regex.finditer(r"[,，](?!\d)|[.。।]$", text)][-2:]
    if len(word[0]) > 4 and not word[0].istitle():
        edits += [Edit(middle, middle + 1, ""), Edit(middle, middle, text[middle])]
        edits += [Edit(middle, middle + 2, text[middle : middle + 2][::-1])]
    elif not side.corpus.is_content(word[0]):
        edits += [Edit(word.end(), word.end(), side.own.space + word[0])]
    edit = side.chance.choice(edits)
    return edit if edit.applied(text) != text else None


# Translations that fail as a whole. Each function returns the text that replaces a good one.


def empty(side: Side) -> str:
    words = side.own.text.split() or [""]
    return side.chance.choice(["", ".", "...", "?", "-", "N/A", words[0][:6], words[-1][-6:]])


def copied(side: Side) -> str:
    text = side.other.text
    return side.chance.choice([text, text, text.lower(), text.rstrip(".。।") + "!"])


def unrelated(side: Side) -> str:
    return side.chance.choice(side.corpus.texts).text


def same_subject(side: Side) -> str:
    return side.corpus.neighbour(side.own, side.chance).text


def _cut(side: Side, least: float, most: float) -> int:
    """The end of a word that stands between those shares of the way through."""
    words = side.own.words()
    return words[int((len(words) - 1) * side.chance.uniform(least, most))].end()


def half_missing(side: Side) -> str:
    text = side.own.text
    if side.chance.random() < 0.3:
        return text[_cut(side, 0.4, 0.7) :].lstrip(" ,，")
    return text[: _cut(side, 0.2, 0.55)] + side.chance.choice(["", text[-1]])


def drifting(side: Side) -> str:
    """Starts right, and goes on about something else."""
    rest = same_subject(side).split(" ", 2)[-1]
    return side.own.text[: _cut(side, 0.1, 0.45)] + side.own.space + rest


def repeating(side: Side) -> str:
    text, space = side.own.text, side.own.space
    if side.chance.random() < 0.2:
        return space.join([text] * side.chance.randint(2, 4))
    start, end = side.run(1, 5) or (0, len(text))
    loop = (space + text[start:end]) * side.chance.randint(4, 14)
    return side.chance.choice([text[:end] + loop, text[:end] + loop + text[end:], text + loop])


def run_on(side: Side) -> str:
    """Right, with a sentence that the source does not have."""
    return side.own.space.join(side.chance.sample([side.own.text, same_subject(side)], 2))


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
    """Phrases of up to three words that translate each other, from pairs of one direction.

    Two phrases count where each is the other's best match by the Dice coefficient.
    """
    (sources, held), (translations, other_held) = (
        _phrases(side) for side in zip(*goods, strict=True)
    )
    if not sources or not translations:
        return []
    together = (held.T @ other_held).tocoo()
    dice = 2 * together.data / (held.sum(0)[together.row] + other_held.sum(0)[together.col])
    found, taken = [], set()
    strong = np.flatnonzero((dice >= 0.55) & (together.data >= 4))
    for index in strong[np.argsort(-dice[strong], kind="stable")]:
        source, translation = sources[together.row[index]], translations[together.col[index]]
        if source not in taken and translation not in taken:
            found.append(Good(source, translation))
        taken |= {source, translation}
    return found


def _phrases(texts: Sequence[Text]) -> tuple[list[Text], sparse.csr_array]:
    """The recurring phrases, and which texts hold each: [texts, phrases]."""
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


def label_style(chance: random.Random) -> Callable[[str], str]:
    """One way in which a menu or a dialog shows a term."""
    ending = chance.choice([""] * 8 + [":", "...", ": %s", " ({0})", "?", "."])
    capital = chance.random() < 0.7
    return lambda text: (text[0].upper() + text[1:] if capital else text) + ending


def code(good: Good, chance: random.Random) -> Good:
    """A product code, address or number, which rightly stays as it is."""
    letters = "".join(chance.choices(string.ascii_uppercase, k=chance.randint(1, 4)))
    digits = str(chance.randint(1, 10 ** chance.randint(1, 5)))
    word = chance.choice(regex.findall(r"\b[A-Za-z]{3,}\b", good.source.text) or [letters]).lower()
    text = chance.choice(
        [
            *(f"{letters}-{digits}", f"{letters}{digits}", f"{word.title()} {letters[0]}{digits}"),
            *(f"v{digits[0]}.{digits[-2:]}", digits, f"{digits}%", f"{digits} MB", f"{word}.pdf"),
            *(f"https://{word}.example/{digits}", f"{word}@example.org", letters + letters[0]),
            chance.choice(PLACEHOLDERS),
        ]
    )
    return rewritten(good, text, text)


def with_shared_change(good: Good, names: Sequence[str], chance: random.Random) -> Good:
    """The same change on both sides, so that an odd name or number is no sign of damage."""
    source, translation = good.source.text, good.translation.text
    shared = [x for x in SHARED.findall(source) if source.count(x) == translation.count(x) == 1]
    if not shared:
        return good
    old = chance.choice(shared)
    opening, closing = chance.choice(TAGS)
    swapped = other_number(old, chance) if NUMBER.fullmatch(old) else chance.choice(names or [old])
    new = chance.choice([swapped, swapped, chance.choice(PLACEHOLDERS), opening + old + closing])
    return rewritten(good, source.replace(old, new), translation.replace(old, new))


def paragraph(goods: Sequence[Good]) -> Good:
    sides = zip(*goods, strict=True)
    return rewritten(goods[0], *(s[0].space.join(text.text for text in s) for s in sides))
