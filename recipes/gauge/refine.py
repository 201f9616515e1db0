"""The stages that follow sharpening. Each goes on from the last, and fits a CPU.

Every stage also goes over rated rows again, mostly with the sharpened model's own scores, and over
generated damage, so that the model keeps what it knew.
"""

import pickle
import random
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from mtgauge.encoder.model import load_model
from mtgauge.training.damage import generate
from mtgauge.training.estimator import Settings
from mtgauge.training.examples import Example
from recipes.gauge import fluency
from recipes.gauge.comparisons import comparisons
from recipes.gauge.examples import Material
from recipes.gauge.sharpen import LONGEST

REVISED_WEIGHT = 3.0
SURE = 92.0
"""The least that a good string should score in the end."""


@dataclass(frozen=True)
class Stage:
    """`compared` and `revised` are ranges of shuffled lists, so that no stage repeats another."""

    name: str
    compared: dict[str, slice]
    revised: dict[str, slice]
    damaged: int
    settings: Settings
    fluency: slice | None = None
    shipped: int = 0
    """Good strings of programs, with no wrong twin, for each unit of a language's weight."""


def _settings(learning_rate: float, batch_size: int, seed: int) -> Settings:
    how = {"learning_rate": learning_rate, "batch_size": batch_size, "seed": seed}
    return Settings(rank=16, refined_layers=8, word_weight=0.5, **how)


STAGES = [
    Stage(
        "comparisons",
        compared={
            "wmt24": slice(500),
            "chat": slice(450),
            "bio": slice(250),
            "indic": slice(80),
            "wmt21": slice(600),
        },
        revised={"indic": slice(900), "mlqe": slice(400)},
        damaged=150,
        settings=_settings(4e-4, 5, seed=1),
    ),
    Stage(
        "fluency",
        compared={
            "wmt24": slice(500, 1050),
            "chat": slice(450, 1150),
            "bio": slice(250, 550),
            "indic": slice(80, 160),
            "wmt21": slice(600, 1400),
        },
        revised={"indic": slice(900, 2800), "mlqe": slice(400, 1100)},
        damaged=800,
        settings=_settings(4e-4, 8, seed=2),
        fluency=slice(None),
    ),
    Stage(
        "confidence",
        compared={
            "wmt24": slice(1050, None),
            "chat": slice(1150, 1450),
            "bio": slice(550, 700),
        },
        revised={"indic": slice(2800, 3900), "mlqe": slice(1100, 1350)},
        damaged=200,
        settings=_settings(2.5e-4, 12, seed=3),
        fluency=slice(None, None, 4),
        shipped=120,
    ),
]


def revision(material: Material, stage: Stage) -> list[Example]:
    rows = []
    for kind, part in stage.revised.items():
        rated = getattr(material, kind)
        rows += random.Random(0).sample(rated, len(rated))[part]
    return rows


def lessons(
    stage: Stage, material: Material, revised: list[Example], data: Path, work: Path
) -> list[Example]:
    compared = comparisons(data)
    goods = [good for good in material.goods if sum(len(side.text) for side in good) < LONGEST]
    fluent = _fluency(data, work)[stage.fluency] if stage.fluency else []
    if stage.shipped:
        # Beside as many wrong twins, the model hedges, though most of what people ship is right.
        fluent += fluency.shipped(work / "packages", stage.shipped)
        fluent = [replace(example, low=SURE, weight=1.2) for example in fluent]
    return [
        *(replace(example, weight=REVISED_WEIGHT) for example in revised),
        *(example for name, part in stage.compared.items() for example in compared[name][part]),
        *islice(generate(goods, 100 + stage.settings.seed), stage.damaged),
        *fluent,
    ]


def _fluency(data: Path, work: Path) -> list[Example]:
    """The faults take minutes to make, so they are kept for a resumed run and later stages."""
    path, seed = work / "fluency/faults.pickle", 2
    if not path.exists():
        base = load_model(work / "sharpened").shape.base.locate()
        path.write_bytes(pickle.dumps(fluency.gather(data, work / "packages", base, seed)))
    return pickle.loads(path.read_bytes()).examples(random.Random(seed))
