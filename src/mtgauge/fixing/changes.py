"""What `fix` does to each segment, as it is counted, shown and written."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mtgauge.core.errors import counted
from mtgauge.core.segments import Segment
from mtgauge.core.tabular import Listing
from mtgauge.formats.inputs import Revision
from mtgauge.formats.verdicts import spelled
from mtgauge.models.llm.protocol import Usage

Outcome = Literal["edited", "approved", "rejected", "repaired", "kept", "refused", "failed"]
COLUMNS = (
    *("file", "id", "source", "translation", "proposed"),
    *("outcome", "reason", "score", "proposed_score"),
)


@dataclass(slots=True)
class Change:
    """What became of a segment. Its texts have tags such as `<g1>` for their inline codes.

    A reviewer's segment is `edited`, `approved` as it is, or `rejected` with no edit. An engine's
    is `repaired`, `kept` as it was since the proposal is no better, or `failed` since none came.
    Either is `refused` where it does not fit the file. The outcome of any other segment is None.
    """

    file: str
    id: str
    source: str
    translation: str
    """The text that the file had."""
    place: str
    outcome: Outcome | None = None
    reason: str = ""
    proposed: str | None = None
    score: float | None = None
    proposed_score: float | None = None
    revised: Segment | None = field(default=None, repr=False, compare=False)
    """The segment with the proposed text, if that is to be written."""

    @staticmethod
    def of(file: str, id: str, segment: Segment) -> "Change":
        source, translation, _ = spelled(segment)
        return Change(file, id, source, translation, segment.place)

    @property
    def is_replaced(self) -> bool:
        return self.outcome in ("edited", "repaired")

    @property
    def text(self) -> str:
        """The translation as it now stands."""
        return self.proposed if self.proposed and self.is_replaced else self.translation

    @property
    def record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in COLUMNS}

    @property
    def note(self) -> str:
        """Say why the text was replaced, and what it was. JSON's escapes keep it to one line."""
        old = json.dumps(self.translation, ensure_ascii=False)
        return " ".join(self.reason.split()) + (f" Previous: {old}" if self.translation else "")

    @property
    def revision(self) -> Revision | None:
        """What the file is to take, if anything."""
        if not (self.is_replaced or self.outcome in ("approved", "rejected")):
            return None
        approved = self.outcome in ("edited", "approved")
        note = self.note if self.is_replaced else ""
        return Revision(self.revised, approved, note, self.refuse_text)

    def settle(self, outcome: Outcome, reason: str = "") -> "Change":
        self.outcome, self.reason = outcome, reason
        return self

    def refuse_text(self, fault: str) -> None:
        self.settle("refused", f"The new text {fault}.")

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


Changes = Mapping[int, Change]
"""The changes by the indices of their segments in the whole input."""


class Fixed(Listing[Change]):
    """One `Change` a segment, in input order. `usage` is what the run's LLMs spent.

    `unmatched` has a refused `Change` for each verdict that fits no segment.
    """

    usage = Usage()
    unmatched: tuple[Change, ...] = ()

    @property
    def texts(self) -> list[str]:
        return [change.text for change in self]

    @property
    def outcomes(self) -> list[Outcome | None]:
        return [change.outcome for change in self]

    def records(self) -> Iterator[dict[str, Any]]:
        return (change.record for change in self)

    def headline(self) -> str:
        counts = Counter(filter(None, self.outcomes)).items()
        return ", ".join([counted(len(self), "segment"), *(f"{n:,} {k}" for k, n in counts)])
