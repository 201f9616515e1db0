"""Measures that a translation converts between US and metric units."""

import re
from collections.abc import Callable, Iterable

METRIC = re.compile(
    r"(?<![^\W\d])(?:[kcm]?m|kg|g|m?l|ha|[ксм]?м|кг|г|л|га)\b|[°º℃]|m[eè]t(?:er|r)|kilo|gram|lit(?:er|r)"
    r"|cent[ií]m|grad|degr|hect|hekt|метр|кило|градус|литр|米|公里|公斤|千克|度|升|メートル|キロ|センチ"
    r"|미터|킬로|मीटर|किलो|किमी|متر|كيلو|درج",
    re.IGNORECASE,
)
FACTORS = {
    r"miles?|mph|mi": (1.609,),
    r"square|sq": (2.59, 0.0929),
    r"feet|foot|ft": (0.3048, 30.48),
    r"inch|inches": (2.54, 25.4),
    r"yards?|yds?": (0.9144,),
    r"pounds?|lbs?": (0.4536, 453.6),
    r"stone": (6.35,),
    r"ounces?|oz": (28.35, 29.57),
    r"gallons?|gal": (3.785, 4.546),
    r"acres?": (0.4047, 4047),
    r"knots?": (1.852,),
    r"degrees?|fahrenheit|f": (5 / 9,),
}
UNITS = {re.compile(rf"(?<![^\W\d])(?:{names})\b", re.I): f for names, f in FACTORS.items()}
FAHRENHEIT = list(UNITS)[-1]
TOLERANCE = 0.07


def conversions(customary: str, metric: str) -> list[Callable[[float], float]]:
    """One for each US unit that the first text names, if the second names a metric one."""
    if not METRIC.search(metric):
        return []
    found: list[Callable[[float], float]] = [
        float(factor).__mul__ for unit in UNITS if unit.search(customary) for factor in UNITS[unit]
    ]
    return found + [lambda degrees: (degrees - 32) * 5 / 9] * bool(FAHRENHEIT.search(customary))


def is_converted(
    customary: Iterable[float], metric: Iterable[float], ways: list[Callable[[float], float]]
) -> bool:
    """Allows for rounding."""
    exact = [abs(way(value)) for value in customary for way in ways]
    return any(
        abs(e - value) <= max(TOLERANCE * e, 0.5 * (e > 2)) for value in metric for e in exact
    )
