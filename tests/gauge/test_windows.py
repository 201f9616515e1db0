import random
import re

import pytest

from mtgauge.models.gauge.inputs import SPECIAL_TOKENS, Tokens, windows


def tokens(text):
    offsets = [word.span() for word in re.finditer(r"\S+", text)]
    return Tokens(text, list(range(len(offsets))), offsets)


def document(lengths):
    return tokens(" ".join(f"s{n} " * (length - 1) + f"s{n}." for n, length in enumerate(lengths)))


@pytest.mark.parametrize("seed", range(40))
def test_windows_fit_and_cover_every_token_once(seed):
    chance = random.Random(seed)
    sides = [
        document(chance.choices([1, 3, 20, 300], k=chance.choice([0, 1, 5, 90]))) for _ in range(2)
    ]
    found = windows(*sides, 64)
    for index, side in enumerate(sides):
        assert [token for window in found for token in side.ids[window[index]]] == side.ids
    sizes = [len(sides[0].ids[t]) + len(sides[1].ids[s]) for t, s in found]
    assert max(sizes) <= 64 - SPECIAL_TOKENS


def test_each_sentence_stays_with_its_translation():
    chance = random.Random(0)
    lengths = [chance.randint(5, 40) for _ in range(300)]
    source = document(lengths)
    translation = document([round(length * chance.uniform(1.1, 1.5)) for length in lengths])
    # The translator joined two sentences, which shifts the count of all that follow.
    translation = tokens(translation.text.replace("s20.", "s20"))

    def sentences(side, window):
        return {side.text[start:end].rstrip(".") for start, end in side.offsets[window]}

    found = windows(translation, source, 256)
    assert all(sentences(translation, t) == sentences(source, s) for t, s in found)
