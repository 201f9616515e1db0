"""Scores, labels or post-edits become one verdict a segment: bad, good or not judged."""

import logging
import math
import os
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import regex

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Segment
from mtgauge.core.text import UNSPACED, is_blank
from mtgauge.formats.bilingual.content import LOCKED, UNTRANSLATED, UnitSegment
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.lines import aligned_lines
from mtgauge.formats.lists import as_list
from mtgauge.formats.ratings import column_or_file, numbers
from mtgauge.formats.read import read_input
from mtgauge.formats.registry import is_localisation
from mtgauge.formats.tables import MISSING, NUMBER, cell_text
from mtgauge.formats.verdicts import (
    BAD,
    GOOD,
    MARK,
    UNDECIDED,
    facts_of,
    is_verdicts,
    names_column,
    read_verdicts,
    without_tags,
)
from mtgauge.scoring.lexical.ter import MAX_WORDS, count_edits
from mtgauge.stats.risk import Floats
from mtgauge.triaging.options import BoundOptions

log = logging.getLogger(__name__)

# A word, or else one character: a mark of punctuation, or a letter of a script with no spaces.
PIECE = regex.compile(rf"(?V1)[\w--{UNSPACED.pattern}]+|[^\s\p{{Cf}}]")


def edit_rate(translation: str, post_edit: str, place: str) -> float:
    """Return TER's edits over the post-edit's length, at most 1. Case and punctuation count."""
    before, after = (
        PIECE.findall(unicodedata.normalize("NFC", text)) for text in (translation, post_edit)
    )
    if max(len(before), len(after)) > MAX_WORDS:
        raise InputError(f"{place} has more than {MAX_WORDS:,} words. Split it into sentences.")
    return min(1.0, count_edits(before, after) / max(1, len(after)))


def reviewed_texts(segments: Input, path: PathLike) -> list[str]:
    """Return each segment's text in a file that came back from review, or "" for none.

    An unchanged segment counts as good, so it must be one that a person has read.
    """
    finals = _matched(segments, path)
    changed: list[UnitSegment] = []
    kept: dict[int, UnitSegment] = {}
    for index, (raw, final) in enumerate(zip(segments, finals, strict=True)):
        if final and not raw.skipped and final.translation == raw.translation:
            kept[index] = final
        elif final and not raw.skipped:
            changed.append(final)
    if triaged := [final for final in kept.values() if final.unseen == "triaged"]:
        raise InputError(
            f"{triaged[0].place}: triage accepted this segment, and nothing shows that a person "
            f"read it ({len(triaged):,} in all). Have a sample reviewed in full, without triage."
        )
    # Where even the edited segments are unconfirmed, their states say nothing of what was read.
    states = {final.unseen for final in changed}
    meaningless = {*states, "unstated"} if changed and None not in states else set()
    unread = {
        index
        for index, final in kept.items()
        if final.skipped == LOCKED or (final.unseen and final.unseen not in meaningless)
    }
    if unread:
        log.warning(
            "%d unchanged segments of %s are locked or not confirmed, so they count as unread.",
            len(unread),
            path,
        )
    return [f.translation if f and i not in unread else "" for i, f in enumerate(finals)]


def _matched(segments: Input, path: PathLike) -> list[UnitSegment | None]:
    """Find each segment in the file by id and source, and in order where those repeat."""
    pairs = {segment.pair for segment in segments if segment.pair}

    def key(segment: Segment) -> tuple[Any, ...]:
        names = segment.fields.get("id"), segment.fields.get("context")
        return *names, segment.source, len(pairs) > 1 and segment.pair

    final: dict[tuple[Any, ...], deque[UnitSegment | None]] = defaultdict(deque)
    pair = str(*pairs) if len(pairs) == 1 else None
    reading = ReadOptions(pair=pair, encoding=segments.encoding)
    read = segments.with_target or partial(read_input, options=reading)
    for segment in read(path):
        translated = segment.skipped != UNTRANSLATED
        final[key(segment)].append(cast(UnitSegment, segment) if translated else None)
    if not any(key(segment) in final for segment in segments):
        raise InputError(f"{path} has no segment with the id and source of one in {segments.name}.")
    return [final[key(s)].popleft() if final[key(s)] else None for s in segments]


Cells = PathLike | Iterable[Any]
"""A column's name, a file with one value a line, or the values themselves."""

ANSWERS = {"yes", "no", "true", "false", "1", "0"}
"""These say nothing by themselves: yes is good under "usable?" and bad under "error?"."""


def judgements(
    segments: Input, human: Cells | None, post_edits: Cells | None, bound: BoundOptions
) -> tuple[Floats, str]:
    """Return 1 for bad, 0 for good and NaN for no judgement; and what bad means, in words."""
    if is_verdicts(segments):
        human, post_edits = _from_verdicts(segments, human, post_edits, bound)
    if post_edits is not None and human is None:
        verdicts, meaning = _by_edits(segments, post_edits, bound)
    elif human is None or post_edits is not None:
        raise InputError(
            f"Give either {option('human')}, with scores or labels, or {option('post_edits')}. "
            "Only the verdicts that a review page saves, or a sample's workbook, need neither."
        )
    elif bound.bad_below is None and bound.bad_above is None:
        verdicts, meaning = _by_label(_cells(segments, human, "human"), bound.bad_label)
    else:
        verdicts, meaning = _by_number(numbers(segments, human), "human score", bound)
    if lacking := int(np.isnan(verdicts).sum()):
        log.info("%d of %d segments have no judgement and are left out.", lacking, len(verdicts))
    return verdicts, meaning


def _from_verdicts(
    segments: Input, human: Cells | None, post_edits: Cells | None, bound: BoundOptions
) -> tuple[Cells | None, Cells | None]:
    """Return the labels or post-edits of a table of verdicts, unless others are named."""
    by_edits = human is None and names_column(post_edits, "edit")
    by_labels = post_edits is None and (human is None or names_column(human, "verdict"))
    if bound.bad_label or bound.bad_below is not None or not (by_edits or by_labels):
        return ("verdict" if by_labels else human), post_edits
    rows = list(zip(read_verdicts(segments), segments, strict=True))
    if not (judged := {row.pair for row, _ in rows if row.verdict}):
        raise InputError(f"{segments.name} has no verdict yet. Mark its segments good or bad.")
    passed_over = sum(
        not (row.verdict or segment.skipped or facts_of(segment).get("sample"))
        for row, segment in rows
        if row.pair in judged and MARK in segment.fields
    )
    if passed_over:
        log.warning(
            "These verdicts are from a page that showed the scores, and %s of its segments have "
            "none. That is no random sample, so the bound may not hold. mtgauge sample draws one.",
            f"{passed_over:,}",
        )
    if by_labels:
        return [row.verdict for row, _ in rows], None
    if unedited := [row for row, _ in rows if row.verdict == "bad" and not row.edit]:
        raise InputError(
            f"{unedited[0].place} is bad but has no edit ({len(unedited):,} in all), so the edit "
            f"rates would be too low. Leave out {option('post_edits')} to go by the verdicts."
        )
    kept = (segment.translation if row.verdict else "" for row, segment in rows)
    edits = (without_tags(row.edit, row, segment) for row, segment in rows)
    return None, [edit or text for edit, text in zip(edits, kept, strict=True)]


def _by_number(values: Floats, name: str, bound: BoundOptions) -> tuple[Floats, str]:
    if bound.bad_below is not None:
        bad, meaning = values < bound.bad_below, f"{name} below {bound.bad_below:g}"
    else:
        bad, meaning = values > (bound.bad_above or 0), f"{name} above {bound.bad_above or 0:g}"
    known = values[~np.isnan(values)]
    if len(known) and bad.sum() in (0, len(known)):
        log.warning(
            "%s segment has %s: the values run from %g to %g. Is that the right scale?",
            "Every" if bad.any() else "No",
            meaning,
            known.min(),
            known.max(),
        )
    return np.where(np.isnan(values), math.nan, bad), meaning


def _by_label(cells: Sequence[str], named: Iterable[Any]) -> tuple[Floats, str]:
    labels = [_label(cell) for cell in cells]
    bad = {_label(cell_text(label)) for label in named}
    # Among grades of error "none" is a grade. Beside good or yes, it is a missing label.
    graded = bad and (GOOD | ANSWERS).isdisjoint(labels)
    missing = (MISSING | UNDECIDED) - bad - ({"none"} if graded else set())
    seen = Counter(label for label in labels if label not in missing)
    listed = ", ".join(repr(label[:30]) for label, _ in seen.most_common(8))
    if absent := sorted(bad - seen.keys()):
        raise InputError(f"No segment has the label {absent[0]!r}. The labels are: {listed}.")
    if bad:
        log.info("Good labels: %s.", ", ".join(sorted(seen.keys() - bad)[:20]) or "there are none")
    elif seen.keys() - GOOD - BAD:
        raise InputError(
            f"The judgements are {listed}{' and more' if len(seen) > 8 else ''}. "
            f"Say which are bad: {option('bad_below')} or {option('bad_above')} for scores, "
            f"{option('bad_label')} for labels. "
            f"Corrected translations go in {option('post_edits')}."
        )
    bad = bad or (BAD & seen.keys()) or {"bad"}
    verdicts = [float(label in bad) if label in seen else math.nan for label in labels]
    return np.array(verdicts), f"labelled {' or '.join(sorted(bad))}"


def _label(cell: str) -> str:
    """Return a cell as a label to compare. Spreadsheets and data frames write 1 as 1.0."""
    text = cell.strip().casefold()
    return f"{float(text.replace(',', '.')):g}" if NUMBER.fullmatch(text) else text


def _by_edits(segments: Input, given: Cells, bound: BoundOptions) -> tuple[Floats, str]:
    if bound.bad_below is not None or bound.bad_label or not 0 <= (bound.bad_above or 0) < 1:
        raise InputError(
            f"With post-edits, {option('bad_above')} sets the edit rate that is bad: "
            "a share below 1, as 0.2 is for 20%. Without it, any edit is bad."
        )
    rates = [
        math.nan if is_blank(text) else edit_rate(segment.translation, text, segment.place)
        for segment, text in zip(segments, _cells(segments, given, "post_edits"), strict=True)
    ]
    return _by_number(np.array(rates), "edit rate", bound)


def _cells(segments: Input, given: Cells, name: str) -> list[str]:
    """Return one text a segment, from a list, a column, lines or a reviewed localisation file."""
    if not isinstance(given, str | os.PathLike):
        values = as_list(given, name, len(segments))
        return ["" if isinstance(v, float) and math.isnan(v) else cell_text(v) for v in values]
    place = column_or_file(segments, given)
    if isinstance(place, str):
        return [cell_text(segment.fields.get(place)) for segment in segments]
    if name == "post_edits" and is_localisation(place):
        return reviewed_texts(segments, given)
    return aligned_lines(place, len(segments), segments.name)
