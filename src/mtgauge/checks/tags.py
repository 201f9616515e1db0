"""HTML and XML tags in text."""

import re
from typing import NamedTuple

TAG = re.compile(
    r"""<(?P<closing>/)?(?P<name>[A-Za-z][\w:.-]{0,40}|\d{1,3})"""
    r"""(?P<attributes>\s(?:[^<>"']|"[^"<]{0,2000}"|'[^'<]{0,2000}'){0,500}?)?(?P<empty>/)?>""",
    re.ASCII,
)
VOID = set("area br col embed hr img input link meta source track wbr".split())  # noqa: SIM905
HTML = re.compile(
    "a|abbr|b|big|blockquote|br|button|cite|code|dd|del|div|dl|dt|em|font|h[1-6]|hr|i|img|ins|kbd|li"
    r"|mark|ol|p|pre|q|s|small|span|strong|sub|sup|table|td|th|tr|tt|u|ul|wbr|[gx]?\d+"
)


class Tag(NamedTuple):
    start: int
    end: int
    key: str
    """The tag without its attributes, whose values may be translated: `<a>`, `</a>` or `<br/>`."""


def find_tags(text: str) -> list[Tag]:
    """Words in angle brackets, such as `<file name>`, are text: they are translated."""
    if "<" not in text:
        return []
    candidates = list(TAG.finditer(text))
    closed = {found["name"].lower() for found in candidates if found["closing"]}
    tags = []
    for found in candidates:
        name, attributes = found["name"].lower(), (found["attributes"] or "").strip()
        known = HTML.fullmatch(name) and not attributes
        if known or name in closed or found["empty"] or "=" in attributes:
            empty = found["empty"] or (name in VOID and name not in closed)
            tags.append(Tag(*found.span(), f"<{found['closing'] or ''}{name}{'/' * bool(empty)}>"))
    return tags
