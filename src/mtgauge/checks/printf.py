"""Fields that begin with a percent sign, each family by its own grammar."""

import re
from collections.abc import Iterator

from mtgauge.checks.arguments import Argument, Parsed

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
"""What PHP, JavaScript, Go and the like have between them. Each adds letters of its own."""
ANY = re.compile(
    r"""%(?: (?P<index>\d{1,3})\$ | \((?P<name>[\w.-]{1,100})\) | <(?!PRI)(?P<angled>\w{1,100})> )?
    (?: \#@(?P<variable>\w{1,100})@ | arg(?![a-z])
      | (?:[-+\#0'I]|,(?=[\d.]*+[dfg])){0,4}
        (?:(?P<width>\*(?:\d{1,3}\$)?)|\d{1,3})? (?:\.(?:(?P<precision>\*(?:\d{1,3}\$)?)|\d{0,3}))?
        (?: <PRI(?P<macro>[diouxX])(?P<bits>\w{1,10})>
          | (?P<size>hh|h|ll|l|z|Z|j|t|L|q)? (?P<type>[sdfu@ioxXeEgGcprSm%]) ) )""",
    re.VERBOSE | re.ASCII,
)
"""What C, Objective-C, Python, Ruby and Java have between them, less what is common in prose."""
NUMBERED = {
    "qt": re.compile(r"%L?([0-9]{1,2})"),
    "kde": re.compile(r"%([1-9][0-9]{0,3})"),
    "qt-plural": re.compile(r"%L?(n)"),
}

# The conversions that take the same type of value.
C_TYPES = {"di": "d", "ouxX": "u", "eEfFgGaA": "f"}
PYTHON_TYPES = {"diouxX": "d", "eEfFgG": "f", "sra": "s"}
JAVA_TYPES = {"bBhHsS": "s", "doxX": "d", "eEfgGaA": "f", "cC": "c", "tT": "t"}
ANY_TYPES = C_TYPES | {"sr": "s"}


def directives(text: str, grammar: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str] | None]]:
    """Each percent sign's place, with its directive or with None if it begins none."""
    at = text.find("%")
    while at >= 0:
        found = grammar.match(text, at)
        yield at, found
        at = text.find("%", found.end() if found else at + 1)


def read(found: list[re.Match[str] | None], types: dict[str, str], bare: str = "%m") -> Parsed:
    """An unnumbered field gets its number, so that `%s %d` equals `%2$d %1$s`.

    `bare` lists the conversions that take no argument.
    """
    arguments, styles, position = list[Argument](), set[str](), 0
    for directive in filter(None, found):
        parts = directive.groupdict()
        letter = (parts.get("macro") or parts["type"] or "@")[0]
        if letter in bare:
            continue
        kind = next((kind for letters, kind in types.items() if letter in letters), letter)
        size = parts.get("bits") or parts.get("size") or ""
        # For printf, %lf is %f, and these sizes have two spellings each.
        if (size, kind) != ("l", "f"):
            kind = {"q": "ll", "L": "ll", "Z": "z", "MAX": "j"}.get(size, size) + kind
        stars = [(star[1:-1], "d") for key in ("width", "precision") if (star := parts.get(key))]
        name = parts.get("name") or parts.get("angled")
        own = name or parts.get("index")
        if parts.get("again") and arguments:
            own = arguments[-1].name
        for given, taken in [*stars, (own, parts.get("variable") or kind)]:
            if given:
                styles.add("named" if given == name else "numbered")
            else:
                styles.add("unnumbered")
                position += 1
            arguments.append(Argument(given or str(position), taken, directive[0]))
    return Parsed(arguments, BARE if None in found else None, frozenset(styles))


def c_format(text: str) -> Parsed:
    parsed = read([found for _, found in directives(text, C)], C_TYPES)
    if parsed.fault:
        return parsed
    if len(parsed.styles) > 1:
        return parsed._replace(fault="numbers some of its fields, and must number all or none")
    numbers = {int(argument.name) for argument in parsed.arguments}
    if numbers and (min(numbers), max(numbers)) != (1, len(numbers)):
        return parsed._replace(fault="leaves a gap in the numbers of its fields")
    return parsed


def python_format(text: str) -> Parsed:
    parsed = read([found for _, found in directives(text, PYTHON)], PYTHON_TYPES, bare="%")
    if parsed.fault and re.search(r"%\d+\$", text):
        return parsed._replace(fault="numbers its fields, which Python's % does not allow")
    if not parsed.fault and len(parsed.styles) > 1:
        return parsed._replace(fault="names some of its fields, and must name all or none")
    return parsed


def script_format(text: str) -> Parsed:
    return read([found for _, found in directives(text, SCRIPT)], PYTHON_TYPES, bare="%")


def java_printf_format(text: str) -> Parsed:
    return read([found for _, found in directives(text, JAVA)], JAVA_TYPES, bare="%n")


def numbered_format(family: str, text: str) -> Parsed:
    """Qt and KDE replace %1 or %n wherever it stands, and any other percent sign is text."""
    found = NUMBERED[family].finditer(text)
    return Parsed([Argument(field[1].lstrip("0"), "", field[0]) for field in found])
