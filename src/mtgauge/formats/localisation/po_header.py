"""The header of a PO file: its languages, its encoding and its plural forms."""

import gettext
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from mtgauge.formats.declared import Declared, opening
from mtgauge.formats.localisation.languages import file_pair
from mtgauge.formats.localisation.plurals import first_counts
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair, posix_locale

CHARSET = re.compile(
    r'^[ \t]*(?:msgstr *)?"(?>.*Content-Type:)[^\\\n]*charset=([\w.:-]+)', re.M | re.I
)
TEMPLATE_RULE = re.compile(r"nplurals=INTEGER; *plural=EXPRESSION;?")
UNREVISED = "PO-Revision-Date: YEAR-MO-DA"


class Plurals(NamedTuple):
    forms: int | None
    counts: dict[int, tuple[int, ...]]
    """The first counts that each form serves."""


UNSTATED = Plurals(None, {0: (1,)})


def po_text(file: InputFile) -> Declared:
    found = CHARSET.search(opening(file))
    return Declared(file, found[1] if found and found[1] != "CHARSET" else None)


def header_field(header: str, name: str) -> str:
    found = re.search(rf"^{name}:(.*)", header, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else ""


def header_pair(name: str, header: str, asked: Pair | None) -> Pair | None:
    """Messages are in English by gettext's convention, unless the header or the user says more."""
    source = header_field(header, "X-Source-Language") or (asked.source if asked else "en")
    return file_pair(name, source, header_field(header, "Language"), asked)


@lru_cache(maxsize=16)
def header_plurals(header: str) -> Plurals:
    rule = header_field(header, "Plural-Forms")
    found = re.search(r"nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=([^;]+)", rule)
    if not found:
        return UNSTATED
    try:
        form = gettext.c2py(found[2].strip())  # It takes nothing but C's arithmetic on n.
        return Plurals(int(found[1]), first_counts(form))
    except (ValueError, ZeroDivisionError):
        return UNSTATED


def filled_header(header: str, pair: Pair | None) -> str:
    """With what a template leaves open and a translation needs."""
    header = header.replace("charset=CHARSET", "charset=UTF-8")
    lines = {"Content-Type": "text/plain; charset=UTF-8"}
    if pair:
        lines["Language"] = posix_locale(pair.target)
    # The templates of Babel and WordPress have no line for the rule.
    template = UNREVISED in header and not header_field(header, "Language")
    if pair and (template or TEMPLATE_RULE.search(header)):
        from babel import Locale, UnknownLocaleError
        from babel.messages.plurals import get_plural

        with suppress(ValueError, UnknownLocaleError):
            lines["Plural-Forms"] = get_plural(Locale.parse(pair.target, sep="-")).plural_forms
            header = TEMPLATE_RULE.sub(lines["Plural-Forms"], header)
    for name, value in lines.items():
        if not header_field(header, name):
            header, found = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}", header)
            header += "" if found else "\n" * (header[-1:] not in "\n") + f"{name}: {value}\n"
    return header
