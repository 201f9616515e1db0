"""One loss over every kind of knowledge that an `Example` can hold."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus

MARGIN = 0.4
"""By how much, in logits, a better pair should lead: about eight points in mid-scale."""
MERIT_SCALE = 2.5
"""How much merit one logit of quality stands for."""


class Loss(nn.Module):
    """Ranks teach the order and raw scores the scale.

    Each group of raters gets its own link from quality to rank. The links take up the differences
    between data sets, so the model need not learn one scale per language. They are not saved.
    """

    def __init__(self, centres: Tensor, word_weight: float) -> None:
        """`centres` holds the typical quality logit of each group."""
        super().__init__()
        self.word_weight = word_weight
        # The last link serves the rows of no group, whose rank term is masked.
        self.centre = nn.Parameter(torch.cat([centres, torch.zeros(1)]))
        self.log_slope = nn.Parameter(torch.full_like(self.centre, 0.5))

    def forward(self, quality: Tensor, tokens: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
        low, high, rank, weight, merit = batch["numbers"].unbind(1)
        group, worse, tags = batch["group"], batch["worse"], batch["tags"]

        nearest = quality.detach().sigmoid().clamp(low, high)
        rows = cross_entropy(quality, nearest, reduction="none")

        place = (quality - self.centre[group]) * self.log_slope[group].exp()
        rows = rows + cross_entropy(place, rank, reduction="none") * (group >= 0)

        known = tags >= 0
        words = cross_entropy(tokens, tags.clamp(min=0), reduction="none") * known
        words = words[..., 0].sum(1) + 0.3 * words[..., 1].sum(1)
        rows = rows + self.word_weight * words / known[..., 0].sum(1).clamp(min=10)

        twins = 0.4 * softplus(2 * (MARGIN - quality[worse + 1] + quality[worse]))

        # A difference within one source cancels how hard that source is. Near ties count least.
        first, second = batch["compared"].unbind(1)
        lead, earned = (
            MERIT_SCALE * (quality[first] - quality[second]),
            merit[first] - merit[second],
        )
        compared = cross_entropy(lead, earned.sigmoid(), reduction="none")
        compared = 0.6 * compared * (0.2 + earned.abs()).clamp(max=1)

        terms = rows * weight, twins * weight[worse], compared * weight[first]
        return torch.cat(terms).sum() / len(rows)
