import random

import pytest
from babel.numbers import format_decimal

from mtgauge.checks.numbers import numbers
from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Segment


def check(source, translation, language="de"):
    flag = numbers(Segment(source, translation, pair=language and parse_pair(f"en-{language}")))
    return flag and flag.detail


@pytest.mark.parametrize(
    ("source", "translation", "language"),
    [
        ("1,234.50 euros", "1.234,5 Euro", "de"),
        ("1,234,567", "1\u202f234\u202f567", "fr"),
        ("1234567", "12,34,567", "hi"),
        ("Gate 42", "द्वार ४२", "hi"),
        ("3.5 or 1,200", "٣٫٥ أو ١٬٢٠٠", "ar"),
        ("120 million", "1億2000万", "ja"),
        ("35,000", "３万５千", "ja"),
        ("1.5 million", "15 लाख", "hi"),
        ("at 7:30 p.m.", "um 19.30 Uhr", "de"),
        ("at 7 pm", "à 19 h 00", "fr"),
        ("March 5, 2024", "05.03.2024", "de"),
        ("March 5", "3月5日", "zh"),
        ("3 days and 40 nights", "drei Tage und vierzig Nächte", "de"),
        ("with 5 friends", "с пятью друзьями", "ru"),
        ("the 19th century", "le XIXe siècle", "fr"),
        ("in the 1980s", "in den 80ern", "de"),
        ("200 miles at 80 degrees", "320 km bei 27 °C", "de"),
        ("%1$s has {0}", "{0} hat %1$s", "de"),
        ("76,000 or 30,000 in 20 years", "76.000 أو 30،000 بعشرين عامًا", "ar"),
        ("today, %-I:%M %p", "আজ, %1$-I:%2$M %3$p", "bn"),
        ("175,000 COVID-19 cases", "新型コロナ感染者１７５，０００人", "ja"),
        ("30 billion", "30 milljörðum", "is"),
        ("50%", "%50", "tr"),
        ("3 days", "drei Tage", None),
    ],
)
def test_the_same_number_passes(source, translation, language):
    assert check(source, translation, language) is None


@pytest.mark.parametrize(
    ("source", "translation", "detail"),
    [
        ("Take 2.5 mg", "Nehmen Sie 25 mg", "has 25 where the source has 2.5"),
        ("1,000 people", "100 Menschen", "has 100 where the source has 1,000"),
        ("Version 1.5", "Version 5.1", "has 5.1 where the source has 1.5"),
        ("Gate 42", "Tor ४३", "has ४३ where the source has 42"),
        ("Take 2 tablets", "Nehmen Sie Tabletten", "lacks 2"),
        ("three days", "4 Tage", "adds 4"),
        ("March 5, 2024", "05.04.2024", "adds 05.04.2024"),
        ("200 miles", "520 km", "has 520 where the source has 200"),
    ],
)
def test_a_changed_number_is_named(source, translation, detail):
    assert check(source, translation) == f"The translation {detail}."


def test_any_number_as_each_locale_writes_it():
    chance = random.Random(4)
    for _ in range(300):
        value = chance.randrange(10**3, 10**9) / chance.choice([1, 10, 100])
        locale = chance.choice(["de", "de_CH", "fr", "hi", "ru", "ar_EG", "es"])
        source, same, other = (
            format_decimal(number, locale=own, numbering_system="default")
            for number, own in ((value, "en"), (value, locale), (value * 3 + 17, locale))
        )
        assert check(source, same, locale[:2]) is None
        assert check(source, other, locale[:2])
