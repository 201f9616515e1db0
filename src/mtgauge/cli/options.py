"""Options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.checks.options import CheckOptions, Skippable
from mtgauge.formats.inputs import Files, ReadOptions
from mtgauge.formats.registry import TABLES
from mtgauge.scoring.options import MetricOptions

if TYPE_CHECKING:
    ResultFormat = str
else:  # The command line reads its choices from this type.
    ResultFormat = Literal[("table", *TABLES, "lines", "html", "wmt")]

GATE_FAILED = 3
"""The exit status of a run that did its work, and found the translations wanting."""

MAIN = Group("Options", sort_key=0)
FILES = Group("Line-aligned files", sort_key=1)
READING = Group("Reading", sort_key=2)
SCORING = Group("Metric options", sort_key=3)


def option(*names: str, group: Group = MAIN, many: bool = False) -> Parameter:
    """Describe a flag. With `many`, its list takes every word up to the next flag, even a file."""
    return Parameter(
        name=names or None,
        group=group,
        consume_multiple=1 if many else None,
        json_list=False,
    )


@dataclass(frozen=True, kw_only=True)
class Reading(ReadOptions):
    pair: Annotated[str | None, option("--pair", "-l")] = None
    """The language pair: en-de, or en-US:pt-BR. A table's lp column gives it row by row."""


@dataclass(frozen=True, kw_only=True)
class LineFiles(Files):
    source: Annotated[str | None, option("--source", "-s", group=FILES)] = None
    """Sources, one a line. Any file may be gzipped, or - for standard input."""
    translation: Annotated[
        Sequence[str], option("--translation", "-t", group=FILES, many=True)
    ] = ()
    """Translations: one file a system."""
    reference: Annotated[Sequence[str], option("--reference", "-r", group=FILES, many=True)] = ()
    """References: one file for each set."""
    documents: Annotated[str | None, option("--docs", group=FILES)] = None
    """Each line's document id."""


File = Annotated[str | None, option()]
Switch = Annotated[bool, Parameter(negative=(), group=MAIN)]
Output = Annotated[str | None, option("--output", "-o")]
Metrics = Annotated[Sequence[str], option("--metric", "-m", many=True)]
FileFlags = Annotated[LineFiles, Parameter(name="*")]
ReadingFlags = Annotated[Reading, Parameter(name="*", group=READING)]
MetricFlags = Annotated[MetricOptions, Parameter(name="*", group=SCORING)]
CheckFlags = Annotated[CheckOptions, Parameter(name="*", group=Group("Checks", sort_key=4))]
SkippedChecks = Annotated[Sequence[Skippable], option(group=SCORING)]
NO_FILES, USUAL_READING = LineFiles(), Reading()
USUAL_METRICS, USUAL_CHECKS = MetricOptions(), CheckOptions()


def checking(checks: CheckOptions, reading: ReadOptions) -> CheckOptions:
    """Let `--encoding` serve the glossary too."""
    return replace(checks, glossary_encoding=checks.glossary_encoding or reading.encoding)
