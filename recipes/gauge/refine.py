"""The stages that follow sharpening. Each goes on from the last, and fits a CPU.

Every stage also goes over rated rows again, mostly with the sharpened model's own scores, and over
generated damage, so that the model keeps what it knew.
"""

import pickle
import random
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from mtgauge.models.gauge.model import load_model
from mtgauge.training.damage import generate
from mtgauge.training.estimator import Settings
from mtgauge.training.examples import Example
from recipes.gauge import fluency
from recipes.gauge.comparisons import comparisons
from recipes.gauge.examples import Material
from recipes.gauge.sharpen import LONGEST

REVISED_WEIGHT = 3.0
LAYERS = 8
HALFWAY = "halfway"
"""The mean of the first two stages. The second mends interface strings, but ranks less well."""


@dataclass(frozen=True)
class Stage:
    """A run of training that goes on from the model in the folder `start`.

    `compared` and `revised` are ranges of shuffled lists, so that a stage can take fresh rows.
    `damaged`, `failed` and `fluent` count examples: of damage of all kinds, of translations that
    fail as a whole, and of `fluency.py`, where None takes all.
    """

    name: str
    start: str
    compared: dict[str, slice]
    revised: dict[str, slice]
    damaged: int
    settings: Settings
    failed: int = 0
    fluent: int | None = 0


def _settings(learning_rate: float, batch_size: int, seed: int) -> Settings:
    how = {"learning_rate": learning_rate, "batch_size": batch_size, "seed": seed}
    return Settings(rank=16, refined_layers=LAYERS, word_weight=0.5, **how)


ALL = slice(None)
STAGES = [
    Stage(
        "comparisons",
        start="sharpened",
        compared={
            "wmt24 unrated": slice(4500),
            "chat unrated": ALL,
            "wmt24": ALL,
            "chat": ALL,
            "bio": ALL,
            "indic": slice(200),
            "wmt21": slice(2800),
        },
        revised={"indic": slice(3500), "mlqe": slice(1500)},
        damaged=1000,
        settings=_settings(6e-4, 10, seed=1),
    ),
    Stage(
        "fluency",
        start="comparisons",
        compared={
            "wmt24": ALL,
            "chat": ALL,
            "bio": slice(500),
            "wmt21": slice(2800, 3200),
        },
        revised={"indic": slice(3500, 8500), "mlqe": slice(1500, 3000)},
        damaged=1500,
        settings=_settings(6e-4, 20, seed=2),
        fluent=None,
    ),
    Stage(
        "balance",
        start=HALFWAY,
        compared={
            "wmt24 unrated": slice(1500, None),
            "chat unrated": slice(3500),
            "wmt24": ALL,
            "chat": ALL,
            "bio": ALL,
            "wmt21": slice(2000, None),
        },
        revised={"indic": slice(8500, 14_500), "mlqe": slice(3000, 8000)},
        damaged=2000,
        settings=_settings(4.5e-4, 16, seed=3),
        failed=2500,
        fluent=6000,
    ),
]


def rated(material: Material, parts: dict[str, slice]) -> list[Example]:
    rows = []
    for kind, part in parts.items():
        every = getattr(material, kind)
        rows += random.Random(0).sample(every, len(every))[part]
    return rows


def generated(material: Material, damaged: int, failed: int, seed: int) -> list[Example]:
    goods = [good for good in material.goods if sum(len(side.text) for side in good) < LONGEST]
    return [
        *islice(generate(goods, 100 + seed), damaged),
        *islice(generate(goods, 200 + seed, failed=1), failed),
    ]


def lessons(
    stage: Stage, material: Material, revised: list[Example], data: Path, work: Path
) -> list[Example]:
    compared, seed = comparisons(data), stage.settings.seed
    faults = [] if stage.fluent == 0 else fluent(data, work)
    return [
        *(replace(example, weight=REVISED_WEIGHT) for example in revised),
        *(example for name, part in stage.compared.items() for example in compared[name][part]),
        *generated(material, stage.damaged, stage.failed, seed),
        *(random.Random(seed).sample(faults, stage.fluent) if stage.fluent else faults),
    ]


@cache
def fluent(data: Path, work: Path) -> list[Example]:
    """The faults take minutes to make, so they are kept for a resumed run."""
    path, seed = work / "faults.pickle", 2
    if not path.exists():
        base = load_model(work / "sharpened").shape.base.locate()
        path.write_bytes(pickle.dumps(fluency.gather(data, work / "packages", base, seed)))
    faults, generator = pickle.loads(path.read_bytes()), random.Random(seed)
    # The pairs that have faults come twice, each time with a fresh draw of them.
    first, second = faults.examples(generator), faults.examples(generator)
    return first + [example for example in second if example.alternatives]


def typical(data: Path, work: Path) -> list[Example]:
    """A few hundred examples of every kind, on which an adapter can be compressed."""
    compared = [example for examples in comparisons(data).values() for example in examples[:15]]
    return random.Random(0).sample(fluent(data, work), 300) + compared
