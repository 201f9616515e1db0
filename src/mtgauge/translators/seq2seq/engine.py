"""`hf:` for an encoder-decoder: Marian, NLLB, M2M, mBART-50, T5 and the like."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import regex

from mtgauge.checks.failures import UNSPACED
from mtgauge.languages import Pair
from mtgauge.prepared import remembered
from mtgauge.scorers.model_options import ModelOptions
from mtgauge.store import Store
from mtgauge.translators.options import EngineOptions
from mtgauge.translators.seq2seq import decoders
from mtgauge.translators.seq2seq.checkpoint import CONVERTIBLE, Checkpoint
from mtgauge.translators.seq2seq.directions import Direction, direction
from mtgauge.translators.seq2seq.vocabulary import Vocabulary

VERSION = 1
"""Part of a stored translation's key: raise it with any change to tokens, pieces or search."""
USUAL_BEAM = 4
MOST_TOKENS = 250
# Models trained on sentences drop parts of a paragraph. A short word with a capital, as in
# "Prof. Lee" or "U.S. Army", may be an abbreviation, and ends none.
SENTENCE_GAP = regex.compile(
    r"""(?<= (?: (?<!\w) (?: \p{Ll}\w{3,40} | \w{5,40} | \d{3,4} ) \. | \w[!?] ) ["'”’»)]? )
        \s+ (?= ["'“„«¿¡(]? [\p{Lu}\p{Lo}] )
      | (?<= [。！？।] ) (?! [。！？」”）] ) \s* (?= \S )""",
    regex.VERBOSE,
)
WORD_GAP = re.compile(r"\s+|(?<=[，、])")


class Seq2Seq:
    def __init__(
        self,
        checkpoint: Checkpoint,
        options: EngineOptions,
        running: ModelOptions,
        store: Store | None,
    ) -> None:
        self._checkpoint, self._options = checkpoint, options
        self._running, self._store = running, store
        self._fast = checkpoint.config.get("model_type") in CONVERTIBLE

    @cached_property
    def _words(self) -> Vocabulary:
        return Vocabulary(self._checkpoint)

    @cached_property
    def _decoder(self) -> decoders.Decoder:
        if self._fast:
            return decoders.FastDecoder(self._checkpoint, self._running)
        return decoders.TorchDecoder(self._checkpoint, self._words, self._running)

    def direction(self, pair: Pair) -> Direction:
        model, facts = self._checkpoint, self._words.facts
        return direction(model.name, model.config, facts, pair, self._options.prefix)

    def translate(self, lines: Sequence[str], pair: Pair, seed: int | None) -> list[str | None]:
        way = self.direction(pair)
        beam = self._options.beam or self._words.facts["beam"] or USUAL_BEAM
        search = decoders.Search(beam, way.target, seed)
        precision = decoders.precision(self._running) if self._fast else "torch"
        kind = (VERSION, self._checkpoint.digest, precision, astuple(way), astuple(search))
        cut = [[p for one in SENTENCE_GAP.split(line) for p in self._pieces(one)] for line in lines]
        pieces = [piece for line in cut for piece in line]
        answers = iter(
            remembered(self._store, kind, pieces, lambda new: self._decode(new, way, search))
        )
        return [_joined([next(answers) for _ in line]) for line in cut]

    def _pieces(self, text: str) -> list[str]:
        """A sentence, in parts if it is too long for the model."""
        if len(self._words.split(text)) <= MOST_TOKENS or len(text) < 2:
            return [text]
        cuts = [gap.start() for gap in WORD_GAP.finditer(text, 1, len(text) - 1)] or [
            len(text) // 2
        ]
        cut = min(cuts, key=lambda place: abs(place - len(text) / 2))
        return self._pieces(text[:cut].strip()) + self._pieces(text[cut:].strip())

    def _decode(
        self, texts: list[str], way: Direction, search: decoders.Search
    ) -> list[str | None]:
        """What is cut off has fallen into a loop, and gets a second try that forbids one."""
        words, start, end = self._words, self._words.facts["start"], self._words.facts["end"]
        inputs = {t: [*way.source, *start, *words.split(way.text + t), end] for t in texts}
        done: dict[str, str] = {}
        for how in (search, replace(search, no_repeat=3)):
            todo = sorted((t for t in texts if t not in done), key=lambda t: len(inputs[t]))
            outputs = self._decoder.decode([inputs[text] for text in todo], how) if todo else []
            for text, tokens in zip(todo, outputs, strict=True):
                if end in tokens and (answer := words.join(tokens[len(way.target) :])):
                    done[text] = answer
        return [done.get(text) for text in texts]


def _joined(pieces: list[str | None]) -> str | None:
    text = ""
    for piece in pieces:
        if piece is None:
            return None
        unspaced = not text or (UNSPACED.match(piece) and text[-1] in "。！？，、」")
        text += piece if unspaced else f" {piece}"
    return text


@dataclass
class Seq2SeqLines:
    """A model as a `LineEngine`. With a `seed` it samples, and several can share the model."""

    model: Seq2Seq
    seed: int | None = None
    chunk_size: int = 512

    def translate_lines(self, lines: Sequence[str], pair: Pair) -> list[str | None]:
        return self.model.translate(lines, pair, self.seed)
