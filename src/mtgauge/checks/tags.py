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
ATTRIBUTE = re.compile(r"""([^\s="'<>/]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+))""")
TRANSLATED = re.compile(
    "alt|title|label|placeholder|summary|abbr|value|content|example|text|caption|tooltip|lang|dir"
    r"|xml:lang|hreflang|aria-(?:label|\w*description|placeholder|valuetext)"
    r"|data-[\w-]*(?:title|label|text|content|tooltip|tip|message|confirm|placeholder)"
)
"""The attributes that people read, or that depend on the language. Programs read all others."""
FORM_CHOICES = ("<option>", "<button>")
CHOICE = re.compile(r"""\btype\s*=\s*["']?(?:radio|checkbox|hidden)""", re.IGNORECASE)
CURLY = tuple("„“”‚‘’«»‹›「＂")


class Tag(NamedTuple):
    start: int
    end: int
    key: str
    """The tag without its attributes, whose values may be translated: `<a>`, `</a>` or `<br/>`."""
    attributes: str = ""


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
            key = f"<{found['closing'] or ''}{name}{'/' if empty else ''}>"
            tags.append(Tag(*found.span(), key, attributes))
    return tags


def fixed_attributes(tags: list[Tag]) -> dict[tuple[str, str, str], str]:
    """Each attribute as written, by its tag, its name and what must stay of its value."""
    fixed = {}
    for tag in tags:
        for found in ATTRIBUTE.finditer(tag.attributes):
            name, value = found[1].lower(), found[2] or found[3] or found[4] or ""
            # `name` is a link's text in some markups, and an anchor or a form's key in HTML.
            read = TRANSLATED.fullmatch(name) or (name == "name" and tag.key == "<link>")
            if name == "value" and (tag.key in FORM_CHOICES or CHOICE.search(tag.attributes)):
                read = False  # The form sends it, and shows another text.
            if read and not (found[4] or "").startswith(CURLY):
                value = ""
            # Fields may gain numbers, and right-to-left languages mirror the layout.
            value = re.sub(r"(?<=%)\d+\$|(?<=\{)\d+(?=\})|\s+|;\s*$", "", value)
            if name in ("style", "align"):
                value = value.replace("right", "left").replace("rtl", "ltr")
            fixed[tag.key, name, value.replace("&amp;", "&").removesuffix("/")] = found[0]
    return fixed
