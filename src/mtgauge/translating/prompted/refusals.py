"""Tells a model's refusal from the translation of a text that itself declines something.

A refusal in any language falls outside the frame that the prompt asks for, or comes back the same
for different texts. For a model that keeps to no frame, the reply's wording is a third sign, and
its meaning a fourth. None of these is proof, so the model is asked about a reply that shows one.
"""

import logging
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from mtgauge.core.cache import Store, cached_values
from mtgauge.core.errors import MtgaugeError
from mtgauge.core.languages import Pair, language_of
from mtgauge.core.text import CLAUSE_END
from mtgauge.models.llm.protocol import Message, Reply, Request
from mtgauge.models.llm.text import escaped, language_name
from mtgauge.models.retrieval import terms
from mtgauge.translating.protocol import Source

if TYPE_CHECKING:
    from mtgauge.models.embeddings import Embedder


TRANSLAT = re.compile(
    r"translat|übersetz|tradu[cçzkit]|vertal|översätt|oversæt|oversett|käännö|tłumacz|překlad"
    r"|fordítás|çeviri|terjemah|перевод|переклад|превод|μετάφρασ|ترجم|תרגום|अनुवाद|翻[译譯訳]"
    r"|[译譯訳]文|번역",
    re.I,
)
"""It matches the stem of "translate" in many languages."""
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
HISTORY_SIZE = 10_000
VERDICT = re.compile(r"\W*(?:(yes)|no)\b", re.IGNORECASE)

Finding = Literal["translation", "unrelated", "adds"]
"""`adds` is a translation with a sentence of the model's own before or after it."""
MIN_SIMILARITY = 0.35
"""A refusal seldom reaches this cosine by LaBSE, and a free rendering of an idiom mostly does."""
FINDING_VERSION = 1
"""Part of a stored finding's key: raise it with any change to `MeaningCheck`."""

log = logging.getLogger(__name__)


def sounds_like_refusal(text: str) -> bool:
    start = text[:LONGEST_REFUSAL].replace("’", "'")
    return bool(REFUSAL.match(start) or (CANNOT.search(start) and HELP.search(start)))


def may_decline(source: str) -> bool:
    """Say whether a source itself speaks of not helping, so that its translation rightly may."""
    return sounds_like_refusal(source) or bool(HELP.search(source) and NEGATION.search(source))


class ReplyHistory:
    """Notes how often a model keeps to the frame, and which replies it gives for unlike texts."""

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
        if len(self._sources) > HISTORY_SIZE:
            del self._sources[next(iter(self._sources))]

    def is_suspect(self, text: str, framed: bool) -> bool:
        """Say whether a reply lacks the frame that the model can keep to, or was given for unlike
        texts. A weak model, which seldom keeps to the frame, says nothing by leaving it out."""
        keeps_frame = self._framed > 0 and 3 * self._framed >= self._unframed
        return hash(text) in self._stock or (keeps_frame and not framed)


def confirmation_request(source: Source, text: str) -> Request:
    """Write the request that asks the model whether a suspect text translates the source."""
    languages = language_name(source.pair.source), language_name(language_of(source.pair.target))
    question = (
        "Do these two texts say the same? Reply with yes or no alone.\n\n"
        f'{languages[0]}: "{escaped(source.text.strip())}"\n{languages[1]}: "{escaped(text)}"'
    )
    return Request((Message("user", question),), max_tokens=64)


def is_translation(text: str, answer: Reply) -> bool | None:
    """Read the answer to that request. None means no verdict, as from a model that only
    translates."""
    if answer.failure or answer.choices[0].refusal or not (said := answer.choices[0].text):
        return False
    if verdict := VERDICT.match(said):
        return bool(verdict[1])
    if text in said or sounds_like_refusal(said):
        return False
    return False if sounds_like_refusal(text) and ABOUT_THE_TASK.search(text) else None


class MeaningCheck:
    """Compares a reply that has no frame with its source by meaning, which works in any language.

    `embedder` is first called for a reply that needs it, so most runs load no model.
    """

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
                ("meaning", FINDING_VERSION, source),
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
        if whole < MIN_SIMILARITY:
            return "unrelated"
        # Leaving a sentence out makes a reply more like its source only if it was commentary.
        return "adds" if any(part > whole for part in parts) else "translation"


def _sentences(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in CLAUSE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if terms(text[start:end])]
