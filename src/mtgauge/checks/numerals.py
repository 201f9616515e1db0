"""The numbers in a text, each with its sign, its magnitude, its unit and the values it may have."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import regex

from mtgauge.checks import lexicon, spelled
from mtgauge.checks.lexicon import GLUED, LONGEST_NAME, normalized
from mtgauge.checks.measures import UNITS, Unit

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
ANY_DASH = regex.compile(rf"[{DASHES}▲△][\s\p{{Cf}}]*(?:[A-Z]{{0,3}}\p{{Sc}}? ?)$")
BELOW_ZERO = re.compile(r"(?:零下|氷点下|영하) ?(?:摄氏|攝氏)?$")
FALL = re.compile(
    r"\b(?:fell|falls?|drop(?:ped|s)?|down|declined?|decreased?|los[st]|deficit|shr[au]nk|negative)"
    r"(?: by| of)? \W?$",
    re.IGNORECASE,
)
RANGE = regex.compile(rf"\s*(?:[{DASHES}~～/x×,]|\p{{L}}{{1,4}}|या)\s*(?:de |[-−])?\p{{Sc}}?")
"""What joins two numbers that share one magnitude or unit: 5 to 10 million."""
LINK = re.compile(r" ?(?:(?:de|di|of) |d['’]|[多余])?")
"""What may stand between a number and its magnitude or unit: 20 de milioane, 5 millions d'euros."""
FOOT = UNITS["length-foot"][0]


@dataclass(eq=False)
class Number:
    """A number in digits. What is costly to find is found when it is first asked for."""

    text: str
    bare: frozenset[float]
    """What its digits may mean: 1,234 has two values where the language is unknown."""
    parts: tuple[float, ...]
    """Its runs of digits, for where it is a date, a time or a version."""
    before: str
    """The text before it, back to the number before."""
    after: str
    """The text after it, up to the next number."""
    language: str | None
    previous: "Number | None" = None
    next: "Number | None" = None

    @cached_property
    def _magnitude(self) -> tuple[frozenset[int], str, str]:
        """The factors that it may be multiplied by, their name, and the text after that name."""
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
        if len(name) == 1 and name.isascii() and not self._has_currency_sign(rest):
            # 5m may be metres, and 4K a resolution.
            return factors | {1}, "", text
        return factors or frozenset({1}), text[: len(text) - len(rest)], rest

    def _has_currency_sign(self, rest: str) -> bool:
        nearby = self.before.rstrip()[-1:] + rest.lstrip()[:1]
        return any(unicodedata.category(character) == "Sc" for character in nearby)

    @property
    def factors(self) -> frozenset[int]:
        return self._magnitude[0]

    @property
    def _partner(self) -> "Number | None":
        """The next number, if this one may share its magnitude and its unit."""
        between = self._magnitude[2] if self._magnitude[1] else self.after
        return self.next if self.next and RANGE.fullmatch(between) else None

    @cached_property
    def values(self) -> frozenset[float]:
        """What it may amount to, without its sign."""
        factors = set(self.factors)
        if self._partner and not self._magnitude[1]:
            factors |= self._partner.factors
            factors.update(MYRIADS[c] for c in self._partner.text[-1] if c in MYRIADS)
        values = {value * factor for value in self.bare for factor in factors}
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

    @cached_property
    def signs(self) -> frozenset[int]:
        """Holds both 1 and -1 where a dash may be a hyphen, or words may stand for a minus."""
        before = self.before if self.previous is None else f"0{self.before}"
        in_range = self.previous is not None and bool(re.fullmatch(r" ?\S{0,2} ?.", self.before))
        if in_range and re.search(r"[^\W\d]{1,2} .$|[,;~～至到〜] ?.$", self.before):
            in_range = False  # 5 to -3
        if (MINUS.search(before) and not in_range) or BELOW_ZERO.search(before):
            return frozenset({-1})
        if (
            ANY_DASH.search(before)
            or FALL.search(before)
            or (self.after[:1] in ("-", "−") and not self.after[1:2].strip() and not self.next)
            or (before.rstrip("$€£¥ ").endswith("(") and self.after.startswith(")"))
        ):
            return frozenset({1, -1})
        return frozenset({1})

    @property
    def is_worded_negative(self) -> bool:
        """Whether it reads "minus 5", or "5 degrees below zero"."""
        return spelled.ends_in_minus(self.before, self.language) or spelled.is_spelled(
            0, f"{self.before} {self.after}", self.language
        )

    @cached_property
    def _unit(self) -> tuple[frozenset[Unit], str]:
        """The units that it may have, and their name if that follows it."""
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
    def units(self) -> frozenset[Unit]:
        """The units or currencies that it may have. It is empty where none is known."""
        units = self._unit[0]
        if not units and self.previous and FOOT in self.previous._unit[0] and len(self.before) < 7:
            return frozenset(UNITS["length-inch"])  # 6-foot-6
        return units | self._partner._unit[0] if self._partner else units

    @property
    def amounts(self) -> set[float]:
        """Its values with their signs. The feet and inches of a height each stand for both."""
        amounts = {sign * value for sign in self.signs for value in self.values}
        for feet, inches in ((self.previous, self), (self, self.next)):
            if feet and inches and FOOT in feet._unit[0] and len(feet.after) < 11:
                total = 12 * feet.parts[0] + inches.parts[0]
                amounts.add(total / 12 if feet is self else total)
        return amounts

    def shown(self, *, with_unit: bool = False) -> str:
        """Returns it as a message names it."""
        text = self.text + self._magnitude[1]
        if with_unit:
            sign = regex.search(r"[A-Z]{0,2}\p{Sc} ?$|[A-Z]{3} ?$|%$", self.before)
            text += self._unit[1]
            if sign and self._unit[0] and not self._unit[1]:
                text = sign[0] + text
        return f"-{text}" if self.signs == {-1} else text


def _link(text: str) -> int:
    link = LINK.match(text)
    return link.end() if link else 0


def find_numbers(text: str, language: str | None = None) -> list[Number]:
    """Returns the numbers of a text, read by the rules of its language where that is known."""
    matches = list(NUMBER.finditer(text))
    numbers: list[Number] = []
    for index, match in enumerate(matches):
        plain = match[0]
        if not plain.isascii():
            plain = "".join(str(unicodedata.decimal(c, c)) for c in plain).translate(SEPARATORS)
        pieces = PIECE.findall(plain)
        if len(pieces) == 1:
            # Arabic's own marks are never in doubt, and have become English ones.
            bare = _values(plain, "en" if re.search("[٫٬]", match[0]) else language)
        else:
            bare = {_counted(pieces)}
        start = matches[index - 1].end() if index else 0
        end = matches[index + 1].start() if index + 1 < len(matches) else len(text)
        number = Number(
            match[0],
            frozenset(bare),
            tuple(map(float, re.findall(r"\d+", plain))),
            text[max(start, match.start() - LONGEST_NAME) : match.start()],
            text[match.end() : min(end, match.end() + 2 * LONGEST_NAME)],
            language,
        )
        if numbers and match.start() - start <= LONGEST_NAME:
            number.previous, numbers[-1].next = numbers[-1], number
        numbers.append(number)
    return numbers


def _values(plain: str, language: str | None) -> set[float]:
    if plain.isdigit():
        return {float(plain)}
    may_be_decimal = may_be_grouped = True
    if ambiguous := AMBIGUOUS.fullmatch(plain):
        decimal, group = lexicon.marks(language)
        if ambiguous[1] in decimal | group:
            may_be_decimal, may_be_grouped = ambiguous[1] in decimal, ambiguous[1] in group
    values = set()
    if may_be_decimal and re.fullmatch(r"\d+[.,]\d+", plain):
        values.add(float(plain.replace(",", ".")))
    if may_be_grouped and (grouped := GROUPED.fullmatch(plain)):
        whole = plain[: grouped.start(2)] if grouped[2] else plain
        values.add(float(re.sub(r"\D", "", whole) + f".{grouped[2] or 0}"))
    return values


def _counted(pieces: list[str]) -> float:
    """Returns the value of an East Asian number such as 1億2千万 or 3万5000."""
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
