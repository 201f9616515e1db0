"""What explains the systems' scores in one language pair, and its tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.segments import Flag, Metric
from mtgauge.report.sheets import Sheet, SheetCell
from mtgauge.report.tables import Table, number

TRAITS = {
    "unaligned_source": "Unaligned\nsource %",
    "unaligned_translation": "Unaligned\ntranslation %",
    "non_monotonicity": "Non-monotonicity",
    "inserted_punctuation": "Inserted\npunctuation %",
    "perplexity": "Perplexity",
}
"""Each trait's name, and its heading with the place where that may break."""
BLEU_HEADINGS = ("Precisions", "Brevity penalty", "Ratio", "Length", "Reference length")

Flags = Sequence[tuple[Flag, ...]]
"""One system's flags, segment by segment."""
Unaligned = tuple[Sequence[tuple[int, int]], Sequence[tuple[int, int]]]
"""The start and end of each word without a partner: in the source, and in the translation."""


@dataclass(frozen=True)
class Finding:
    """A sentence on one system. `only` and `order` choose its segments in the report."""

    text: str
    only: str = ""
    order: str = ""


@dataclass(frozen=True)
class Explanation:
    """`flags` and `findings` go by system, and `values` and `unaligned` in the systems' order."""

    table: Table
    """The scores that it explains."""
    flags: Mapping[str, Flags]
    findings: Mapping[str, Sequence[Finding]]
    traits: Table | None
    values: Mapping[Metric, NDArray[np.float64]]
    """Each trait's value for each segment: [systems, segments]."""
    unaligned: Sequence[Sequence[Unaligned]]

    def counts(self) -> dict[str, dict[str, int]]:
        """Count each system's segments with each flag that any system has, commonest first."""
        by_system = {system: flag_counts(flags) for system, flags in self.flags.items()}
        names = [name for name, _ in sum(by_system.values(), Counter[str]()).most_common()]
        return {system: {n: counts[n] for n in names} for system, counts in by_system.items()}


def flag_counts(flags: Flags) -> Counter[str]:
    return Counter(name for raised in flags for name in dict.fromkeys(f.name for f in raised))


def bleu_figures(table: Table) -> dict[str, dict[str, list[str]]]:
    """Return, by metric and system, the parts of BLEU as sacreBLEU prints them."""
    figures: dict[str, dict[str, list[str]]] = {}
    for system, cells in table.cells.items():
        for name, cell in cells.items():
            if "precisions" in (parts := cell.details):
                figures.setdefault(name, {})[system] = [
                    "/".join(f"{precision:.1f}" for precision in parts["precisions"]),
                    *(f"{parts[key]:.3f}" for key in ("brevity_penalty", "length_ratio")),
                    *(f"{parts[key]:,}" for key in ("translation_length", "reference_length")),
                ]
    return figures


def bleu_sheets(table: Table) -> list[Sheet]:
    return [
        Sheet(
            ["System", *BLEU_HEADINGS],
            [[label, *figures[system]] for system, label in table.ranked.items()],
            _title(f"The parts of {name}", table),
        )
        for name, figures in bleu_figures(table).items()
    ]


def explanation_sheets(explanation: Explanation) -> list[Sheet]:
    """Return the table of flags, and that of traits if there are any."""
    table, counts = explanation.table, explanation.counts()
    flagged = {system: sum(map(bool, flags)) for system, flags in explanation.flags.items()}
    rows = [
        [label, *(f"{count:,}" for count in (flagged[system], *counts[system].values()))]
        for system, label in table.ranked.items()
    ]
    headings = ["System", "Any", *next(iter(counts.values()))]
    sheets = [Sheet(headings, rows, _title("Segments with flags", table))]
    if traits := explanation.traits:

        def entry(system: str, trait: Metric) -> SheetCell:
            cell = traits.cells[system][trait.name]
            return SheetCell(number(cell.score, trait), star=bool(cell.significant))

        entries = [
            [SheetCell(label), *(entry(system, trait) for trait in explanation.values)]
            for system, label in table.ranked.items()
        ]
        headings = ["System", *(TRAITS[trait.name] for trait in explanation.values)]
        sheets.append(Sheet(headings, entries, _title("Traits", table)))
    return sheets


def finding_notes(explanation: Explanation) -> list[str]:
    """Return a paragraph for each system in which something stands out."""
    table = explanation.table
    return [
        f"{_title(label, table)}: {' '.join(finding.text for finding in findings)}"
        for system, label in table.ranked.items()
        if (findings := explanation.findings[system])
    ]


def _title(subject: str, table: Table) -> str:
    return f"{subject}, {table.pair}" if table.pair else subject
