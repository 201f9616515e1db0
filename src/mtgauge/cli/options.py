"""Options that several commands share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

from cyclopts import Group, Parameter

from mtgauge.checks.options import CheckOptions, Skippable
from mtgauge.core.segments import Role
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.scoring.options import MetricOptions

MAIN = Group("Options", sort_key=0)
FILES = Group("Line-aligned files", sort_key=1)
READING = Group("Reading", sort_key=2)
SCORING = Group("Metric options", sort_key=3)


def option(*names: str, group: Group = MAIN, many: bool = False) -> Parameter:
    """`many` takes `-t a b` as well as `-t a -t b`."""
    return Parameter(
        name=names or None,
        group=group,
        consume_multiple=1 if many else None,
        json_list=False,
    )


def keywords(options: Any) -> dict[str, Any]:
    """A dataclass of options as the keyword arguments of the Python function."""
    return {field.name: getattr(options, field.name) for field in fields(options)}


@dataclass(frozen=True, kw_only=True)
class Reading(ReadOptions):
    pair: Annotated[str | None, option("--pair", "-l")] = None
    """The language pair: en-de, or en-US:pt-BR. A table's lp column gives it row by row."""


@dataclass(frozen=True, kw_only=True)
class Files:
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
Output = Annotated[str | None, option("--output", "-o")]
Metrics = Annotated[Sequence[str], option("--metric", "-m", many=True)]
FileFlags = Annotated[Files, Parameter(name="*")]
ReadingFlags = Annotated[Reading, Parameter(name="*", group=READING)]
MetricFlags = Annotated[MetricOptions, Parameter(name="*", group=SCORING)]
CheckFlags = Annotated[CheckOptions, Parameter(name="*", group=Group("Checks", sort_key=4))]
SkippedChecks = Annotated[Sequence[Skippable], option(group=SCORING)]
NO_FILES, USUAL_READING = Files(), Reading()
USUAL_METRICS, USUAL_CHECKS = MetricOptions(), CheckOptions()


def checking(checks: CheckOptions, reading: Reading) -> dict[str, Any]:
    """The checks' keywords. `--encoding` serves the glossary too."""
    return keywords(checks) | {"glossary_encoding": checks.glossary_encoding or reading.encoding}


def read_input(
    file: str | None,
    files: Files,
    reading: Reading,
    needs: Collection[Role],
    columns: Sequence[str] = (),
) -> Input:
    from mtgauge.formats.read import read

    return read(file, needs=needs, columns=columns, **keywords(files), **keywords(reading))
