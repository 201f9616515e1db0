"""Training a finished model further in int8, on comparisons."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from mtgauge.models.gauge.estimate import estimate
from mtgauge.models.gauge.model import Base
from mtgauge.models.gauge.runtime import TorchRuntime
from mtgauge.training.estimator import Settings, fit
from mtgauge.training.examples import Example
from mtgauge.training.refinement import Int8Learner, Int8Linear
from recipes.gauge.blend import halfway


def test_int8_products_and_gradients_are_close_to_float32():
    torch.manual_seed(0)
    exact = torch.nn.Linear(96, 48)
    rows = (torch.randn(20, 96) * torch.logspace(-2, 2, 20)[:, None]).requires_grad_()
    incoming = torch.randn(20, 48) * 1e-6
    outputs = [layer(rows) for layer in (Int8Linear(exact.weight.data, exact.bias.data), exact)]
    gradients = [torch.autograd.grad(output, rows, incoming)[0] for output in outputs]
    for fast, right in (outputs, gradients):
        assert ((fast - right).norm(dim=1) / right.norm(dim=1)).max() < 0.03


@pytest.mark.parametrize("tokens", [1, 37, 200])
def test_an_int8_learner_gives_its_weights_nearly_the_gradients_of_float32(tokens):
    torch.manual_seed(0)
    exact = torch.nn.Linear(96, 48)
    learner = Int8Learner(exact)
    learner.round_weights()
    rows, incoming = torch.randn(tokens, 96) * torch.logspace(-2, 2, 96), torch.randn(tokens, 48)
    gradients = [
        torch.autograd.grad(layer(rows), [exact.weight, exact.bias], incoming)
        for layer in (learner, exact)
    ]
    for fast, right in zip(*gradients, strict=True):
        assert ((fast - right).norm(dim=0) / right.norm(dim=0)).max() < 0.03


def test_comparisons_alone_teach_an_order_and_the_model_keeps_its_size(encoders, rated, tmp_path):
    sources, translations, human = rated
    flat = [Example(s, t, 60, 60) for s, t in zip(sources, translations, strict=True)]
    how = Settings(rank=4, batch_size=8, learning_rate=0.01)
    start = fit([flat], Base(str(encoders["bert"])), how, checkpoint=tmp_path / "a.pt")

    generator, examples = random.Random(0), []
    for source in sources[:200] * 3:
        first, *rest = (
            Example(source, translations[at], merit=human[at] / 20)
            for at in generator.sample(range(200), 3)
        )
        examples.append(replace(first, alternatives=tuple(rest)))
    how = replace(how, rank=2, refined_layers=2)
    model = fit([examples], start, how, checkpoint=tmp_path / "b.pt")

    found = estimate(TorchRuntime(model, "cpu"), model.shape, sources[200:], translations[200:])
    assert np.corrcoef([one.logit(0) for one in found], human[200:])[0, 1] == pytest.approx(
        1, abs=0.2
    )
    assert {n: w.shape for n, w in model.weights.items()} == {
        n: w.shape for n, w in start.weights.items()
    }

    def logits(of):
        found = estimate(TorchRuntime(of, "cpu"), of.shape, sources[200:], translations[200:])
        return np.array([one.logit(0) for one in found])

    spreads = [logits(one).std() for one in (start, halfway(start, model, 2, examples), model)]
    assert spreads == sorted(spreads)
