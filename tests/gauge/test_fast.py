"""The shipped gauge-fast."""

import pytest

import mtgauge
from mtgauge.models.gauge.model import BUILT_IN, load_model

PAIRS = {
    "The ferry leaves every morning at seven.": "Die Fähre fährt jeden Morgen um sieben ab.",
    "Please keep your ticket until the end.": "Bitte behalten Sie Ihr Ticket bis zum Ende.",
    "Dogs must be kept on a lead.": "Hunde müssen an der Leine geführt werden.",
    "The café sells hot drinks and cake.": "Das Café verkauft heiße Getränke und Kuchen.",
}


@pytest.fixture(scope="module")
def fast():
    return mtgauge.Evaluator("gauge-fast", cache=False)


def test_it_tells_aligned_pairs_from_misaligned_ones(fast):
    sources, right = [*PAIRS], [*PAIRS.values()]
    aligned = mtgauge.score(sources, right, pair="en-de", metrics=fast)
    shifted = mtgauge.score(sources, right[1:] + right[:1], pair="en-de", metrics=fast)
    assert max(shifted.scores) < 50 < min(aligned.scores)
    assert all(result.scores["gauge-fast"].spans for result in shifted)


def test_the_rules_overrule_it_too(fast):
    (copied,) = mtgauge.score([*PAIRS][:1], [*PAIRS][:1], pair="en-de", metrics=fast)
    assert [flag.name for flag in copied.flags] == ["copied"]
    assert copied.score <= 10


def test_it_needs_no_other_download_than_gauge():
    large, small = (load_model(BUILT_IN / name).shape for name in ("gauge", "gauge-fast"))
    assert (small.base, small.languages) == (large.base, large.languages)
