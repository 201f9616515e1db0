"""Checks that a translation keeps the tags, the inline codes and the addresses of its source."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mtgauge.checks.differences import difference, listed
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import MENTIONS_EXAMPLE, is_in_example
from mtgauge.formats.bilingual.content import UnitSegment, has_plural

# Only ASCII, and letters with a case: Chinese and Thai put no space after an address.
_LETTER = r"A-Za-z0-9\u00c0-\u024f\u0400-\u04ff"
ADDRESS = re.compile(
    rf"(?:(?:https?|ftp)://|(?<![{_LETTER}.])www\.)[{_LETTER}\-._~:/?#@!$&*+,;=%()]+"
    r"|(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,6}\.[A-Za-z]{2,24}",
    re.ASCII,
)
SKETCH = re.compile(r"\w+://(?!localhost)[^\W\d]*$")
"""In http://host, the word stands for an address, and is translated."""
SAMPLE_MAIL = re.compile(r"(?:you|your\w*|user\w*|name|someone)@example\.")
SAMPLE = re.compile(r"://(?!localhost)[a-z]+/")
"""It matches a host that only stands for a real one."""
MADE_UP = re.compile(r"[/@.](?:example|domain)\.")
TRANSLATORS = re.compile("translation|i18n|l10n")
"""GNU programs ask each translator to add where to report errors in the translation."""
SITE = re.compile(r"://(?:www\.|[a-z]{2}\.)?([\w.-]+)")
HOST = re.compile(r"(?:\w+://)?[^/?#]*")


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
"""People read these attributes, or they depend on the language. Programs read all others."""
FORM_CHOICES = ("<option>", "<button>")
CHOICE = re.compile(r"""\btype\s*=\s*["']?(?:radio|checkbox|hidden)""", re.IGNORECASE)
LINE_BREAKS = ("<br/>", "<nl/>")
OPTIONAL_ENDS = ("</p>", "</li>", "</td>", "</tr>")
"""HTML lets a source leave these out, and a translator may put them in."""
EMPHASIS = set(
    """application b big code command em emphasis filename html i interface kbd nobr p para qt
    resource shortcut small span strong sub sup tt u""".split()  # noqa: SIM905
)
"""These tags of HTML, Pango and KDE only change how a text looks."""
LOOKS = re.compile(r"(?:align|color|font|foreground|height|size|style|weight|width)\s*=\s*[\"']")
"""It matches an attribute that only changes how a text looks."""
CURLY = tuple("„“”‚‘’«»‹›「＂")


class Tag(NamedTuple):
    """An HTML or XML tag at `text[start:end]`."""

    start: int
    end: int
    key: str
    """It leaves out the attributes, whose values may be translated: `<a>`, `</a>` or `<br/>`."""
    attributes: str = ""


def tags(segment: Segment) -> Flag | None:
    """Flag tags that are lost, added or wrongly nested, and attributes that must not change."""
    source, translation = find_tags(segment.source), find_tags(segment.translation)
    if not source and not translation:
        return None
    before, after = Counter(t.key for t in source), Counter(t.key for t in translation)
    written = after.copy()
    if has_plural(segment.source):
        before, after = Counter(before.keys()), Counter(after.keys())
    for key in LINE_BREAKS:
        if before[key] and after[key]:
            after[key] = before[key]  # Each language fills its lines differently.
    closed = {
        key for key in OPTIONAL_ENDS if before[key] < after[key] <= after[key.replace("/", "")]
    }
    for key in closed:
        after[key] = before[key]
    if before - after or (before != after and not (source and _is_emphasis(after - before))):
        flag = difference("tag", before - after, after - before)
        lost_tags, added_tags = before - after, after - before
        if before["<p>"] > before["</p>"]:  # It is HTML in which a paragraph needs no end.
            for key in ("<p>", "</p>"):
                del lost_tags[key], added_tags[key]
        # Whether a program shows added markup or its tags is more than a message can tell.
        is_whole = all(written[f"<{name}>"] == written[f"</{name}>"] for name in _names(added_tags))
        is_style = _is_emphasis(lost_tags) and is_whole
        return flag and replace(flag, may_be_meant=is_style)
    if _is_nested(t.key for t in source if t.key not in closed) and not _is_nested(
        t.key for t in translation if t.key not in closed
    ):
        return Flag(
            "tag", f"The tags close in the wrong order: {listed(t.key for t in translation)}."
        )
    fixed, kept = _fixed_attributes(source), _fixed_attributes(translation)
    # An attribute that is only added, such as dir or lang, does no harm.
    lost = [text for key, text in fixed.items() if key not in kept]
    added = [text for key, text in kept.items() if key not in fixed]
    lost, added = without_localised(lost, added, segment)
    if not lost:
        return difference("tag", [], after - before, "warning")
    old, new = ({text.replace("https:", "http:") for text in side} for side in (lost, added))
    flag = difference("tag", lost, added, "warning" if old == new else "error")
    is_style = bool(added) and all(map(LOOKS.match, [*lost, *added]))
    return flag and replace(flag, may_be_meant=is_style)


def _is_emphasis(tags: Counter[str]) -> bool:
    """Say whether the tags only change how the text looks: line breaks, and pairs such as bold."""
    names = _names(tags)
    return names <= EMPHASIS and all(tags[f"<{name}>"] == tags[f"</{name}>"] for name in names)


def _names(tags: Counter[str]) -> set[str]:
    return {key.strip("</>") for key in tags if key not in LINE_BREAKS}


def find_tags(text: str) -> list[Tag]:
    """Return the tags in order. Words in angle brackets, such as `<file name>`, are text."""
    if "<" not in text:
        return []
    candidates = list(TAG.finditer(text))
    closed = {match["name"].lower() for match in candidates if match["closing"]}
    tags = []
    for match in candidates:
        name, attributes = match["name"].lower(), (match["attributes"] or "").strip()
        known = HTML.fullmatch(name) and not attributes
        if known or name in closed or match["empty"] or "=" in attributes:
            empty = match["empty"] or (name in VOID and name not in closed)
            key = f"<{match['closing'] or ''}{name}{'/' if empty else ''}>"
            tags.append(Tag(*match.span(), key, attributes))
    return tags


def _fixed_attributes(tags: list[Tag]) -> dict[tuple[str, str, str], str]:
    """Map each attribute's tag, its name and what must stay of its value to its written form."""
    fixed = {}
    for tag in tags:
        for match in ATTRIBUTE.finditer(tag.attributes):
            name, value = match[1].lower(), match[2] or match[3] or match[4] or ""
            # `name` is a link's text in some markups, and an anchor or a form's key in HTML.
            read = TRANSLATED.fullmatch(name) or (name == "name" and tag.key == "<link>")
            if name == "value" and (tag.key in FORM_CHOICES or CHOICE.search(tag.attributes)):
                read = False  # The form sends it, and shows another text.
            if read and not (match[4] or "").startswith(CURLY):
                value = ""
            # Fields may gain numbers, and right-to-left languages mirror the layout.
            value = re.sub(r"(?<=%)\d+\$|(?<=\{)\d+(?=\})|\s+|;\s*$", "", value)
            if name in ("style", "align"):
                value = value.replace("right", "left").replace("rtl", "ltr")
            fixed[tag.key, name, value.replace("&amp;", "&").removesuffix("/")] = match[0]
    return fixed


def _is_nested(keys: Iterator[str]) -> bool:
    """Say whether each closing tag meets its opening one. Tags that never close do not count."""
    order = list(keys)
    closing, stack = set(order), list[str]()
    for key in order:
        if key.startswith("</"):
            if not stack or stack.pop() != key:
                return False
        elif (end := f"</{key[1:]}") in closing:
            stack.append(end)
    return True


def inline_codes(segment: Segment) -> Flag | None:
    """Flag lost or added codes of XLIFF and TMX, which the segment's text does not show."""
    if not isinstance(segment, UnitSegment):
        return None
    return difference("tag", segment.lost_codes, segment.added_codes)


def urls(segment: Segment) -> Flag | None:
    """Flag a web or mail address that is lost, added or changed."""
    if not _may_have_address(segment.source + segment.translation):
        return None
    source, translation = _addresses(segment.source), _addresses(segment.translation)
    if not source and not translation:
        return None
    # Some languages hang an ending on an address: example.com-on, example.com:sta.
    kept = {re.sub(r"(?<=[a-z]{2})[-:][^\W\d]{1,5}$", "", key): key for key in translation}
    lost = [a for key, a in source.items() if key not in translation and key not in kept]
    added = [
        translation[key] for bare, key in kept.items() if key not in source and bare not in source
    ]
    if not lost:
        added = [address for address in added if not TRANSLATORS.search(address)]
    if lost and len(lost) == len(added) and all(map(SAMPLE_MAIL.match, lost)):
        return None  # It shows what an address looks like, in the reader's language.
    lost, added = without_localised(lost, added, segment)
    old, new = ({re.sub(r"^https?://", "", address) for address in side} for side in (lost, added))
    flag = difference("url", lost, added, "warning" if old == new else "error")
    return flag and replace(flag, may_be_meant=_may_be_local(lost, added, segment.source))


def _may_be_local(lost: list[str], added: list[str], source: str) -> bool:
    """Say whether a translator may have chosen the addresses, or has only added some."""
    # A message that is only an address is there so that each language can have its own.
    if added and lost == [source]:
        return True
    return all(
        SAMPLE.search(address)
        or is_in_example(source, source.find(address))
        or (MADE_UP.search(address) and MENTIONS_EXAMPLE.search(source))
        for address in lost
    )


def without_localised(
    lost: list[str], added: list[str], segment: Segment
) -> tuple[list[str], list[str]]:
    """Leave out each address that gave way to its site's page in the target language."""
    if not lost or not added or not segment.pair:
        return lost, added
    is_local = re.compile(rf"/{language_of(segment.pair.target)}(?:[-_]\w+)?(?:[./'\"]|$)").search
    sites = [
        {site[1] for text in side if (site := SITE.search(text))}
        for side in (lost, filter(is_local, added))
    ]
    moved = sites[0] & sites[1]

    def rest(texts: list[str]) -> list[str]:
        return [text for text in texts if not ((site := SITE.search(text)) and site[1] in moved)]

    return rest(lost), rest(added)


def _addresses(text: str) -> dict[str, str]:
    """Return the addresses, each keyed by its spelling without the host's case or a last slash."""
    written = (text[start:end] for start, end in find_addresses(text))
    return {
        HOST.sub(lambda host: host[0].lower(), a.replace("&amp;", "&"), count=1).rstrip("/"): a
        for a in written
        if not SKETCH.match(a)
    }


def _may_have_address(text: str) -> bool:
    return "@" in text or "://" in text or "www." in text


def find_addresses(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each address, without the punctuation around it."""
    if not _may_have_address(text):
        return []
    places = []
    for match in ADDRESS.finditer(text):
        address = match[0].rstrip(".,;:!?*" if "(" in match[0] else ".,;:!?*)")
        if address.endswith(")") and address.count(")") > address.count("("):
            address = address[:-1]
        places.append((match.start(), match.start() + len(address)))
    return places
