"""What `check` gives: findings, and their counts by language."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mtgauge.core.segments import Severity
from mtgauge.core.tabular import Listing

NO_LANGUAGE = "unknown"
"""The row of the summary for files whose language neither their path nor their content tells."""


class Finding(NamedTuple):
    """One fault. `file` is relative to the working folder, and `key` is empty for a whole file."""

    file: str
    line: int
    key: str
    check: str
    severity: Severity
    message: str


@dataclass
class FileReport:
    """The findings of one file of translations, and its `strings`, `errors`, `warnings` and
    `missing` for each language."""

    findings: list[Finding] = field(default_factory=list)
    languages: dict[str, Counter[str]] = field(default_factory=dict)

    def counts(self, language: str | None) -> Counter[str]:
        return self.languages.setdefault(language or NO_LANGUAGE, Counter())


@dataclass
class Summary:
    """The counts of a whole run."""

    files: int = 0
    languages: dict[str, Counter[str]] = field(default_factory=dict)

    def add(self, report: FileReport) -> None:
        self.files += 1
        for language, counts in report.languages.items():
            self.languages.setdefault(language, Counter()).update(counts)

    def total(self, name: str) -> int:
        return sum(counts[name] for counts in self.languages.values())


class Findings(Listing[Finding]):
    """All that a run found, file by file, with the `summary` of the whole run."""

    def __init__(self, findings: Iterable[Finding], summary: Summary) -> None:
        super().__init__(findings)
        self.summary = summary

    def records(self) -> Iterator[dict[str, Any]]:
        return (finding._asdict() for finding in self)

    def headline(self) -> str:
        return f"{len(self):,} findings, {len(self.errors):,} of them errors"

    @property
    def errors(self) -> list[Finding]:
        """The findings that fail the command."""
        return [finding for finding in self if finding.severity == "error"]
