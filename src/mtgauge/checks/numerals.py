"""Reads the numbers in a text, each with its sign, magnitude, unit and possible values."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import regex

from mtgauge.checks import lexicon
from mtgauge.checks.lexicon import GLUED, LONGEST_NAME, normalized
from mtgauge.checks.measures import UNITS, MeasureUnit
from mtgauge.checks.number_words import ends_in_minus, is_spelled
from mtgauge.core.languages import language_of

COUNTERS = {"十": 10, "百": 100, "千": 1000, "천": 1000, "백": 100}
MYRIADS = (
    dict.fromkeys("万萬만", 10**4) | dict.fromkeys("億亿억", 10**8) | dict.fromkeys("兆조", 10**12)
)
_PLAIN = (
    r"\d{1,30}(?:[.,'’٫٬．]\d{1,30}|[ ،\u00a0\u2009\u202f]\d{3}(?!\d)|，[０-９]{3}(?!\d)){0,10}"
)
# In 千米, 千克 and 千瓦 the character is the unit's "kilo", and in 百分 part of "percent".
_COUNTER = f"(?:(?!千[米克瓦卡赫字]|兆[瓦赫字帕]|百[分帕])[{''.join([*COUNTERS, *MYRIADS])}])"
NUMBER = re.compile(
    rf"{_PLAIN}(?:(?: ?{_COUNTER}{{1,2}} ?{_PLAIN}){{0,6}}(?:[ 多余]?{_COUNTER}{{1,3}})?)"
)
PIECE = re.compile(rf"{_PLAIN}|{_COUNTER}")
GROUPED = re.compile(r"(?!0)\d{1,3}(?:(\D)(?:\d{2,3}\1)*\d{3})?(?:(?!\1)[.,](\d+))?")
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
SEPARATORS = str.maketrans("٫٬،，’．\u00a0\u2009\u202f", ".,,,'.   ")

DASHES = "-−–‐‑—－﹣"
MINUS = regex.compile(
    rf"(?:^|[\s(\[=:~≈<>/\"“„«'（：，、。]|{GLUED.pattern})\p{{Cf}}*"
    r"(?:[-−–‑－﹣]|− )(?:[A-Z]{0,2}\p{Sc} ?)?$"
)
# Where one side has a bullet, the other's dash may be one too.
ANY_DASH = regex.compile(rf"[{DASHES}▲△•・][\s\p{{Cf}}]*(?:[A-Z]{{0,3}}\p{{Sc}}? ?)$")
BELOW_ZERO = re.compile(r"(?:零下|氷点下|영하) ?(?:摄氏|攝氏)?$")
FALL = re.compile(
    r"\b(?:fell|falls?|drop(?:ped|s)?|down|declined?|decreased?|los[st]|deficit|shr[au]nk|negative"
    r"|save)"
    r"(?: by| of)? \W?$",
    re.IGNORECASE,
)
DISCOUNT = re.compile(r" ?[%€]? (?:off|discount|less)\b", re.IGNORECASE)
COMPARISON = re.compile(r"(?:(?P<below>[<≤≦＜]=?)|(?<![-=])[>≥≧＞]=?) ?[-−$€£]?$")
ANY_SIGN = re.compile(f"[{DASHES}下하<≤≦＜]")
"""No number is negative, or an upper bound, without one of these before it."""
RANGE = regex.compile(rf"\s*(?:[{DASHES}~～/x×,]|[\p{{L}}\p{{M}}]{{1,4}})\s*(?:de |[-−])?\p{{Sc}}?")
"""It joins two numbers that share one magnitude or unit: 5 to 10 million."""
LINK = re.compile(r" ?(?:(?:de|di|of) |d['’]|[多余])?")
"""It may stand between a number and its magnitude or unit: 20 de milioane, 5 millions d'euros."""
VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
EXPONENT = re.compile(r"(?<=\b10)⁻?[⁰¹²³⁴-⁹]+")
BARE_POINT = re.compile(r"\.(?<![^\s($]\.)(?<!\d \.)(?=\d+\b)")
HAN_DIGITS = dict(zip("零一二三四五六七八九两兩点點", "012345678922..", strict=True))
HAN_TO_DIGITS = str.maketrans(HAN_DIGITS)
HAN_NUMBER = re.compile(
    rf"(?<![数數几幾何])[一二三四五六七八九十两兩][{''.join(HAN_DIGITS)}十百千万萬億亿]{{0,20}}[万萬億亿]"
)
BUDDHIST_ERA = 543
FOOT = UNITS["length-foot"][0]


@dataclass(eq=False)
class Numeral:
    """A number written in digits. What is costly to work out is computed on first use."""

    text: str
    bare: frozenset[float]
    """Its digits alone may have these values: 1,234 has two where the language is unknown."""
    parts: tuple[float, ...]
    """Its runs of digits are compared where it is a date, a time or a version."""
    before: str
    """This text stands before it, back to the previous number."""
    after: str
    """This text stands after it, up to the next number."""
    language: str | None
    start: int
    """It stands at this place in its text."""
    previous: "Numeral | None" = None
    next: "Numeral | None" = None

    @cached_property
    def _magnitude(self) -> tuple[frozenset[int], str, str]:
        """Return the factors that may multiply it, their name, and the text after that name."""
        following, leading = lexicon.magnitudes(self.language)
        text = normalized(self.after)
        factors, rest, name = leading.at_end(normalized(self.before).rstrip()), text, ""
        for _ in range(2):  # 5 mil millones
            start = _link(rest)
            more, size = following.at_start(rest[start:])
            is_area = rest[start + size : start + size + 1].isdigit()  # 50 m²
            if not more or (factors and size == 1) or is_area:
                break
            factors = frozenset(a * b for a in factors or {1} for b in more)
            name, rest = rest[start : start + size], rest[start + size :]
        is_short = (len(name) == 1 and name.isascii()) or (
            name in ("Mio", "MiO") and language_of(self.language or "en") == "fr"
        )
        if is_short and not self._has_currency_sign(rest):
            # 5m may be metres, 4K a resolution, and 5 Mio French mebibytes.
            return factors | {1}, "", text
        return factors or frozenset({1}), text[: len(text) - len(rest)], rest

    def _has_currency_sign(self, rest: str) -> bool:
        nearby = self.before.rstrip()[-1:] + rest.lstrip()[:1]
        return any(unicodedata.category(character) == "Sc" for character in nearby)

    @property
    def factors(self) -> frozenset[int]:
        return self._magnitude[0]

    @property
    def _partner(self) -> "Numeral | None":
        """Return the next number, if this one may share its magnitude and its unit."""
        between = self._magnitude[2] if self._magnitude[1] else self.after
        return self.next if self.next and RANGE.fullmatch(between) else None

    @cached_property
    def values(self) -> frozenset[float]:
        """Return every value that it may have, without its sign."""
        factors = set(self.factors)
        if self._partner and not self._magnitude[1]:
            factors |= self._partner.factors
            factors.update(MYRIADS[c] for c in self._partner.text[-1] if c in MYRIADS)
        values = {value * factor for value in self.bare for factor in factors}
        values |= self._local_values | self._fractions
        # The parts of "2 lakh 50 thousand" each stand for the sum.
        for first, second in ((self.previous, self), (self, self.next)):
            if first and second and first._magnitude[1] and len(first._magnitude[2].strip()) < 2:
                values |= {
                    a * f + b * g
                    for a in first.bare
                    for f in first.factors
                    for b in second.bare
                    for g in second.factors
                    if b * g < f
                }
        return frozenset(float(f"{value:.15g}") for value in values)

    @property
    def _local_values(self) -> set[float]:
        """Return what other languages write for a share in tenths, or for a Thai year."""
        if self.after[:1] in ("割", "成"):
            return {10 * value for value in self.bare}
        if self.after.lstrip()[:1] == "折":  # 8折 is 80% of the price, and 85折 is 85%.
            shares = {value * 10 if value < 10 else value for value in self.bare}
            return shares | {100 - share for share in shares}
        if self.language and language_of(self.language) == "th":
            return {value - BUDDHIST_ERA for value in self.bare if 2300 < value < 2700}
        return set()

    @property
    def _fractions(self) -> set[float]:
        """Return the value of the fraction that it is a part of, as each number of 1 1/2 is."""
        for top in (self.previous, self, self.next):
            if not (top and top.next and top.after == "/"):
                continue
            whole = top.previous if top.previous and top.before.isspace() else None
            is_simple = top.text.isdigit() and top.next.text in ("2", "3", "4", "8")
            if is_simple and top.parts[0] < top.next.parts[0] and self in (whole, top, top.next):
                return {top.parts[0] / top.next.parts[0] + (whole.parts[0] if whole else 0)}
        return set()

    @property
    def comparison(self) -> str | None:
        """Return `<` or `>` where a sign before it makes it an upper or a lower bound."""
        match = COMPARISON.search(self.before)
        return match and ("<" if match["below"] else ">")

    @cached_property
    def signs(self) -> frozenset[int]:
        """Return 1, -1, or both where a dash may be a hyphen or words may stand for a minus."""
        before = self.before if self.previous is None else f"0{self.before}"
        in_range = self.previous is not None and bool(re.fullmatch(r" ?\S{0,2} ?.", self.before))
        if in_range and re.search(r"[^\W\d]{1,2} .$|[,;~～至到〜] ?.$", self.before):
            in_range = False  # 5 to -3
        if (MINUS.search(before) and not in_range) or BELOW_ZERO.search(before):
            return frozenset({-1})
        if (
            ANY_DASH.search(before)
            or FALL.search(before)
            or DISCOUNT.match(self.after)
            or (self.after[:1] in ("-", "−") and not self.after[1:2].strip() and not self.next)
            or (before.rstrip("$€£¥ ").endswith("(") and self.after.startswith(")"))
        ):
            return frozenset({1, -1})
        return frozenset({1})

    @property
    def is_worded_negative(self) -> bool:
        """Say whether it reads "minus 5", or "5 degrees below zero"."""
        return ends_in_minus(self.before, self.language) or is_spelled(
            0, f"{self.before} {self.after}", self.language
        )

    @cached_property
    def _unit(self) -> tuple[frozenset[MeasureUnit], str]:
        """Return the units that the text beside it names, and their name if that follows it."""
        if self.parts[0] < 10 and re.match(r"º(?! ?[CF]\b)", self.after):
            return frozenset(), ""  # An ordinal.
        following, leading = lexicon.units(self.language)
        before = normalized(self.before).rstrip()
        # In "5 € 10 €" the first sign is not the second number's.
        if not (self.previous and len(before.strip()) == 1 and self.before[-1].isspace()) and (
            units := leading.at_end(before)
        ):
            return units, ""
        rest = self._magnitude[2]
        if rest.strip() in ("km", "m", "cm") and self.next and self.next.text in ("2", "3"):
            rest += self.next.text
        if self.after[:2] in (". ", ".\n"):  # A sentence has ended, or it is an ordinal.
            return frozenset(), ""
        if self.text.endswith("0") and re.match(r"['’]?s\b", self.after):
            return frozenset(), ""  # The 1980s.
        if re.match(r" ?[^\W\d]\.[^\W\d]{2}", self.after):
            return frozenset(), ""  # In م.بايت the letter shortens "mega", and is not a metre.
        start = _link(rest)
        units, size = following.at_start(rest[start:])
        if not units and (adjective := re.match(r"\w{6,} ", rest[start:])):
            # "5 britischen Pfund" has an ending that CLDR's name lacks.
            units, size = following.at_start(rest[start + adjective.end() :])
            units = frozenset(unit for unit in units if unit.is_currency and size > 3)
            size += adjective.end()
        name = rest[: start + size]
        if name.strip() in ("in", "a", "A", "с") and re.match(r" \w", rest[start + size :]):
            return frozenset(), ""  # A preposition or an article.
        return units, name if units else ""

    @cached_property
    def units(self) -> frozenset[MeasureUnit]:
        """Return the units or currencies that it may have, or none where none is known."""
        units = self._unit[0]
        if not units and self.previous and FOOT in self.previous._unit[0] and len(self.before) < 7:
            return frozenset(UNITS["length-inch"])  # 6-foot-6
        return units | self._partner._unit[0] if self._partner else units

    @cached_property
    def divisor(self) -> tuple[frozenset[MeasureUnit], str]:
        """Return the units after a slash, as in mg/kg, and their name."""
        rest = self._magnitude[2][len(self._unit[1]) :]
        if not self._unit[1] or not rest.startswith("/"):
            return frozenset(), ""
        units, size = lexicon.units(self.language)[0].at_start(rest[1:])
        return units, rest[: size + 1] if units else ""

    @cached_property
    def amounts(self) -> set[float]:
        """Return its values with their signs. Each part of 6 ft 2 or 1 h 30 min has the sum too."""
        amounts = {sign * value for sign in self.signs for value in self.values}
        for first, second in ((self.previous, self), (self, self.next)):
            if not (first and second and len(first.after) - len(first._unit[1]) < 6):
                continue
            for large, small in product(first._unit[0], second.units):
                if large.dimension == small.dimension and large.size > small.size:
                    total = first.parts[0] * large.size + second.parts[0] * small.size
                    amounts.add(round(total / (large if first is self else small).size, 6))
        return amounts

    def shown(self, *, with_unit: bool = False) -> str:
        """Return it as a message names it."""
        text = self.text + self._magnitude[1]
        if with_unit:
            sign = regex.search(r"[A-Z]{0,2}\p{Sc} ?$|[A-Z]{3} ?$|%$", self.before)
            text += self._unit[1] + self.divisor[1]
            if sign and self._unit[0] and not self._unit[1]:
                text = sign[0] + text
        if self.signs == {-1}:
            text = f"-{text}"
        return f"{self.comparison or ''}{text}" if with_unit else text


def _link(text: str) -> int:
    """Return the length of the `LINK` that the text starts with."""
    link = LINK.match(text)
    return link.end() if link else 0


def in_plain_digits(text: str) -> str:
    """Return the text with ½ as 1/2, 10⁶ as 10^6 and .5 as 0.5."""
    if not text.isascii():
        text = VULGAR_FRACTION.sub(lambda match: " " + normalized(match[0]).replace("⁄", "/"), text)
        if "10" in text:
            text = EXPONENT.sub(lambda match: f"^{normalized(match[0])}", text)
    return BARE_POINT.sub("0.", text)


def han_amounts(text: str) -> list[tuple[float, str]]:
    """Return each large number that is spelled in characters, such as 三千万, and its spelling."""
    return [
        (_counted(PIECE.findall(spelling.translate(HAN_TO_DIGITS))), spelling)
        for spelling in HAN_NUMBER.findall(text)
    ]


def find_numbers(text: str, language: str | None = None) -> list[Numeral]:
    """Return the numbers of a text, read by the rules of its language where that is known."""
    matches = list(NUMBER.finditer(text))
    numbers: list[Numeral] = []
    for index, match in enumerate(matches):
        plain = match[0]
        if not plain.isascii():
            plain = "".join(str(unicodedata.decimal(c, c)) for c in plain).translate(SEPARATORS)
        parts = (float(plain),) if plain.isdigit() else tuple(map(float, re.findall(r"\d+", plain)))
        if plain.isdigit():
            bare = {parts[0]}
        elif len(pieces := PIECE.findall(plain)) == 1:
            # Arabic's own marks are never in doubt, and have become English ones.
            bare = _values(plain, "en" if re.search("[٫٬]", match[0]) else language)
        else:
            bare = {_counted(pieces)}
        start = matches[index - 1].end() if index else 0
        end = matches[index + 1].start() if index + 1 < len(matches) else len(text)
        number = Numeral(
            match[0],
            frozenset(bare),
            parts,
            text[max(start, match.start() - LONGEST_NAME) : match.start()],
            text[match.end() : min(end, match.end() + 2 * LONGEST_NAME)],
            language,
            match.start(),
        )
        if numbers and match.start() - start <= LONGEST_NAME:
            number.previous, numbers[-1].next = numbers[-1], number
        numbers.append(number)
    return numbers


def _values(plain: str, language: str | None) -> set[float]:
    """Return what these digits and separators may mean in the language."""
    if plain.isdigit():
        return {float(plain)}
    may_be_decimal = may_be_grouped = True
    if ambiguous := AMBIGUOUS.fullmatch(plain):
        decimal, group = lexicon.marks(language)
        if ambiguous[1] in decimal | group:
            may_be_decimal, may_be_grouped = ambiguous[1] in decimal, ambiguous[1] in group
            if may_be_grouped and plain.endswith("000"):
                may_be_decimal = False  # Spanish has both marks, but 200.000 is not 200.
    values = set()
    if may_be_decimal and re.fullmatch(r"\d+[.,]\d+", plain):
        values.add(float(plain.replace(",", ".")))
    if may_be_grouped and (grouped := GROUPED.fullmatch(plain)):
        whole = plain[: grouped.start(2)] if grouped[2] else plain
        values.add(float(re.sub(r"\D", "", whole) + f".{grouped[2] or 0}"))
    return values


def _counted(pieces: list[str]) -> float:
    """Return the value of an East Asian number such as 1億2千万 or 3万5000."""
    total = section = last = 0.0
    for piece in pieces:
        if piece in COUNTERS:
            section, last = section + (last or 1) * COUNTERS[piece], 0
        elif piece in MYRIADS:
            amount = section + last
            total = total + amount * MYRIADS[piece] if amount else total * MYRIADS[piece]
            section = last = 0
        else:
            last = max(_values(piece, "ja"), default=0)
    return round(total + section + last, 6)
