"""Writes findings as they come: as text, as JSON, as SARIF or as GitHub's annotations."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from mtgauge.checking.findings import Finding
from mtgauge.checking.options import FILE_CHECKS
from mtgauge.core.errors import printable

Reports = Iterable[list[Finding]]
"""Each file's findings."""
MOST_ALIKE = 5
"""Where people read them, more findings than this that are alike become one."""
LONGEST_KEY = 60
SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
LOG_COMMAND = re.compile(r"(?<=#)#(?=(?:vso)?\[)", re.IGNORECASE)
"""GitHub Actions and Azure Pipelines act on `##[` and `##vso[` anywhere in a line."""
GITHUB_TEXT = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
GITHUB_PROPERTY = GITHUB_TEXT | str.maketrans({":": "%3A", ",": "%2C"})


def as_text(reports: Reports, top: Path) -> Iterator[str]:
    for one in _condensed(reports):
        line = printable(f"{one.file}:{one.line}: {one.severity}: {one.check}: {_said(one)}")
        # GitHub Actions runs a line that begins with two colons.
        yield ("./" if line.lstrip().startswith("::") else "") + _inert(line) + "\n"


def as_json(reports: Reports, top: Path) -> Iterator[str]:
    yield from _array(finding._asdict() for findings in reports for finding in findings)
    yield "\n"


def as_github(reports: Reports, top: Path) -> Iterator[str]:
    """GitHub shows only a step's first few annotations of each severity."""
    for one in _condensed(reports):
        file = _from_top(one.file, top).translate(GITHUB_PROPERTY)
        properties = f"file={file},line={one.line},title=mtgauge%3A {one.check}"
        message = printable(_said(one)).translate(GITHUB_TEXT)
        yield _inert(f"::{one.severity} {properties}::{message}\n")


def as_sarif(reports: Reports, top: Path) -> Iterator[str]:
    """The results come before the tool, since only they tell which rules it must describe."""
    from importlib.metadata import version

    checks: set[str] = set()

    def result(finding: Finding) -> dict[str, object]:
        checks.add(finding.check)
        path = Path(_from_top(finding.file, top))
        uri = path.as_uri() if path.is_absolute() else quote(path.as_posix())
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line}}
        # In a message, SARIF reads {0} as a placeholder and [text](0) as a link.
        text = re.sub(r"[{}]", r"\g<0>\g<0>", _said(finding))
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text
        return {
            "ruleId": finding.check,
            "level": finding.severity,
            "message": {"text": text},
            "locations": [{"physicalLocation": place}],
        }

    yield f'{{"$schema": "{SARIF_SCHEMA}", "version": "2.1.0", "runs": [{{"results": '
    yield from _array(map(result, _condensed(reports)))
    rules = [
        {"id": check, "shortDescription": {"text": f"Translation check: {check}"}}
        for check in sorted(checks)
    ]
    driver = {"name": "mtgauge", "version": version("mtgauge"), "rules": rules}
    yield f', "tool": {json.dumps({"driver": driver})}}}]}}\n'


WRITERS: dict[str, Callable[[Reports, Path], Iterator[str]]] = {
    "text": as_text,
    "json": as_json,
    "sarif": as_sarif,
    "github": as_github,
}
"""Each takes the top folder of the repository too, from which code hosts want their paths."""


def _inert(text: str) -> str:
    """Spell a sign of each logging command as JSON would, so that a build's log shows it."""
    return LOG_COMMAND.sub(r"\\u0023", text)


def _array(values: Iterable[object]) -> Iterator[str]:
    """Yield a JSON array with one value a line."""
    opening = "[\n"
    for value in values:
        yield opening + _inert(json.dumps(value, ensure_ascii=False))
        opening = ",\n"
    yield "[]" if opening == "[\n" else "\n]"


def _from_top(file: str, top: Path) -> str:
    path = Path(os.path.normpath(Path(file).absolute()))
    return (path.relative_to(top) if path.is_relative_to(top) else path).as_posix()


def _short(key: str) -> str:
    key = " ".join(key.split())
    return key if len(key) <= LONGEST_KEY else f"{key[: LONGEST_KEY - 1]}…"


def _said(finding: Finding) -> str:
    return f"{finding.message} [{_short(finding.key)}]" if finding.key else finding.message


def _condensed(reports: Reports) -> Iterator[Finding]:
    """Yield the findings, with one in place of many alike, which would bury the others.

    Those are one file's keys in one state, and one key that many languages lack.
    """
    gaps: dict[tuple[str, int, str], list[Finding]] = defaultdict(list)
    for findings in reports:
        alike: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            if finding.check in (*FILE_CHECKS, "invalid"):
                alike[finding.message].append(finding)
        for finding in findings:
            if len(group := alike.get(finding.message, [])) > MOST_ALIKE:
                if finding is group[0]:
                    yield _one_for(group, "keys")
            elif finding.check == "missing":
                gaps[finding.file, finding.line, finding.key].append(finding)
            else:
                yield finding
    for group in gaps.values():
        yield from [_one_for(group, "languages")] if len(group) > MOST_ALIKE else group


def _one_for(group: list[Finding], things: str) -> Finding:
    message = f"{group[0].message} The same holds for {len(group) - 1:,} more {things}."
    return group[0]._replace(message=message)
