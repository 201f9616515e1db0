"""A comparison as Markdown or LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence

from mtgauge.report.findings import Table, is_best, legend, margin, number, p_value
from mtgauge.segments import Metric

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


def markdown(tables: Sequence[Table], metrics: Sequence[Metric]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", _one_line(text))

    lines = []
    for table in tables:
        head, *body = _grid(table, metrics, escape, "**{}**", " ± {}", r"\*")
        rule = [":--", *["--:"] * (len(head) - 1)]
        lines += [f"### {escape(table.title)}", ""] * (len(tables) > 1)
        lines += [*(f"| {' | '.join(row)} |" for row in (head, rule, *body)), ""]
    guide, *signatures = legend(tables)
    listed = (f"- `{_one_line(signature).replace('`', ' ')}`" for signature in signatures)
    return "\n".join([*lines, escape(guide), "", *listed, ""])


def latex(tables: Sequence[Table], metrics: Sequence[Metric]) -> str:
    def escape(text: str) -> str:
        return "".join(LATEX.get(character, character) for character in _one_line(text))

    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        head, *body = _grid(table, metrics, escape, r"\textbf{{{}}}", r" $\pm$ {}", "$^{*}$")
        lines += [f"% {_one_line(table.title)}", rf"\begin{{tabular}}{{l{'r' * (len(head) - 1)}}}"]
        lines += [r"\toprule", rf"{' & '.join(head)} \\", r"\midrule"]
        lines += [*(rf"{' & '.join(row)} \\" for row in body), r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join([*lines, *(f"% {_one_line(line)}" for line in legend(tables)), ""])


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def _grid(
    table: Table,
    metrics: Sequence[Metric],
    escape: Callable[[str], str],
    bold: str,
    plus_minus: str,
    star: str,
) -> Iterator[list[str]]:
    """The heading, and then a row for each system."""
    tested = len(table.cells) > 1
    yield ["System", *(h for m in metrics for h in (escape(m.name), *["p"] * tested))]
    for label, cells in zip(table.labels, table.cells.values(), strict=True):
        row = [escape(label)]
        for metric in metrics:
            cell = cells[metric.name]
            text = (bold if is_best(cell, table) else "{}").format(number(cell.score, metric))
            text += plus_minus.format(margin(cell, metric)) * bool(cell.ci)
            row += [text, *[p_value(cell) + star * bool(cell.significant)] * tested]
        yield row
