"""Tells a model's refusal from the translation of a text that itself declines something.

A refusal in any language falls outside the frame that the prompt asks for, or comes back the
same for different texts. For a model that keeps to no frame, its wording is a third sign, and its
meaning (`meaning.py`) a fourth. None of these is proof, so a reply that shows one is put to the
model as a question.
"""

import re

from mtgauge.languages import Pair, language_of
from mtgauge.llm.controls import escaped
from mtgauge.llm.names import language_name
from mtgauge.llm.protocol import Message, Reply, Request
from mtgauge.retrieval.terms import terms
from mtgauge.translators.prompted.wrapping import TRANSLAT
from mtgauge.translators.protocol import Source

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
