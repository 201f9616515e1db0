"""Pruning a model, training it to follow the original, and adapting the result."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from mtgauge.models.gauge.estimate import estimate
from mtgauge.models.gauge.model import Base, load_model
from mtgauge.models.gauge.runtime import Int8Runtime, TorchRuntime
from mtgauge.training.estimator import Settings, fit
from mtgauge.training.examples import Example
from recipes.gauge import imitation
from recipes.gauge.muon import Muon
from recipes.gauge.pruning import pruned

HOW = Settings(rank=4, batch_size=8, learning_rate=0.01)


@pytest.fixture(scope="module", params=["bert", "xlm-roberta"])
def teacher(request, encoders, rated, tmp_path_factory):
    examples = [Example(s, t, h, h) for s, t, h in zip(*rated, strict=True)][:200]
    checkpoint = tmp_path_factory.mktemp("teacher") / "state.pt"
    return fit([examples] * 3, Base(str(encoders[request.param])), HOW, checkpoint=checkpoint)


@pytest.fixture
def unrated(rated):
    return [Example(source, translation) for source, translation, _ in zip(*rated, strict=True)][
        :200
    ]


def logits(model, rated, int8=False):
    runtime = Int8Runtime(model) if int8 else TorchRuntime(model, "cpu")
    found = estimate(runtime, model.shape, rated[0][200:], rated[1][200:])
    return np.array([one.logit(0) for one in found])


def test_pruning_nothing_keeps_the_states(teacher, unrated, rated):
    heads = {name: weight for name, weight in teacher.weights.items() if name.startswith("head.")}
    whole, wanted = pruned(teacher, 2, 2, 64, 4, unrated), logits(teacher, rated)
    assert wanted.std() > 0.5
    found = logits(replace(whole, weights={**whole.weights, **heads}), rated)
    assert found == pytest.approx(wanted, abs=0.25)


def test_a_student_learns_from_its_teacher_alone_and_adapts_like_any_model(
    teacher, unrated, rated, tmp_path
):
    wanted, start = logits(teacher, rated), pruned(teacher, 1, 1, 16, 4, unrated)
    how = imitation.Settings(batch_size=4, batches_in_step=2, learning_rate=0.02, weight_decay=0)
    imitation.imitating([unrated] * 3, start, teacher, how, tmp_path / "a.pt").save(tmp_path)
    student = load_model(tmp_path)
    found = logits(student, rated)
    assert student.weights["encoder.layer.0.intermediate.dense.weight"].dtype == np.int8
    assert np.corrcoef(found, wanted)[0, 1] > 0.9
    assert logits(student, rated, int8=True) == pytest.approx(found, abs=0.15)

    harsh = [Example(e.source, e.translation, 5, 5) for e in unrated]
    adapted = fit([harsh], student, HOW, checkpoint=tmp_path / "b.pt")
    assert logits(adapted, rated, int8=True).mean() < found.mean() - 1
    assert adapted.weights.keys() == student.weights.keys()


def test_a_stopped_imitation_ends_as_an_unbroken_one(teacher, unrated, tmp_path, monkeypatch):
    def stop(step, _):
        if step == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(imitation, "CHECKPOINT_SECONDS", 0)
    how = imitation.Settings(batch_size=4, batches_in_step=3, learning_rate=0.02, weight_decay=0)
    run = [unrated[:100]], pruned(teacher, 1, 1, 16, 4, unrated), teacher, how
    with pytest.raises(KeyboardInterrupt):
        imitation.imitating(*run, tmp_path / "a.pt", stop)
    steps = []
    resumed = imitation.imitating(*run, tmp_path / "a.pt", lambda step, _: steps.append(step))
    assert steps[0] == 5
    assert resumed.digest == imitation.imitating(*run, tmp_path / "b.pt").digest


@pytest.mark.parametrize("shape", [(24, 64), (64, 24)])
def test_muon_takes_nearly_the_steps_of_torch(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.zeros(shape)) for _ in range(2))
    optimizers = {
        ours: Muon([ours], [], rate=0.1, decay=0.5, cores=ThreadPoolExecutor(1)),
        theirs: torch.optim.Muon([theirs], 0.1, 0.5, 0.9, adjust_lr_fn="match_rms_adamw"),
    }
    for gradient in torch.randn(5, *shape) * torch.logspace(-1, 1, shape[1]):
        for weight, optimizer in optimizers.items():
            weight.grad = gradient.clone()
            optimizer.step()
    # torch only approximates the orthogonal matrix, with singular values from 0.7 to 1.2.
    assert (ours - theirs).norm() < 0.25 * theirs.norm()
