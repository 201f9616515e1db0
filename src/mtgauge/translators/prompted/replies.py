"""Checks a reply line by line."""

import re
from collections.abc import Collection
from typing import NamedTuple

from mtgauge.checks import failures
from mtgauge.checks.placeholders import placeholders
from mtgauge.languages import language_of
from mtgauge.llm.names import language_name
from mtgauge.llm.protocol import Reply
from mtgauge.segments import MAX_CHARACTERS, Flag, Segment
from mtgauge.translators.checked import Layout
from mtgauge.translators.prompted import wrapping
from mtgauge.translators.prompted.alignment import out_of_place
from mtgauge.translators.prompted.prompt import Ask
from mtgauge.translators.prompted.refusals import may_decline, sounds_like_refusal
from mtgauge.translators.protocol import Source

NUMBERED = re.compile(r"\s*(\*\*)?[\[(]?(\d{1,4})[.):\]、．。।](?(1)(?:\*\*)?)(.*)")
LIST_ITEM = re.compile(r"(\d+)[.)]\s")
FIRST_NUMBER = re.compile(r"1[.)] ")
SENTENCE_END = re.compile(r"[.!?](?!\w)|[。！？।]")


REFUSED = "The model refused."
MORE_LINES = "The reply has more lines than the text."


class Draft(NamedTuple):
    """A text that may be the translation."""

    text: str
    framed: bool = True
    """Whether it stood in the frame, or on the numbered line, that the prompt asks for."""
    flags: tuple[Flag, ...] = ()


class Fault(NamedTuple):
    reason: str
    doubtful: str | None = None
    """A text that may be a refusal, and yet may be what the source says."""


def read_reply(reply: Reply, ask: Ask, skipped: Collection[str]) -> list[Draft | Fault]:
    """A draft or a fault for each text of the window. `skipped` names checks to leave out."""
    problem = reply.failure or reply.choices[0].problem
    drafts = Fault(problem) if problem else _split(reply.choices[0].text, ask)
    if isinstance(drafts, Fault):
        return [drafts] * len(ask.window)
    return [vetted(*both, skipped) for both in zip(ask.window, drafts, strict=True)]


def _split(reply: str, ask: Ask) -> list[Draft] | Fault:
    """One fault in the numbering may shift any line, so none of such a reply is used."""
    sources = [source.text.strip() for source in ask.window]
    inside = wrapping.inside_frame(reply, "".join(sources))
    if inside == "":
        return Fault("The reply's frame does not hold one whole translation.")
    reply = inside or reply
    lines = wrapping.unfenced(reply, "".join(sources)).splitlines()
    if len(sources) == 1 and not (ask.numbered and any(map(_is_first, lines))):
        return _single(reply, ask, framed=inside is not None)
    found = {row: match for row, line in enumerate(lines) if (match := NUMBERED.match(line))}
    texts = {int(match[2]): match[3].strip() for match in found.values()}
    if len(found) != len(sources) or sorted(texts) != list(range(1, len(sources) + 1)):
        return Fault("The reply's lines do not match the text's.")
    ordered, end = [texts[number] for number in sorted(texts)], max(found)
    stray = [
        row for row in range(min(found), len(lines)) if row not in found and lines[row].strip()
    ]
    if stray and not (stray[0] > end + 1 and _is_whole(found[end], sources, lines[stray[0]])):
        return Fault(MORE_LINES)
    if not all(ordered):
        return Fault("The reply leaves a line empty.")
    if len(sources) > 1 and out_of_place(sources, ordered):
        return Fault("The reply's lines are out of place.")
    for number, (source, text) in enumerate(zip(sources, ordered, strict=True), 1):
        # A model may take a list item's own number for ours.
        item = LIST_ITEM.match(source)
        if item and item[1] == str(number) and _count(number, text) < _count(number, source):
            ordered[number - 1] = item[0] + text
    return list(map(Draft, ordered))


def _count(number: int, text: str) -> int:
    return list(map(int, re.findall(r"\d{1,9}", text))).count(number)


def _is_first(line: str) -> bool:
    """Numbered 1, unlike "1.5 million"."""
    found = NUMBERED.match(line)
    return found is not None and int(found[2]) == 1 and not found[3][:1].isdigit()


def _is_whole(last: re.Match[str], sources: list[str], following: str) -> bool:
    """Whether the paragraph after the last line is talk, and not the rest of that line."""
    ends, due = (len(SENTENCE_END.findall(t)) for t in (last[3], sources[int(last[2]) - 1]))
    return ends >= due or wrapping.REMARK.match(following) is not None


def _single(reply: str, ask: Ask, framed: bool) -> list[Draft] | Fault:
    """A reply with no number. What is in doubt gets a second try, where a number settles it."""
    source = ask.window[0]
    text = "\n".join(wrapping.without_talk(reply, source.text))
    due, given = Layout.of(source.text), Layout.of(text)
    # Wrapped prose may grow by a line, but a note adds a paragraph or starts with a label.
    wraps = due.wrapped and text.count(":") <= source.text.count(":")
    if given.paragraphs > due.paragraphs or (given.lines > due.lines and not wraps):
        return Fault(MORE_LINES)
    if not ask.last and FIRST_NUMBER.match(text) and "1" not in source.text:
        return Fault("The reply is numbered.", FIRST_NUMBER.sub("", text, count=1))
    return [Draft(text, framed)]


def vetted(source: Source, draft: Draft, skipped: Collection[str]) -> Draft | Fault:
    """The draft without labels and quotation marks, or why it is of no use even to a reviewer."""
    own = source.text.strip()
    text = wrapping.bare(draft.text, own, language_name(language_of(source.pair.target)))
    if failures.is_blank(text) or len(source.framed(text)) > MAX_CHARACTERS:
        return Fault("The reply holds no translation of a fit length.")
    fault = _fault(source.with_translation(text), skipped)
    if sounds_like_refusal(text) and not may_decline(own):
        return Fault(REFUSED, None if fault else text)
    if wrapping.has_note(text, own):
        return Fault("The reply adds a note to the translation.")
    return fault or Draft(text, draft.framed)


def _fault(segment: Segment, skipped: Collection[str]) -> Fault | None:
    if _skips_lines(segment):
        return Fault("The reply leaves out lines of the text.")
    same = failures.TOKEN.findall(segment.translation) == failures.TOKEN.findall(segment.source)
    flag = failures.empty(segment) or (same and failures.copied(segment)) or placeholders(segment)
    return Fault(flag.detail) if flag and flag.name not in skipped else None


def _skips_lines(segment: Segment) -> bool:
    """Fewer lines alone may be the same text, wrapped in another way."""
    sides = segment.source, segment.translation
    due, given = (sum(bool(line.strip()) for line in side.splitlines()) for side in sides)
    flag = failures.length(segment) if given < due else None
    return flag is not None and flag.name == "too-short"
