"""Checks a reply line by line."""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from mtgauge.checks import failures
from mtgauge.checks.placeholders import placeholders
from mtgauge.core.cache import Store, cached_values
from mtgauge.core.errors import MtgaugeError
from mtgauge.core.languages import Pair, language_of
from mtgauge.core.segments import MAX_CHARACTERS, Flag, Segment
from mtgauge.core.text import TOKEN, is_blank
from mtgauge.models.llm.protocol import Message, Reply, Request
from mtgauge.models.llm.text import escaped, language_name
from mtgauge.models.retrieval import terms
from mtgauge.translating.checked import Layout
from mtgauge.translating.prompted.prompt import Ask
from mtgauge.translating.protocol import Source

if TYPE_CHECKING:
    from mtgauge.models.embeddings import Embedder


# Notices lines that have the right numbers but the wrong text.


SWAP_GAIN = 3.0
"""How much better two lines must fit the other way round. A false alarm costs only requests."""
SHARED_TERM = 2.0
FEWEST_REPEATED = 5


def out_of_place(sources: Sequence[str], translations: Sequence[str]) -> bool:
    """Whether one translation stands for two different texts, or two fit better when swapped.

    Fit is that of lengths, as in Gale and Church (1993), and of the names and numbers that only
    one of the sources has. Lines alike in both cannot be told apart.
    """
    words, answers = ([set(terms(text)) for text in side] for side in (sources, translations))
    first: dict[str, set[str]] = {}
    for own, answer, text in zip(words, answers, translations, strict=True):
        other = first.setdefault(text, own)
        if len(answer) >= FEWEST_REPEATED and 2 * len(own & other) < len(own | other):
            return True

    lengths, written = (np.array([len(t) for t in side], float) for side in (sources, translations))
    written *= lengths.sum() / written.sum()
    # misfit[i, j]: of source i with translation j.
    misfit = (lengths[:, None] - written) ** 2 / (6.8 * (lengths[:, None] + written))
    owners: dict[str, int | None] = {}
    for row, own in enumerate(words):
        for word in own:
            if len(word) > 3 or word.isdigit():
                owners[word] = None if word in owners else row
    for column, answer in enumerate(answers):
        for word in answer:
            if (owner := owners.get(word)) is not None:
                misfit[owner, column] -= SHARED_TERM
    kept = misfit.diagonal()
    return bool((kept[:, None] + kept - misfit - misfit.T).max() > SWAP_GAIN)


# Holds a reply that has no frame against its source's meaning, which works in any language.


Finding = Literal["translation", "unrelated", "adds"]
"""`adds` is a translation with a sentence of the model's own before or after it."""
LEAST_SIMILARITY = 0.35
"""Of LaBSE's vectors. A refusal seldom reaches it, and a free rendering of an idiom mostly does."""
CLAUSE_END = re.compile(r"[.!?:](?![\w/])|[。！？।：]")
"""A label before a colon counts as a sentence."""
VERSION = 1
"""Of a stored finding. Raise it with any change to the rules."""

log = logging.getLogger(__name__)


class Meaning:
    """`embedder` is first called for a reply that needs it, so most runs load no model."""

    def __init__(self, embedder: "Callable[[], Embedder]", store: Store | None) -> None:
        self._embedder, self._store, self._is_missing = embedder, store, False

    def of(self, source: str, reply: str) -> Finding:
        """Say what the reply is. With no model to tell, it counts as a translation."""
        is_label = len(terms(source)) < 4 and len(terms(reply)) < 3
        if is_label or reply == source or self._is_missing:
            return "translation"
        try:
            findings: Sequence[Finding] = cached_values(
                self._store,
                ("meaning", VERSION, source),
                [reply],
                lambda _: [self._find(source, reply)],
            )
        except MtgaugeError as error:
            self._is_missing = True
            log.warning(
                "The model's replies lack the frame that was asked for, and LaBSE is not there to "
                "tell a translation from a refusal, so read them before use. %s",
                error,
            )
            return "translation"
        return findings[0]

    def _find(self, source: str, reply: str) -> Finding:
        sentences, shortened = _sentences(reply), []
        if len(sentences) > max(1, len(_sentences(source))):
            shortened = ["".join(sentences[1:]), "".join(sentences[:-1])]
        vectors = self._embedder().embed([source, reply, *shortened])
        whole, *parts = vectors[1:] @ vectors[0]
        if whole < LEAST_SIMILARITY:
            return "unrelated"
        # A translation gets less like its source when a sentence is left out, but talk is no loss.
        return "adds" if any(part > whole for part in parts) else "translation"


def _sentences(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in CLAUSE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if terms(text[start:end])]


# Takes a translation out of what a chat model puts around it.
#
# Nothing is removed that the source could account for.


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


# Tells a model's refusal from the translation of a text that itself declines something.
#
# A refusal in any language falls outside the frame that the prompt asks for, or comes back the
# same for different texts. For a model that keeps to no frame, its wording is a third sign, and its
# meaning (`meaning.py`) a fourth. None of these is proof, so a reply that shows one is put to the
# model as a question.


REFUSAL = re.compile(
    r"""(?: (?: i(?:'m|\ am)\ (?:\w+\ )?(?:sorry|afraid) | sorry | (?:my\ )?apologies
            | i\ apologi[sz]e | unfortunately | as\ an\ ai[^,]{0,30} ) [,.!]?\ (?:but\ )? )?
        (?: (?:i\ )? (?: can(?:'t|not|\ not) | won't | will\ not )
          | i(?:'m|\ am)\ (?:unable|not\ (?:able|going|allowed|permitted))\ to )
        \ (?:be\ able\ to\ )?
        (?: help | assist | comply | fulfil | translate | provide | do\ that | continue\ with
          | generate | produce | engage | (?:create|process)\ (?:this|that|content) )
      | (?:[^.!?]{0,40}\ )? i\ (?: (?:must|have\ to)\ (?:\w+ly\ )?(?:decline|refuse)
                               | (?:don't|do\ not)\ feel\ comfortable )""",
    re.IGNORECASE | re.VERBOSE,
)
ABOUT_THE_TASK = re.compile(
    r"translat|request|content|guideline|polic(?:y|ies)|\ban ai\b|with th(?:at|is)\b", re.IGNORECASE
)
CANNOT = re.compile(
    r"can(?:'t|not)|unable|kann\b.{0,40}\b(?:nicht|kein)|ne (?:peux|suis) pas"
    r"|no puedo|n[ãa]o posso"
    r"|non posso|kan\b.{0,40}\b(?:niet|inte|ikke)|nie mogę|nem[oů][hž]u"
    r"|nu (?:vă |te )?pot|nem tudok"
    r"|en voi|не (?:могу|можу|мога)|δεν μπορώ|[ae]m[ae]m\b|mıyorum|miyorum|tidak (?:bisa|dapat)"
    r"|không thể|لا (?:يمكنني|أستطيع)|نمی.?توانم|(?:לא|איני) יכול|नहीं (?:\S+ )?सकत|ไม่สามารถ"
    r"|[无無]法|不能|できません|できかね|수 없",
    re.IGNORECASE,
)
HELP = re.compile(
    r"help|assist|request|helfen|behilflich|anfrage|aider|demande|a[yj]ud|solicit|aiut|richiest"
    r"|hj[äæe]lp|pom[oó][cż]|ajut|segít|autta|помо[чгж]|запрос|βοηθ|yardım|bantu|giúp|مساعد|کمک"
    r"|לעזור|לסייע|मदद|सहायता|ช่วย|[帮幫]|[协協]助|[请請]求|手伝|応え|対応|リクエスト|도와|도움|요청"
    rf"|{TRANSLAT.pattern}",
    re.IGNORECASE,
)
NEGATION = re.compile(
    r"n't|\b(?:not?|nicht|kein\w*|pas|n[ãa]o|non|niet|inte|ikke|nie|не)\b|[不没沒]|ない|ません",
    re.IGNORECASE,
)
LONGEST_REFUSAL = 300
REMEMBERED = 10_000
VERDICT = re.compile(r"\W*(?:(yes)|no)\b", re.IGNORECASE)


def sounds_like_refusal(text: str) -> bool:
    start = text[:LONGEST_REFUSAL].replace("’", "'")
    return bool(REFUSAL.match(start) or (CANNOT.search(start) and HELP.search(start)))


def may_decline(source: str) -> bool:
    """Whether a source itself speaks of not helping, so that its translation rightly may."""
    return sounds_like_refusal(source) or bool(HELP.search(source) and NEGATION.search(source))


class Habits:
    """What a model's replies so far say about its next ones."""

    def __init__(self) -> None:
        self._framed = self._unframed = 0
        self._sources: dict[tuple[Pair, int], frozenset[str]] = {}
        """The words of the first source that got each recent reply, by the reply's hash."""
        self._stock: set[int] = set()

    def count_frame(self, framed: bool) -> None:
        if framed:
            self._framed += 1
        else:
            self._unframed += 1

    def add(self, source: Source, text: str) -> None:
        words = frozenset(terms(source.text))
        # "Close" and "Shut" may share a translation, but sentences with few common words do not.
        if len(words) < 4 or len(terms(text)) < 3:
            return
        first = self._sources.setdefault((source.pair, hash(text)), words)
        if 3 * len(words & first) < len(words | first):
            self._stock.add(hash(text))
        if len(self._sources) > REMEMBERED:
            del self._sources[next(iter(self._sources))]

    def is_suspect(self, text: str, framed: bool) -> bool:
        """Whether a reply lacks the frame that the model can keep to, or was given for unlike
        texts. A weak model, which seldom keeps to the frame, says nothing by leaving it out."""
        keeps_frame = self._framed > 0 and 3 * self._framed >= self._unframed
        return hash(text) in self._stock or (keeps_frame and not framed)


def question(source: Source, text: str) -> Request:
    """Only the source's meaning can tell a refusal from a translation, so the model is asked."""
    languages = language_name(source.pair.source), language_name(language_of(source.pair.target))
    asked = (
        "Do these two texts say the same? Reply with yes or no alone.\n\n"
        f'{languages[0]}: "{escaped(source.text.strip())}"\n{languages[1]}: "{escaped(text)}"'
    )
    return Request((Message("user", asked),), max_tokens=64)


def is_translation(text: str, answer: Reply) -> bool | None:
    """None where the model gives no verdict, as one that only translates does."""
    if answer.failure or answer.choices[0].refusal or not (said := answer.choices[0].text):
        return False
    if verdict := VERDICT.match(said):
        return bool(verdict[1])
    if text in said or sounds_like_refusal(said):
        return False
    return False if sounds_like_refusal(text) and ABOUT_THE_TASK.search(text) else None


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
    inside = inside_frame(reply, "".join(sources))
    if inside == "":
        return Fault("The reply's frame does not hold one whole translation.")
    reply = inside or reply
    lines = unfenced(reply, "".join(sources)).splitlines()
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
    return ends >= due or REMARK.match(following) is not None


def _single(reply: str, ask: Ask, framed: bool) -> list[Draft] | Fault:
    """A reply with no number. What is in doubt gets a second try, where a number settles it."""
    source = ask.window[0]
    text = "\n".join(without_talk(reply, source.text))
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
    text = bare(draft.text, own, language_name(language_of(source.pair.target)))
    if is_blank(text) or len(source.framed(text)) > MAX_CHARACTERS:
        return Fault("The reply holds no translation of a fit length.")
    fault = _fault(source.with_translation(text), skipped)
    if sounds_like_refusal(text) and not may_decline(own):
        return Fault(REFUSED, None if fault else text)
    if has_note(text, own):
        return Fault("The reply adds a note to the translation.")
    return fault or Draft(text, draft.framed)


def _fault(segment: Segment, skipped: Collection[str]) -> Fault | None:
    if _skips_lines(segment):
        return Fault("The reply leaves out lines of the text.")
    same = TOKEN.findall(segment.translation) == TOKEN.findall(segment.source)
    flag = failures.empty(segment) or (same and failures.copied(segment)) or placeholders(segment)
    return Fault(flag.detail) if flag and flag.name not in skipped else None


def _skips_lines(segment: Segment) -> bool:
    """Fewer lines alone may be the same text, wrapped in another way."""
    sides = segment.source, segment.translation
    due, given = (sum(bool(line.strip()) for line in side.splitlines()) for side in sides)
    flag = failures.length(segment) if given < due else None
    return flag is not None and flag.name == "too-short"
