"""Where each tool keeps the lock and the state of a segment in XLIFF 1.2."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from mtgauge.formats.localisation.inline import inherited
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
    waiting: frozenset[str | None]
    """Those of a translation that nobody has confirmed. None stands for no attribute."""
    untouched: frozenset[str | None]
    """Those in which a copy of the source is no translation."""

    @property
    def written(self) -> str:
        return ":" + self.key.partition("}")[2] if "}" in self.key else self.key


REVIEW = "needs-review-translation"
STANDARD = States(
    "state",
    {"accept": "signed-off", "review": REVIEW, "filled": REVIEW},
    settled=frozenset({"signed-off", "final"}),
    waiting=frozenset(
        {"new", "needs-translation", "needs-adaptation", "needs-l10n"}
        | {REVIEW, "needs-review-adaptation", "needs-review-l10n"}
    ),
    untouched=frozenset({"new", "needs-translation"}),
)
TRADOS_STATES = States(
    "conf",
    {"accept": "Translated", "review": "Draft", "filled": "Draft"},
    settled=frozenset(
        {"ApprovedTranslation", "ApprovedSignOff", "RejectedTranslation", "RejectedSignOff"}
    ),
    waiting=frozenset({None, "Unspecified", "Draft"}),
    untouched=frozenset({None, "Unspecified"}),
)
MEMOQ_STATES = States(
    f"{MEMOQ}status",
    {"accept": "ManuallyConfirmed", "review": "PartiallyEdited", "filled": "MachineTranslated"},
    settled=frozenset({"Proofread", "Reviewer1Confirmed", "Rejected"}),
    waiting=frozenset({"NotStarted", "PreTranslated", "PartiallyEdited", "MachineTranslated"}),
    untouched=frozenset({"NotStarted"}),
)
CONFIRMED = f"{PHRASE}confirmed"


@lru_cache(maxsize=64)
def _phrase_states(job_level: str, confirmed: str) -> States:
    """Phrase notes the step of the workflow at which a segment was confirmed.

    That counts against the step that the job is at: one that was confirmed earlier is open again.
    """
    steps = [str(step) for step in range(100)]
    level = steps.index(job_level) if job_level in steps[1:] else 1
    unconfirmed = confirmed if confirmed in steps[:level] else "0"
    return States(
        CONFIRMED,
        {"accept": steps[level], "review": unconfirmed, "filled": "0"},
        settled=frozenset(steps[level + 1 :]),
        waiting=frozenset(steps[:level]),
        untouched=frozenset(),
    )


def trados_segments(unit: Element) -> dict[str, Element]:
    """By the `mid` of their marks, in which a space is spelled _x0020_."""
    lists = unit.children(f"{TRADOS}seg-defs")
    segments = (segment for listed in lists for segment in listed.children(f"{TRADOS}seg"))
    return {segment.get("id", "").replace(" ", "_x0020_"): segment for segment in segments}


def unit_states(unit: Element) -> States | None:
    if MEMOQ_STATES.key in unit.attrib:
        return MEMOQ_STATES
    if (confirmed := unit.get(CONFIRMED)) is not None:
        return _phrase_states(inherited(f"{PHRASE}level", *unit.ancestors) or "1", confirmed)
    return None


def is_locked(unit: Element) -> bool:
    return unit.get(f"{MEMOQ}locked") in ("locked", "true") or unit.get(f"{PHRASE}locked") == "true"


def is_phrase(unit: Element) -> bool:
    return any(key.startswith(PHRASE) for key in unit.attrib)
