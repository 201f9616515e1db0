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
REPEATED = 0.35
"""The share of the lessons that a second pass goes over."""
SETTINGS = Settings(batch_size=20, batches_in_step=8, learning_rate=1.5e-3, weight_decay=0.03)


def untrained(teacher: Model, material: Material, data: Path, work: Path) -> Model:
    chance = random.Random(1)
    examples = chance.sample(material.indic, 280) + chance.sample(material.mlqe, 320)
    examples += refine.generated(material, 40, 40, 1)
    examples += chance.sample(refine.fluent(data, work), 200)
    return pruned(teacher, LAYERS, HEADS, UNITS, RANK, examples)


def lessons(material: Material, data: Path, work: Path) -> list[Example]:
    """Every row of MLQE-PE, and a draw of each other kind."""
    chance = random.Random(0)
    return [
        *material.mlqe,
        *chance.sample(material.indic, 18_000),
        *chance.sample(material.mqm, 3500),
        *chance.sample(material.critical, 700),
        *(e for each in comparisons(data).values() for e in chance.sample(each, 130)),
        *refine.generated(material, 3000, 5000, seed=0),
        *chance.sample(refine.fluent(data, work), 9000),
        *refine.misaligned(material, data, work, 4000, seed=0),
    ]


def epochs(examples: list[Example]) -> list[list[Example]]:
    return [examples, random.Random(1).sample(examples, int(len(examples) * REPEATED))]
