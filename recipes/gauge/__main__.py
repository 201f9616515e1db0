"""Rebuilds `gauge`: five teachers learn from the human scores, and one student from their mean.

The student is then sharpened on generated errors, and refined in the stages of `refine.py`. Last,
`gauge-fast` is distilled from it, as `fast.py` lays out.

    python -m recipes.gauge --data CLONES --work FOLDER --device cuda

Each stage writes its model to a folder of its name, and the results are `gauge` and `gauge-fast`.
A killed run goes on where it stopped, and a stage whose folder holds a model is not run again.
"""

import argparse
import logging
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mtgauge.core.segments import chunked
from mtgauge.models.gauge.estimate import estimate
from mtgauge.models.gauge.model import Base, Model, find_model, load_model
from mtgauge.models.gauge.runtime import Int8Runtime, TorchRuntime
from mtgauge.training.estimator import Settings, fit
from mtgauge.training.examples import Example
from recipes.datasets import DATA
from recipes.gauge import fast, refine, sharpen
from recipes.gauge.blend import halfway
from recipes.gauge.distil import distilled
from recipes.gauge.examples import Material, Mix, passes
from recipes.gauge.finish import finished
from recipes.gauge.imitation import imitating
from recipes.gauge.interfaces import TRAINING, interface_goods

LABSE = Base("sentence-transformers/LaBSE@836121a0533e5664b21c7aacc5d22951f2b8b25b")
XLM_R = Base("FacebookAI/xlm-roberta-large@c23d21b0620b635a76227c604d44e43a9f0ee389")
ALL_RATED = Mix(indic=1.2, mlqe=0.8, mqm=0.5, generated=0)
INDIC_ONLY = Mix(mlqe=0, mqm=0, post_edits=0, critical=0, generated=0)
TAUGHT_SHARE = 0.9


@dataclass(frozen=True)
class Run:
    base: Base
    mix: Mix
    passes: int
    settings: Settings


def teacher(base: Base, mix: Mix, batch_size: int, rate: float, words: float, seed: int) -> Run:
    layers = 18 if base == XLM_R else None
    settings = Settings(rank=32, layers=layers, batch_size=batch_size, learning_rate=rate)
    return Run(base, mix, 3, replace(settings, word_weight=words, seed=seed))


# The ensemble gains from how its members differ: in encoder, in data and in seed.
TEACHERS = {
    "xlmr-all": teacher(XLM_R, ALL_RATED, 64, 5e-4, 0.5, seed=1),
    "labse-all": teacher(LABSE, ALL_RATED, 96, 1e-3, 0.5, seed=2),
    "labse-all-sentences": teacher(LABSE, ALL_RATED, 96, 1e-3, 0.1, seed=6),
    "labse-indic": teacher(LABSE, INDIC_ONLY, 48, 7e-4, 1.0, seed=3),
    "xlmr-indic": teacher(XLM_R, INDIC_ONLY, 48, 4e-4, 1.0, seed=4),
}
STUDENT = Run(
    LABSE,
    Mix(indic=1.3, mlqe=0.7, mqm=0.5, generated=25_000),
    passes=5,
    settings=Settings(rank=64, batch_size=96, learning_rate=6e-4, word_weight=0.5),
)
SHARPENING = Settings(batch_size=24, learning_rate=1.5e-4, dropout=0.0, word_weight=0.5)


def built(folder: Path, train: Callable[..., Model]) -> Model:
    """The model in `folder`. If there is none, `train(checkpoint, progress)` makes it."""

    def progress(step: int, steps: int) -> None:
        if step % 100 == 0 or step == steps:
            print(f"{folder.name}: step {step:,} of {steps:,}", flush=True)

    if not find_model(str(folder)):
        train(checkpoint=folder / "state.pt", progress=progress).save(folder)
        (folder / "state.pt").unlink(missing_ok=True)
    return load_model(folder)


def fitted(
    examples: list[list[Example]], start: Model | Base, how: Settings, folder: Path, device: str
) -> Model:
    return built(folder, partial(fit, examples, start, how, checkpoint_seconds=120, device=device))


def trained(run: Run, material: Material, folder: Path, device: str) -> Model:
    examples = passes(material, run.mix, run.passes, seed=0)
    return fitted(examples, run.base, run.settings, folder, device)


def logits_of(
    folder: Path, rows: list[Example], device: str, kept_in: Path | None = None
) -> np.ndarray:
    """Those of the model in `folder`. They are kept there, or in the folder `kept_in`."""
    path = (kept_in or folder) / "logits.npy"
    if not path.exists():
        model = load_model(folder)
        runtime = Int8Runtime(model) if device == "cpu" else TorchRuntime(model, device)
        logits = [
            found.logit(model.shape.strictness)
            for chunk in chunked(rows, 4096)
            for found in estimate(
                runtime, model.shape, [e.source for e in chunk], [e.translation for e in chunk]
            )
        ]
        np.save(path, logits)
    return np.load(path)


def teach_student(material: Material, work: Path, device: str) -> None:
    rated = material.indic + material.mlqe + material.mqm
    lessons = np.full((len(TEACHERS), len(rated)), np.nan)
    for lesson, (name, run) in zip(lessons, TEACHERS.items(), strict=True):
        trained(run, material, work / name, device)
        known = rated if run.mix.mlqe else material.indic
        lesson[: len(known)] = logits_of(work / name, known, device)
    logits, taught = np.nanmean(lessons, axis=0), copy(material)
    for kind in ("indic", "mlqe", "mqm"):
        rows = getattr(material, kind)
        setattr(taught, kind, distilled(rows, logits[: len(rows)], TAUGHT_SHARE))
        logits = logits[len(rows) :]
    trained(STUDENT, taught, work / "student", device)


def sharpen_student(material: Material, work: Path, device: str) -> None:
    if not find_model(str(work / "student")):
        teach_student(material, work, device)
    student, rows = load_model(work / "student"), sharpen.revision(material)
    revised = distilled(rows, logits_of(work / "student", rows, device), TAUGHT_SHARE)
    interfaces, runs = interface_goods(TRAINING, work / "wheels"), []
    for seed in range(2):
        examples = sharpen.lessons(material, revised[seed::2], interfaces, seed)
        how = replace(SHARPENING, seed=seed)
        runs.append(fitted([examples], student, how, work / f"sharpened-{seed}", device))
    sharpen.averaged([student, *runs]).save(work / "sharpened")


def refined(stage: refine.Stage, material: Material, data: Path, work: Path, device: str) -> None:
    start, folder = work / stage.start, work / stage.name
    if stage.start == refine.HALFWAY and not find_model(str(start)):
        both = (load_model(work / earlier.name) for earlier in refine.STAGES[:2])
        halfway(*both, refine.LAYERS, refine.typical(data, work)).save(start)
    folder.mkdir(exist_ok=True)
    rows = refine.rated(material, stage.revised)
    revised = distilled(rows, logits_of(work / "sharpened", rows, device, folder), TAUGHT_SHARE)
    examples = refine.lessons(stage, material, revised, data, work)
    fitted([examples], load_model(start), stage.settings, folder, device)


def distil(teacher: Model, material: Material, data: Path, work: Path) -> Model:
    start = built(work / "pruned", lambda **_: fast.untrained(teacher, material, data, work))
    epochs = [fast.lessons(material, data, work)] * fast.PASSES
    return built(work / "imitating", partial(imitating, epochs, start, teacher, fast.SETTINGS))


def rebuild(data: Path, work: Path, device: str) -> None:
    material = Material(data)
    if not find_model(str(work / "sharpened")):
        sharpen_student(material, work, device)
    for stage in refine.STAGES:
        if not find_model(str(work / stage.name)):
            refined(stage, material, data, work, device)
    last = load_model(work / refine.STAGES[-1].name)
    finished(last, data).save(work / "gauge")
    finished(distil(last, material, data, work), data).save(work / "gauge-fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    rebuild(arguments.data, arguments.work, arguments.device)
