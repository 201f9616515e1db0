"""What every page shares: the templates, and data that stays data inside HTML."""

import json
import secrets
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup

from mtgauge.core.languages import Pair, script_of

RIGHT_TO_LEFT = {"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
"""The living scripts that run from right to left."""


def right_to_left(pairs: Iterable[Pair | None]) -> list[str]:
    """Return the languages of these pairs that are written from right to left."""
    tags = {tag for pair in pairs for tag in pair or ()}
    return sorted(tag for tag in tags if script_of(tag) in RIGHT_TO_LEFT)


def embed(value: Any) -> Markup:
    """Return JSON for a script element. With no `<` in it, no text can end the element."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return Markup(text.replace("<", "\\u003c"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mtgauge.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["embed"] = embed
    environment.filters["thousands"] = "{:,}".format
    return environment


def render(template: str, **context: Any) -> str:
    """Fill a template that extends `page.html`. Only scripts that carry `nonce` may run."""
    page = _environment().get_template(template)
    return page.render(nonce=secrets.token_hex(16), version=version("mtgauge"), **context)
