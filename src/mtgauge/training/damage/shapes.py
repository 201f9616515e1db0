"""Good pairs in shapes that rated news sentences lack: terms, placeholders, codes, paragraphs."""

import random
import string
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import regex
from scipy import sparse

from mtgauge.training.damage.edits import NUMBER, other_number
from mtgauge.training.damage.text import Good, Text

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
