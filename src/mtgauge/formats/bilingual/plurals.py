"""Which counts each plural form of a language serves, by Unicode's CLDR."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

from mtgauge.core.languages import language_of

T = TypeVar("T")
MANY_COUNTS = 5
"""Like msgfmt, we let a form that serves fewer counts than this spell them out."""
FIELD = re.compile(r"[%{]")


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
        rule = locale.ordinal_form if ordinal else locale.plural_form
        return _served_by(tuple(sorted(rule.rules.items())))
    return {}


@lru_cache(maxsize=64)
def _served_by(rules: tuple[tuple[str, str], ...]) -> Mapping[str, tuple[int, ...]]:
    """Most languages share their rules with others, so each is worked out once."""
    from babel.plural import PluralRule

    return first_counts(PluralRule(rules))


def counts_of(form: str, served: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    """Return a form's first counts. Many libraries take `zero` for 0 in every language."""
    return served.get(form, {"zero": (0,), "one": (1,), "two": (2,)}.get(form, ()))


@lru_cache(maxsize=256)
def numbered_forms(tag: str) -> Mapping[int, tuple[int, ...]]:
    """The first counts of each form, where forms are numbered as gettext numbers them."""
    from gettext import c2py

    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    try:
        return first_counts(c2py(get_plural(language_of(tag)).plural_expr))
    except (ValueError, UnknownLocaleError):
        return {}


def needs_count(one: str, many: str, counts: tuple[int, ...]) -> bool:
    """Say whether a form serves 21 or 5 as well as 1, so that "One file" is not its source."""
    broad = not counts or len(counts) >= MANY_COUNTS
    return broad and len(FIELD.findall(many)) > len(FIELD.findall(one))
