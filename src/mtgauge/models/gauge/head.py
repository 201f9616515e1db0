"""The heads that turn token states into a quality and word errors.

Written once for NumPy (scoring) and torch (training): `xp` is either module.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

Array = Any
FEATURES = 5
"""How many state-sized vectors the sentence head reads."""


def sigmoid(xp: ModuleType, logits: Array) -> Array:
    return 0.5 + 0.5 * xp.tanh(logits / 2)


def apply_heads(
    xp: ModuleType, weights: Mapping[str, Array], states: Array, sides: Array
) -> tuple[Array, Array]:
    """Return each pair's quality logit, and each token's logits of "wrong" and "if so, badly".

    states: [batch, tokens, width]. sides: [batch, 2, tokens], 1 on the translation's tokens in
    row 0 and on the source's in row 1. Results: [batch] and [batch, tokens, 2].
    """
    # XLM-R has dimensions whose mean is fifty times the usual spread; unscaled, they stop learning.
    # The heads read (states - mean) / spread, which is cheaper to apply after their products.
    mean, spread = weights["mean"], weights["spread"]
    token = weights["token"] / spread[:, None]
    tokens = states @ token + (weights["token_bias"] - mean @ token)
    # One wrong word barely moves a mean, so the suspect tokens are also pooled on their own.
    suspect = sigmoid(xp, tokens[..., 0]) * sides.sum(1)
    pools = xp.concatenate([sides, suspect[:, None]], axis=1)  # [batch, 3, tokens]
    sizes = pools.sum(2)[..., None]
    pooled = (pools @ states - sizes * mean) / ((sizes + 0.5) * spread)  # [batch, 3, width]
    translation, source, errors = pooled[:, 0], pooled[:, 1], pooled[:, 2]
    features = [translation, source, abs(translation - source), translation * source, errors]
    # With a matrix for each pair, NumPy adds in the same order whatever the size of the batch.
    hidden = xp.concatenate(features, axis=1)[:, None] @ weights["hidden"] + weights["hidden_bias"]
    quality = (hidden * sigmoid(xp, hidden)) @ weights["output"] + weights["output_bias"]
    return quality[:, 0, 0], tokens
