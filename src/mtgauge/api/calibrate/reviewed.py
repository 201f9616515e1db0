"""Post-edits from an XLIFF, TMX or PO file as it came back from review."""

import logging
from collections import defaultdict, deque
from typing import Any, cast

from mtgauge.api.read import read
from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.inputs import Input
from mtgauge.formats.localisation.segment import LOCKED, UNTRANSLATED, UnitSegment
from mtgauge.segments import Segment

log = logging.getLogger(__name__)


def reviewed_texts(segments: Input, path: PathLike) -> list[str]:
    """One a segment, and "" where there is none.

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
            *(len(unread), path),
        )
    return [f.translation if f and i not in unread else "" for i, f in enumerate(finals)]


def _matched(segments: Input, path: PathLike) -> list[UnitSegment | None]:
    """By id and source, and in order where those repeat."""
    pairs = {segment.pair for segment in segments if segment.pair}

    def key(segment: Segment) -> tuple[Any, ...]:
        names = segment.fields.get("id"), segment.fields.get("context")
        return *names, segment.source, len(pairs) > 1 and segment.pair

    final: dict[tuple[Any, ...], deque[UnitSegment | None]] = defaultdict(deque)
    pair = str(*pairs) if len(pairs) == 1 else None
    for segment in read(path, pair=pair, encoding=segments.encoding):
        translated = segment.skipped != UNTRANSLATED
        final[key(segment)].append(cast(UnitSegment, segment) if translated else None)
    if not any(key(segment) in final for segment in segments):
        raise InputError(f"{path} has no segment with the id and source of one in {segments.name}.")
    return [final[key(s)].popleft() if final[key(s)] else None for s in segments]
