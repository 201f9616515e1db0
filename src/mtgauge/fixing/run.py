"""The run of `fix`: it finds each segment's change, and writes each file again with them."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.segments import Progress, Segment
from mtgauge.fixing.changes import COLUMNS, Change, Changes, Fixed
from mtgauge.fixing.edits import match_edits
from mtgauge.fixing.options import FixOptions
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import copy_sources, identifier, is_folder, job_of, parts_of, places_in
from mtgauge.formats.read import read_input
from mtgauge.formats.registry import TABLES
from mtgauge.formats.revise import RevisedFile
from mtgauge.formats.verdicts import Verdict, read_verdicts
from mtgauge.formats.write import output_format, write_rows

if TYPE_CHECKING:
    from mtgauge.fixing.repair import Repairer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FixReport:
    """The changes of a finished run. Segments that it had no business with are not among them."""

    by_index: Changes
    unmatched: Sequence[Change] = ()

    @property
    def changes(self) -> list[Change]:
        return [*self.by_index.values(), *self.unmatched]

    @property
    def counts(self) -> Counter[str | None]:
        return Counter(change.outcome for change in self.changes)

    @property
    def problems(self) -> list[str]:
        """A message for each edit or repair that was refused, and each failure of the engine."""
        return [str(change) for change in self.changes if change.outcome in ("refused", "failed")]


def apply_edits(segments: Input, verdicts: Iterable[Verdict], output: Output) -> FixReport:
    """Write one file again, in its own format, with the verdicts that fit it."""
    report = FixReport(*match_edits(segments, verdicts))
    _write(report.by_index, [segments], [RevisedFile(segments, output)])
    return report


def _write(changes: Changes, parts: Sequence[Input], files: Sequence[RevisedFile]) -> None:
    start = 0
    for part, file in zip(parts, files, strict=True):
        concerned = (at for at in range(len(part)) if start + at in changes)
        file.write({at: one for at in concerned if (one := changes[start + at].revision)})
        start += len(part)


class FixRun:
    """Making a run checks the input, the options and the outputs, so that nothing is paid in vain.

    `output` is a path, `-` for standard output, a folder for a job, or None to write nothing.
    `changes` names a table of what is done to each segment.
    """

    def __init__(
        self,
        segments: Input,
        options: FixOptions,
        output: PathLike | None = None,
        changes: PathLike | None = None,
        progress: Progress | None = None,
    ) -> None:
        if lacking := sorted({"source", "translation"} - segments.roles):
            raise InputError(f"{segments.name} has no {lacking[0]}s, and fix needs them.")
        self._segments, self._options, self._output = segments, options, output
        self.repairer: Repairer | None = None
        read: list[PathLike]
        if options.edits is None:
            from mtgauge.fixing import repair

            self.repairer = repair.Repairer(segments, options, progress)
            read = list(Counter(self.repairer.files) - Counter(map(str, segments.files)))
        else:
            table = _read_edits(options.edits)
            self._verdicts, read = list(read_verdicts(table)), list(table.files)
        self._files = [] if output is None or options.dry_run else self._outputs(output)
        for file in self._files:
            file.output.guard(read)
        self._table = self._table_output(changes, read) if changes is not None else None
        self.holds_notes = all(file.holds_notes for file in self._files)
        """Whether the outputs mark a repair for review, and keep the text that it replaced."""
        unnoted = (f.output for f in self._files if f.output.in_place and not f.holds_notes)
        self._overwritten = next(unnoted, None) if self.repairer else None
        if self._overwritten and not self._table:
            raise InputError(
                f"{self._overwritten.name} has no place for the texts that repairs replace. Keep "
                f"them with {option('changes', 'changes.tsv')}, or write to another file."
            )

    def _outputs(self, output: PathLike) -> list[RevisedFile]:
        if not (job := job_of(self._segments)):
            return [RevisedFile(self._segments, output)]
        if not is_folder(output):
            raise InputError(
                f"Each of several files is written back by itself. Name a folder for them, as in "
                f"{option('output', 'fixed')}."
            )
        places = places_in(output, job, [part.name for part in job.parts])
        return list(map(RevisedFile, job.parts, places))

    def _table_output(self, path: PathLike, read: Sequence[PathLike]) -> tuple[Output, str]:
        table, form = Output(path, [*self._segments.files, *read]), output_format(path, None)
        if form not in TABLES:
            raise InputError(f"{option('changes')} writes a table, such as changes.tsv.")
        if _resolved(table) in (_resolved(file.output) for file in self._files):
            raise InputError(f"{option('changes')} and {option('output')} must be two files.")
        return Output(path), form  # It is written when an input may have been replaced.

    def plan(self) -> dict[str, int]:
        assert self.repairer
        return self.repairer.plan()

    def execute(self) -> FixReport:
        """Find the changes, and write the outputs."""
        if self.repairer:
            report = FixReport(self.repairer.run())
        else:
            skipped = self._options.checks.skipped
            report = FixReport(*match_edits(self._segments, self._verdicts, skipped))
        if self._overwritten:  # The old texts must be safe before their only copy goes.
            self._write_table(report)
        if self._files:
            _write(report.by_index, parts_of(self._segments), self._files)
            if (job := job_of(self._segments)) and self._output is not None:
                copy_sources(self._output, job)
        self._write_table(report)
        return report

    def _write_table(self, report: FixReport) -> None:
        if self._table:
            rows = [Segment(fields=change.record) for change in report.changes]
            table = Input("The changes", len(rows), COLUMNS, frozenset(), rows.__iter__)
            write_rows(((row.fields, {}) for row in rows), table, (), *self._table)

    def collect(self) -> Fixed:
        """Execute the run, and keep a change for each segment. Each problem is a warning."""
        identify = identifier(self._segments)
        fixed = Fixed(Change.of(*identify(segment), segment) for segment in self._segments)
        report = self.execute()
        for index, change in report.by_index.items():
            fixed[index] = change
        fixed.unmatched = tuple(report.unmatched)
        fixed.usage = (self.repairer and self.repairer.usage) or fixed.usage
        if problems := report.problems:
            log.warning("%d of the changes were not made. %s", len(problems), problems[0])
        return fixed


def _read_edits(edits: PathLike | Input) -> Input:
    if isinstance(edits, Input):
        return edits
    if not isinstance(edits, str | os.PathLike):
        raise InputError(f"{option('edits')} takes the path of a table of verdicts.")
    if suffix_of(edits) in (".html", ".htm"):
        raise InputError(
            f"{edits} is the page, whose verdicts are in the reviewer's browser. "
            "Have them saved from the page, and name that file."
        )
    try:
        return read_input(edits)
    except InputError as error:
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        raise InputError(
            f"{edits} is not UTF-8, and a spreadsheet's other encodings lose characters. "
            "Have it saved as a workbook, or as UTF-8."
        ) from error


def _resolved(output: Output) -> Path | None:
    return output.path and output.path.resolve()
