"""A model halfway between two stages, which keeps most of what each is good at."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from mtgauge.models.gauge.inputs import PairTokenizer
from mtgauge.models.gauge.model import Model
from mtgauge.models.gauge.network import LowRank
from mtgauge.training.estimator import tensor_batches
from mtgauge.training.examples import BATCHES_IN_POOL, BatchPools, Example
from mtgauge.training.refinement import Refinement


@torch.no_grad()
def halfway(earlier: Model, later: Model, layers: int, examples: Sequence[Example]) -> Model:
    """The two differ in their heads and in the adapters of their last `layers` layers.

    An adapter is a product, so the mean of two has twice their rank. It is compressed again, to the
    directions that vary most on `examples`.
    """
    weights = dict(later.weights)
    for name in (name for name in weights if not name.startswith("encoder.")):
        weights[name] = np.mean([earlier.weights[name], weights[name]], axis=0)
    base = later.shape.base.locate()
    network = Refinement(replace(later, weights=weights), base, 2 * later.shape.rank, layers)
    for name, adapter in network.base.named_modules():
        if isinstance(adapter, LowRank):
            ups, downs = (
                [
                    torch.tensor(model.weights[f"{name}.{part}"]).float()
                    for model in (earlier, later)
                ]
                for part in ("up", "down")
            )
            adapter.up.copy_(torch.cat([ups[0], -ups[1]], 1) / 2)
            adapter.down.copy_(torch.cat(downs))
    tokenizer = PairTokenizer(base.path / "tokenizer.json")
    pools = BatchPools([examples], tokenizer, 20, later.shape.max_tokens, seed=0)
    return network.compressed(islice(tensor_batches(pools, torch.device("cpu")), BATCHES_IN_POOL))
