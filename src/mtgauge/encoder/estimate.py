"""From text pairs of any length to quality logits and error spans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from mtgauge.encoder.head import sigmoid
from mtgauge.encoder.inputs import Tokens
from mtgauge.encoder.model import Shape
from mtgauge.encoder.runtime import Runtime
from mtgauge.encoder.windows import windows
from mtgauge.languages import UNSPACED_SCRIPTS
from mtgauge.segments import Span

# A word, one character of a script without spaces, or a mark. Each keeps its combining signs.
WORD = regex.compile(rf"[\w--[{UNSPACED_SCRIPTS}]]+|\S\p{{M}}*", regex.V1)


@dataclass(frozen=True, slots=True)
class Estimate:
    """`logit` is the quality, and `errors` the probabilities of "wrong" and "if so, badly" for
    each of the translation's tokens: [tokens, 2]."""

    logit: float
    translation: Tokens
    errors: NDArray[np.float32]

    def spans(self, threshold: float) -> tuple[Span, ...]:
        """The runs of words whose probability of being wrong reaches `threshold`."""
        text = self.translation.text
        if not len(self.errors) or self.errors[:, 0].max() < threshold:
            return ()
        by_character = [(0.0, 0.0)] * len(text)
        for (start, end), odds in zip(self.translation.offsets, self.errors.tolist(), strict=True):
            by_character[start:end] = [tuple(odds)] * (end - start)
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
    """A long pair's logit is the mean of its windows' logits, weighted by their tokens."""
    split = runtime.tokenizer.split([*translations, *sources])
    pairs = list(zip(split[: len(translations)], split[len(translations) :], strict=True))
    cut = [
        [
            (translation.ids[t], source.ids[s])
            for t, s in windows(translation, source, shape.max_tokens)
        ]
        for translation, source in pairs
    ]
    pieces = [piece for pair in cut for piece in pair]
    sizes = [len(translation) + len(source) + 1 for translation, source in pieces]
    # Longest first, so that the workers finish together.
    order = sorted(range(len(pieces)), key=sizes.__getitem__, reverse=True)
    outputs = dict(zip(order, runtime.run([pieces[index] for index in order]), strict=True))

    estimates, first = [], 0
    for (translation, _), pair in zip(pairs, cut, strict=True):
        own = range(first, first := first + len(pair))
        logit = sum(outputs[i][0] * sizes[i] for i in own) / sum(sizes[i] for i in own)
        tokens = np.concatenate([outputs[i][1][1 : 1 + len(pieces[i][0])] for i in own])
        estimates.append(Estimate(logit, translation, sigmoid(np, tokens)))
    return estimates
