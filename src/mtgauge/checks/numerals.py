"""The numbers in a text, with each value that they may have."""

import re
import unicodedata
from typing import NamedTuple

UNITS = {"十": 10, "百": 100, "千": 1000, "천": 1000, "백": 100}
MYRIADS = (
    dict.fromkeys("万萬만", 10**4) | dict.fromkeys("億亿억", 10**8) | dict.fromkeys("兆조", 10**12)
)
_PLAIN = r"\d{1,30}(?:[.,'’٫٬]\d{1,30}|[ \u00a0\u2009\u202f]\d{3}(?!\d)){0,10}"
_COUNTER = f"[{''.join([*UNITS, *MYRIADS])}]"
NUMBER = re.compile(
    rf"{_PLAIN}(?:(?: ?{_COUNTER}{{1,2}} ?{_PLAIN}){{0,6}}(?:[ 多余]?{_COUNTER}{{1,2}})?)"
)
PIECE = re.compile(rf"{_PLAIN}|{_COUNTER}")
GROUPED = re.compile(r"(?!0)\d{1,3}(?:(\D)(?:\d{2,3}\1)*\d{3})?(?:(?!\1)[.,](\d+))?")
SCALE = re.compile(
    r"[\s-]?(?:de )?(?:(?:k|m|b|bn|mn|mio|mrd|md|mds|mld|mln|mil|mila|tys|tsd|bin|тыс|млн|млрд)\b"
    r"|[mb]il+[ijyh]?[oóõaá]|tril+[iy]|thousand|tausend|mii|mille|lakh|crore|ribu|juta|triệu|nghìn|tỷ"
    r"|tis[íi]|tysi|тысяч|тисяч|мил+и|міль|трил|हज़?ार|हज़ार|लाख|करोड़?|अरब|मिलियन|बिलियन|ट्रिलियन"
    r"|[أآا]لا?ف|ملا?ي[وي]ن|مليار|بليون|تري?ليون|هزار|میلی|אלף|מיליון|מיליארד|ล้าน|พัน|หมื่น|แสน)",
    re.IGNORECASE,
)
SIGNS = str.maketrans("٫٬’\u00a0\u2009\u202f", ".,'   ")


class Number(NamedTuple):
    text: str
    values: frozenset[float]
    """1,234 is a thousand and more in one language, and little over one in another."""
    parts: tuple[float, ...]
    """Its runs of digits, for where it is a date, a time or a version."""
    scaled: bool
    """Whether a word such as million follows it."""


def find_numbers(text: str) -> list[Number]:
    numbers = []
    for found in NUMBER.finditer(text):
        plain = found[0]
        if not plain.isascii():
            plain = "".join(str(unicodedata.decimal(c, c)) for c in plain).translate(SIGNS)
        pieces = PIECE.findall(plain)
        values = _values(plain) if len(pieces) == 1 else {_counted(pieces), *_values(pieces[0])}
        parts = tuple(map(float, re.findall(r"\d+", plain)))
        scaled = len(pieces) > 1 or SCALE.match(text, found.end()) is not None
        numbers.append(Number(found[0], frozenset(values), parts, scaled))
    return numbers


def _values(plain: str) -> set[float]:
    values = set()
    if re.fullmatch(r"\d+(?:[.,]\d+)?", plain):
        values.add(float(plain.replace(",", ".")))
    if found := GROUPED.fullmatch(plain):
        whole = plain[: found.start(2)] if found[2] else plain
        values.add(float(re.sub(r"\D", "", whole) + f".{found[2] or 0}"))
    return values


def _counted(pieces: list[str]) -> float:
    """East Asian numbers: 1億2千万, or 3万5000."""
    total = section = last = 0.0
    for piece in pieces:
        if piece in UNITS:
            section, last = section + (last or 1) * UNITS[piece], 0
        elif piece in MYRIADS:
            amount = section + last
            total = total + amount * MYRIADS[piece] if amount else total * MYRIADS[piece]
            section = last = 0
        else:
            last = (
                max(_values(piece), default=0) if "," in piece else min(_values(piece), default=0)
            )
    return round(total + section + last, 6)
