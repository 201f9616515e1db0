"""Which counts each plural form of a language serves, by Unicode's CLDR."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

from mtgauge.core.languages import language_of

T = TypeVar("T")
MANY_COUNTS = 5
"""Like msgfmt, we let a form that serves fewer counts than this spell them out."""


def first_counts(form_of: Callable[[int], T]) -> dict[T, tuple[int, ...]]:
    """The first few whole numbers, up to 1,000, that each form serves."""
    served: dict[T, list[int]] = defaultdict(list)
    for count in range(1001):
        served[form_of(count)].append(count)
    return {form: tuple(counts[:MANY_COUNTS]) for form, counts in served.items()}


@lru_cache(maxsize=256)
def categories(tag: str, ordinal: bool = False) -> Mapping[str, tuple[int, ...]]:
    """The first counts of `one`, `few` and so on. It is empty for a language that CLDR lacks.

    A category that only fractions or millions reach, as `many` in Czech and French, is left out.
    """
    from babel import Locale, UnknownLocaleError

    for name in (tag, language_of(tag)):
        try:
            locale = Locale.parse(name, sep="-")
        except (ValueError, UnknownLocaleError):
            continue
        return first_counts(locale.ordinal_form if ordinal else locale.plural_form)
    return {}
