"""Knows the words that stand next to numbers in a language: magnitudes, units and currencies.

They come from the Unicode CLDR, through Babel. The few lists here hold what CLDR lacks.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import regex

from mtgauge.checks.measures import DEGREES, SYMBOL_UNITS, UNITS, MeasureUnit
from mtgauge.checks.word_lists import word_list
from mtgauge.core.languages import UNSPACED_SCRIPTS, language_of, script_of

if TYPE_CHECKING:
    from babel import Locale

T = TypeVar("T", bound=Hashable)

LONGEST_NAME = 40
HEAD = 3
"""Names are indexed by this many of their first characters."""
LONGEST_ENDING = 4
"""An inflection may add this many letters to a stem."""
_GLUED = rf"{UNSPACED_SCRIPTS}\p{{Hangul}}ー"
GLUED = regex.compile(f"[{_GLUED}]")
"""It matches a letter of a script in which the next word may follow without a space."""
LETTERS = regex.compile(rf"[[\p{{L}}\p{{M}}]--[{_GLUED}]]*", regex.V1)
WORD_START = regex.compile(rf"(?<![\p{{L}}\p{{M}}])\p{{L}}|{GLUED.pattern}")
UNSPOKEN = regex.compile(r"[\p{Cf}\u064b-\u065f\u093c]")
ACUTE = str.maketrans("áéíóú", "aeiou")
"""People often type a word without this accent."""
SPACES = regex.compile(r"[\s\-‐‑.॰]+")
ASCII_SPACES = re.compile(r"[\s\-.]+", re.ASCII)

# Newspapers' abbreviations, and loanwords that stand beside a language's own system.
OTHER_MAGNITUDES = {
    10**2: "hundred सौ",
    10**3: "k K тыс tsd الف الاف mila",
    10**5: "lakh lac",
    10**6: "m M mn mln mio mill Mill मिलियन মিলিয়ন ملین ملايين",
    10**7: "crore cr",
    10**9: "b bn bln mrd Mds Mia बिलियन বিলিয়ন بلین بليون بلايين مليارات",
    10**12: "tn trn ट्रिलियन ট্রিলিয়ন تريليون",
}
OTHER_UNITS = {
    "mass-microgram": "mcg ug",
    "mass-pound": "lbs",
    "mass-kilogram": "kilo kilos キロ 公斤",
    "length-kilometer": "kms kph kmh キロ 千米",
    "volume-milliliter": "ml cc",
    "volume-liter": "l",
    "duration-year": "yrs jährig летн عاما عام أعوام سنوات साल 歳 才 岁 歲",
    "duration-month": "monatig месячн شهرا महीने ヶ月 カ月 ヵ月 ケ月",
    "duration-week": "wöchig недельн हफ्ते",
    "duration-day": "tägig дневн",
    "duration-hour": "hrs stündig",
    "duration-minute": "mins",
    "international-unit": "IU IE UI МЕ",
    "cent": "¢ cent cents centimes centavos centesimi",
    "digital-kilobyte": "KB KiB",
    "digital-megabyte": "MiB",
    "digital-gigabyte": "GiB",
    "digital-terabyte": "TiB",
}
OTHER_CURRENCIES = {"USD": "долл", "RUB": "руб", "TRY": "TL"}
OTHER_REGION = {"es": "es-419", "ar": "ar-MA"}
"""In this region of each language, the decimal mark and the separator are the other way round."""
CURRENCY_SIGNS = {"$": "dollar|peso|real", "£": "pound", "¥": "yen|yuan"}
"""A bare sign stands for any currency with one of these words in its English name."""


@lru_cache(maxsize=4096)
def _normalized_name(name: str) -> str:
    """Each language has the English names too, and a name comes once for each plural form."""
    return normalized(name).strip()


@lru_cache(maxsize=256)
def normalized(text: str) -> str:
    """Return the text without the differences in spacing and marks that do not change a name."""
    if text.isascii():
        return ASCII_SPACES.sub(" ", text)
    return SPACES.sub(" ", UNSPOKEN.sub("", unicodedata.normalize("NFKC", text.replace("º", "°"))))


class Names(Generic[T]):
    """A set of names with their meanings, in which the longest that fits a text is looked up.

    A symbol must stand whole, and its own letter case comes first. A word may take an ending.
    """

    def __init__(self) -> None:
        self._symbols: dict[str, frozenset[T]] = {}
        self._caseless: dict[str, frozenset[T]] = {}
        self._words: dict[str, frozenset[T]] = {}
        self._stems: dict[str, frozenset[T]] = {}
        self._longest: dict[str, int] = {}
        """No name with these first letters is longer, which spares most look-ups."""
        self._endings: set[str] = set()
        """Each name ends in one of these, which are two characters long at most."""

    def add(self, name: str, *meanings: T, is_word: bool = False) -> None:
        """Add a name. One that `is_word` is matched in any case, and with an ending."""
        if not (name := _normalized_name(name)):
            return
        lower, given = name.lower(), frozenset(meanings)
        entries = [(self._symbols, name)]
        self._endings.add(name[-2:])
        head = _head(name)
        self._longest[head] = max(len(lower), self._longest.get(head, 0))
        if is_word and not name.isascii() and (unaccented := name.translate(ACUTE)) != name:
            self.add(unaccented, *meanings, is_word=True)
        if is_word:
            entries.append((self._words, lower))
        elif len(name) > 1 and not (len(name) == 3 and name.isupper()):  # ALL is a currency.
            entries.append((self._caseless, lower))
        if is_word and len(name) > 3:
            entries.append((self._stems, lower))
            if len(name) > 5:
                entries.append((self._stems, lower[:-1]))
        for table, key in entries:
            table[key] = table[key] | given if key in table else given

    def record(self) -> list[Any]:
        """Return the names as JSON values, which give each set of meanings once."""
        groups: dict[frozenset[T], int] = {}
        tables = [
            {name: groups.setdefault(meanings, len(groups)) for name, meanings in table.items()}
            for table in (self._symbols, self._caseless, self._words, self._stems)
        ]
        return [[*map(list, groups)], tables, self._longest, [*self._endings]]

    @staticmethod
    def of_record(record: list[Any], meaning: Callable[[Any], T]) -> "Names[T]":
        """Undo `record`. `meaning` makes a meaning of its JSON value."""
        names = Names[T]()
        listed, tables, names._longest, endings = record
        groups = [frozenset(map(meaning, group)) for group in listed]
        names._symbols, names._caseless, names._words, names._stems = (
            dict(zip(table, map(groups.__getitem__, table.values()), strict=True))
            for table in tables
        )
        names._endings = set(endings)
        return names

    def at_start(self, text: str) -> tuple[frozenset[T], int]:
        """Return the meanings of the name that a normalized text starts with, and its length."""
        longest = self._longest.get(_head(text), HEAD - 1)
        for size in range(min(len(text), longest, LONGEST_NAME), 0, -1):
            name = text[:size]
            lower = name.lower()
            whole = self._symbols.get(name) or self._caseless.get(lower)
            if lower in self._words:
                whole = self._words[lower].union(whole or ())
            if not whole and lower not in self._stems:
                continue
            ending = _letters(text, size) if name[-1].isalpha() or size > 1 else 0
            if GLUED.match(name[-1]):
                ending = 0
            if whole and not ending and not (size == 1 and text[1:2] in ("'", "’")):
                return whole, size
            if lower in self._stems and ending <= LONGEST_ENDING:
                return self._stems[lower], size + ending
        return frozenset(), 0

    def at_end(self, text: str) -> frozenset[T]:
        """Return the meanings of the name that a normalized text ends with."""
        if text[-2:] not in self._endings and text[-1:] not in self._endings:
            return frozenset()
        for start in range(max(0, len(text) - LONGEST_NAME), len(text)):
            if meanings := self._symbols.get(text[start:]):
                inside_word = start and _letters(text, start - 1) > 1
                if not inside_word:
                    return meanings
        return frozenset()

    def anywhere(self, text: str) -> Iterator[tuple[int, int, frozenset[T]]]:
        """Yield the start, the end and the meanings of each name in a normalized text."""
        end = 0
        for word in WORD_START.finditer(text):
            if (start := word.start()) >= end:
                meanings, size = self.at_start(text[start : start + LONGEST_NAME])
                if meanings:
                    end = start + size
                    yield start, end, meanings


def _head(text: str) -> str:
    return text[:HEAD].casefold()[:HEAD]


def _letters(text: str, start: int) -> int:
    """Count the letters in a row from `start`."""
    run = LETTERS.match(text, start)
    return len(run[0]) if run else 0


@lru_cache(maxsize=512)
def locale_of(tag: str | None) -> "Locale | None":
    """Return the closest locale that CLDR has for a tag's language, if it has any."""
    import langcodes
    from babel import Locale, localedata

    if tag is None:
        return None
    language, script = language_of(tag), script_of(tag)
    regions = [part for part in tag.split("-")[1:] if part.isupper() or part.isdigit()]
    if (
        regions
        and script
        and regions[0] == langcodes.get(f"{language}-{script}").maximize().territory
    ):
        regions = []  # CLDR's de is that of Germany, so de-DE need not load it all again.
    names = [f"{base}_{r}" for r in regions for base in (f"{language}_{script}", language)]
    names += [f"{language}_{script}", language]
    return next((Locale.parse(name) for name in names if localedata.exists(name)), None)


def _locales(tag: str | None) -> list["Locale"]:
    """Return the locales to take names from. English ones are at home in any text."""
    tags = [tag, "en", "en-GB"] if language_of(tag or "en") == "en" else [tag, "en"]
    return [locale for locale in dict.fromkeys(map(locale_of, tags)) if locale]


@lru_cache(maxsize=512)
def marks(tag: str | None) -> tuple[frozenset[str], frozenset[str]]:
    """Return a language's decimal marks and its group separators. Both are empty if unknown."""
    tags = [tag, OTHER_REGION.get(tag or "")]
    customs = [_customs(locale) for locale in map(locale_of, tags) if locale]
    return frozenset(c["decimal"] for c in customs), frozenset(c["group"] for c in customs)


def units_follow(tag: str | None) -> bool:
    """Say whether a language is known to put a unit after its number. Swahili does not."""
    locale = locale_of(tag)
    return locale is not None and _customs(locale)["five metres"][0].isdigit()


@cache
def _customs(locale: "Locale") -> dict[str, str]:
    def gather() -> dict[str, str]:
        from babel.numbers import get_decimal_symbol, get_group_symbol
        from babel.units import format_unit

        return {
            "decimal": get_decimal_symbol(locale),
            "group": get_group_symbol(locale),
            "five metres": format_unit(5, "length-meter", locale=locale),
        }

    return dict(word_list(f"customs-{locale}", gather))


def _stored(
    gather: Callable[[str | None], tuple[Names[T], Names[T]]],
    tag: str | None,
    meaning: Callable[[Any], T],
) -> tuple[Names[T], Names[T]]:
    """Return what `gather` does, from the cache if an earlier run has left it there."""
    # Nothing else about a tag changes its names, so no input can fill the cache with copies.
    parts = [gather.__name__.strip("_"), *map(str, _locales(tag))]
    if _is_hans(tag):
        parts.append("Hans")
    records = word_list("-".join(parts), lambda: [names.record() for names in gather(tag)])
    after, before = (Names.of_record(record, meaning) for record in records)
    return after, before


def _is_hans(tag: str | None) -> bool:
    return tag is not None and script_of(tag) == "Hans"


@lru_cache(maxsize=512)
def magnitudes(tag: str | None) -> tuple[Names[int], Names[int]]:
    """Return the words such as million that follow a number, and those that go before one."""
    return _stored(_magnitudes, tag, int)


def _magnitudes(tag: str | None) -> tuple[Names[int], Names[int]]:
    after, before = Names[int](), Names[int]()
    taken = set()
    for locale in _locales(tag):
        names = list(_compact_names(locale))
        for name, factor, is_long, leads in names:
            if name.lower() not in taken:  # A French billion is not an English one.
                (before if leads else after).add(name, factor, is_word=is_long)
        taken |= {name.lower() for name, *_ in names}
    for factor, others in OTHER_MAGNITUDES.items():
        for name in others.split():
            if len(name) == 1 or name.lower() not in taken:
                after.add(name, factor, is_word=len(name) > 3 and name.lower() != "mill")
    return after, before


def _compact_names(locale: "Locale") -> Iterator[tuple[str, int, bool, bool]]:
    """Yield each name of a magnitude, its factor, whether it is in full, and whether it leads."""
    for length, plurals in locale.compact_decimal_formats.items():
        for patterns in plurals.values():
            for size, pattern in patterns.items():
                parts = re.fullmatch(r"([^0]*)(0+)([^0;]*).*", pattern.pattern.replace("'", ""))
                if parts and (name := normalized(parts[1] + parts[3]).strip()):
                    factor = int(size) // 10 ** (len(parts[2]) - 1)
                    yield name, factor, length == "long", not parts[3].strip()


@lru_cache(maxsize=512)
def units(tag: str | None) -> tuple[Names[MeasureUnit], Names[MeasureUnit]]:
    """Return the units and currencies that follow a number, and those that go before one."""
    return _stored(_units, tag, MeasureUnit._make)


def _units(tag: str | None) -> tuple[Names[MeasureUnit], Names[MeasureUnit]]:
    after, before = Names[MeasureUnit](), Names[MeasureUnit]()
    for locale in _locales(tag):
        is_foreign = locale.language != language_of(tag or "en")
        for name, meanings, length in _unit_names(locale):
            if not (is_foreign and length == "narrow"):  # "2 y" is years only in English.
                after.add(name, *meanings, is_word=length == "long")
        for name, codes, is_word in _currency_names(locale):
            currencies = [MeasureUnit(code) for code in codes]
            after.add(name, *currencies, is_word=is_word)
            if not is_word:
                before.add(name, *currencies)
    for unit, names in OTHER_UNITS.items():
        for name in names.split():
            after.add(name, *UNITS[unit], is_word=len(name) > 3 and not name.isascii())
    for symbol, meaning in SYMBOL_UNITS.items():
        after.add(symbol, meaning)
    for code, name in OTHER_CURRENCIES.items():
        after.add(name, MeasureUnit(code))
    if _is_hans(tag):
        after.add("元", MeasureUnit("CNY"))
    before.add("%", *UNITS["concentr-percent"])
    return after, before


@cache
def _unit_names(locale: "Locale") -> list[tuple[str, tuple[MeasureUnit, ...], str]]:
    """Return each name of a unit, with its meanings and its length: long, short or narrow."""
    from babel.units import UnknownUnitError, format_unit

    counts = {locale.plural_form(count): count for count in (1.5, 100, 11, 5, 3, 2, 1)}.values()
    names = []
    for unit, meanings in UNITS.items():
        if "-" not in unit:
            continue  # It is not CLDR's, and Babel would take "cent" for "concentr-percent".
        for length in ("long", "short", "narrow"):
            try:
                texts = {format_unit(n, unit, length, locale=locale) for n in counts}
            except UnknownUnitError:
                continue
            for text in texts:
                if parts := re.fullmatch(r"(\D*)\d[\d.,]*(.+)", text):
                    # In 摄氏20度, what follows the number is only "degrees".
                    is_split = parts[1].strip() and meanings[0].dimension == "temperature"
                    names.append((parts[2], DEGREES if is_split else meanings, length))
    return [name for name in names if name[0].strip() not in ("'", '"', "′", "″")]


@cache
def _current_currencies() -> dict[str, str]:
    """Map the code of each currency in use to its English name."""
    from babel import Locale
    from babel.core import get_global

    english = Locale("en").currencies
    histories = get_global("territory_currencies").values()
    return {
        code: english.get(code, code)
        for history in histories
        for code, _, end, is_tender in history
        if is_tender and end is None
    }


@cache
def _currency_names(locale: "Locale") -> list[tuple[str, list[str], bool]]:
    """Return each name of a currency, with its ISO codes and whether it is a word."""
    from babel.numbers import get_currency_name

    current = _current_currencies()
    names = [
        (sign, [code for code in current if re.search(words, current[code], re.I)], False)
        for sign, words in CURRENCY_SIGNS.items()
    ]
    # A name without its country, as in "5 dollars", stands for each currency that is called so.
    places = {
        word[:4]
        for name in locale.territories.values()
        for word in normalized(name).lower().split()
    }
    endings: dict[str, list[str]] = defaultdict(list)
    for code in current:
        names += [(code, [code], False), (locale.currency_symbols.get(code, code), [code], False)]
        forms = {get_currency_name(code, count, locale) for count in (None, 1, 2, 5)} - {code}
        for form in map(normalized, forms):
            names.append((form, [code], True))
            words = form.lower().split()
            nouns = [
                word
                for word in words
                if word[:4] not in places and regex.fullmatch(r"[\p{L}\p{M}]+", word)
            ]
            if len(words) > 1:
                nouns = nouns or [word for word in words if _is_shared_name(word, current[code])]
                names += [(noun, [code], True) for noun in nouns if len(noun) > 1]
            elif GLUED.match(form):
                for start in range(1, len(form) - 1):
                    endings[form[start:]].append(code)
    return names + [(end, codes, True) for end, codes in endings.items() if len(set(codes)) > 1]


def _is_shared_name(word: str, english: str) -> bool:
    """Say whether a word that starts like a country's name is the currency's, as franc is."""
    return word[:4] == english.lower().split()[-1][:4]
