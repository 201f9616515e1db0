"""Checks plurals whose forms stand between bars, as vue-i18n, Laravel and Symfony write them."""

import re

from mtgauge.checks.icu import UNINFLECTED
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.formats.bilingual.plurals import categories

BAR = re.compile(r"\|(?![^{}]{0,200}\})")
"""A bar inside braces belongs to a template's filter, or to MediaWiki's plural."""
RANGE = re.compile(r"\s*(?:\{\d+(?:,\s*\d+)*\}|[\[\]]-?(?:\d+|\*|Inf),\s*(?:\d+|\*|\+?Inf)[\[\]])")
COUNT = re.compile(r"\{\s*(?:n|count)\s*\}|:count\b|%count%|\{\{ ?(?:count|limit) ?\}\}")
NO_PLURAL = re.compile(r"\*\.|(?<!\S)--?\w|\n.*\n.*\n|\|\||^\s*\||\|\s*$")
"""It marks a filter of file names, a command's usage or a table."""
WORD = re.compile(r"[^\W\d_]+")


def plural_forms(text: str) -> list[str]:
    """Return the forms of a plural between bars, or nothing if the bars are something else."""
    if "|" not in text or NO_PLURAL.search(text) or len(forms := BAR.split(text)) < 2:
        return []
    if RANGE.match(text):
        return forms
    one, many = (WORD.findall(COUNT.sub("", form).lower())[:50] for form in forms[-2:])
    inflected = any(_is_plural_of(a, b) for a in one for b in many)
    if COUNT.search(forms[-1]):
        return forms if inflected or set(one) & set(many) else []
    return forms if inflected and len(one) == len(many) and len(forms) <= 3 else []


def _is_plural_of(one: str, many: str) -> bool:
    return len(one) > 2 and many.startswith(one[:-1]) and len(one) < len(many) <= len(one) + 2


def bar_plurals(segment: Segment) -> Flag | None:
    """Flag a plural that lost its bars. One with fewer forms may still work, and gets a warning."""
    if "|" not in segment.source or not (wanted := plural_forms(segment.source)):
        return None
    forms = BAR.split(segment.translation)
    if not all(form.strip() for form in forms):
        return Flag("plural", "The translation has an empty form between its bars.")
    if len(forms) >= len(wanted):
        return None
    target = segment.pair.target if segment.pair else "en"
    needs_one = len(categories(target, False)) == 1 or language_of(target) in UNINFLECTED
    # One form will do there, unless it is all the forms run together.
    counts = len(COUNT.findall(segment.translation)), len(COUNT.findall(wanted[-1]))
    if needs_one and len(wanted) == 2 and counts[0] <= counts[1] and not RANGE.match(wanted[0]):
        return None
    detail = (
        f"The source has {len(wanted)} plural forms between bars, and the translation {len(forms)}."
    )
    return Flag("plural", detail, "error" if len(forms) == 1 else "warning")
