"""Parses the fields that begin with a percent sign, by the grammar of each family of languages."""

import re
from collections.abc import Iterable, Iterator

from mtgauge.checks.differences import Argument, Parsed

BARE = "has a bare %, which must be written %%"
C = re.compile(
    r"""%(?:(?P<index>\d{1,4})\$)? [-+\ \#0'I]*+
    (?:(?P<width>\*(?:\d{1,4}\$)?)|\d++)? (?:\.(?:(?P<precision>\*(?:\d{1,4}\$)?)|\d*+))?
    (?: <PRI(?P<macro>[diouxX])(?P<bits>(?:LEAST|FAST)?(?:8|16|32|64)|MAX|PTR)>
      | (?P<size>[hlLqjzZt]*+)(?P<type>[diouxXeEfFgGaAcCsSpnm@%]) )""",
    re.VERBOSE | re.ASCII,
)
PYTHON = re.compile(
    r"""%(?:\((?P<name>(?:[^()]|\([^()]{0,100}\)){0,200})\))? [-+\ \#0]*+
    (?:(?P<width>\*)|\d++)? (?:\.(?:(?P<precision>\*)|\d*+))? [hlL]?
    (?P<type>[diouxXeEfFgGcrsa]|(?(name)(?!)|%))""",
    re.VERBOSE | re.ASCII,
)
JAVA = re.compile(
    r"""%(?:(?P<index>\d{1,4})\$|(?P<again><))? [-+\ \#0,(]*+ \d*+ (?:\.\d++)?
    (?P<type>[bBhHsScCdoxXeEfgGaAn%]|[tT][A-Za-z])""",
    re.VERBOSE | re.ASCII,
)
SCRIPT = re.compile(
    r"""%(?:\[?(?P<index>\d{1,4})[$\]])? (?:[-+\#0]|'.)*+
    (?:(?P<width>\*)|\d++)? (?:\.(?:(?P<precision>\*)|\d*+))? [hl]* (?P<type>[A-Za-z%])""",
    re.VERBOSE | re.ASCII,
)
"""PHP, JavaScript, Go and the like share this grammar, and each adds letters of its own."""
ANY = re.compile(
    r"""%(?: (?P<index>\d{1,3})\$ | \((?P<name>[\w.-]{1,100})\) | <(?!PRI)(?P<angled>\w{1,100})> )?
    (?: \#@(?P<variable>\w{1,100})@ | arg(?![a-z])
      | (?:[-+\#0'I]|,(?=[\d.]*+[dfg])){0,4}
        (?:(?P<width>\*(?:\d{1,3}\$)?)|\d{1,3})? (?:\.(?:(?P<precision>\*(?:\d{1,3}\$)?)|\d{0,3}))?
        (?: <PRI(?P<macro>[diouxX])(?P<bits>\w{1,10})>
          | (?P<size>hh|h|ll|l|z|Z|j|t|L|q)? (?P<type>[sdfu@ioxXeEgGcprSm%]) ) )""",
    re.VERBOSE | re.ASCII,
)
"""It joins the grammars of C, Objective-C, Python, Ruby and Java, less what is common in prose."""
NUMBERED = {
    "qt": re.compile(r"%L?([0-9]{1,2})"),
    "kde": re.compile(r"%([1-9][0-9]{0,3})"),
    "qt-plural": re.compile(r"%L?(n)"),
}

# The conversion letters of each key take the same type of value.
C_TYPES = {"di": "d", "ouxX": "u", "eEfFgGaA": "f"}
PYTHON_TYPES = {"diouxX": "d", "eEfFgG": "f", "sra": "s"}
JAVA_TYPES = {"bBhHsS": "s", "doxX": "d", "eEfgGaA": "f", "cC": "c", "tT": "t"}
ANY_TYPES = C_TYPES | {"sr": "s"}


def directives(text: str, grammar: re.Pattern[str]) -> Iterator[re.Match[str] | None]:
    """Yield the directive that each percent sign begins, or None where it begins none."""
    at = text.find("%")
    while at >= 0:
        match = grammar.match(text, at)
        yield match
        at = text.find("%", match.end() if match else at + 1)


def read(
    matches: Iterable[re.Match[str] | None], types: dict[str, str], no_argument: str = "%m"
) -> Parsed:
    """Turn directives into arguments. Each gets a number, so that `%s %d` equals `%2$d %1$s`.

    `no_argument` lists the conversions that take none.
    """
    arguments, styles, position = list[Argument](), set[str](), 0
    fault = None
    for directive in matches:
        if not directive:
            fault = BARE
            continue
        parts = directive.groupdict()
        letter = (parts.get("macro") or parts["type"] or "@")[0]
        if letter in no_argument:
            continue
        kind = next((kind for letters, kind in types.items() if letter in letters), letter)
        size = parts.get("bits") or parts.get("size") or ""
        # For printf, %lf is %f, and these sizes have two spellings each.
        if (size, kind) != ("l", "f"):
            kind = {"q": "ll", "L": "ll", "Z": "z", "MAX": "j"}.get(size, size) + kind
        stars = [(star[1:-1], "d") for part in ("width", "precision") if (star := parts.get(part))]
        name = parts.get("name") or parts.get("angled")
        key = name or ((index := parts.get("index")) and (index.lstrip("0") or index))
        if parts.get("again") and arguments:
            key = arguments[-1].name
        for given, taken in [*stars, (key, parts.get("variable") or kind)]:
            if given:
                styles.add("named" if given == name else "numbered")
            else:
                styles.add("unnumbered")
                position += 1
            arguments.append(Argument(given or str(position), taken, directive[0]))
    return Parsed(arguments, fault, frozenset(styles))


def c_format(text: str) -> Parsed:
    """Parse a message for C's printf, which needs its fields all numbered, with no gap, or none."""
    parsed = read(directives(text, C), C_TYPES)
    if parsed.fault:
        return parsed
    if len(parsed.styles) > 1:
        return parsed._replace(fault="numbers some of its fields, and must number all or none")
    numbers = {int(argument.name) for argument in parsed.arguments}
    if numbers and (min(numbers), max(numbers)) != (1, len(numbers)):
        return parsed._replace(fault="leaves a gap in the numbers of its fields")
    return parsed


def python_format(text: str) -> Parsed:
    """Parse a message for Python's % operator, which needs its fields all named or none."""
    parsed = read(directives(text, PYTHON), PYTHON_TYPES, no_argument="%")
    if parsed.fault and re.search(r"%\d+\$", text):
        return parsed._replace(fault="numbers its fields, which Python's % does not allow")
    if not parsed.fault and len(parsed.styles) > 1:
        return parsed._replace(fault="names some of its fields, and must name all or none")
    return parsed


def script_format(text: str) -> Parsed:
    return read(directives(text, SCRIPT), PYTHON_TYPES, no_argument="%")


def java_printf_format(text: str) -> Parsed:
    return read(directives(text, JAVA), JAVA_TYPES, no_argument="%n")


def numbered_format(family: str, text: str) -> Parsed:
    """Qt and KDE replace %1 or %n wherever it stands, and any other percent sign is text."""
    fields = NUMBERED[family].finditer(text)
    return Parsed([Argument(field[1].lstrip("0"), "", field[0]) for field in fields])
