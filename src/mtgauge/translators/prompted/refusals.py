"""Tells a model's refusal from the translation of a text that itself declines something."""

import re

from mtgauge.llm.controls import escaped
from mtgauge.llm.names import language_name
from mtgauge.llm.protocol import Message, Reply, Request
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
VERDICT = re.compile(r"\W*(?:(yes)|no)\b", re.IGNORECASE)


def sounds_like_refusal(text: str) -> bool:
    return REFUSAL.match(text.replace("’", "'")) is not None


def question(source: Source, english: str) -> Request:
    """Where English is due, only the source's meaning can tell, so the model is asked."""
    language = language_name(source.pair.source)
    text = (
        "Do these two texts say the same? Reply with yes or no alone.\n\n"
        f'{language}: "{escaped(source.text.strip())}"\nEnglish: "{escaped(english)}"'
    )
    return Request((Message("user", text),), max_tokens=64)


def is_translation(english: str, answer: Reply) -> bool:
    """A model that only translates gives no verdict. The wording then decides."""
    if answer.failure or answer.choices[0].refusal or not (said := answer.choices[0].text):
        return False
    if verdict := VERDICT.match(said):
        return bool(verdict[1])
    return not ABOUT_THE_TASK.search(f"{english} {said}")
