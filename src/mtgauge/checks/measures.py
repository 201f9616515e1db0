"""Knows the sizes of units of measure, and converts amounts between them."""

from collections.abc import Iterable
from typing import NamedTuple

TOLERANCE = 0.07
"""A translator may round this far when converting between US and metric units."""


class MeasureUnit(NamedTuple):
    """A unit of measure or a currency, with its size in the base unit of its dimension."""

    dimension: str
    """It names what the unit measures. A currency's dimension is its ISO code."""
    size: float = 1.0
    zero: float = 0.0
    """The unit reads this at the dimension's zero: 32 for Fahrenheit."""
    is_customary: bool = False

    @property
    def is_currency(self) -> bool:
        return self.dimension.isupper()

    def is_like(self, other: "MeasureUnit") -> bool:
        """Say whether both measure the same thing, as any two currencies do."""
        return self.dimension == other.dimension or (self.is_currency and other.is_currency)


# Babel has CLDR's names for units but not their sizes. The keys are CLDR's identifiers.
PREFIXES = {
    **{"nano": 1e-9, "micro": 1e-6, "milli": 1e-3, "centi": 0.01, "deci": 0.1, "": 1.0},
    **{"hecto": 100.0, "kilo": 1e3, "mega": 1e6, "giga": 1e9, "tera": 1e12},
}
PREFIXED = {
    "length-meter": (1, "nano micro milli centi deci kilo"),
    "mass-gram": (1, "micro milli kilo"),
    "volume-liter": (1, "milli centi deci hecto"),
    "duration-second": (1, "nano micro milli"),
    "digital-byte": (8, "kilo mega giga tera"),
    "digital-bit": (1, "kilo mega giga tera"),
    "power-watt": (1, "milli kilo mega giga"),
    "frequency-hertz": (1, "kilo mega giga"),
    "energy-joule": (1, "kilo"),
    "energy-calorie": (4.184, "kilo"),
    "pressure-pascal": (1, "hecto kilo mega"),
    "pressure-bar": (1e5, "milli"),
    "electric-ampere": (1, "milli"),
}
DAY = 86400
SIZES = {
    "mass-tonne": 1e6,
    "area-square-centimeter": 1e-4,
    "area-square-meter": 1,
    "area-hectare": 1e4,
    "area-square-kilometer": 1e6,
    "volume-cubic-centimeter": 1e-3,
    "volume-cubic-meter": 1e3,
    "duration-minute": 60,
    "duration-hour": 3600,
    "duration-day": DAY,
    "duration-week": 7 * DAY,
    "duration-month": 30 * DAY,
    "duration-year": 360 * DAY,
    "energy-kilowatt-hour": 3.6e6,
    "volume-teaspoon": 0.005,
    "volume-tablespoon": 0.015,
    "concentr-percent": 0.01,
    "concentr-permille": 0.001,
}
CUSTOMARY_SIZES: dict[str, list[float]] = {
    "length-inch": [0.0254],
    "length-foot": [0.3048],
    "length-yard": [0.9144],
    "length-mile": [1609.344],
    "length-nautical-mile": [1852],
    "mass-ounce": [28.35],
    "mass-pound": [453.6],
    "mass-stone": [6350],
    "mass-ton": [907_185],
    "area-square-foot": [0.0929],
    "area-acre": [4047],
    "area-square-mile": [2.59e6],
    "volume-fluid-ounce": [0.02957],
    "volume-pint": [0.473, 0.568],
    "volume-gallon": [3.785, 4.546],
    "power-horsepower": [745.7],
    "pressure-pound-force-per-square-inch": [6895],
}
SYMBOLS = {
    "V": ("voltage", 1, "milli kilo"),
    "Ω": ("resistance", 1, "kilo mega"),
    "mol": ("substance", 1, "micro milli"),
    # These count as their first part, which is all that is read of мА·ч or Мбит/с.
    "Wh": ("power", 1, "mega giga tera"),
    "Ah": ("electric", 1, "milli"),
    "bps": ("digital", 1, "kilo mega giga"),
    "bit": ("digital", 1, "kilo mega giga"),
}
"""CLDR lacks these units with these prefixes. Each has its dimension, size and prefixes."""
PREFIX_SYMBOLS = {"micro": "µ", "milli": "m", "kilo": "k", "mega": "M", "giga": "G", "tera": "T"}
CELSIUS, FAHRENHEIT = MeasureUnit("temperature"), MeasureUnit("temperature", 5 / 9, 32, True)
DEGREES = (CELSIUS, FAHRENHEIT)


def _units() -> dict[str, tuple[MeasureUnit, ...]]:
    sizes = dict(SIZES)
    for name, (size, prefixes) in PREFIXED.items():
        for prefix in ("", *prefixes.split()):
            sizes[name.replace("-", f"-{prefix}")] = size * PREFIXES[prefix]
    units: dict[str, tuple[MeasureUnit, ...]] = {
        name: (MeasureUnit(name.split("-")[0], size),) for name, size in sizes.items()
    }
    for name, choices in CUSTOMARY_SIZES.items():
        units[name] = tuple(
            MeasureUnit(name.split("-")[0], size, is_customary=True) for size in choices
        )
    units["mass-ton"] += units["mass-tonne"]
    units["mass-ounce"] += units["volume-fluid-ounce"]
    units["energy-calorie"] += units["energy-kilocalorie"]
    others: dict[str, tuple[MeasureUnit, ...]] = {
        # A speed counts as its distance, since "per hour" may stand anywhere in a sentence.
        "speed-kilometer-per-hour": units["length-kilometer"],
        "speed-mile-per-hour": units["length-mile"],
        "speed-knot": units["length-nautical-mile"],
        "international-unit": (MeasureUnit("activity"),),
        "cent": (MeasureUnit("USD", 0.01), MeasureUnit("EUR", 0.01)),
        "electric-volt": (MeasureUnit("voltage"),),
        "temperature-celsius": (CELSIUS,),
        "temperature-fahrenheit": (FAHRENHEIT,),
        "temperature-generic": DEGREES,
        "angle-degree": DEGREES,
    }
    return units | others


UNITS = _units()
"""A name may mean several units. A gallon, for one, has two sizes."""
SYMBOL_UNITS = {
    PREFIX_SYMBOLS.get(prefix, "") + symbol: MeasureUnit(dimension, size * PREFIXES[prefix])
    for symbol, (dimension, size, prefixes) in SYMBOLS.items()
    for prefix in ("", *prefixes.split())
}
METRIC = frozenset(
    UNITS[name][0]
    for name in (
        *("length-millimeter", "length-centimeter", "length-meter", "length-kilometer"),
        *("mass-gram", "mass-kilogram", "volume-milliliter", "volume-liter"),
        *("area-square-meter", "area-hectare", "area-square-kilometer", "temperature-celsius"),
    )
)
"""A US measure is commonly converted to one of these units."""


def conversions(
    amounts: Iterable[float], units: Iterable[MeasureUnit], targets: Iterable[MeasureUnit]
) -> list[tuple[float, float]]:
    """Return each amount in each other unit of its dimension, with the error that may pass."""
    results = []
    pairs = [(a, b) for a in units for b in targets if a.dimension == b.dimension and a != b]
    for amount in amounts:
        for unit, target in pairs:
            exact = (amount - unit.zero) * unit.size / target.size + target.zero
            error = 1e-6 * abs(exact)
            if unit.zero != target.zero:  # It may be a difference in temperature.
                results.append((amount * unit.size / target.size, 1.0))
            if unit.is_customary != target.is_customary:
                error = max(TOLERANCE * abs(exact), 0.6 if abs(exact) > 2 or unit.zero else 0)
            elif unit.dimension == "digital":
                error = 0.05 * abs(exact)  # A megabyte is 1,000 or 1,024 kilobytes.
            results.append((exact, error))
    return results
