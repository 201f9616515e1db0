"""`gauge-fast`: the first layers of `gauge`, narrowed, and then trained to do as it does."""

import random
from pathlib import Path

from mtgauge.models.gauge.model import Model
from mtgauge.training.examples import Example
from recipes.gauge import refine
from recipes.gauge.comparisons import comparisons
from recipes.gauge.examples import Material
from recipes.gauge.imitation import Settings
from recipes.gauge.pruning import pruned

# Eight layers of 4 heads and 1,024 units cost as much, and did no better in a short run.
LAYERS, HEADS, UNITS = 5, 8, 1536
RANK = 16
"""That of the blank adapter, which `mtgauge train` fills."""
PASSES = 2
SETTINGS = Settings(batch_size=20, batches_in_step=8, learning_rate=1.2e-3, weight_decay=0.03)


def untrained(teacher: Model, material: Material, data: Path, work: Path) -> Model:
    chance = random.Random(1)
    examples = chance.sample(material.indic, 280) + chance.sample(material.mlqe, 320)
    examples += refine.generated(material, 40, 40, 1)
    examples += chance.sample(refine.fluent(data, work), 200)
    return pruned(teacher, LAYERS, HEADS, UNITS, RANK, examples)


def lessons(material: Material, data: Path, work: Path) -> list[Example]:
    """Every row of direct assessment, and a draw of each other kind."""
    chance = random.Random(0)
    return [
        *material.mlqe,
        *material.indic,
        *chance.sample(material.mqm, 7000),
        *chance.sample(material.critical, 1500),
        *(e for each in comparisons(data).values() for e in chance.sample(each, 300)),
        *refine.generated(material, 6000, 8000, seed=0),
        *chance.sample(refine.fluent(data, work), 15_000),
        *refine.misaligned(material, data, work, 6000, seed=0),
    ]
