"""Finds the placeholders that a program fills in, and checks that a translation keeps them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mtgauge.checks import braces, icu, printf
from mtgauge.checks.braces import brace_fields
from mtgauge.checks.differences import Argument, Parsed, changes, difference, listed, verdict
from mtgauge.checks.markup import find_addresses, find_tags, tags
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment, errors_among
from mtgauge.formats.bilingual.content import UnitSegment
from mtgauge.formats.bilingual.plurals import MANY_COUNTS

SYNTAXES: dict[str, Callable[[str], Parsed]] = {
    "c": printf.c_format,
    "objc": printf.c_format,
    **dict.fromkeys(
        ("awk", "elisp", "go", "javascript", "lua", "php", "tcl"), printf.script_format
    ),
    "python": printf.python_format,
    "java-printf": printf.java_printf_format,
    "qt": partial(printf.numbered_format, "qt"),
    "qt-plural": partial(printf.numbered_format, "qt-plural"),
    "kde": partial(printf.numbered_format, "kde"),
    "kde-kuit": partial(printf.numbered_format, "kde"),
    "python-brace": braces.python_brace_format,
    "java": braces.java_format,
    "csharp": braces.net_format,
    "c-sharp": braces.net_format,
    "perl-brace": partial(braces.simple_format, "perl-brace"),
    "sh": partial(braces.simple_format, "sh"),
}
"""Each name of a PO entry's format flag has its parser here."""

# After a digit, % is a percent sign: 100%ig, 50%-os.
NAMED = re.compile(r"(?<!\d)(?:%[A-Z][A-Z_\d]+%|%[a-z][a-z_]{3,}%(?![a-z]))", re.ASCII)
COMMON_FIELD = re.compile(r"%(?:\d\$|\(\w+\))?l{0,2}[sdiu@]|%[1-9](?![\w$.])")
QT = re.compile(r"%L?(?:[1-9](?!\d|\$[^\W\d])|n(?![A-Za-z]))")
DATE_FORMAT = re.compile(
    r"(?<![\d%])%[-_OE0^]?[YyBbHMaA](?![A-Za-z\d])|%-?m\W{1,2}%-?[de]|%-?[de][-./]\s?%-?m"
    r"|%-?[Ilk]\W{0,2}%[pP]\b"
)
COUNT = re.compile(r"%.*[diu]$|%L?n$|%1$|count|num|total|\bn\b", re.IGNORECASE)
"""It matches a field that looks as if it showed a plural's count."""
ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
JAVA_MESSAGE = re.compile(r"\{\d+,\s*choice\s*,|''\{\d+\}''")
COLON_NAME = re.compile(r"""(?<![^\s(\["'“‘«`<>|#$])(?<!\w\[):[A-Za-z][A-Za-z_]++(?!:?`|:\w|\d)""")
"""Laravel's `:name`, but not the name of a role."""
DOLLAR_NAME = re.compile(r"\$[A-Za-z_][\w@]*+\$|\$t?\([\w.:-]++(?:\)|(?=,))", re.ASCII)
"""A web extension's `$NAME$`, `$(NAME)`, or i18next's `$t(key)`."""
SPACE_FLAG = re.compile(r"% (?=[sd]\b|\.\d)")
"""C and Python take this space for a flag, so the field still works."""
BRACED_WORDS = re.compile(r"\{[^{}\d_]+\}")
PLACEABLE = re.compile(r"\{[^{}]{1,500}\}")
TERM = re.compile(r"\{\s*+(-[\w-]++)")
RAILS_VALUES = ("%{attribute}", "%{count}", "%{model}", "%{value}")
"""Rails hands these to each message under `errors`, whether or not its source shows them."""
SUFFIXING = {"az", "et", "eu", "fi", "hu", "tr", "uz"}
"""These languages join endings to a name, and Laravel fills `:name` in before any letter."""
PERCENT_FIRST = {"tr", "eu", "ku"}
"""These languages write five percent as %5."""


class Placeholder(NamedTuple):
    """A field or a tag at `text[start:end]`."""

    start: int
    end: int
    text: str


def find_placeholders(text: str) -> list[Placeholder]:
    """Return the fields and tags in order, but none inside another, as in `<a href="%s">`."""
    places = [(start, end) for start, end, _ in brace_fields(text)]
    places += [(tag.start, tag.end) for tag in find_tags(text)]
    places += [match.span() for match in _percent_fields(text)]
    placeholders: list[Placeholder] = []
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if not placeholders or start >= placeholders[-1].end:
            placeholders.append(Placeholder(start, end, text[start:end]))
    return placeholders


def without_placeholders(text: str) -> str:
    """Return the text with a space for each placeholder, and for each web or mail address."""
    pieces, at = [], 0
    for start, end in sorted([*(p[:2] for p in find_placeholders(text)), *find_addresses(text)]):
        pieces.append(text[at:start])
        at = max(at, end)
    return " ".join([*pieces, text[at:]])


def _percent_fields(text: str) -> Iterator[re.Match[str]]:
    """Yield the fields that are unlikely to be prose, in a text whose syntax nobody has named."""
    if "%" not in text:
        return
    escapes = {e.start() for place in find_addresses(text) for e in ESCAPE.finditer(text, *place)}
    at = 0
    while (start := text.find("%", at)) >= 0:
        at = start + 1
        if text.startswith("%", at):
            at += 1
        elif start not in escapes and (
            match := NAMED.match(text, start) or _sure_printf(text, start) or QT.match(text, start)
        ):
            at = match.end()
            yield match


def _sure_printf(text: str, start: int) -> re.Match[str] | None:
    """Return the directive at `start`, unless it may be a percent sign before a word."""
    match = printf.ANY.match(text, start)
    if not match or match["type"] in ("%", "m"):
        return None
    if text[start - 1 : start].isdigit() and not (match["index"] or match["name"]):
        return None
    following = text[match.end() : match.end() + 1]
    in_word = following.isascii() and following.isalpha()
    return (
        None if in_word and "." not in match[0] and (match["type"] or "s") not in "sdfu@" else match
    )


def placeholders(segment: Segment) -> Flag | None:
    """Flag a translation whose fields or tags differ from those of its source."""
    return next(iter(errors_among(segment.flagged_by((fields, variables, tags)))), None)


def fields(segment: Segment) -> Flag | None:
    """Flag fields that are lost, added or broken.

    A PO entry's format flags say which syntax holds. Otherwise it is guessed from the source.
    """
    both = segment.source + segment.translation
    formats = segment.formats if isinstance(segment, UnitSegment) else ()
    if not formats and "%" not in both and "{" not in both:
        return None
    if isinstance(segment, UnitSegment) and segment.syntax == "fluent" and "{" in both:
        return _by_fluent(segment)
    if "{" not in both and "}" not in both and "sh" not in formats and _has_same_fields(segment):
        return None
    stated = [name.removeprefix("possible-") for name in formats if not name.startswith("no-")]
    if stated and all(name in SYNTAXES for name in stated):
        return next(filter(None, (_by_syntax(segment, name) for name in stated)), None)
    denied = {name.removeprefix("no-") for name in formats if not stated}
    percent = None if denied & {"c", "python", "php"} else _by_percent_signs(segment)
    flag = percent or (None if "python-brace" in denied else _by_braces(segment))
    return flag and replace(flag, may_be_meant=not stated and _may_be_text(segment))


def _may_be_text(segment: Segment) -> bool:
    """Say whether the fields that were guessed may be none, or may rightly differ."""
    source, translation = segment.source, segment.translation
    if not isinstance(segment, UnitSegment):
        return False
    if _serves_few(segment) and "%" in source:
        # printf ignores the values after the last field, and %.0s takes one without showing it.
        shown = [match[0] for match in _percent_fields(source)]
        if "%.0s" in translation or ("%" not in translation and all(map(COUNT.match, shown))):
            return True
    if segment.syntax or not segment.key.startswith(source):
        return False  # The rest holds for gettext, whose keys are its sources.
    if (tight := SPACE_FLAG.sub("%", translation)) != translation:
        return not fields(replace(segment, translation=tight))
    # gettext flags the messages that a program formats, and "{none}" alone is a label.
    return all(map(BRACED_WORDS.fullmatch, (source, translation)))


def _by_fluent(segment: UnitSegment) -> Flag | None:
    """Check Fluent's variables. Its terms are the translator's to inflect, replace or spell out."""
    source, translation, plural = (
        dict.fromkeys(
            f"{{ {name} }}"
            for placeable in PLACEABLE.findall(text)
            for name in re.findall(r"\$[\w-]+", placeable)
        )
        for text in (segment.source, segment.translation, segment.plural or "")
    )
    lost = [name for name in source if name not in translation]
    added = [name for name in translation if name not in source and name not in plural]
    is_variant = segment.key.endswith("]") and len(segment.counts) < MANY_COUNTS
    if is_variant and len(lost) == 1 and not added and not segment.key.endswith("[other]"):
        return None  # A variant may spell its count out.
    if lost or added:
        return difference("placeholder", lost, added)
    terms, kept = TERM.findall(segment.source), TERM.findall(segment.translation)
    gone, new = [t for t in terms if t not in kept], [t for t in kept if t not in terms]
    return difference("placeholder", gone, new, "warning") if gone else None


def _has_same_fields(segment: Segment) -> bool:
    """Say whether each percent sign begins a common field, and both sides have the same in turn."""
    source, translation = segment.source, segment.translation
    common = COMMON_FIELD.findall(source)
    return (
        len(common) == source.count("%") == translation.count("%")
        and common == COMMON_FIELD.findall(translation)
        and _plural_of(segment) is None
    )


def variables(segment: Segment) -> Flag | None:
    """Flag a `:name` or a `$NAME$` that is lost or changed. Programs read both in any case."""
    source, translation = segment.source, segment.translation
    lost, added = [], []
    if "$" in source or "$" in translation:
        before, after = (_by_lower_case(DOLLAR_NAME, text) for text in (source, translation))
        lost = [text for name, text in before.items() if name not in after]
        added = [text for name, text in after.items() if name not in before]
    if ":" in source and (names := _by_lower_case(COLON_NAME, source)):
        is_suffixing = segment.pair and language_of(segment.pair.target) in SUFFIXING
        end, lowered = "" if is_suffixing else "(?![a-z_])", translation.lower()
        if gone := [text for name, text in names.items() if not re.search(name + end, lowered)]:
            lost += gone
            added += [text for text in COLON_NAME.findall(translation) if text.lower() not in names]
    if _serves_few(segment) and len(lost) == 1 and not added and COUNT.search(lost[0]):
        return None
    return difference("placeholder", lost, added) if lost or added else None


def _by_lower_case(pattern: re.Pattern[str], text: str) -> dict[str, str]:
    return {name.lower(): name for name in pattern.findall(text)}


def _plural_of(segment: Segment) -> str | None:
    """Return the plural source of the segment's entry, if it has one."""
    return segment.plural if isinstance(segment, UnitSegment) else None


def _serves_few(segment: Segment) -> bool:
    """Say whether it is a plural form that may spell its count out, as "one file" does."""
    return isinstance(segment, UnitSegment) and 0 < len(segment.counts) < MANY_COUNTS


def _by_syntax(segment: Segment, name: str) -> Flag | None:
    """Check by a named syntax. As in msgfmt, each plural form is held against the plural source."""
    parse = SYNTAXES[name]
    source, translation = parse(_plural_of(segment) or segment.source), parse(segment.translation)
    if source.fault:
        return None  # The flag is wrong: the program cannot be formatting this message.
    lost, added = changes(source, translation)
    # Python's % raises an error when a value of its tuple is left over.
    # Qt puts a value whose field is missing into the next field.
    takes_all = name == "qt" or (name == "python" and "unnumbered" in source.styles)
    if _serves_few(segment) and not takes_all and not added:
        lost = _beyond_the_count(lost, changes(parse(segment.source), translation)[0], source)
    quoted = [text for text in lost if text in segment.translation]
    if name == "java" and quoted and not translation.fault:
        return _quoted_away(quoted)
    return verdict(lost, added, translation.fault)


def _beyond_the_count(lost: list[str], of_singular: list[str], source: Parsed) -> list[str]:
    """Return what a form for few counts has lost, if that is more than its count."""
    singular = set(of_singular)
    lost = [text for text in lost if text in singular]
    only_field = len(source.fields) == 1
    return (
        [] if len(lost) == 1 and (only_field or COUNT.search(lost[0]) or "0" in lost[0]) else lost
    )


def _quoted_away(quoted: list[str]) -> Flag:
    detail = f"An apostrophe turns {listed(quoted)} into plain text. Write it as ''."
    return Flag("placeholder", detail)


def _guessed_changes(
    segment: Segment, parse: Callable[[str], Parsed], source: str, translation: str
) -> tuple[list[str], list[str]]:
    """Return the fields lost and added. A plural form may follow either of its entry's sources."""
    before, after = parse(source), parse(translation)
    lost, added = changes(before, after)
    if (plural := _plural_of(segment)) is not None:
        many = parse(plural)
        unknown = set(changes(many, after)[1])
        added = [text for text in added if text in unknown]
        if not lost and not many.arguments and len(added) == 1 and COUNT.search(added[0]):
            added = []  # The source is "One file", in a file that does not give its plural.
        if not any(changes(many, after)):
            return [], []
        if isinstance(segment, UnitSegment) and segment.counts == (0,):
            lost = [text for text in lost if not COUNT.search(text)]  # "None" needs no number.
        elif _serves_few(segment):
            lost = _beyond_the_count(lost, lost, before)
    return lost, added


def _by_percent_signs(segment: Segment) -> Flag | None:
    """Check the fields that begin with a percent sign, by the syntax that the source shows."""
    source, translation = segment.source, segment.translation
    if "%" not in source and "%" not in translation:
        return None
    is_day = (
        source == "%d" and re.match(r"%[-_O]?[de]", translation) and translation.count("%") == 1
    )
    if is_day or (DATE_FORMAT.search(source) and "%s" not in source):
        return None  # This is a pattern for strftime, and each language has its own.
    known = list(_percent_fields(f"{source} {_plural_of(segment) or ''}"))
    languages = [language_of(tag) for tag in segment.pair or ("", "")]
    if _is_qt(source, known) and not (languages[0] in PERCENT_FIRST and _has_number(translation)):
        lost, added = _guessed_changes(segment, _qt_fields, source, translation)
        if languages[1] in PERCENT_FIRST:
            added = [text for text in added if not re.search(rf"{text[1:]}\s?%", source)]
        return verdict(lost, added, None)
    if known and all(match.re is printf.ANY for match in known) and not _printf(source).fault:
        # All its percent signs are directives, so the program formats the translation too.
        lost, added = _guessed_changes(segment, _printf, source, translation)
        return verdict(lost, added, _printf(translation).fault)
    numbered = bool(known) and not PERCENT_FIRST.intersection(languages)
    parse = partial(_among_prose, numbered=numbered)
    return verdict(*_guessed_changes(segment, parse, source, translation), None)


def _has_number(text: str) -> bool:
    """Say whether a number stands outside any field, as where %1 was one percent."""
    return re.search(r"(?<![%\d])\d", text) is not None


def _is_qt(source: str, known: list[re.Match[str]]) -> bool:
    """Say whether all fields are Qt's. `%1s` is, since printf has no use for a width of 1."""
    numbered = [match for match in known if re.fullmatch(r"%L?[1-9n]|%[1-9][a-z]", match[0])]
    sure = any(match.re is QT or match[0][1] == "1" for match in numbered)
    return sure and len(numbered) == len(known) and "%%" not in source


def _qt_fields(text: str) -> Parsed:
    matches = re.finditer(r"%L?([1-9](?!\d)|n)", text)
    return Parsed([Argument(field[1], "", field[0]) for field in matches])


def _printf(text: str) -> Parsed:
    return printf.read(printf.directives(text, printf.ANY), printf.ANY_TYPES)


def _among_prose(text: str, numbered: bool) -> Parsed:
    """Parse a text in which some percent signs are prose. `numbered` counts %1 as a field."""
    matches = list(_percent_fields(text))
    directives = printf.read([m for m in matches if m.re is printf.ANY], printf.ANY_TYPES)
    named = [Argument(m[0], "", m[0]) for m in matches if m.re is NAMED]
    counted = [Argument(m[0][-1], "", m[0]) for m in matches if m.re is QT and numbered]
    return Parsed([*directives.arguments, *named, *counted])


def _by_braces(segment: Segment) -> Flag | None:
    """Check the fields in braces, by the syntax that the source shows."""
    if "{" not in segment.source and "{" not in segment.translation:
        return None
    if JAVA_MESSAGE.search(segment.source) and not braces.java_format(segment.source).fault:
        return _by_syntax(segment, "java")
    source, translation = icu.sides_with_codes(segment)
    if quoting := icu.ICU.search(source) is not None:
        meant = set(icu.quoted_fields(source))
        if quoted := [text for text in icu.quoted_fields(translation) if text not in meant]:
            return _quoted_away(quoted)
        if flag := difference("placeholder", *icu.broken_keywords(source, translation)):
            return flag
    # A sign is text where the other side has it apart from the field: {0}% and %{0}.
    signs = "".join(s for s in "$%#" if re.search(rf"[{s}](?!\{{)", source + " " + translation))

    source_keys = {key for _, _, key in brace_fields(source)}

    def parse(text: str) -> Parsed:
        text = icu.without_quoted(text) if quoting else text
        arguments = []
        for start, end, key in brace_fields(text):
            if key[:1] in signs or key[2:-1].isdigit():
                key = key.lstrip("$%#")
            # A translation may reach into a value, as in {month.genitive} for {month}.
            if key not in source_keys and (root := re.sub(r"[.\[].*\}", "}", key)) in source_keys:
                key = root
            if key and key != "{...}":
                arguments.append(Argument(key, "", text[start:end]))
        return Parsed(arguments)

    lost, added = _guessed_changes(segment, parse, source, translation)
    if isinstance(segment, UnitSegment) and segment.syntax == "yaml" and "errors." in segment.key:
        added = [text for text in added if text not in RAILS_VALUES]
    return verdict(lost, added, None)
