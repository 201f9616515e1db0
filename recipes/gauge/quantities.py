"""Dates, measures and sums of money from the Unicode CLDR, each beside a near miss.

Rated sentences hold too few of them, in too few languages.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

from babel import dates, numbers, units

from mtgauge.core.segments import Span
from mtgauge.training.damage import Good
from mtgauge.training.damage.generate import faultless
from mtgauge.training.examples import Example

UNITS = (
    "second minute hour day week month year",
    "millimeter centimeter meter kilometer inch foot mile",
    "milligram gram kilogram tonne ounce",
    "milliliter liter gallon",
    "kilobyte megabyte gigabyte terabyte",
    "celsius fahrenheit",
)
CURRENCIES = ("USD", "EUR", "GBP", "JPY", "CNY", "INR", "CHF", "RUB")
FRAMES = ("{0} ({1})", "{0}, {1}.", "{1}: {0}", "{1}, {0}.")
EXACT = {"fraction_digits": 3}


def weekday(day: int, width: str, locale: str) -> str:
    # Chinese text mostly has the short names, which are words and not abbreviations.
    return dates.get_day_names(width if locale[:2] == "zh" else "wide", locale=locale)[day]


def month(number: int, locale: str) -> str:
    return dates.get_month_names("wide", "stand-alone", locale)[number]


def two_phrases(chance: random.Random) -> list:
    """Two that differ in one thing. Each is a function of the locale."""
    count = chance.choice([1, 2, 3, 5, 10, 20, chance.randint(2, 99), chance.randint(2, 900)])
    year, day = chance.randint(1950, 2030), chance.randint(1, 28)
    width, days = chance.choice(["wide", "abbreviated"]), chance.sample(range(7), 2)
    months = chance.sample(range(1, 13), 2)
    gap = timedelta(hours=chance.choice([1, 24, 168, 8760]) * chance.randint(2, 3))
    kinds = {
        "weekday": [partial(weekday, one, width) for one in days],
        "month": [partial(month, one) for one in months],
        "date": [partial(dates.format_date, date(year, one, day), "long") for one in months],
        "unit": [
            partial(units.format_unit, count, one)
            for one in chance.sample(chance.choice([UNITS[0], *UNITS]).split(), 2)
        ],
        "money": [
            partial(
                numbers.format_currency,
                count,
                one,
                format_type="name",
                format="0",
                currency_digits=False,
            )
            for one in chance.sample(CURRENCIES, 2)
        ],
        "size": [
            partial(numbers.format_compact_decimal, count * 10**one, format_type="long", **EXACT)
            for one in chance.sample([3, 6, 9], 2)
        ],
        "direction": [
            partial(dates.format_timedelta, sign * gap, add_direction=True)
            for sign in chance.sample([1, -1], 2)
        ],
    }
    return chance.choices(list(kinds.values()), [5, 2, 2, 5, 1, 1, 1])[0]


def quantities(goods: list[Good], locales: list[str], seed: int) -> Iterator[Example]:
    """Endless. Most phrases stand beside a good pair of their languages, as a detail of it."""
    chance, settings = random.Random(seed), defaultdict(list)
    for good in goods:
        if good.source.language == "en":
            settings[good.translation.language].append([side.text for side in good])
        elif good.translation.language == "en":
            settings[good.source.language].append([side.text for side in good[::-1]])
    weights = [(len(settings[locale[:2]]) + 500) ** 0.5 for locale in locales]
    while True:
        (locale,), (right, wrong) = chance.choices(locales, weights), two_phrases(chance)
        known = settings[locale[:2]]
        around = chance.choice(known) if known and chance.random() < 0.6 else ("", "")
        sides = chance.sample(list(zip(("en", locale), around, strict=True)), 2)
        frame = chance.choice(FRAMES) if around[0] else "{1}"
        (source, _), (good, _), (bad, span) = (
            placed(frame, text, phrase(locale=language))
            for (language, text), phrase in zip(
                [*sides, sides[1]], (right, right, wrong), strict=True
            )
        )
        # The CLDR falls back on English or on symbols where a locale lacks a name.
        if good != bad and right(locale="en") != right(locale=locale):
            better = faultless(source, good)
            bounds = (28, 55) if len(around[0]) > 30 else (0, 35)
            yield Example(source, bad, *bounds, spans=(span,), better=better)


def placed(frame: str, text: str, phrase: str) -> tuple[str, Span]:
    whole = frame.format(text.rstrip(".。।"), phrase)
    start = whole.rindex(phrase) if frame.startswith("{0}") else 0
    return whole, Span(start, start + len(phrase))
