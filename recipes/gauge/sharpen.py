"""The last stage: the student learns near misses, short strings and more languages.

It keeps its agreement with people by going over rated rows again, mostly with its own scores.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from mtgauge.models.gauge.model import Model
from mtgauge.training.damage import Good, generate
from mtgauge.training.examples import Example
from recipes.gauge.examples import Material
from recipes.gauge.interfaces import LOCALES
from recipes.gauge.quantities import quantities

REVISED = {"indic": 15_000, "mlqe": 8000, "mqm": 5000}
REVISED_WEIGHT = 4.0
"""These rows are nearly right already. At an equal weight, the damage would drown them out."""
LONGEST = 330
"""The characters of a good pair. A longer one costs more and teaches no more."""


def revision(material: Material) -> list[Example]:
    chance = random.Random(0)
    return [e for kind, n in REVISED.items() for e in chance.sample(getattr(material, kind), n)]


def lessons(
    material: Material, revised: list[Example], interfaces: list[Good], seed: int
) -> list[Example]:
    chance = random.Random(seed)
    goods = [good for good in material.goods if sum(len(side.text) for side in good) < LONGEST]
    return [
        *(replace(example, weight=REVISED_WEIGHT) for example in revised),
        *chance.sample(material.post_edits, 200),
        *chance.sample(material.critical, 400),
        *islice(generate(goods, seed), 8000),
        *islice(generate(interfaces, seed), 5000),
        *islice(quantities(goods + interfaces, LOCALES, seed), 3000),
    ]


def averaged(models: Sequence[Model]) -> Model:
    """Short runs from one start stay close enough for their mean weights to work."""
    weights = {
        name: np.mean([m.weights[name] for m in models], axis=0, dtype="f").astype(weight.dtype)
        for name, weight in models[0].weights.items()
    }
    return Model(models[0].shape, weights)
