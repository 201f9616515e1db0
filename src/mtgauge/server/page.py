"""What the service's page needs beyond a review: its controls, and the file to hand back."""

import re
from dataclasses import dataclass, fields
from pathlib import PurePosixPath

from mtgauge.checks.options import CheckOptions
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
LABELS = {control.name: control.label for control in READING} | {
    **dict.fromkeys(("pair", "l"), "Language pair"),
    "threshold": "Accept from score",
}
OPERATORS = {option.name for kind in (MetricOptions, CheckOptions) for option in fields(kind)}
FLAG = re.compile(r"(?<!\S)--?(?:no-)?([a-z]+(?:-[a-z]+)*)\b")


def in_page_terms(message: str) -> str:
    """A message with the page's controls in place of the command line's flags."""

    def renamed(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        if name in LABELS:
            return f"“{LABELS[name]}”"
        return f"the server's {flag[0]}" if name in OPERATORS else flag[0]

    return FLAG.sub(renamed, message)


def own_format(segments: Input) -> str:
    """The output format that is the input's own."""
    return segments.format.name if segments.format and segments.original else "jsonl"


def scored_name(name: str, form: str) -> str:
    """`job.sdlxliff` becomes `job.scored.sdlxliff`, which its own tool opens."""
    path = PurePosixPath(re.sub(r"(?i)\.gz$", "", name))
    suffix = path.suffix if path.suffix and form != "jsonl" else f".{form}"
    return f"{path.stem}.scored{suffix}"
