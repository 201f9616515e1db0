"""The stages that follow sharpening. Each goes on from the last, and fits a CPU.

Every stage also goes over rated rows again, mostly with the sharpened model's own scores, and over
generated damage, so that the model keeps what it knew.
"""

import pickle
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

from mtgauge.core.segments import Span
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
    The other fields count examples: of damage of all kinds, of translations that fail as a whole,
    of `fluency.py` (where None takes all), and of another sentence's translation.
    """

    name: str
    start: str
    compared: dict[str, slice]
    revised: dict[str, slice]
    damaged: int
    settings: Settings
    failed: int = 0
    fluent: int | None = 0
    misaligned: int = 0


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
    Stage(
        "misaligned",
        start="balance",
        compared={"wmt24 unrated": slice(600), "chat unrated": slice(3500, 4000)},
        revised={"indic": slice(3500), "mlqe": slice(1500)},
        damaged=300,
        settings=replace(_settings(4e-4, 20, seed=4), refined_layers=4),
        failed=700,
        fluent=2500,
        misaligned=3600,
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
        *misaligned(material, data, work, stage.misaligned, seed),
    ]


@cache
def _faults(data: Path, work: Path) -> fluency.Faults:
    """They take minutes to make, so they are kept for a resumed run."""
    path = work / "faults.pickle"
    if not path.exists():
        base = load_model(work / "sharpened").shape.base.locate()
        path.write_bytes(pickle.dumps(fluency.gather(data, work / "packages", base, seed=2)))
    return pickle.loads(path.read_bytes())


def fluent(data: Path, work: Path) -> list[Example]:
    """The pairs that have faults come twice, each time with a fresh draw of them."""
    faults, generator = _faults(data, work), random.Random(2)
    first, second = faults.examples(generator), faults.examples(generator)
    return first + [example for example in second if example.alternatives]


def misaligned(material: Material, data: Path, work: Path, count: int, seed: int) -> list[Example]:
    """Sources beside their own translation and another's, three quarters of them everyday text.

    Without these, a model that has seen many near misses scores nonsense as one of them.
    """
    if not count:
        return []
    generator, directions = random.Random(seed), defaultdict(list)
    everyday = [good for good in _faults(data, work).of if len(good.source.text) > 12]
    for kind, goods, share in (("everyday", everyday, 3), ("news", material.goods, 1)):
        for good in generator.sample(goods, count * share // 4):
            directions[kind, good.source.language, good.translation.language].append(good)
    return [
        Example(
            source.text,
            other.text,
            high=3,
            spans=(Span(0, len(other.text)),),
            better=Example(source.text, right.text, low=85, spans=()),
        )
        for goods in directions.values()
        for (source, right), (_, other) in pairwise(goods)
        if right.text != other.text
    ]


def typical(data: Path, work: Path) -> list[Example]:
    """A few hundred examples of every kind, on which an adapter can be compressed."""
    compared = [example for examples in comparisons(data).values() for example in examples[:15]]
    return random.Random(0).sample(fluent(data, work), 300) + compared
