"""Small edits to one side of a pair. Each returns None where the text gives it no hold."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

import regex

from mtgauge.training.damage.english import RIVALS, SYNONYMS
from mtgauge.training.damage.opposites import ANTONYMS, NEGATIONS
from mtgauge.training.damage.text import Corpus, Edit, Text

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
