import random

import pytest

from mtgauge.models.gauge.rendering import COUNT, renderings


def shown(source, translation):
    return [(one.text, other.text) for one, other in renderings(source, translation)]


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("&Open file", "開く(_O)..."), ("Open file", "開く...")),
        (("Save _as", "Speichern _unter"), ("Save as", "Speichern unter")),
        (("Find && &Replace", "Su~chen & Ersetzen"), ("Find && Replace", "Suchen & Ersetzen")),
        (("%s sent %d", "%2$d von %1$s"), ("%s sent %d", "%d von %s")),
    ],
)
def test_marks_are_taken_out(pair, expected):
    assert shown(*pair) == [expected]


@pytest.mark.parametrize(
    "pair",
    [
        ("Set user_name", "user_name setzen"),
        ("R&D takes ~5 days", "F&amp;E dauert ~5 Tage"),
        ("See https://example.org/?a=1&b", "Siehe https://example.org/?a=1&b"),
        ("{n, plural, one {# cat} other {# cats}", "{n, plural, }"),
    ],
)
def test_other_text_stays(pair):
    assert shown(*pair) == [pair]


def test_each_branch_meets_the_sources_own_or_its_other():
    source = "{who, select, she {She has {n, plural, one {a cat} other {# cats}}} other {None}}!"
    translation = "{who, select, she {{n, plural, one {# кот} few {# кота}} у неё} other {Нет}}!"
    assert shown(source, translation) == [
        ("She has a cat!", "%d кот у неё!"),
        ("She has %d cats!", "%d кота у неё!"),
        ("None!", "Нет!"),
    ]


def test_every_character_points_to_its_original():
    generator = random.Random(0)
    parts = [
        "{n, plural, ",
        "one {",
        "other {",
        "}",
        "}}",
        "#",
        "{x}",
        "&a",
        "(_B)",
        "%1$s",
        "ab ",
        "{",
    ]
    parts += ["{n, plural, one {#} other {c}}"] * 2
    for _ in range(3000):
        texts = ["".join(generator.choices(parts, k=generator.randint(0, 8))) for _ in "st"]
        found = renderings(*texts)
        assert found
        for pair in found:
            for text, rendering in zip(texts, pair, strict=True):
                for character, place in zip(*rendering, strict=True):
                    assert text[place] == character or (text[place] == "#" and character in COUNT)
