"""What a comparison found, and its tables as Markdown or LaTeX."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath

from mtgauge.core.segments import Metric

Interval = tuple[float, float]
MEAN = "mean"
"""Stands for the pair in the table of means over the language pairs."""


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One system under one metric. None stands for what cannot be computed or does not apply."""

    score: float | None = None
    ci: Interval | None = None
    p: float | None = None
    signature: str
    p_uncorrected: float | None = None
    significant: bool | None = None
    difference: float | None = None
    difference_ci: Interval | None = None
    rank: int | None = None
    n: int
    """The segments that the score rests on."""


@dataclass(frozen=True)
class Table:
    """The systems on one set of segments: cells by system and then by metric, baseline first."""

    cells: Mapping[str, Mapping[str, Cell]]
    segments: int
    method: str
    """How the p-values came about, in words."""
    pair: str | None = None
    by: str | None = None
    group: str | None = None

    @property
    def title(self) -> str:
        group = self.by and f"{self.by}: {self.group or '(none)'}"
        return ", ".join(filter(None, (self.pair, group, counted(self.segments, "segment"))))

    @property
    def labels(self) -> list[str]:
        return short_names(list(self.cells))


def short_names(names: Sequence[str]) -> list[str]:
    """Return paths without the folders and the file name that they all share."""
    paths = [PurePath(name).parts for name in names]
    if min(map(len, paths)) < 2 or len(paths) < 2:
        return list(names)
    start, shared_end = _shared(paths), _shared([path[::-1] for path in paths])
    short = ["/".join(path[start : len(path) - shared_end]) for path in paths]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def _shared(paths: Sequence[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def digits(metric: Metric) -> int:
    """Return the decimals that papers print: 31.2, or 0.8471 on a scale of 0-1."""
    return 1 if metric.top > 10 else 4


def number(value: float | None, metric: Metric, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}z.{digits(metric)}f}"


def verdict(cell: Cell, metric: Metric) -> str:
    """Return good or bad for a significant difference from the baseline, and else nothing."""
    better = ((cell.difference or 0) > 0) == metric.higher_is_better
    return ("good" if better else "bad") if cell.significant else ""


def margin(cell: Cell, metric: Metric) -> str:
    """Return half the interval's width."""
    return number((cell.ci[1] - cell.ci[0]) / 2, metric) if cell.ci else ""


def p_value(cell: Cell) -> str:
    return "" if cell.p is None else f"{max(cell.p, 0.001):.3f}"


def is_best(cell: Cell, table: Table) -> bool:
    return cell.rank == 1 and len(table.cells) > 1


def legend(tables: Sequence[Table]) -> list[str]:
    """Say how to read the tables, and then give each distinct signature."""
    return [guide(tables), *signatures(tables)]


def guide(tables: Sequence[Table]) -> str:
    """Say how to read the tables and, where their tests differ, which tables each is for."""
    text = "± is half the width of the 95% interval."
    tested = [table for table in tables if len(table.cells) > 1]
    if not tested:
        return text
    several_pairs = len({table.pair for table in tested}) > 1
    scopes: dict[str, dict[str, None]] = {}
    for table in tested:
        scope = f"by {table.by}" if table.by else "overall"
        if several_pairs:
            scope = f"{table.pair or 'no pair'} {scope}"
        scopes.setdefault(table.method, {})[scope] = None
    methods = list(scopes)
    if len(scopes) > 1:
        methods = [f"{method} ({', '.join(names)})" for method, names in scopes.items()]
    return (
        f"{text} The best is in bold. * differs from the baseline, the first, at p < 0.05: "
        f"{'; '.join(methods)}."
    )


def signatures(tables: Sequence[Table]) -> list[str]:
    """Return each distinct signature, with its language pairs if there are several."""
    tables = [table for table in tables if table.pair != MEAN] or tables
    pairs: dict[tuple[str, str], dict[str, None]] = {}
    for table in tables:
        for name, cell in next(iter(table.cells.values())).items():
            pairs.setdefault((name, cell.signature), {})[table.pair or "no pair"] = None
    if len({table.pair for table in tables}) == 1:
        return [f"{name}: {signature}" for name, signature in pairs]
    return [f"{name} ({', '.join(of)}): {signature}" for (name, signature), of in pairs.items()]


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
        if len(tables) > 1:
            lines += [f"### {escape(table.title)}", ""]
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
    """Yield the heading, and then a row for each system."""
    tests = ["p"] if len(table.cells) > 1 else []
    yield ["System", *(heading for m in metrics for heading in (escape(m.name), *tests))]
    for label, cells in zip(table.labels, table.cells.values(), strict=True):
        row = [escape(label)]
        for metric in metrics:
            cell = cells[metric.name]
            text = (bold if is_best(cell, table) else "{}").format(number(cell.score, metric))
            row.append(text + plus_minus.format(margin(cell, metric)) if cell.ci else text)
            if tests:
                row.append(p_value(cell) + star if cell.significant else p_value(cell))
        yield row
