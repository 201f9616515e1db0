"""`gauge-fast`: the first layers of `gauge`, narrowed, and then trained to score as it does."""

import random
from dataclasses import dataclass
from pathlib import Path

from mtgauge.models.gauge.model import Model, load_model
from mtgauge.training.estimator import Settings
from mtgauge.training.examples import Example
from recipes.gauge import refine
from recipes.gauge.comparisons import comparisons
from recipes.gauge.examples import Material
from recipes.gauge.pruning import pruned

# Ten layers of 4 heads and 384 units cost as much, and start closer to gauge's scores. But they
# keep so little of the pretrained encoder that short runs of training did not improve them.
LAYERS, HEADS, UNITS, RANK = 4, 8, 1536, 32


@dataclass(frozen=True)
class Stage:
    """One pass over ranges of the shuffled rated rows, and over so many examples of other kinds."""

    name: str
    teacher: str | None
    rated: dict[str, slice]
    compared: int
    """From each campaign."""
    damaged: int
    failed: int
    fluent: int
    settings: Settings
    misaligned: int = 0


def _settings(learning_rate: float, seed: int) -> Settings:
    how = {"batch_size": 24, "learning_rate": learning_rate, "word_weight": 0.5, "seed": seed}
    return Settings(rank=RANK, refined_layers=LAYERS, **how)


STAGES = [
    Stage(
        "fast-labels",
        teacher=None,
        rated={"indic": refine.ALL, "mlqe": slice(20_000)},
        compared=0,
        damaged=1500,
        failed=5000,
        fluent=4000,
        settings=_settings(1e-3, seed=4),
    ),
    Stage(
        "fast-taught",
        teacher="balance",
        rated={"indic": slice(22_000), "mlqe": slice(20_000, None)},
        compared=30,
        damaged=1000,
        failed=3000,
        fluent=6000,
        settings=_settings(8e-4, seed=5),
        misaligned=3600,
    ),
    Stage(
        "fast-last",
        teacher="misaligned",
        rated={"indic": slice(15_000, None), "mlqe": slice(6000)},
        compared=0,
        damaged=300,
        failed=1200,
        fluent=1500,
        settings=_settings(4e-4, seed=6),
        misaligned=3000,
    ),
]


def untrained(material: Material, data: Path, work: Path) -> Model:
    chance = random.Random(1)
    examples = chance.sample(material.indic, 280) + chance.sample(material.mlqe, 320)
    examples += refine.generated(material, 40, 40, 1) + chance.sample(
        refine.fluent(data, work), 200
    )
    return pruned(load_model(work / refine.HALFWAY), LAYERS, HEADS, UNITS, RANK, examples)


def lessons(stage: Stage, material: Material, data: Path, work: Path) -> list[Example]:
    seed = stage.settings.seed
    chance = random.Random(seed)
    return [
        *refine.rated(material, stage.rated),
        *(e for each in comparisons(data).values() for e in chance.sample(each, stage.compared)),
        *refine.generated(material, stage.damaged, stage.failed, seed),
        *chance.sample(refine.fluent(data, work), stage.fluent),
        *refine.misaligned(material, data, work, stage.misaligned, seed),
    ]
