"""Options of the doc- metrics. This module loads nothing heavy."""

from dataclasses import dataclass

from mtgauge.errors import check_ranges


@dataclass(frozen=True, kw_only=True)
class DocumentOptions:
    doc_sentences: int = 4
    """How many consecutive segments a neural doc- metric reads at once."""

    def __post_init__(self) -> None:
        check_ranges(self, {"doc_sentences": (1, 1000)})
