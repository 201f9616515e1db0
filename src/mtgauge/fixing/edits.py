"""Finds the segment of each of a reviewer's verdicts, and tells whether the verdict still fits."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from pathlib import PurePath

from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import SKIPPABLE
from mtgauge.checks.run import Checks
from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import agree
from mtgauge.core.segments import Flag, Segment, errors_among
from mtgauge.fixing.changes import Change
from mtgauge.formats.bilingual.content import LOCKED, BrokenCodes
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import parts_of
from mtgauge.formats.revise import with_text
from mtgauge.formats.verdicts import Ids, Verdict

BREAKING = ("placeholder", "tag", "plural")
"""These flags stop a program or a build, so not even a reviewer's word passes them."""

log = logging.getLogger(__name__)


def match_edits(
    segments: Input, verdicts: Iterable[Verdict], skipped: Iterable[str] = ()
) -> tuple[dict[int, Change], list[Change]]:
    """Return the changes by their segments' indices, and one for each verdict that fits none."""
    by_file: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_file[verdict.file] += [verdict] if verdict.verdict else []
    parts = parts_of(segments)
    claimed = _claimed_files([part.name for part in parts], list(by_file))
    if by_file and not any(claimed):
        raise InputError(
            f"The verdicts are for {', '.join(list(by_file)[:5])}, and not for {segments.name}."
        )
    left_out = [*(name for name in SKIPPABLE if name not in BREAKING), *skipped]
    checks = Checks(CheckOptions(skip_check=left_out))
    changes, matched, index = {}, set(), 0
    for part, files in zip(parts, claimed, strict=True):
        by_id = defaultdict(list)
        for verdict in (verdict for file in files for verdict in by_file[file]):
            by_id[verdict.id].append(verdict)
        ids, find_flags = Ids(part), checks.for_input(part)
        for at, segment in enumerate(part if by_id else (), index):
            id = ids.next(segment)
            if rows := [row for row in by_id.get(id, ()) if _same_pair(row, segment)]:
                changes[at] = _applied(Change.of(part.name, id, segment), segment, rows, find_flags)
                matched.update(rows)
        index += len(part)
    ours = {file for files in claimed for file in files}
    if others := [file for file, rows in by_file.items() if rows and file not in ours]:
        message = "The verdicts for %s are left out, since no such file is given."
        log.warning(message, ", ".join(others[:5]) + (" and more" if others[5:] else ""))
    unmatched = (row for file in by_file if file in ours for row in by_file[file])
    return changes, [_unmatched(row) for row in unmatched if row not in matched]


def _claimed_files(names: Sequence[str], files: Sequence[str]) -> list[list[str]]:
    """Return, for each of the input's files, what the verdicts call it.

    The input may be a copy in another folder, so paths go together by their longest common end.
    """
    if len(names) == len(files) == 1:
        return [list(files)]
    ends = {path: PurePath(path.replace("\\", "/")).parts[::-1] for path in (*names, *files)}

    def shared(name: str, file: str) -> int:
        return len(list(takewhile(bool, map(str.__eq__, ends[name], ends[file]))))

    depths = [[shared(name, file) for file in files] for name in names]
    best = list(map(max, zip(*depths, strict=True)))
    return [
        [file for file, d, most in zip(files, row, best, strict=True) if 0 < d == most == deepest]
        for row, deepest in ((row, max(row, default=0)) for row in depths)
    ]


def _same_pair(verdict: Verdict, segment: Segment) -> bool:
    return not (verdict.pair and segment.pair) or all(map(agree, verdict.pair, segment.pair))


def _same(one: str, other: str) -> bool:
    """Compare two texts but for their spacing, which spreadsheets and browsers change."""
    return one.split() == other.split()


def _applied(
    change: Change,
    segment: Segment,
    rows: Sequence[Verdict],
    find_flags: Callable[[Segment], tuple[Flag, ...]],
) -> Change:
    rows = [row for row in rows if _same(row.source, change.source)] or rows
    row = rows[0]
    edit = row.edit if "\r" in change.source else row.edit.replace("\r\n", "\n")
    change.proposed = edit or None
    if not _same(row.source, change.source):
        return change.settle("refused", "The source has changed since the review.")
    if len({(other.verdict, other.edit) for other in rows}) > 1:
        return change.settle("refused", "It has more than one verdict, and they differ.")
    if segment.skipped == LOCKED:
        return change.settle("refused", "The segment is locked.")
    if not _same(row.translation, change.translation):
        if not (edit and _same(edit, change.translation)):
            return change.settle("refused", "The translation has changed since the review.")
        edit = ""  # An earlier run has put it in.
    if row.verdict == "bad" and not row.edit:
        return change.settle("rejected")
    if edit and edit != change.translation:
        try:
            segment = change.revised = with_text(segment, edit)
        except BrokenCodes as fault:
            change.refuse_text(str(fault))
            return change
    if errors := [e for e in errors_among(find_flags(segment)) if e.name != "no-source"]:
        name = errors[0].name
        advice = f" {option('skip_check', name)} lets it pass." if name in SKIPPABLE else ""
        return change.settle("refused", errors[0].detail + advice)
    if change.revised:
        return change.settle("edited", "Edited by a reviewer.")
    return change.settle("approved")


def _unmatched(row: Verdict) -> Change:
    change = Change(row.file, row.id, row.source, row.translation, row.place)
    change.proposed = row.edit or None
    languages = f" in {row.pair}" if row.pair else ""
    return change.settle("refused", f"The file has no segment {row.id[:80]!r}{languages}.")
