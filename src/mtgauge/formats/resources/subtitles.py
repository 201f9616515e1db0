"""Subtitles in SRT and WebVTT, whose cues are paired by the time at which they show."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from mtgauge.core.errors import InputError
from mtgauge.formats.bilingual.content import Code
from mtgauge.formats.resources.messages import (
    LINE_END,
    Change,
    Edit,
    Entry,
    Match,
    Resource,
    Unwritable,
    plain,
)
from mtgauge.formats.text import spliced

TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?"
TIMING = re.compile(rf"[ \t]*{TIME}[ \t]*-->[ \t]*{TIME}([ \t].*)?")
LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
BLOCK = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
ENTITY = re.compile(r"&(?!lt;|gt;)#?\w+;")
"""WebVTT's escapes, but for the two that keep text apart from tags."""


class Cue(NamedTuple):
    begins: int
    ends: int
    """In milliseconds."""
    name: str
    settings: str
    start: int
    """Where the cue begins in the file, with its name."""
    text: tuple[int, int]
    """Where its text stands, from the end of its timing."""
    cues: int = 1
    """How many cues it joins."""


class Messages(Resource[Cue]):
    syntax = "subtitles"

    def parse(self) -> Iterator[Entry[Cue]]:
        self._is_vtt = self.suffix == ".vtt"
        lines = list(LINE.finditer(self.text))
        timings = [at for at, line in enumerate(lines) if "-->" in line[1] and _is_timing(line[1])]
        if not timings and self.text.strip() and not self.text.lstrip().startswith("WEBVTT"):
            raise InputError(
                f"{self.name} has no cue with a time, as 00:00:01,000 --> 00:00:02,500."
            )
        heads = [at - 1 if self._is_name(lines, at - 1) else at for at in timings]
        note = self._note([line[1] for line in lines[: heads[0]]]) if heads else ""
        seen: dict[str, int] = {}
        for head, at, stop in zip(heads, timings, [*heads[1:], len(lines)], strict=False):
            if not (timing := TIMING.fullmatch(lines[at][1])):
                raise self.fault(
                    lines[at].start(), "is not a cue's time, as 00:00:01,000 --> 00:00:02,500."
                )
            below = [line[1].strip() for line in lines[at + 1 : stop]]
            # In WebVTT a blank line ends a cue. Players of SRT read on to the next one.
            size = below.index("") if self._is_vtt and "" in below else len(below)
            size = max((n + 1 for n in range(size) if below[n]), default=0)
            text = "\n".join(filter(None, below[:size]))
            cue = Cue(
                _milliseconds(timing.groups()[:4]),
                _milliseconds(timing.groups()[4:8]),
                lines[head][1].strip() if head < at else "",
                (timing[9] or "").rstrip(),
                lines[head].start(),
                (lines[at].end(1), lines[at + size].end(1)),
            )
            time = _time(cue.begins, ".")
            seen[time] = seen.get(time, 0) + 1
            key = time if seen[time] == 1 else f"{time} ({seen[time]})"
            if self._is_vtt:
                text = ENTITY.sub(lambda match: html.unescape(match[0]), text)
            yield Entry((key,), text, min(at + 2, at + 1 + size), cue, note=note)
            note = self._note(below[size:])

    def _is_name(self, lines: Sequence[re.Match[str]], at: int) -> bool:
        """Say whether the line above a timing names its cue, as SRT's number does."""
        name = lines[at][1].strip() if at >= 0 else ""
        begins_block = at <= 0 or not lines[at - 1][1].strip()
        if self._is_vtt:
            return bool(name) and begins_block and not BLOCK.match(name) and "-->" not in name
        return name.lstrip("\ufeff").isdigit()

    def _note(self, lines: Sequence[str]) -> str:
        blocks = "\n".join(lines).strip().split("\n\n")
        return " ".join(blocks[-1][4:].split()) if blocks[-1].startswith("NOTE") else ""

    def pair(self, target: Self, language: str | None) -> tuple[list[Match], list[Entry[Cue]]]:
        """Pair cues with the same times, and join the others that show together."""
        sources, targets = self._cues(), target._cues()
        timed: dict[tuple[int, int], list[Entry[Cue]]] = {}
        for entry in reversed(targets):
            timed.setdefault(entry.place[:2], []).append(entry)
        matches, others = [], []
        for entry in sources:
            if same := timed.get(entry.place[:2]):
                matches.append(Match(entry, same.pop()))
            else:
                others.append(entry)
        left_over = []
        unpaired = [entry for same in timed.values() for entry in same]
        for before, after in _together(others, sorted(unpaired, key=lambda e: e.place)):
            if before:
                matches.append(Match(_joined(before), _joined(after) if after else None))
            else:
                left_over += after
        return sorted(matches, key=lambda match: match.source.place), left_over

    def _cues(self) -> list[Entry[Cue]]:
        return sorted((held[()] for held in self.messages.values()), key=lambda e: e.place[:2])

    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        if match.target and match.target.place.cues > 1:
            raise Unwritable(f"is for {match.target.place.cues} cues together")
        # A blank line would end the cue, and an arrow would begin another.
        text = "\n".join(filter(None, map(str.strip, LINE_END.split(plain(parts)))))
        if self._is_vtt:
            return re.sub(r"&(?!lt;|gt;)", "&amp;", text).replace("-->", "--&gt;")
        return re.sub(r"--+>", "->", text)

    def rewritten(self, changes: Sequence[Change]) -> str:
        cues = self._cues()
        edits = [self._edit(change, cues) for change in changes]
        if not self.text:
            edits[0] = (0, 0, edits[0][2].lstrip())
        return spliced(self.text, edits)

    def _edit(self, change: Change, cues: Sequence[Entry[Cue]]) -> Edit:
        source, target, value = change.match.source, change.match.target, change.value
        if target:
            start, end = target.place.text
            return start, end, f"\n{value}".replace("\n", self.newline)
        cue: Cue = source.place
        times = (_time(time, "." if self._is_vtt else ",") for time in cue[:2])
        is_alike = self.source is not None and self.source.suffix == self.suffix
        name = cue.name if self._is_vtt or cue.name.isdigit() else "0"
        lines = filter(
            None, [name, " --> ".join(times) + (cue.settings if is_alike else ""), value]
        )
        block = "\n".join(lines)
        earlier = bisect_right(cues, cue.begins, key=lambda entry: entry.place.begins)
        if cues and not earlier:
            start = cues[0].place.start
            return start, start, f"{block}\n\n".replace("\n", self.newline)
        return self.lines_after(cues[earlier - 1].place.text[1] if cues else None, f"\n{block}")

    def blank(self, language: str | None) -> str:
        if not self._is_vtt:
            return ""
        header = self.text[: min((e.place.start for e in self._cues()), default=0)]
        # The styles and regions stay, since cues refer to them.
        blocks = re.split(r"\n{2,}", LINE_END.sub("\n", header).strip())
        kept = ["WEBVTT", *(block for block in blocks if block.startswith(("STYLE", "REGION")))]
        return ("\n\n".join(kept) + "\n").replace("\n", self.newline)


def _is_timing(line: str) -> bool:
    """Say whether a line with an arrow is meant as a cue's time, rather than as text."""
    return re.match(r"\s*-?\d+\s*:", line) is not None


def _milliseconds(parts: Sequence[str | None]) -> int:
    hours, minutes, seconds = (int(part or 0) for part in parts[:3])
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + int((parts[3] or "").ljust(3, "0"))


def _time(milliseconds: int, point: str) -> str:
    seconds, rest = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{point}{rest:03}"


Cues = list[Entry[Cue]]


def _together(sources: Cues, targets: Cues) -> Iterator[tuple[Cues, Cues]]:
    """Yield each group of cues that are linked by sharing over half of the shorter one's time."""
    sides: tuple[Cues, Cues] = ([], [])
    in_order = [*((entry, 0) for entry in sources), *((entry, 1) for entry in targets)]
    waiting = sorted(in_order, key=lambda one: one[0].place.begins + one[0].place.ends)
    for at, (entry, side) in enumerate(waiting):
        sides[side].append(entry)
        # The group goes on while the next cue of either side is linked to its last of the other.
        upcoming = {s: e for e, s in reversed(waiting[at + 1 : at + 9])}
        if not any(sides[1 - s] and _linked(e, sides[1 - s][-1]) for s, e in upcoming.items()):
            yield sides
            sides = ([], [])


def _linked(one: Entry[Cue], other: Entry[Cue]) -> bool:
    a, b = one.place, other.place
    shared = min(a.ends, b.ends) - max(a.begins, b.begins)
    return 2 * shared > min(a.ends - a.begins, b.ends - b.begins)


def _joined(entries: Cues) -> Entry[Cue]:
    first, last = entries[0], entries[-1]
    if len(entries) == 1:
        return first
    place = first.place._replace(ends=last.place.ends, text=last.place.text, cues=len(entries))
    return replace(first, text=" ".join(entry.text for entry in entries), place=place, limits=())
