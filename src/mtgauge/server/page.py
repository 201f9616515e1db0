"""What the service's page needs beyond a review: its controls, and the file to hand back."""

import re
from dataclasses import dataclass, fields
from pathlib import PurePosixPath

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import as_flag, as_keyword
from mtgauge.formats.inputs import Input
from mtgauge.scoring.options import MetricOptions


@dataclass(frozen=True)
class Control:
    """A parameter of `/v1/file` on the page. It is a text field unless it is a box or a menu."""

    name: str
    label: str
    ticked: str | None = None
    """The value that a box sends."""
    choices: tuple[str, ...] = ()


READING = (
    Control("sheet", "Sheet"),
    Control("encoding", "Encoding"),
    Control("source_column", "Source column"),
    Control("translation_column", "Translation column"),
    Control("reference_column", "Reference column"),
    Control("document_column", "Document column"),
    Control("delimiter", "Delimiter"),
    Control("quoting", "Quoting", choices=("csv", "none")),
    Control("header", "No header", ticked="false"),
    Control("fuzzy", "Score fuzzy entries", ticked="true"),
)
LABELS = {control.name: control.label for control in READING}
LABELS |= {"pair": "Language pair", "threshold": "Accept from score"}
OPERATORS = {option.name for kind in (MetricOptions, CheckOptions) for option in fields(kind)}
SIDES = {"sources": "source", "references": "reference", "documents": "document"}
"""A request's segments name these in the singular."""


def as_parameter(name: str, value: object) -> str:
    """Spell an option for a program that calls the service."""
    if name in OPERATORS:
        return f"the server's {as_flag(name, value)}"
    return f'"{SIDES[name]}"' if name in SIDES else as_keyword(name, value)


def as_control(name: str, value: object) -> str:
    """Spell an option for a person on the service's page."""
    if name not in LABELS:
        return as_parameter(name, value)
    return f"“{LABELS[name]}”" + ("" if value is None or isinstance(value, bool) else f" {value}")


def own_format(segments: Input) -> str:
    """Return the output format that is the input's own."""
    return segments.format.name if segments.format and segments.original else "jsonl"


def scored_name(name: str, form: str) -> str:
    """Turn `job.sdlxliff` into `job.scored.sdlxliff`, which its own tool opens."""
    path = PurePosixPath(re.sub(r"(?i)\.gz$", "", name))
    suffix = path.suffix if path.suffix and form != "jsonl" else f".{form}"
    return f"{path.stem}.scored{suffix}"
