"""A `Sheet` is a table that is ready to print. Here it is written as Markdown or LaTeX.

A command lays out its figures once, and `report.screen.show_sheet` prints the same sheet.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # After a row's end these would be its arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class SheetCell:
    """One cell. Its text is plain, and each writer escapes it."""

    text: str = ""
    margin: str = ""
    """It follows a ± sign."""
    bold: bool = False
    star: bool = False
    superscript: int | None = None
    tone: str = ""
    """`good` or `bad` colours the cell on a terminal."""
    span: int = 0
    """A cell with a span is a heading over so many columns of the rows below it."""

    @property
    def raised(self) -> str:
        """The superscript, in Unicode's raised digits."""
        return str(self.superscript or "").translate(SUPERSCRIPTS)


@dataclass(frozen=True)
class Sheet:
    headings: Sequence[str]
    rows: Sequence[Sequence[SheetCell | str]]
    title: str = ""
    left: Collection[int] = (0,)
    """The columns that hold names. The others hold figures, and are aligned to the right."""
    rules: Collection[int] = ()
    """The rows that have a line above them. Markdown cannot draw one."""

    def entries(self) -> Iterator[list[SheetCell]]:
        for row in self.rows:
            yield [cell if isinstance(cell, SheetCell) else SheetCell(cell) for cell in row]


def markdown(
    sheets: Sequence[Sheet], notes: Sequence[str] = (), signatures: Sequence[str] = ()
) -> str:
    """Return the tables, under their titles if there are several, and then the notes."""

    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", _one_line(text))

    def cell(entry: SheetCell) -> str:
        text = escape(entry.text)
        if entry.span:
            return (f"_{text}_" if text else "") + " | " * (entry.span - 1)
        text = (f"**{text}**" if entry.bold else text) + entry.raised
        text += f" ± {entry.margin}" if entry.margin else ""
        return text + r"\*" if entry.star else text

    lines = []
    for sheet in sheets:
        rule = [":--" if n in sheet.left else "--:" for n in range(len(sheet.headings))]
        rows = [map(escape, sheet.headings), rule, *(map(cell, row) for row in sheet.entries())]
        if len(sheets) > 1 and sheet.title:
            lines += [f"### {escape(sheet.title)}", ""]
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    for note in notes:
        lines += [escape(note), ""]
    listed = (f"- `{_one_line(signature).replace('`', ' ')}`" for signature in signatures)
    return "\n".join([*lines, *listed, ""])


def latex(
    sheets: Sequence[Sheet], notes: Sequence[str] = (), signatures: Sequence[str] = ()
) -> str:
    """Return a booktabs `tabular` for each sheet. Titles, notes and signatures are comments."""

    def escape(text: str) -> str:
        return "".join(LATEX.get(character, character) for character in _one_line(text))

    def cell(entry: SheetCell) -> str:
        text = escape(entry.text)
        if entry.span:
            return rf"\multicolumn{{{entry.span}}}{{c}}{{{text}}}"
        text = re.sub(r"^-(?=\d[\d.,]*$)", "$-$", text)  # A hyphen is too short for a minus sign.
        text = rf"\textbf{{{text}}}" if entry.bold else text
        text += rf" $\pm$ {entry.margin}" if entry.margin else ""
        raised = f"{entry.superscript or ''}{'*' if entry.star else ''}"
        return f"{text}$^{{{raised}}}$" if raised else text

    lines = [r"% Needs \usepackage{booktabs}."]
    for sheet in sheets:
        columns = "".join("l" if n in sheet.left else "r" for n in range(len(sheet.headings)))
        if sheet.title:
            lines.append(f"% {_one_line(sheet.title)}")
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
        lines.append(rf"{' & '.join(map(escape, sheet.headings))} \\")
        for index, row in enumerate(sheet.entries()):
            if index == 0 or index in sheet.rules:
                lines.append(r"\midrule")
            lines.append(rf"{' & '.join(map(cell, row))} \\")
        lines += [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join([*lines, *(f"% {_one_line(line)}" for line in (*notes, *signatures)), ""])


WRITERS = {"markdown": markdown, "latex": latex}


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
