"""Finds the segment of each of a reviewer's verdicts, and tells whether the verdict still fits."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePath

from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import SKIPPABLE
from mtgauge.checks.run import Checks
from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Flag, Segment, errors_among
from mtgauge.fixing.changes import Change
from mtgauge.formats.bilingual.content import LOCKED, BrokenCodes
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import parts_of
from mtgauge.formats.revise import with_text
from mtgauge.formats.systems import pairs_agree
from mtgauge.formats.verdicts import Ids, Verdict

BREAKING = ("placeholder", "tag", "plural")
"""These flags stop a program or a build, so not even a reviewer's word passes them."""

Likeness = tuple[int, bool, int]
"""How well two paths go together. The greater is the better."""

log = logging.getLogger(__name__)


def match_edits(
    segments: Input, verdicts: Iterable[Verdict], skipped: Iterable[str] = ()
) -> tuple[dict[int, Change], list[Change]]:
    """Return the changes by their segments' indices, and one for each verdict that fits none."""
    by_file: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_file[verdict.file].append(verdict)
    parts = parts_of(segments)
    claimed = _claimed_rows(parts, by_file)
    if by_file and not any(claimed):
        raise InputError(
            f"The verdicts are for {', '.join(list(by_file)[:5])}, and not for {segments.name}."
        )
    left_out = [*(name for name in SKIPPABLE if name not in BREAKING), *skipped]
    checks = Checks(CheckOptions(skip_check=left_out))
    changes, matched, retyped, index = {}, set(), list[Verdict](), 0
    for part, its_rows in zip(parts, claimed, strict=True):
        by_id = defaultdict(list)
        for row in its_rows:
            by_id[row.id].append(row)
        ids, find_flags = Ids(part), checks.for_input(part)
        for at, segment in enumerate(part if by_id else (), index):
            id = ids.next(segment)
            if rows := [row for row in by_id.get(id, ()) if pairs_agree(row.pair, segment.pair)]:
                change = Change.of(part.name, id, segment)
                if judged := [row for row in rows if row.verdict]:
                    changes[at] = _applied(change, segment, judged, find_flags)
                    matched.update(judged)
                elif _same(rows[0].source, change.source):
                    retyped += [r for r in rows if not _same(r.translation, change.translation)]
        index += len(part)
    if retyped:
        log.warning(
            "%s has no verdict, and another translation than its file (%s in all). "
            "A correction counts only in the column 'edit'.",
            *(retyped[0].place, f"{len(retyped):,}"),
        )
    ours = [row for rows in claimed for row in rows if row.verdict]
    given = {row.file for row in ours}
    others = [f for f, rows in by_file.items() if f not in given and any(r.verdict for r in rows)]
    if others:
        message = "The verdicts for %s are left out, since no such file is given."
        log.warning(message, ", ".join(others[:5]) + (" and more" if others[5:] else ""))
    return changes, [_unmatched(row) for row in ours if row not in matched]


def _claimed_rows(
    parts: Sequence[Input], by_file: Mapping[str, list[Verdict]]
) -> list[list[Verdict]]:
    """Return the rows of each of the input's files. No row goes to two files.

    The input may be a copy in another folder, so paths go together by their longest common end,
    then by their languages, and then by having the least else.
    """
    if len(parts) == len(by_file) == 1:
        return list(by_file.values())
    paths = (*(part.name for part in parts), *by_file)
    ends = {path: PurePath(path.replace("\\", "/")).parts[::-1] for path in paths}

    def likeness(part: Input, file: str, pair: Pair | None) -> Likeness | None:
        one, other = ends[part.name], ends[file]
        if not (shared := len(list(takewhile(bool, map(str.__eq__, one, other))))):
            return None
        return shared, any(pairs_agree(pair, held) for held in part.pairs), -len(one + other)

    offers: dict[str, dict[str, tuple[Likeness, list[Verdict]]]] = defaultdict(dict)
    for file, rows in by_file.items():
        for pair in dict.fromkeys(row.pair for row in rows):
            fits = {part.name: fit for part in parts if (fit := likeness(part, file, pair))}
            if name := _best_fit(fits, file):
                best, offered = offers[name].get(file, (fits[name], []))
                offered += [row for row in rows if row.pair == pair]
                offers[name][file] = max(best, fits[name]), offered
    claimed = []
    for part in parts:
        offer = offers[part.name]
        taken = _best_fit({file: fit for file, (fit, _) in offer.items()}, part.name)
        claimed.append(offer[taken][1] if taken else [])
    return claimed


def _best_fit(fits: Mapping[str, Likeness], path: str) -> str | None:
    best = max(fits.values(), default=None)
    tied = [other for other, fit in fits.items() if fit == best]
    if best and best[1] and len(tied) > 1:
        raise InputError(
            f"{path} may be {tied[0]} or {tied[1]}, so the verdicts cannot be placed. "
            "Give the files in the folders that they were reviewed in."
        )
    return tied[0] if tied else None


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
