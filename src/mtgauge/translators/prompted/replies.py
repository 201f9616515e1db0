"""Checks a reply line by line."""

import re
from typing import NamedTuple

from mtgauge.checks import failures
from mtgauge.checks.placeholders import placeholders
from mtgauge.languages import language_of
from mtgauge.llm.names import language_name
from mtgauge.llm.protocol import Reply
from mtgauge.segments import MAX_CHARACTERS, Segment
from mtgauge.translators.prompted import wrapping
from mtgauge.translators.prompted.alignment import out_of_place
from mtgauge.translators.prompted.prompt import Ask
from mtgauge.translators.prompted.refusals import sounds_like_refusal
from mtgauge.translators.prompted.windows import has_lines
from mtgauge.translators.protocol import Source

NUMBERED = re.compile(r"\s*(\*\*)?[\[(]?(\d{1,4})[.):\]、．。।](?(1)(?:\*\*)?)(.*)")
LIST_ITEM = re.compile(r"(\d+)[.)]\s")
FIRST_NUMBER = re.compile(r"1[.)] ")
SENTENCE_END = re.compile(r"[.!?](?!\w)|[。！？।]")


class Fault(NamedTuple):
    reason: str
    doubtful: str | None = None
    """English that reads as a refusal, and yet may be what the source says."""


def read_reply(reply: Reply, ask: Ask) -> list[str | Fault]:
    """A translation or a fault for each text of the window."""
    problem = reply.failure or reply.choices[0].problem
    texts = Fault(problem) if problem else _split(reply.choices[0].text, ask)
    if isinstance(texts, Fault):
        return [texts] * len(ask.window)
    return list(map(_checked, ask.window, texts))


def _split(reply: str, ask: Ask) -> list[str] | Fault:
    """One fault in the numbering may shift any line, so none of such a reply is used."""
    sources = [source.text.strip() for source in ask.window]
    lines = wrapping.unfenced(reply, "".join(sources)).splitlines()
    if len(sources) == 1 and not (ask.numbered and any(map(_is_first, lines))):
        return _single(reply, ask)
    found = {row: match for row, line in enumerate(lines) if (match := NUMBERED.match(line))}
    texts = {int(match[2]): match[3].strip() for match in found.values()}
    if len(found) != len(sources) or sorted(texts) != list(range(1, len(sources) + 1)):
        return Fault("The reply's lines do not match the text's.")
    ordered, end = [texts[number] for number in sorted(texts)], max(found)
    stray = [
        row for row in range(min(found), len(lines)) if row not in found and lines[row].strip()
    ]
    if stray and not (stray[0] > end + 1 and _is_whole(found[end], sources, lines[stray[0]])):
        return Fault("The reply has more lines than the text.")
    if not all(ordered):
        return Fault("The reply leaves a line empty.")
    if len(sources) > 1 and out_of_place(sources, ordered):
        return Fault("The reply's lines are out of place.")
    for number, (source, text) in enumerate(zip(sources, ordered, strict=True), 1):
        # A model may take a list item's own number for ours.
        item = LIST_ITEM.match(source)
        if item and item[1] == str(number) and _count(number, text) < _count(number, source):
            ordered[number - 1] = item[0] + text
    return ordered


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


def _single(reply: str, ask: Ask) -> list[str] | Fault:
    """A reply with no number. What is in doubt gets a second try, where a number settles it."""
    source = ask.window[0]
    lines = wrapping.without_talk(reply, source.text)
    text = "\n".join(lines)
    if len(lines) > 1 and not has_lines(source):
        return Fault("The reply has more lines than the text.")
    if not ask.last and FIRST_NUMBER.match(text) and "1" not in source.text:
        return Fault("The reply is numbered.")
    return [text]


def _checked(source: Source, text: str) -> str | Fault:
    own = source.text.strip()
    text = wrapping.bare(text, own, language_name(language_of(source.pair.target)))
    if failures.is_blank(text) or len(source.framed(text)) > MAX_CHARACTERS:
        return Fault("The reply holds no translation of a fit length.")
    fault = _fault(source.with_translation(text))
    if sounds_like_refusal(text) and not sounds_like_refusal(own):
        english = language_of(source.pair.target) == "en"
        return Fault("The model refused.", text if english and not fault else None)
    return fault or text


def _fault(segment: Segment) -> Fault | None:
    if _skips_lines(segment):
        return Fault("The reply leaves out lines of the text.")
    same = failures.TOKEN.findall(segment.translation) == failures.TOKEN.findall(segment.source)
    flag = failures.empty(segment) or (same and failures.copied(segment)) or placeholders(segment)
    return Fault(flag.detail) if flag else None


def _skips_lines(segment: Segment) -> bool:
    """Fewer lines alone may be the same text, wrapped in another way."""
    sides = segment.source, segment.translation
    due, given = (sum(bool(line.strip()) for line in side.splitlines()) for side in sides)
    flag = failures.length(segment) if given < due else None
    return flag is not None and flag.name == "too-short"
