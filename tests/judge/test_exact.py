"""`exact` on real models, against brute force and across back ends."""

from dataclasses import replace

import pytest

from mtgauge.core.cache import Store
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment
from mtgauge.models.llm.trees import packable_length
from mtgauge.scoring.judge import numerals, scorer
from mtgauge.scoring.options import MetricOptions
from tests.judge.oracle import brute_force
from tests.llm.llama import MODEL
from tests.llm.tiny import ARCHITECTURES, tiny_chat_model

DE_EN = Pair("de", "en")
SEGMENTS = [
    Segment("Die Fähre legt um sieben ab.", "The ferry leaves at seven.", pair=DE_EN),
    Segment("Der Hafen ist zu.", "The oats are to.", pair=DE_EN),
    Segment("Bitte halten Sie Ihre Fahrkarte bereit.", "Please have your ticket ready."),
]


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """Brute force reads the prompt 101 times."""
    path = tmp_path_factory.mktemp("prompt") / "short.txt"
    path.write_text("Rate from 0 to 100: {source} = {translation}")
    return str(path)


def bare_judge(llm, store=None, **options):
    options = {"precision": "float32"} | options
    return scorer.bare_judge(MetricOptions(llm=llm, **options), store)


@pytest.fixture(scope="module")
def real():
    return bare_judge(f"hf:{MODEL}")


def oracle(judge, segment, cached=False):
    network, messages = judge.llm.network, judge.prompts.ask(segment).messages
    return brute_force(network.model, network.tokenizer, messages, cached)


def test_the_real_model_agrees_with_brute_force(real):
    score, (mean, share) = real.score(SEGMENTS[:2])[1], oracle(real, SEGMENTS[1], cached=True)
    assert score.value == pytest.approx(mean, abs=0.1)
    assert score.details["share"] == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize(
    ("architecture", "whole_numbers"), [("llama", True), *((name, False) for name in ARCHITECTURES)]
)
def test_other_architectures_agree_with_brute_force(
    tmp_path, short, monkeypatch, architecture, whole_numbers
):
    for name in ("LEAST_PREFIX", "LEAST_LEAF"):  # A random model gives every number a small chance.
        monkeypatch.setattr(numerals, name, 0)
    folder = tiny_chat_model(tmp_path, architecture, whole_numbers)
    judge = bare_judge(f"hf:{folder}", prompt=short, least_share=0)
    packed = architecture in ("llama", "qwen3", "gemma3_text")
    assert (packable_length(judge.llm.network) > 200) == packed
    score, (mean, _) = judge.score(SEGMENTS)[1], oracle(judge, SEGMENTS[1])
    assert score.value == pytest.approx(mean, abs=0.001)


def test_llama_server_agrees_with_the_model_in_process(real, llama_server):
    served = bare_judge("openai:smol", base_url=llama_server)
    (ours,), (theirs,) = real.score(SEGMENTS[:1]), served.score(SEGMENTS[:1])
    assert theirs.value == pytest.approx(ours.value, abs=1)
    assert "method:exact(prefill)" in served.signature


def test_scores_do_not_depend_on_the_batch_or_the_order():
    together = bare_judge(f"hf:{MODEL}", precision="auto").score(SEGMENTS)
    alone = bare_judge(f"hf:{MODEL}", precision="auto", batch_size=1).score(SEGMENTS[::-1])[::-1]
    assert [s.value for s in alone] == pytest.approx([s.value for s in together], abs=0.01)


def test_sampling_converges_to_exact_and_shares_its_stored_work():
    exact = bare_judge(f"hf:{MODEL}", Store()).score(SEGMENTS[:1])[0]
    sampled = bare_judge(f"hf:{MODEL}", Store(), method="mean", samples=1000)
    (mean,) = sampled.score(SEGMENTS[:1])
    assert mean.value == pytest.approx(exact.value, abs=4 * exact.details["spread"] / 1000**0.5)
    assert mean.details["share"] == pytest.approx(exact.details["share"], abs=0.05)
    assert (sampled.usage.requests, sampled.usage.stored) == (0, 1)
    assert "_network" not in vars(sampled.llm)


def test_a_segment_past_the_context_or_the_budget_is_missing(tmp_path, short):
    folder = tiny_chat_model(tmp_path, context=200)
    judge = bare_judge(f"hf:{folder}", prompt=short, least_share=0, token_budget=120)
    long = replace(SEGMENTS[0], source="Wort " * 100)
    first, second, third = judge.score([SEGMENTS[0], long, SEGMENTS[1]])
    assert first.value is not None
    assert "longer than the model's" in second.reason
    assert "budget" in third.reason
