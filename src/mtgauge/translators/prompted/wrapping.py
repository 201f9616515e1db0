"""Takes a translation out of what a chat model puts around it.

Nothing is removed that the source could account for.
"""

import re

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
TRANSLAT = re.compile(
    r"translat|übersetz|tradu[cçzkit]|vertal|översätt|oversæt|oversett|käännö|tłumacz|překlad"
    r"|fordítás|çeviri|terjemah|перевод|переклад|превод|μετάφρασ|ترجم|תרגום|अनुवाद|翻[译譯訳]"
    r"|[译譯訳]文|번역",
    re.I,
)
QUOTING = re.compile(rf"[{QUOTES}'‘;—–]| - ")
"""Marks of a source that a translation may turn into a colon or brackets."""


def inside_frame(reply: str, source: str) -> str | None:
    """What stands between the frame's tags: None if there are none, and empty if they are not
    one pair. Such tags of the source's own are text."""
    own_openings, own_closings = (len(tag.findall(source)) for tag in (OPENING, CLOSING))
    openings, closings = (list(tag.finditer(reply)) for tag in (OPENING, CLOSING))
    more = len(openings) - own_openings, len(closings) - own_closings
    if max(more) <= 0:
        return None
    return reply[openings[0].end() : closings[-1].start()].strip() if more == (1, 1) else ""


def has_note(text: str, source: str) -> bool:
    """Whether a note or a label shares a line with the translation. Its shape tells, in any
    language: a bracket or a colon that the source lacks, set apart from the sentences."""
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


def unfenced(reply: str, source: str) -> str:
    blocks = [] if "```" in source else FENCED.findall(reply)
    return str(blocks[0]) if len(blocks) == 1 else reply


def without_talk(reply: str, source: str) -> list[str]:
    """The reply's lines, less an introduction and closing remarks that the source lacks."""
    lines = unfenced(reply, source).strip().splitlines()
    due = sum(bool(line.strip()) for line in source.splitlines())
    filled = [n for n, line in enumerate(lines) if line.strip()]
    if not RULE.search(source):
        filled = [n for n in filled if not RULE.fullmatch(lines[n].strip())]
    while len(filled) > due and _introduces(lines[filled[0]], source):
        del filled[0]
    remark = next((i for i in range(due, len(filled)) if REMARK.match(lines[filled[i]])), None)
    # Only a remark that is set apart, since a translation's own second sentence may start so.
    if remark and (filled[remark] > filled[remark - 1] + 1 or not COLON.search(source)):
        del filled[remark:]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _introduces(line: str, source: str) -> bool:
    if not COLON.fullmatch(line.rstrip("* ")[-1:]):
        return False
    return not COLON.search(source) or PREAMBLE.search(line) is not None


def bare(text: str, source: str, language: str) -> str:
    """Without a label, a closing note, or marks around the whole."""
    if len(COLON.findall(text)) > len(COLON.findall(source)):
        if label := re.match(LABEL.format(re.escape(language)), text, re.I):
            text = text[label.end() :]
        if not re.search(r"[(\[（]", source):
            text = END_NOTE.sub("", text)
    marked = source[0] in f"{QUOTES}'‘‚‹*`-–—" or source[-1] in f"{QUOTES}*`"
    if not marked and (inner := QUOTED.fullmatch(text.strip())):
        text = inner[inner.lastindex or 0]
    return text.strip()
