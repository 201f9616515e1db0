"""`exact` reads 87.5 as 87.5."""

import pytest

import mtgauge
from mtgauge.scoring.judge import readers
from mtgauge.scoring.judge.distribution import NumberSearch
from tests.llm.server import ScriptedServer, choice, completion


def test_the_search_goes_past_a_point():
    model = {
        "": {"8": 0.8, "100": 0.2},
        "8": {"7": 1.0},
        "87": {".": 0.5, "\n": 0.5},
        "87.": {"5": 0.75, " The": 0.25},
        "100": {".": 1.0},
        "100.": {"0": 0.5, "5": 0.5},
    }
    search = NumberSearch(0, 0)
    while search.open:
        search.step({node: model["".join(node)] for node in search.open})
    expected = {87: 0.5, 87.5: 0.3, 100: 0.1}
    for found in (
        search.probabilities,
        readers._distribution(readers._entry(search.probabilities)).weights,
    ):
        assert {value: p for value, p in found.items() if p} == pytest.approx(expected)


def test_a_services_own_answer_keeps_its_fraction():
    tokens = [("87", {"87": 0.5, "90": 0.5}), (".", {".": 1.0}), ("5", {"5": 1.0})]
    with ScriptedServer(lambda _: completion(choice("87.5", tokens=tokens))) as server:
        how = {"metrics": "judge", "llm": "openai:m", "base_url": server.url}
        assert mtgauge.score(["Ja."], ["Yes."], **how).scores == [88.75]
