"""The probability of each answer from 0 to 100, gathered token by token.

An answer is a number's digits, with a fraction or without, and then anything else. That holds
whether a tokenizer writes 85 as one token or as two. Where it could do either, both are added up.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

Node = tuple[str, ...]
"""The tokens of an answer so far."""

DIGITS = re.compile(r"[0-9]+")
ANSWERS = {str(value): value for value in range(101)}
LEAST_POINT = 0.02
"""A less likely point is taken to end its answer, which is then off by less than one."""


def leading_digits(token: str) -> str:
    return found[0] if (found := DIGITS.match(token)) else ""


class Walk:
    """Give `step` the next tokens of each `open` node, until there is none.

    A node too unlikely to be worth a look counts as a finished number. The bar is `least_stem`
    where further digits could make another answer (1 to 10), and `least_leaf` where they could
    only spoil this one.
    """

    def __init__(self, least_stem: float, least_leaf: float) -> None:
        self._least_stem, self._least_leaf = least_stem, least_leaf
        self.open: dict[Node, float] = {(): 1.0}
        self.found: dict[float, float] = defaultdict(float)

    def step(self, next_tokens: Mapping[Node, Mapping[str, float]]) -> None:
        nodes, self.open = self.open, {}
        for node, reach in nodes.items():
            so_far, ends = "".join(node).lstrip(), 1.0
            if so_far.endswith("."):
                self._add_fractions(so_far, reach, next_tokens[node])
                continue
            for token, probability in next_tokens[node].items():
                text = token if node else token.lstrip()
                if node and token == "." and reach * probability >= LEAST_POINT:
                    ends -= probability
                    self.open[*node, token] = reach * probability
                if not (digits := leading_digits(text)):
                    continue
                ends -= probability
                if (value := ANSWERS.get(so_far + digits)) is None:
                    continue
                least = self._least_stem if 1 <= value <= 10 else self._least_leaf
                if digits == text and reach * probability >= least:
                    self.open[*node, token] = reach * probability
                else:
                    self.found[value] += reach * probability
            if node:
                self.found[ANSWERS[so_far]] += reach * max(ends, 0)

    def _add_fractions(self, start: str, reach: float, tokens: Mapping[str, float]) -> None:
        """One token after the point is read. With no digit there, the point ended a sentence."""
        ends = 1.0
        for token, probability in tokens.items():
            if digits := leading_digits(token):
                ends -= probability
                if (value := float(start + digits)) <= 100:
                    self.found[value] += reach * probability
        self.found[float(start)] += reach * max(ends, 0)
