"""A larger model as a teacher. Only `recipes/gauge` trains with one.

Its score is less noisy than a rater's, and its verdict on every token says more than any one label.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import smooth_l1_loss

from mtgauge.models.gauge.model import Model
from mtgauge.models.gauge.runtime import Ids, Int8Runtime, Logits

SCORE_WEIGHT = 1.0
WORD_WEIGHTS = (2.0, 0.3)
"""Those of "wrong" and of "if so, badly"."""


class Teacher:
    """The teacher reads each pair once, however often its student does."""

    def __init__(self, model: Model) -> None:
        self._runtime = Int8Runtime(model, torch.get_num_threads())
        self._known: dict[str, Logits] = {}

    def loss(self, quality: Tensor, tokens: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
        """Return how far a student's logits on the batch are from the teacher's."""
        sizes = batch["sides"].sum(2).int().tolist()
        pairs = [
            (ids[1 : first - 1], ids[first : first + second - 1])
            for ids, (first, second) in zip(batch["ids"].tolist(), sizes, strict=True)
        ]
        qualities, by_token = zip(*self._logits(pairs), strict=True)
        wanted = [torch.tensor(one[: sum(size)]) for one, size in zip(by_token, sizes, strict=True)]
        found = tokens[batch["sides"].sum(1) > 0]
        words = cross_entropy(found, torch.cat(wanted).sigmoid().to(found), reduction="none")
        scores = smooth_l1_loss(quality, quality.new_tensor(qualities))
        return SCORE_WEIGHT * scores + words.mean(0) @ words.new_tensor(WORD_WEIGHTS)

    def _logits(self, pairs: list[Ids]) -> list[Logits]:
        new = [pair for pair in pairs if str(pair) not in self._known]
        new.sort(key=lambda pair: sum(map(len, pair)))
        self._known.update(zip(map(str, new), self._runtime.run(new), strict=True))
        return [self._known[str(pair)] for pair in pairs]
