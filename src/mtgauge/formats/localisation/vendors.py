"""Where each tool keeps the lock and the state of a segment in XLIFF 1.2."""

from collections.abc import Mapping
from typing import NamedTuple

from mtgauge.formats.xml import Element

TRADOS = "http://sdl.com/FileTypes/SdlXliff/1.0}"
MEMOQ = "MQXliff}"
PHRASE = "http://www.memsource.com/mxlf/2.0}"


class States(NamedTuple):
    """The values of one attribute."""

    key: str
    """As the parser names it."""
    values: Mapping[str, str]
    """For accept, for review, and for a segment that was just filled."""
    settled: frozenset[str]
    """A reviewer's verdicts, which stay."""
    waiting: frozenset[str]
    """Those of a translation that nobody has confirmed."""

    @property
    def written(self) -> str:
        return ":" + self.key.partition("}")[2] if "}" in self.key else self.key


def _states(
    key: str, accept: str, review: str, filled: str, settled: str, waiting: str = ""
) -> States:
    values = {"accept": accept, "review": review, "filled": filled}
    unconfirmed = frozenset([review, filled, *waiting.split()])
    return States(key, values, frozenset(settled.split()), unconfirmed)


REVIEW = "needs-review-translation"
STANDARD = _states(
    "state",
    *("signed-off", REVIEW, REVIEW),
    "signed-off final",
    "new needs-translation needs-adaptation needs-l10n needs-review-adaptation needs-review-l10n",
)
TRADOS_STATES = _states(
    "conf",
    *("Translated", "Draft", "Draft"),
    "ApprovedTranslation ApprovedSignOff RejectedTranslation RejectedSignOff",
)
MEMOQ_STATES = _states(
    f"{MEMOQ}status",
    *("ManuallyConfirmed", "PartiallyEdited", "MachineTranslated"),
    "Proofread Reviewer1Confirmed Rejected",
    "NotStarted PreTranslated",
)
# Phrase counts the steps of the workflow at which a segment was confirmed.
PHRASE_STATES = _states(f"{PHRASE}confirmed", "1", "0", "0", "2 3 4 5 6 7 8 9")


def trados_segments(unit: Element) -> dict[str, Element]:
    """By the `mid` of their marks, in which a space is spelled _x0020_."""
    lists = unit.children(f"{TRADOS}seg-defs")
    segments = (segment for listed in lists for segment in listed.children(f"{TRADOS}seg"))
    return {segment.get("id", "").replace(" ", "_x0020_"): segment for segment in segments}


def unit_states(unit: Element) -> States | None:
    return next((s for s in (MEMOQ_STATES, PHRASE_STATES) if s.key in unit.attrib), None)


def is_locked(unit: Element) -> bool:
    return unit.get(f"{MEMOQ}locked") in ("locked", "true") or unit.get(f"{PHRASE}locked") == "true"


def is_phrase(unit: Element) -> bool:
    return any(key.startswith(PHRASE) for key in unit.attrib)
