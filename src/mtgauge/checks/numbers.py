"""Finds numbers that a translation changed, lost or made up, with their signs and units."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from mtgauge.checks import lexicon, number_words
from mtgauge.checks.differences import difference
from mtgauge.checks.measures import DEGREES, METRIC, MeasureUnit, conversions
from mtgauge.checks.numerals import (
    AMBIGUOUS,
    ANY_SIGN,
    HAN_NUMBER,
    Numeral,
    find_numbers,
    han_amounts,
    in_plain_digits,
)
from mtgauge.checks.placeholders import without_placeholders
from mtgauge.core.identify import likeliest
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import is_in_example, prose_words, without_access_keys

T = TypeVar("T", bound=Hashable)
DIGIT = re.compile(r"[\d¼-¾⅐-⅞]")
MARKUP = re.compile(r"&#\w{1,7};|%\d{1,2}\$")
"""It matches a character reference, or an argument's position in a format that we do not know."""
NO_AMOUNT = re.compile(
    r"(?:%\d\$|%[1-9]|%[\d.]++[a-z]|\{\d\}|\b(?![A-Z]{3}\d|R[sSM]?\d)[A-Za-z]++\d++[A-Za-z]*+)"
    r"(?![.,]?\d)",
    re.ASCII,
)
"""It matches a field, or a name such as MP3, but no price such as USD5."""
CLOCK = re.compile(
    r"\d ?(?:[ap]\.? ?m\b|h\b|h\d|uhr|o.clock|時|时|点|點|시)|\d[:∶]\d\d\b"
    r"|बजे|مساء|вечера|午後|下午",
    re.IGNORECASE,
)
DECADE = re.compile(r"(?:1\d|20)?\d0(?=['’]?s\b|er|-?[ех]\b| ?年代)")
LABEL = re.compile(r"(?:\b(?:v|versi\w+|release|build|section|rule|no|nr)\.?|[§#]) ?$", re.I)
LARGE = re.compile(r"[mbrмбр](?:il+[ijyh]?[oóõöaá]|ил+[иь]|іль)", re.IGNORECASE)
"""It is a part of million, billion or milliard in most languages that have those words."""
MYRIAD = re.compile("[万萬億亿]")
SCORE = re.compile(r"[&_~](?<=\d.)\d")
"""The score 2&1 has no access key."""
WEEKDAY = re.compile(r"\b(?:[Tt]hứ|Th?) ?$")
"""Vietnamese numbers the days of the week."""
IN_COMPOUND = re.compile(r"D\b|[nr]d\b|º|['’]s\b|-(?:\w| or )")
"""It follows a number that other languages make part of a word, as in 3D, 3rd-party and 2-way."""
ORDINAL = re.compile(r"(?:st|[nr]d|th)\b")
NAME_START = re.compile(r"(?<![A-Za-z\d])[A-Za-z]$")
IN_NAME = re.compile(r"[A-Za-z][(^]?$|[A-Z]{2}-$")
"""It stands before the digits of a name, such as Gallery3, IPv6, UTF-8 or strftime(3)."""
ENCODING = re.compile(r"\b(?:UTF|ISO.?8859|KOI8|CP|Windows-)[-_]?\d", re.IGNORECASE)
ALWAYS = re.compile(r"(?<![\d/.])24 ?[/x×] ?7(?![\d]|/(?!365))")
"""Each language says 24/7 in its own way, with any of `ALWAYS_NUMBERS` or with none."""
ALWAYS_NUMBERS = ("24", "7", "365")
MOST_INFLECTED = 12
"""Up to here, people write a number as a word, in any of its cases and compounds."""
WITH_DUALS = {"ar", "he"}
"""These languages have a form of the noun that means two of it."""
TEXT_END = re.compile(r"[.!?。]?\s*$")
MEASURES = ("length", "area", "volume", "mass", "digital")
MOST_WORDED = 20
"""Up to here, a number may be in words that we do not know."""
MOST_UNMATCHED = 50
"""With more unmatched numbers than this, no other form of them is looked for."""
WITH_ARTICLES = {"ca", "es", "fr", "gl", "it", "pt", "ro", "da", "de", "en", "nb", "nl", "sv"}
"""These languages cannot say "1 tablet" without a word for one."""


class _Side:
    """The source or the translation, with what the comparison looks up in it."""

    def __init__(self, text: str, language: str | None) -> None:
        self.text = text = in_plain_digits(text)
        self.prose = MARKUP.sub(" ", without_placeholders(text))
        self.language = language or likeliest(text)
        self.numbers = find_numbers(self.prose, self.language)
        if language is None:  # A guess is good enough to look up words, but not to read 1,250.
            for number, unsure in zip(self.numbers, find_numbers(self.prose), strict=True):
                number.bare = unsure.bare
        # A number inside a placeholder or an address need not be kept, but it can match one.
        in_placeholders = find_numbers(text, language) if self.prose != text else []
        self.all_numbers = self.numbers + in_placeholders

    @cached_property
    def values(self) -> set[float]:
        return {value for number in self.all_numbers for value in number.values}

    @cached_property
    def decades(self) -> set[str]:
        return set(DECADE.findall(self.text))

    @cached_property
    def units(self) -> set[MeasureUnit]:
        """Return every unit that the text names, next to a number or not."""
        names = lexicon.units(self.language)[0].anywhere(lexicon.normalized(self.prose))
        return {unit for _, _, units in names for unit in units}

    @cached_property
    def magnitudes(self) -> list[tuple[str, str, frozenset[int]]]:
        """Return each name such as million, as the word before it, the name and its factors."""
        names = self.after_words(lexicon.magnitudes(self.language)[0])
        return [(word, name, factors) for word, name, factors in names if len(name) > 3]

    def after_words(self, names: lexicon.Names[T]) -> list[tuple[str, str, frozenset[T]]]:
        """Return each name that follows a word, as that word, the name and its meanings."""
        text = lexicon.normalized(self.prose)
        return [
            (words[-1], text[start:end], meanings)
            for start, end, meanings in names.anywhere(text)
            if (words := text[max(0, start - 30) : start].split()) and not DIGIT.search(words[-1])
        ]

    @cached_property
    def han_amounts(self) -> list[tuple[float, str]]:
        return han_amounts(self.prose)[:MOST_UNMATCHED]

    @cached_property
    def worded_amounts(self) -> list[tuple[set[float], str]]:
        """Return the possible values and the spelling of each large number in words."""
        return [({value}, spelling) for value, spelling in self.han_amounts] + [
            ({count * factor for factor in factors}, f"{word} {name}")
            for word, name, factors in self.magnitudes[:MOST_UNMATCHED]
            if max(factors) > 1000  # A smaller one may be part of "five hundred million".
            for count in number_words.counts(word, self.language)
        ]

    def has_in_words(self, value: float) -> bool:
        return number_words.is_spelled(value, self.text, self.language)


def numbers(segment: Segment) -> Flag | None:
    """Flag a number that is lost, added or changed, in any of the forms that it may take."""
    texts = segment.source, segment.translation
    has_large = _may_be_large(texts[0]) and _may_be_large(texts[1])
    if not has_large and not _has_amounts(*texts):
        return None
    if not SCORE.search("".join(texts)):
        texts = without_access_keys(*texts), without_access_keys(*texts[::-1])
    source, translation = map(_Side, texts, segment.pair or (None, None))
    lost, added = _unmatched(source, translation), _unmatched(translation, source)
    if (lost or added) and any(map(ALWAYS.search, texts)):
        lost, added = ([n for n in side if n.text not in ALWAYS_NUMBERS] for side in (lost, added))
    if not (lost and added):
        lost = [
            n
            for n in lost
            if _is_lost_one(n, translation) or not _may_be_worded(n, source, translation)
        ]
        added = [number for number in added if not _may_be_worded(number, translation, source)]
    pairs = list(_changed_meanings(source, translation))
    changes = [(old.shown(with_unit=True), new.shown(with_unit=True)) for old, new in pairs]
    changes += _changed_worded_units(source, translation)
    changes += [pair[::-1] for pair in _changed_worded_units(translation, source)]
    if has_large:
        changes += _changed_worded_magnitudes(source, translation)
    flag = (None if changes else _misread(lost, added)) or difference(
        "number",
        [number.shown() for number in lost] + [old for old, _ in changes],
        [number.shown() for number in added] + [new for _, new in changes],
    )
    if not flag or len(changes) > len(pairs):
        return flag
    may_be_meant = _are_examples([*lost, *(old for old, _ in pairs)], source) or (
        not changes and _may_be_meant(lost, added, source, translation)
    )
    return replace(flag, may_be_meant=may_be_meant)


def _are_examples(changed: list[Numeral], source: _Side) -> bool:
    """Say whether all these numbers come from examples, which a translator may make local."""
    first = source.numbers[:MOST_UNMATCHED]
    examples = {number.text for number in first if is_in_example(source.prose, number.start)}
    return bool(changed) and all(number.text in examples for number in changed)


def _may_be_meant(
    lost: list[Numeral], added: list[Numeral], source: _Side, translation: _Side
) -> bool:
    """Say whether a person may have had a reason for the difference, so that no fact changed."""
    if not prose_words(source.text) and not any(number.units for number in lost):
        return True  # A message that is only a value is there so that each language has its own.
    if added and ENCODING.search(source.text) and ENCODING.search(translation.text):
        return True  # Each language has its own usual encoding.
    if len(lost) != len(added) and len({"".join(n.text for n in s) for s in (lost, added)}) == 1:
        return True  # Lotus 123 is Lotus 1-2-3.
    if not lost:
        # Translators spell out what the source implies, but not a price, and a count that it has
        # in words must stay as it is.
        if any(unit.is_currency for number in added for unit in number.units):
            return False
        counts = [n for n in range(2, MOST_INFLECTED + 1) if n not in translation.values]
        return not any(
            number_words.has_cardinal(count, source.text, source.language)
            and not translation.has_in_words(count)
            for count in counts
        )
    return not added and all(_may_go_unseen(number, translation) for number in lost)


def _may_go_unseen(number: Numeral, translation: _Side) -> bool:
    """Say whether a number may be no amount, or be there in a word that CLDR does not spell."""
    if IN_NAME.search(number.before) and not number.units:
        return True
    if number.text == "100" and number.after.startswith("%"):
        return True  # It is "full", or "actual size".
    if not number.text.isdecimal() or int(number.text) > MOST_INFLECTED:
        return False
    # CLDR has no ordinals for many languages.
    is_ordinal = _is_label(number) or ORDINAL.match(number.after)
    return bool(
        is_ordinal or (number.text == "1" and not number.units)
    ) or number_words.may_be_inflected(int(number.text), translation.text, translation.language)


def _may_be_large(text: str) -> bool:
    """Say whether the text may have a large number in words."""
    lower = text.lower()
    if ("il" in lower or "ил" in lower or "іл" in lower) and LARGE.search(text):
        return True
    return not text.isascii() and bool(MYRIAD.search(text) and HAN_NUMBER.search(text))


def _has_amounts(source: str, translation: str) -> bool:
    """Say whether any digit stands outside the fields and names that both sides share."""
    both = f" {source} {translation}"
    if not (first := DIGIT.search(both)):
        return False
    if both[first.start() - 1] == " ":
        return True
    if set(NO_AMOUNT.findall(source)) != set(NO_AMOUNT.findall(translation)):
        return True
    return DIGIT.search(NO_AMOUNT.sub("", both)) is not None


def _misread(lost: list[Numeral], added: list[Numeral]) -> Flag | None:
    """Explain a number that was copied into a language where its mark means something else."""
    if not lost or not (lost[0].bare and added and added[0].bare):
        return None
    if [number.shown() for number in lost] != [number.shown() for number in added]:
        return None
    old, new = lost[0], added[0]
    if old.bare == new.bare:
        change = f"is {max(old.values):,.0f} in the source's language but {max(new.values):,.0f}"
    elif min(old.bare) < min(new.bare):
        change = "has a decimal mark in the source's language but a thousands separator"
    else:
        change = "has a thousands separator in the source's language but a decimal mark"
    return Flag("number", f"The translation keeps {new.shown()}, which {change} in its own.")


def _unmatched(side: _Side, other: _Side) -> list[Numeral]:
    """Return the numbers of one side that the other has in no form."""
    unmatched = [number for number in side.numbers if not number.values & other.values]
    if not unmatched:
        return []
    clock = CLOCK.search(f"{side.text} {other.text}") is not None
    plain = [number for number in other.all_numbers if _is_plain(number)]
    parts = {part for number in plain for part in number.parts}
    # 1.5 is not 5.1, though it may be 1:5.
    apart = {part for number in plain if clock or len(number.parts) != 2 for part in number.parts}
    written = {number.text for number in other.all_numbers}
    labels = {n.text for text in (side, other) for n in text.numbers if _is_label(n)}
    # 5'11 has no value to compare, so its spelling decides as well.
    labels = (labels | {number.text for number in unmatched if not number.bare}) & written
    unmatched = [
        number
        for number in unmatched
        if number.text not in labels
        and not (
            _is_plain(number)
            and all(
                _has(p, apart if len(number.parts) == 2 else parts, clock) for p in number.parts
            )
        )
    ]
    if len(unmatched) > MOST_UNMATCHED:
        return unmatched
    return [
        number
        for number in unmatched
        if not _is_in_words(number, other)
        and not (_is_date(number) and _has_month_in_words(number, parts, other))
        and not _has_unknown_magnitude(number, other)
        and not _is_converted(number, other)
    ]


def _is_label(number: Numeral) -> bool:
    """Say whether it is a version or a part of an address, whose marks are no decimal ones."""
    return LABEL.search(number.before) is not None or number.after.startswith((".*", ".x"))


def _is_plain(number: Numeral) -> bool:
    """Say whether a number's runs of digits may be those of a date, a time or a list."""
    is_amount = AMBIGUOUS.fullmatch(number.text) or not number.text[-1].isdigit()
    return 1 in number.factors and not is_amount


def _has(part: float, parts: set[float], clock: bool) -> bool:
    """Say whether `parts` has this one, if only as a 12- or 24-hour time or as a short year."""
    same = {part}
    if clock and part <= 24:
        same |= {part - 12, part + 12}
    if 1900 <= part < 2100:
        same.add(part % 100)
    elif part < 100:
        same |= {1900 + part, 2000 + part}
    return (clock and part == 0) or not same.isdisjoint(parts)


def _is_date(number: Numeral) -> bool:
    return len(number.parts) > 1 and min(number.parts) <= 12 and _is_plain(number)


def _has_month_in_words(date: Numeral, parts: set[float], other: _Side) -> bool:
    """Say whether the one part of a date that the other side's digits lack is there in words."""
    absent = [part for part in date.parts if not _has(part, parts, clock=False)]
    if absent == [30] and other.has_in_words(0.5):
        return True  # It is a time: half past five.
    return len(absent) == 1 and other.has_in_words(absent[0])


def _is_in_words(number: Numeral, other: _Side) -> bool:
    """Say whether the other side spells the number, or its count of millions and the like."""
    alike = {
        amount
        for amount, _ in other.han_amounts
        if _digits(amount) in map(_digits, number.values) and min(number.values) >= 1000
    }
    if alike:
        return not alike.isdisjoint(number.values)
    if any(map(other.has_in_words, number.values)):
        return True
    if any(candidate.bare & number.bare for candidate in other.numbers):
        return False  # It is there in digits, with another magnitude.
    if 1 in number.factors and number.text[-1].isdigit():
        return False
    # "A million", "half a billion", or a count in a case that CLDR does not spell.
    factors = {factor for _, _, factors in other.magnitudes for factor in factors}
    counts = {value / factor for value in number.values for factor in factors}
    if not factors:
        return any(value <= 2 or other.has_in_words(value) for value in number.bare)
    return any(count in (0.25, 0.5, 1, 1.5, 2) or other.has_in_words(count) for count in counts)


def _digits(value: float) -> str:
    """Return what is left of a number without its magnitude: 25 for 2.5 and for 2,500."""
    return f"{value:.9e}".partition("e")[0].replace(".", "").rstrip("0")


def _has_unknown_magnitude(number: Numeral, other: _Side) -> bool:
    """Let the digits alone decide, where we lack one side's word for million."""
    for candidate in other.numbers:
        for scaled, unread in ((number, candidate), (candidate, number)):
            if scaled.values != scaled.bare and unread.factors == {1} and scaled.bare & unread.bare:
                word, _, rest = lexicon.normalized(unread.after).strip().partition(" ")
                factors, _ = lexicon.magnitudes(unread.language)[0].at_start(rest)
                if unread.units and factors & scaled.factors:
                    return True  # Hindi may say "200 dollars billion".
                if word and (not lexicon.locale_of(unread.language) or LARGE.search(word)):
                    return True
    return False


def _is_converted(number: Numeral, other: _Side) -> bool:
    """Say whether the other side has the same amount in another unit."""
    for candidate in other.numbers[: 4 * MOST_UNMATCHED]:
        if number.units & candidate.units and number.amounts & candidate.amounts:
            return True  # One is a part of a sum, such as 1 h 30 min.
        for old, new in ((number, candidate), (candidate, number)):
            # A metric unit may have a local name that CLDR lacks.
            targets = new.units or (METRIC if any(u.is_customary for u in old.units) else ())
            amounts, units = new.amounts, old.units
            if not units and old.after.startswith("s"):
                units = frozenset(DEGREES)  # Temperatures in the 80s.
            if any(
                abs(exact - amount) <= error
                for exact, error in conversions(old.amounts, units, targets)
                for amount in amounts
            ):
                return True
    if not number.units:
        return False
    return any(
        abs(exact - count) <= max(error, 0.1 * exact if error > 0.01 * exact else 0)
        and (count <= 1 or other.has_in_words(count))
        for exact, error in conversions(number.values, number.units, other.units)
        for count in (0.5, max(1, math.floor(exact)), math.ceil(exact))
    )


def _may_be_worded(number: Numeral, side: _Side, other: _Side) -> bool:
    """Say whether an unknown word may stand for the number, as "daily" does for 1."""
    most = 1 if number_words.knows(other.language) else MOST_WORDED
    if len(number.parts) == 1 and min(number.values) <= most:
        return True
    if WEEKDAY.search(number.before) and number.text in "234567":
        return True
    if number.text in ("2", "3") and IN_COMPOUND.match(number.after) and not number.units:
        return True
    if number.text == "2" and other.language and language_of(other.language) in WITH_DUALS:
        return True
    if NAME_START.search(number.before) and re.match(r"[a-z]\b", number.after):
        return True  # A name such as K3b may give way to "the program".
    if re.search(r"[A-Z][A-Za-z]{3,}-$", number.before):
        return True  # A name such as COVID-19 may be translated as a whole.
    if most > 1 and len(number.parts) == 3 and _is_date(number):
        return True
    return number.text in side.decades or (
        number.text in ("19", "20", "21") and bool(other.decades)
    )


def _is_lost_one(number: Numeral, translation: _Side) -> bool:
    """Say whether a 1 that counts something is gone, though it needs a word there."""
    if number.text != "1" or number.before[-1:].strip() or not re.match(r" [^\W\d]", number.after):
        return False
    language = translation.language
    if not language or not number_words.knows(language) or translation.prose != translation.text:
        return False  # A placeholder may hold the count.
    if any(unit.dimension == "duration" for unit in number.units):
        return False  # "Every 1 day" is "daily".
    needs_word = bool(number.units) or language_of(language) in WITH_ARTICLES
    return needs_word and not number_words.has_article(translation.text, language)


def _changed_meanings(source: _Side, translation: _Side) -> Iterator[tuple[Numeral, Numeral]]:
    """Yield the numbers that both sides have, but with another sign, unit or currency."""
    groups: dict[float, tuple[list[Numeral], list[Numeral]]] = defaultdict(lambda: ([], []))
    for index, side in enumerate((source, translation)):
        for number in side.numbers:
            for value in number.values:
                groups[value][index].append(number)
    pairs = [
        pair
        for value, (olds, news) in groups.items()
        if value and len(olds) + len(news) <= MOST_UNMATCHED
        for pair in _paired(olds, news)
    ]
    for old, new in pairs:
        if _divisors_differ(old, new) or _has_lost_unit(old, new, translation):
            yield old, new
    changed = [pair for pair in pairs if _signs_differ(*pair) or _units_differ(*pair)]
    for old, new in changed:
        # In "1 to 2 inches" and "2 to 5 cm", the two 2s are not each other's.
        if (
            len(changed) > MOST_UNMATCHED
            or _signs_differ(old, new)
            or not (_is_converted(old, translation) and _is_converted(new, source))
        ):
            yield old, new
    # In "2 tablets every 8 hours" and "8 tablets every 2 hours", the unit went to another number.
    lone = [pair for pair in pairs if _is_plain(pair[0]) and not _same_surroundings(*pair)]
    if len(lone) > 1 and any(old.units for old, _ in lone):
        gained = {new.units: new for old, new in lone if new.units and not old.units}
        for old, new in lone:
            if old.units and not new.units:
                moved = (n for units, n in gained.items() if units & old.units and _is_count(n))
                if _is_count(old) and (taker := next(moved, None)):
                    yield old, taker


def _is_count(number: Numeral) -> bool:
    """Say whether a number stands alone before its unit, unlike the parts of a date or a range."""
    in_row = (number.previous and len(number.before) < 3) or (number.next and len(number.after) < 5)
    return (
        not in_row and not 1900 <= number.parts[0] < 2100 and number.after[:1] not in "月日年時时点"
    )


def _paired(olds: list[Numeral], news: list[Numeral]) -> Iterator[tuple[Numeral, Numeral]]:
    """Pair off numbers of one value, the most alike first."""
    if len(olds) == len(news) == 1:
        yield olds[0], news[0]
        return
    candidates = sorted(((old, new) for old in olds for new in news), key=_unlikeness)
    taken: set[Numeral] = set()
    for pair in candidates:
        if taken.isdisjoint(pair):
            taken.update(pair)
            yield pair


def _unlikeness(pair: tuple[Numeral, Numeral]) -> tuple[bool, bool, bool]:
    """Return the key by which the most alike pair of numbers sorts first."""
    old, new = pair
    is_alike = _same_surroundings(old, new) or old.units & new.units or old.units == new.units
    return not old.signs & new.signs, not is_alike, _units_differ(old, new)


def _same_surroundings(old: Numeral, new: Numeral) -> bool:
    """Say whether the text around the number is unchanged, so that no units need be loaded."""
    return old.after == new.after and old.before[-4:] == new.before[-4:]


def _signs_differ(old: Numeral, new: Numeral) -> bool:
    if not ANY_SIGN.search(old.before + new.before):
        return False
    if {old.comparison, new.comparison} == {"<", ">"}:
        return True
    if old.signs & new.signs:
        return False
    return not (old if 1 in old.signs else new).is_worded_negative


def _divisors_differ(old: Numeral, new: Numeral) -> bool:
    """Find mg/kg turned into mg/g. Where both units change, as to g/l, the amount may not."""
    if ("/" not in old.after and "／" not in old.after) or _same_surroundings(old, new):
        return False
    if not old.units & new.units:
        return False
    before, after = old.divisor[0], new.divisor[0]
    return bool(before and after and before.isdisjoint(after))


def _has_lost_unit(old: Numeral, new: Numeral, translation: _Side) -> bool:
    """Say whether a number ends the text without its unit. Any word might name the unit."""
    if not TEXT_END.match(new.after) or new.next or _same_surroundings(old, new):
        return False
    # Other units often go without saying, as an age's does, or are also words, as "in" is.
    is_needed = any(unit.dimension in MEASURES and not unit.is_customary for unit in old.units)
    if not is_needed or not _is_count(old) or new.units or not lexicon.units_follow(new.language):
        return False
    named = translation.units.union(
        *(number.units for number in translation.numbers[:MOST_UNMATCHED])
    )
    return old.units.isdisjoint(named)


def _units_differ(old: Numeral, new: Numeral) -> bool:
    if _same_surroundings(old, new) or not old.units or not new.units or old.units & new.units:
        return False
    dimensions = [{unit.dimension for unit in number.units} for number in (old, new)]
    if dimensions[0].isdisjoint(dimensions[1]) and "duration" in dimensions[0] | dimensions[1]:
        return False  # The signs for year, day and hour also end dates and times.
    return not any(  # About 30 yards are about 30 metres, and -40 °C is -40 °F.
        abs(exact - amount) < 0.1 * abs(amount)
        for exact, _ in conversions(old.amounts, old.units, new.units)
        for amount in new.amounts
    )


def _changed_worded_units(side: _Side, other: _Side) -> list[tuple[str, str]]:
    """Find "2 hours" turned into "zwei Tage"."""
    suspects = [
        number
        for number in side.numbers[:MOST_UNMATCHED]
        if not number.values & other.values
        and number.parts[0] > 1
        and not number.values.isdisjoint(number_words.COUNTS)
        and number.units
        and any(map(other.has_in_words, number.values))
        and number.units.isdisjoint(other.units)
        and not _is_converted(number, other)
    ]
    if not suspects:
        return []
    return [
        (number.shown(with_unit=True), f"{word} {name}")
        for word, name, units in other.after_words(lexicon.units(other.language)[0])[
            :MOST_UNMATCHED
        ]
        if len(name) > 2 and units.isdisjoint(side.units)
        for number in suspects
        if number.values.intersection(number_words.counts(word, other.language))
        and any(a.is_like(b) for a in number.units for b in units)
    ]


def _changed_worded_magnitudes(source: _Side, translation: _Side) -> list[tuple[str, str]]:
    """Find "five million" turned into "fünf Milliarden" or 五億."""
    if not (olds := source.worded_amounts):
        return []
    news = translation.worded_amounts
    kept = translation.values.union(*(values for values, _ in news))
    return [
        (old, new)
        for values, old in olds
        for new_values, new in news
        if not values & kept and _digits(min(values)) == _digits(min(new_values))
    ]
