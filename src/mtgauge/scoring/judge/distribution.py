"""The judge's answer as a distribution over the scores from 0 to 100."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from mtgauge.core.segments import Score

Node = tuple[str, ...]
"""The tokens of an answer so far."""

DIGITS = re.compile(r"[0-9]+")
ANSWERS = {str(value): value for value in range(101)}
LEAST_POINT = 0.02
"""A less likely decimal point is taken to end its answer, which is then off by less than one."""
ANSWER_TOKENS = 4
"""An answer needs so many tokens of a model's context at most."""


@dataclass(frozen=True)
class Distribution:
    """A distribution gives each score a weight, from the judge's answer to one question."""

    weights: Mapping[float, float] = field(default_factory=dict)
    """Each value's probability or count."""
    share: float = 0.0
    """How much of the probability, or of the samples, was a valid number."""
    problem: str | None = None
    """The reason that the rest was not."""

    @staticmethod
    def exact(probabilities: Mapping[float, float]) -> "Distribution":
        """Make one from probabilities, whose sum is the share of valid answers."""
        return Distribution(probabilities, sum(probabilities.values()))

    def score(self, least_share: float) -> Score:
        """Return the weighted mean, or a failure if under `least_share` of the answer was valid."""
        total, share = sum(self.weights.values()), round(min(self.share, 1.0), 4)
        if total <= 0:
            return Score(None, self.problem or "The model gives no number from 0 to 100.")
        if share < least_share:
            reason = f"Less than {least_share:.0%} of the answer was a number from 0 to 100."
            return Score(None, f"{reason} {self.problem or ''}".strip(), details={"share": share})
        mean = sum(value * weight for value, weight in self.weights.items()) / total
        variance = sum((value - mean) ** 2 * w for value, w in self.weights.items()) / total
        details = {"spread": round(math.sqrt(variance), 4), "share": share}
        return Score(round(mean, 4), details=details)


class NumberSearch:
    """This breadth-first search gathers the probability of each number, token by token.

    An answer is a number's digits, with a fraction or without, and then anything else. That holds
    whether a tokenizer writes 85 as one token or as two. Where it could do either, both are added.
    Give `step` the next tokens of each `open` node until there is none, then read `probabilities`.

    A node too unlikely to be worth a look counts as a finished number. The bar is `least_prefix`
    where further digits could make another answer (1 to 10), and `least_leaf` where they could
    only spoil this one.
    """

    def __init__(self, least_prefix: float, least_leaf: float) -> None:
        self._least_prefix, self._least_leaf = least_prefix, least_leaf
        self.open: dict[Node, float] = {(): 1.0}
        self.probabilities: dict[float, float] = defaultdict(float)

    def step(self, next_tokens: Mapping[Node, Mapping[str, float]]) -> None:
        """Extend each open node by its next tokens, which come with their probabilities."""
        nodes, self.open = self.open, {}
        for node, mass in nodes.items():
            prefix = "".join(node).lstrip()
            ending = 1.0  # The probability that the number ends at this node.
            if prefix.endswith("."):
                self._add_fractions(prefix, mass, next_tokens[node])
                continue
            for token, probability in next_tokens[node].items():
                text = token if node else token.lstrip()
                if node and token == "." and mass * probability >= LEAST_POINT:
                    ending -= probability
                    self.open[*node, token] = mass * probability
                if not (digits := leading_digits(text)):
                    continue
                ending -= probability
                if (value := ANSWERS.get(prefix + digits)) is None:
                    continue
                least = self._least_prefix if 1 <= value <= 10 else self._least_leaf
                if digits == text and mass * probability >= least:
                    self.open[*node, token] = mass * probability
                else:
                    self.probabilities[value] += mass * probability
            if node:
                self.probabilities[ANSWERS[prefix]] += mass * max(ending, 0)

    def _add_fractions(self, start: str, mass: float, tokens: Mapping[str, float]) -> None:
        """Read one token after the point. With no digit there, the point ended a sentence."""
        ending = 1.0
        for token, probability in tokens.items():
            if digits := leading_digits(token):
                ending -= probability
                if (value := float(start + digits)) <= 100:
                    self.probabilities[value] += mass * probability
        self.probabilities[float(start)] += mass * max(ending, 0)


def leading_digits(token: str) -> str:
    return match[0] if (match := DIGITS.match(token)) else ""
