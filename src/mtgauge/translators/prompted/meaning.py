"""Holds a reply that has no frame against its source's meaning, which works in any language."""

import logging
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from mtgauge.errors import MtgaugeError
from mtgauge.prepared import remembered
from mtgauge.retrieval.terms import terms
from mtgauge.store import Store

if TYPE_CHECKING:
    from mtgauge.retrieval.embeddings import Embedder

Finding = Literal["translation", "unrelated", "adds"]
"""`adds` is a translation with a sentence of the model's own before or after it."""
LEAST_SIMILARITY = 0.35
"""Of LaBSE's vectors. A refusal seldom reaches it, and a free rendering of an idiom mostly does."""
SENTENCE_END = re.compile(r"[.!?:](?![\w/])|[。！？।：]")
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
            findings: Sequence[Finding] = remembered(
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
    cuts = [0, *(end.end() for end in SENTENCE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if terms(text[start:end])]
