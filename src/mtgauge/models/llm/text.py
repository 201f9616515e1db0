"""The text of prompts and replies: language names, control tokens and reasoning blocks."""

import json
import re
from functools import lru_cache

REASONING_TAG = "(?:think|thinking|reasoning|thought)"
OPENING = re.compile(rf"\s*(?:<{REASONING_TAG}>|\[THINK\]|<\|channel\|>analysis)", re.IGNORECASE)
CLOSING = re.compile(
    rf"</{REASONING_TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE
)
END_TOKEN = re.compile(
    r"<\|(?:im_end|eot_id|end_of_text|endoftext|end|return)\|>|<end_of_turn>|<eos>"
    r"|<｜end▁of▁sentence｜>"
)

NAMED_CONTROL = r"/?s|(?:start|end)_of_turn|[be]os"
CONTROL_START = re.compile(rf"<(?=[|｜]|(?:{NAMED_CONTROL})>)|\[(?=/?INST\])")
CONTROL_TOKEN = re.compile(
    rf"<(?:[|｜][^\s<>]{{1,60}}|{NAMED_CONTROL}|(?i:/?{REASONING_TAG}))>|\[/?(?:INST|(?i:THINK))\]"
)
"""Matches a chat template's control token, or the tag of a reasoning block."""


def escaped(text: str) -> str:
    """Escape a user's text so that it cannot end its line, its quotation or the user's turn.

    Servers such as llama-server and vLLM obey a control token that a prompt spells out.
    """
    inner = json.dumps(text, ensure_ascii=False)[1:-1]
    return CONTROL_START.sub(lambda match: f"\\u{ord(match[0]):04x}", inner)


def without_reasoning(content: str) -> str:
    """Return the answer that follows a reply's reasoning, or "" if the reasoning never ends.

    Tags inside an answer are part of its text.
    """
    # Some chat templates open the block themselves, so that the reply only closes it.
    before, closed, after = content.partition("</think>\n")
    if closed and "<think>" not in before:
        content = after
    start = 0
    while opening := OPENING.match(content, start):
        if not (closing := CLOSING.search(content, opening.end())):
            return ""
        start = closing.end()
    answer = END_TOKEN.split(content[start:], maxsplit=1)[0].strip()
    return answer if "<s>" in answer else answer.removesuffix("</s>").rstrip()


@lru_cache(maxsize=1024)
def language_name(tag: str) -> str:
    """Return the English name of a language tag, such as `Portuguese (Brazil)` for `pt-BR`.

    An unknown tag stays as it is.
    """
    from babel import Locale

    english = Locale("en")
    language, *rest = tag.split("-")
    if language not in english.languages:
        return tag
    names = {**english.scripts, **english.territories}
    parts = [names.get(part) or english.variants.get(part.upper()) or part for part in rest]
    name = str(english.languages[language])
    return f"{name} ({', '.join(parts)})" if parts else name
