"""Estimates a quality logit and error spans for pairs of texts of any length."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from mtgauge.core.languages import UNSPACED_SCRIPTS
from mtgauge.core.segments import Span
from mtgauge.models.gauge.head import sigmoid
from mtgauge.models.gauge.inputs import windows
from mtgauge.models.gauge.model import Shape
from mtgauge.models.gauge.rendering import renderings
from mtgauge.models.gauge.runtime import Ids, Runtime

# A word, one character of a script without spaces, or a mark. Each keeps its combining signs.
WORD = regex.compile(rf"[\w--[{UNSPACED_SCRIPTS}]]+|\S\p{{M}}*", regex.V1)


@dataclass(frozen=True, slots=True)
class Estimate:
    """An estimate is the model's output for one pair.

    `windows` holds the quality logit and the number of tokens of each piece that the encoder read.
    `errors` holds the probabilities of "wrong" and "if so, badly" for each character of the
    translation: [characters, 2].
    """

    translation: str
    windows: list[tuple[float, int]]
    errors: NDArray[np.float32]

    def logit(self, strictness: float) -> float:
        """Return the mean of the windows' logits by their tokens, pulled towards the worst."""
        if len(self.windows) == 1:
            return self.windows[0][0]
        logits, sizes = np.array(self.windows).T
        weights = sizes * np.exp(-strictness * (logits - logits.min()))
        return float(logits @ weights / weights.sum())

    def spans(self, threshold: float) -> tuple[Span, ...]:
        """Return the runs of words whose probability of being wrong reaches `threshold`."""
        text = self.translation
        if not len(self.errors) or self.errors[:, 0].max() < threshold:
            return ()
        by_character = self.errors.tolist()
        runs: list[list[tuple[int, int, float, float]]] = [[]]
        for word in WORD.finditer(text):
            wrong, badly = max(by_character[word.start() : word.end()])
            if wrong >= threshold:
                runs[-1].append((*word.span(), wrong, badly))
            elif runs[-1]:
                runs.append([])
        return tuple(_span(run) for run in runs if run)


def _span(words: Sequence[tuple[int, int, float, float]]) -> Span:
    starts, ends, wrong, badly = zip(*words, strict=True)
    severity = "major" if sum(badly) / len(words) >= 0.5 else "minor"
    return Span(starts[0], ends[-1], severity, round(sum(wrong) / len(words), 3))


def estimate(
    runtime: Runtime, shape: Shape, sources: Sequence[str], translations: Sequence[str]
) -> list[Estimate]:
    """Estimate each pair. It is rendered as its reader sees it, and then cut into windows."""
    shown = [
        (index, *rendering)
        for index, pair in enumerate(zip(sources, translations, strict=True))
        for rendering in renderings(*pair)
    ]
    tokens = iter(runtime.tokenizer.split([side.text for _, *sides in shown for side in sides]))
    pieces = [
        _Window(index, (translation.ids[t], source.ids[s]), translation.offsets[t], rendered.places)
        for (index, _, rendered), source, translation in zip(shown, tokens, tokens, strict=True)
        for t, s in windows(translation, source, shape.max_tokens, shape.whole_tokens)
    ]
    # Longest first, so that the workers finish together.
    pieces.sort(key=lambda piece: piece.size, reverse=True)
    # Paragraphs that differ in one sentence, and the branches of a plural, have windows in common.
    distinct = {piece.key: piece.ids for piece in pieces}
    outputs = dict(zip(distinct, runtime.run(list(distinct.values())), strict=True))

    estimates = [Estimate(text, [], np.zeros((len(text), 2), np.float32)) for text in translations]
    for piece in pieces:
        logit, token_logits = outputs[piece.key]
        estimates[piece.pair].windows.append((logit, piece.size))
        piece.mark(estimates[piece.pair].errors, sigmoid(np, token_logits[1:]))
    return estimates


@dataclass(frozen=True, slots=True)
class _Window:
    """A window is one input of the encoder, cut from the pair with the index `pair`.

    `offsets` lead from the translation's tokens to its rendering, and `places` from there to the
    translation itself.
    """

    pair: int
    ids: Ids
    offsets: list[tuple[int, int]]
    places: Sequence[int]

    @property
    def key(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(tuple, self.ids))

    @property
    def size(self) -> int:
        return len(self.ids[0]) + len(self.ids[1]) + 1

    def mark(self, errors: NDArray[np.float32], by_token: NDArray[np.float32]) -> None:
        """Copy the tokens' probabilities to their characters. Shared text keeps its highest."""
        places = [place for start, end in self.offsets for place in self.places[start:end]]
        lengths = [end - start for start, end in self.offsets]
        if places:
            np.maximum.at(errors, places, np.repeat(by_token[: len(lengths)], lengths, axis=0))
