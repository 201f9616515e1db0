"""LoRA on a tiny model of a real architecture, which learns in a second."""

import random

import pytest
import torch
from safetensors.torch import load_file

import mtgauge
from mtgauge.core.segments import Segment
from mtgauge.models.llm.network import ChatNetwork
from mtgauge.models.llm.trees import trees
from mtgauge.models.llm.weights import Weights
from mtgauge.models.options import ModelOptions
from mtgauge.scoring.judge import numerals
from mtgauge.scoring.judge.prompts import Prompts
from mtgauge.training import lora
from mtgauge.training.lora import Losses
from tests.llm.tiny import tiny_chat_model

CHANCE = random.Random(0)
ROWS = [
    (f"Satz {n}", *CHANCE.choice([("good good", 90), ("zzz zzz zz", 20)])) for n in range(100, 160)
]


@pytest.fixture
def short(tmp_path):
    (path := tmp_path / "short.txt").write_text("Rate: {source} = {translation}")
    return path


@pytest.mark.parametrize(("loss", "whole_numbers"), [("expected", False), ("token", True)])
def test_a_tuned_folder_is_a_better_judge(cli, table, tmp_path, short, loss, whole_numbers):
    base, out = tiny_chat_model(tmp_path / "base", whole_numbers=whole_numbers), tmp_path / "tuned"
    how = ("--loss", loss, "--learning-rate", 0.005, "--epochs", 8, "--prompt", short)
    ran = cli("train", table(ROWS), "--human", "mean", "--llm", f"hf:{base}", "-o", out, *how)
    assert ran.status == 0, ran.err
    assert "After" in ran.out
    assert f"-m judge --llm hf:{out}" in ran.err
    short.unlink()  # The folder keeps its prompt.
    good, bad = mtgauge.score(
        ["Satz 999"] * 2, ["good good", "zzz zzz zz"], metrics="judge", llm=f"hf:{out}"
    ).scores
    assert good > bad + 30


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_a_stopped_run_ends_as_an_unbroken_one(tmp_path, short, monkeypatch, architecture):
    def stop(done, _):
        if done == 2:
            raise KeyboardInterrupt

    def train(name, progress, start=tmp_path / "base"):
        sources, translations, human = zip(*ROWS[:24], strict=True)
        how = {"llm": f"hf:{start}", "prompt": short, "epochs": 1, "holdout": 0, "loss": "token"}
        z = [(score - 50) / 30 for score in human]
        mtgauge.train(
            sources, translations, human=z, output=tmp_path / name, progress=progress, **how
        )
        return load_file(tmp_path / name / "adapter_model.safetensors")

    monkeypatch.setattr(lora, "CHECKPOINT_SECONDS", 0)
    tiny_chat_model(tmp_path / "base", architecture)
    with pytest.raises(KeyboardInterrupt):
        train("stopped", stop)
    steps = []
    resumed, unbroken = train("stopped", lambda done, _: steps.append(done)), train("whole", None)
    assert steps == [3]
    torch.testing.assert_close(resumed, unbroken)
    further = train("further", None, start=tmp_path / "whole")
    assert further.keys() == unbroken.keys()
    assert not any(torch.equal(further[name], unbroken[name]) for name in further)
    with pytest.raises(mtgauge.MtgaugeError, match="whole model"):
        train("base", None)


def test_the_loss_sees_the_score_that_the_judge_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(numerals, "LEAST_LEAF", 1)  # The loss takes two digits as finished.
    monkeypatch.setattr(numerals, "LEAST_PREFIX", 0)
    network = ChatNetwork(
        Weights(str(tiny_chat_model(tmp_path))), ModelOptions(precision="float32")
    )
    reader = numerals.Numerals(network)
    prompt = reader.prompt(Prompts().ask(Segment("Ja", "Yes")))
    digits = [reader.ids[digit] for digit in "0123456789"]
    paths = [(), *((digit,) for digit in digits), (digits[1], digits[0])]
    logprobs = trees(network, [prompt], {}).logits([paths]).log_softmax(1)
    (found,) = reader.probabilities([prompt])
    chances = torch.tensor([found.get(value, 0.0) for value in range(101)])
    exact = chances @ torch.arange(101.0) / chances.sum()
    assert float(Losses(reader).expected(logprobs, paths)) == pytest.approx(float(exact), abs=0.01)
