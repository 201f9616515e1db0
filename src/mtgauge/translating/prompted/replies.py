"""Reads a model's reply: takes each translation out of it, or says why it holds none.

A chat model wraps a translation in introductions, labels, quotation marks and notes. These are
removed, but never anything that the source could account for.
"""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from mtgauge.checks import failures
from mtgauge.checks.placeholders import placeholders
from mtgauge.core.languages import language_of
from mtgauge.core.segments import MAX_CHARACTERS, Flag, Segment
from mtgauge.core.text import TOKEN, count_sentence_ends, is_blank
from mtgauge.models.llm.protocol import Reply
from mtgauge.models.llm.text import language_name
from mtgauge.models.retrieval import terms
from mtgauge.translating.checks import LineCounts
from mtgauge.translating.prompted.prompt import WindowQuery
from mtgauge.translating.prompted.refusals import TRANSLAT, may_decline, sounds_like_refusal
from mtgauge.translating.protocol import Source
from mtgauge.translating.user_prompt import UserPrompt

NUMBERED = re.compile(r"\s*(\*\*)?[\[(]?(\d{1,4})[.):\]、．。।](?(1)(?:\*\*)?)(.*)")
LIST_ITEM = re.compile(r"(\d+)[.)]\s")
FIRST_NUMBER = re.compile(r"1[.)] ")
REFUSED = "The model refused."
MISMATCH = "The reply's lines do not match the text's."
OUT_OF_PLACE = "The reply's lines are out of place."
MORE_LINES = "The reply has more lines than the text."

FENCED = re.compile(r"^```[\w-]*[ \t]*\n(.*?)\n?```", re.DOTALL | re.MULTILINE)
RULE = re.compile(r"[-=*_#]{3,}")
COLON = re.compile("[:：]")
EAGER = r"(?:sure|certainly|of course|okay|absolutely)(?: thing)?[,.!]+ ?"
PREAMBLE = re.compile(rf"{EAGER}|here(?:'s|’s| is| are)\b|translat|übersetz|tradu|翻[译譯訳]", re.I)
LABEL = (
    rf"\**(?:{EAGER})?(?:here(?:'s|’s| is)[^:]{{{{0,60}}}}translat[^:]{{{{0,40}}}}"
    r"|(?:the )?(?:{0} )?translat(?:ion|ed text)(?: (?:in|into|to) {0}| \({0}\))?(?: is)?"
    r"|(?:in )?{0}(?:,? (?:that|this|it) (?:is|would be))?)\**:\**\s*"
)
REMARK = re.compile(
    r"[(\[*_ ]*(?:(?:translator'?s? )?notes?\b|explanation|please note|alternative|let me know"
    r"|(?:i )?hope th|if you (?:need|have|would|want)|would you like|feel free"
    r"|th(?:is|e) translat)",
    re.I,
)
END_NOTE = re.compile(r" [(\[](?:translator's )?note: [^()\[\]]*[)\]]$", re.I)
QUOTES = '"“”„«»「」『』'
QUOTED = re.compile(rf"[{QUOTES}]([^{QUOTES}]+)[{QUOTES}]|\*\*([^*]+)\*\*|`+([^`]+)`+")
OPENING = re.compile(r"<\s*translation\s*>", re.I)
CLOSING = re.compile(r"<\s*/\s*translation\s*>", re.I)
BRACKET = re.compile(r"[(\[（【]")
LAST_BRACKET = re.compile(
    r"([.!?。！？।]?)[\s\"“”»*_]{0,4}[(\[（【]([^()\[\]（）【】]{8,})[)\]）】][.。*_]*$"
)
LATER_LABEL = re.compile(
    r"(?:\w{3}[.!?]\s|[。！？।])[\s*_—–-]{0,4}\w+(?: \w+){0,2}[* ]{0,2}(?::[\s*]|：)"
)
FIRST_LABEL = re.compile(r"[^:：.!?\n]{2,60}(?::[\s*]|：)")
QUOTING = re.compile(rf"[{QUOTES}'‘;—–]| - ")
"""Marks of a source that a translation may turn into a colon or brackets."""

SWAP_GAIN = 3.0
"""How much better two lines must fit the other way round. A false alarm costs only requests."""
SHARED_TERM = 2.0
MIN_REPEATED_TERMS = 5


class Draft(NamedTuple):
    """A text that may be the translation."""

    text: str
    framed: bool = True
    """Whether it stood in the frame, or on the numbered line, that the prompt asks for."""
    flags: tuple[Flag, ...] = ()


class Rejection(NamedTuple):
    """Why a reply gives no translation for a source."""

    reason: str
    suspect: str | None = None
    """A text that may be a refusal, and yet may be what the source says."""


def read_reply(
    reply: Reply, query: WindowQuery, skipped: Collection[str], prompt: UserPrompt | None = None
) -> list[Draft | Rejection]:
    """Return a result for each source of the window. `skipped` names checks to leave out.

    `prompt` is the user's own, if that asked for the reply.
    """
    problem = reply.failure or reply.choices[0].problem
    drafts = Rejection(problem) if problem else _split(reply.choices[0].text, query, prompt)
    if isinstance(drafts, Rejection):
        return [drafts] * len(query.window)
    return [validate(*both, skipped) for both in zip(query.window, drafts, strict=True)]


def _split(reply: str, query: WindowQuery, prompt: UserPrompt | None) -> list[Draft] | Rejection:
    """Return one draft a source. An error in the numbering may shift any line, and rejects all."""
    sources = [source.text.strip() for source in query.window]
    inside = _inside_frame(reply, "".join(sources))
    if inside == "":
        return Rejection("The reply's frame does not hold one whole translation.")
    reply = inside or reply
    if prompt and len(sources) > 1:
        return _unnumbered(reply, sources)
    if prompt:
        return _single(_without_echo(reply, sources[0], prompt.separator), query, bool(inside))
    lines = _unfenced(reply, "".join(sources)).splitlines()
    if len(sources) == 1 and not (query.numbered and any(map(_is_first, lines))):
        return _single(reply, query, framed=inside is not None)
    numbered = {row: match for row, line in enumerate(lines) if (match := NUMBERED.match(line))}
    texts = {int(match[2]): match[3].strip() for match in numbered.values()}
    if len(numbered) != len(sources) or sorted(texts) != list(range(1, len(sources) + 1)):
        return Rejection(MISMATCH)
    ordered, end = [texts[number] for number in sorted(texts)], max(numbered)
    stray = [
        row
        for row in range(min(numbered), len(lines))
        if row not in numbered and lines[row].strip()
    ]
    if stray and not (stray[0] > end + 1 and _is_whole(numbered[end], sources, lines[stray[0]])):
        return Rejection(MORE_LINES)
    if not all(ordered):
        return Rejection("The reply leaves a line empty.")
    if len(sources) > 1 and _out_of_place(sources, ordered):
        return Rejection(OUT_OF_PLACE)
    for number, (source, text) in enumerate(zip(sources, ordered, strict=True), 1):
        # A model may take a list item's own number for ours.
        item = LIST_ITEM.match(source)
        if item and item[1] == str(number) and _count(number, text) < _count(number, source):
            ordered[number - 1] = item[0] + text
    return list(map(Draft, ordered))


def _unnumbered(reply: str, sources: list[str]) -> list[Draft] | Rejection:
    """Read the reply to a window of plain lines, which only their count and fit vouch for."""
    lines = _without_commentary(reply, "\n".join(sources))
    texts = [line.strip() for line in lines if line.strip()]
    if len(texts) != len(sources):
        return Rejection(MISMATCH)
    return Rejection(OUT_OF_PLACE) if _out_of_place(sources, texts) else list(map(Draft, texts))


def _without_echo(reply: str, source: str, separator: str) -> str:
    """Return what completes `source =>`.

    A chat model may repeat that line, and a completion model may go on with pairs of its own.
    """
    if not separator:
        return reply
    _, echo, rest = reply.partition(f"{source} {separator}")
    reply = rest if echo else reply
    if separator in source:
        return reply
    first, *later = reply.strip().removeprefix(separator).split("\n")
    return "\n".join([first, *takewhile(lambda line: separator not in line, later)])


def _count(number: int, text: str) -> int:
    return list(map(int, re.findall(r"\d{1,9}", text))).count(number)


def _is_first(line: str) -> bool:
    """Say whether a line is numbered 1, which "1.5 million" is not."""
    match = NUMBERED.match(line)
    return match is not None and int(match[2]) == 1 and not match[3][:1].isdigit()


def _is_whole(last: re.Match[str], sources: list[str], following: str) -> bool:
    """Say whether the paragraph after the last line is commentary, and not the rest of it."""
    ends, expected = (count_sentence_ends(t) for t in (last[3], sources[int(last[2]) - 1]))
    return ends >= expected or REMARK.match(following) is not None


def _single(reply: str, query: WindowQuery, framed: bool) -> list[Draft] | Rejection:
    """Read a reply with no number. An unclear one is rejected, so that a numbered try follows."""
    source = query.window[0]
    text = "\n".join(_without_commentary(reply, source.text))
    expected, actual = LineCounts.of(source.text), LineCounts.of(text)
    # Wrapped prose may grow by a line, but a note adds a paragraph or starts with a label.
    wraps = expected.wrapped and text.count(":") <= source.text.count(":")
    if actual.paragraphs > expected.paragraphs or (actual.lines > expected.lines and not wraps):
        return Rejection(MORE_LINES)
    if not query.is_last_try and FIRST_NUMBER.match(text) and "1" not in source.text:
        return Rejection("The reply is numbered.", FIRST_NUMBER.sub("", text, count=1))
    return [Draft(text, framed)]


def validate(source: Source, draft: Draft, skipped: Collection[str]) -> Draft | Rejection:
    """Return the draft without labels and quotation marks, or why even a reviewer cannot use it."""
    original = source.text.strip()
    text = _unwrapped(draft.text, original, language_name(language_of(source.pair.target)))
    if is_blank(text) or len(source.restore(text)) > MAX_CHARACTERS:
        return Rejection("The reply holds no translation of a fit length.")
    rejection = _check(source.with_translation(text), skipped)
    if sounds_like_refusal(text) and not may_decline(original):
        return Rejection(REFUSED, None if rejection else text)
    if _has_note(text, original):
        return Rejection("The reply adds a note to the translation.")
    return rejection or Draft(text, draft.framed)


def _check(segment: Segment, skipped: Collection[str]) -> Rejection | None:
    if _skips_lines(segment):
        return Rejection("The reply leaves out lines of the text.")
    same = TOKEN.findall(segment.translation) == TOKEN.findall(segment.source)
    flag = (
        segment.checked(failures.empty)
        or (same and segment.checked(failures.copied))
        or placeholders(segment)
    )
    return Rejection(flag.detail) if flag and flag.name not in skipped else None


def _skips_lines(segment: Segment) -> bool:
    """Say whether lines are missing. Fewer lines alone may be the same text, wrapped otherwise."""
    sides = segment.source, segment.translation
    expected, actual = (sum(bool(line.strip()) for line in side.splitlines()) for side in sides)
    flag = segment.checked(failures.length) if actual < expected else None
    return flag is not None and flag.name == "too-short"


def _out_of_place(sources: Sequence[str], translations: Sequence[str]) -> bool:
    """Say whether one translation stands for two different texts, or two fit better swapped.

    Fit is that of lengths, as in Gale and Church (1993), and of the names and numbers that only
    one of the sources has. Lines alike in both cannot be told apart.
    """
    words, answers = ([set(terms(text)) for text in side] for side in (sources, translations))
    first: dict[str, set[str]] = {}
    for source_terms, answer, text in zip(words, answers, translations, strict=True):
        other = first.setdefault(text, source_terms)
        is_unlike = 2 * len(source_terms & other) < len(source_terms | other)
        if len(answer) >= MIN_REPEATED_TERMS and is_unlike:
            return True

    lengths, written = (np.array([len(t) for t in side], float) for side in (sources, translations))
    written *= lengths.sum() / written.sum()
    # misfit[i, j]: of source i with translation j.
    misfit = (lengths[:, None] - written) ** 2 / (6.8 * (lengths[:, None] + written))
    owners: dict[str, int | None] = {}
    for row, source_terms in enumerate(words):
        for word in source_terms:
            if len(word) > 3 or word.isdigit():
                owners[word] = None if word in owners else row
    for column, answer in enumerate(answers):
        for word in answer:
            if (owner := owners.get(word)) is not None:
                misfit[owner, column] -= SHARED_TERM
    kept = misfit.diagonal()
    return bool((kept[:, None] + kept - misfit - misfit.T).max() > SWAP_GAIN)


def _inside_frame(reply: str, source: str) -> str | None:
    """Return what stands between the frame's tags, which is empty if they are not one pair.

    None means that the reply has no such tags, apart from any that the source has as text.
    """
    source_openings, source_closings = (len(tag.findall(source)) for tag in (OPENING, CLOSING))
    openings, closings = (list(tag.finditer(reply)) for tag in (OPENING, CLOSING))
    more = len(openings) - source_openings, len(closings) - source_closings
    if max(more) <= 0:
        return None
    return reply[openings[0].end() : closings[-1].start()].strip() if more == (1, 1) else ""


def _has_note(text: str, source: str) -> bool:
    """Say whether a note or a label shares a line with the translation.

    Its shape tells in any language: a bracket or a colon that the source lacks, which is set apart
    from the sentences.
    """
    more_colons = len(COLON.findall(text)) > len(COLON.findall(source))
    more_brackets = len(BRACKET.findall(text)) > len(BRACKET.findall(source))
    last = LAST_BRACKET.search(text[-1000:]) if more_brackets else None
    if last and (last[1] or (more_colons and FIRST_LABEL.match(last[2]))):
        return True
    if not more_colons:
        return False
    label = FIRST_LABEL.match(text)
    if label and TRANSLAT.search(label[0]) and not TRANSLAT.search(source):
        return True
    return not QUOTING.search(source) and LATER_LABEL.search(text) is not None


def _unfenced(reply: str, source: str) -> str:
    blocks = [] if "```" in source else FENCED.findall(reply)
    return str(blocks[0]) if len(blocks) == 1 else reply


def _without_commentary(reply: str, source: str) -> list[str]:
    """Return the reply's lines, less an introduction and closing remarks that the source lacks."""
    lines = _unfenced(reply, source).strip().splitlines()
    expected = sum(bool(line.strip()) for line in source.splitlines())
    filled = [n for n, line in enumerate(lines) if line.strip()]
    if not RULE.search(source):
        filled = [n for n in filled if not RULE.fullmatch(lines[n].strip())]
    while len(filled) > expected and _introduces(lines[filled[0]], source):
        del filled[0]
    remark = next((i for i in range(expected, len(filled)) if REMARK.match(lines[filled[i]])), None)
    # Only a remark that is set apart, since a translation's own second sentence may start so.
    if remark and (filled[remark] > filled[remark - 1] + 1 or not COLON.search(source)):
        del filled[remark:]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _introduces(line: str, source: str) -> bool:
    if not COLON.fullmatch(line.rstrip("* ")[-1:]):
        return False
    return not COLON.search(source) or PREAMBLE.search(line) is not None


def _unwrapped(text: str, source: str, language: str) -> str:
    """Return the text without a label, a closing note, or marks around the whole."""
    if len(COLON.findall(text)) > len(COLON.findall(source)):
        if label := re.match(LABEL.format(re.escape(language)), text, re.I):
            text = text[label.end() :]
        if not re.search(r"[(\[（]", source):
            text = END_NOTE.sub("", text)
    marked = source[0] in f"{QUOTES}'‘‚‹*`-–—" or source[-1] in f"{QUOTES}*`"
    if not marked and (inner := QUOTED.fullmatch(text.strip())):
        text = inner[inner.lastindex or 0]
    return text.strip()
