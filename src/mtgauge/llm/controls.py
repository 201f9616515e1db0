"""Control tokens that a text spells out. Servers such as llama-server and vLLM obey them."""

import json
import re

from mtgauge.llm.reasoning import TAG

NAMED = r"/?s|(?:start|end)_of_turn|[be]os"
START = re.compile(rf"<(?=[|｜]|(?:{NAMED})>)|\[(?=/?INST\])")
CONTROL_TOKEN = re.compile(
    rf"<(?:[|｜][^\s<>]{{1,60}}|{NAMED}|(?i:/?{TAG}))>|\[/?(?:INST|(?i:THINK))\]"
)
"""A whole one, or the tag of a reasoning block."""


def escaped(text: str) -> str:
    """Text that can end neither its line, nor its quotation, nor the user's turn."""
    inner = json.dumps(text, ensure_ascii=False)[1:-1]
    return START.sub(lambda found: f"\\u{ord(found[0]):04x}", inner)
