"""What every page shares: the templates, and data that stays data inside HTML."""

import json
import secrets
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup


def embed(value: Any) -> Markup:
    """JSON for a script element. With no `<` in it, no text can end the element."""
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
