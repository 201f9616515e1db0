"""Takes a text's control tokens past the model, as tags that must come back.

Sent as they are, they could end the user's turn, and cut the reply short where it repeats them.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from mtgauge.llm.controls import CONTROL_TOKEN
from mtgauge.translators.protocol import Source

STAND_IN = re.compile(r"<x(\d+)\s*/>", re.IGNORECASE)


@dataclass(frozen=True)
class _Hidden(Source):
    tokens: Mapping[str, str] = field(default_factory=dict)
    """By the number of the tag that stands for each."""

    def framed(self, translation: str) -> str:
        shown = STAND_IN.sub(lambda tag: self.tokens.get(tag[1], tag[0]), translation)
        return super().framed(shown)


def hidden(source: Source) -> Source:
    """The source with tags for its control tokens. Its `framed` puts them back."""
    if not (found := dict.fromkeys(CONTROL_TOKEN.findall(source.text))):
        return source
    taken = set(STAND_IN.findall(source.text))
    numbers = dict(zip(found, (n for n in map(str, count(1)) if n not in taken), strict=False))
    text = CONTROL_TOKEN.sub(lambda token: f"<x{numbers[token[0]]}/>", source.text)
    segment = replace(source.segment, source=text) if source.segment else None
    tokens = {number: token for token, number in numbers.items()}
    return _Hidden(source.number, text, source.pair, source.document, source.note, segment, tokens)
