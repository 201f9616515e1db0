"""Scores that the input holds already, from any tool. Higher is better."""

from collections.abc import Sequence

from mtgauge.formats.columns import find_column, plain
from mtgauge.formats.tables import cell_number
from mtgauge.scorers.protocol import Scorer
from mtgauge.segments import Metric, Score, Segment

PREFIX = "column:"


class Column(Scorer):
    def __init__(self, name: str) -> None:
        self.name = name
        self.metric = Metric("score", frozenset())
        self.signature: str = PREFIX + plain(name)

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        return [self._read(segment) for segment in segments]

    def _read(self, segment: Segment) -> Score:
        cell = segment.fields.get(find_column(list(segment.fields), self.name) or self.name)
        value = cell_number(cell, f"{segment.place}, column {self.name}")
        return Score(value, f"The column {self.name} is empty." if value is None else None)
