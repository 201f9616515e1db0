"""Choosing between engines, and between one engine's samples."""

import pytest

import mtgauge
from mtgauge import Translation
from tests.llm.server import ScriptedServer
from tests.translate.helpers import FERRY, ByTable, answering, asked, through, write_lines

SCORES = {"a0": 10, "a1": 40, "a2": 60, "a3": 90, "b0": 50, "b1": 20, "b2": 99, "b3": 90, "b4": 5}


class Listed:
    """Gives `NAME + source` where that has a score, and notes what it was asked."""

    def __init__(self, name):
        self.name, self.asked = name, []

    def translate(self, sources):
        for source in sources:
            self.asked.append(source.number)
            text = self.name + source.text
            yield Translation(text if text in SCORES else None, self.name, f"No {self.name}.")


@pytest.mark.parametrize(
    ("options", "routed", "expected"),
    [
        ({"route": "best"}, [0, 1, 2, 3, 4, 5], "b0 a1 b2 a3 b4"),
        ({"route": "threshold"}, [0, 1, 4, 5], "b0 a1 a2 a3 b4"),
        ({"threshold": 40}, [0, 4, 5], "b0 a1 a2 a3 b4"),
        ({"route": "missing", "metric": "gauge"}, [4, 5], "a0 a1 a2 a3 b4"),
    ],
)
def test_the_fallback_is_asked_only_where_needed_and_kept_only_if_better(options, routed, expected):
    how = {"engine": Listed("a"), "fallback": (second := Listed("b")), "metric": ByTable(SCORES)}
    done = mtgauge.translate(list("012345"), pair="en-de", **how | options)
    assert done.texts == [*expected.split(), None]
    assert second.asked == routed == [n for n, one in enumerate(done) if one.routed]
    assert done[5].reason == "No a. No b."


def test_gauge_routes_an_unrelated_line_to_an_llm(cli, tmp_path):
    sources, drafts = list(FERRY)[:4], list(FERRY.values())[:4]
    drafts[2] = "Meine Tante sammelt gern bunte Steine."
    with ScriptedServer(answering(FERRY.get)) as server:
        ran = cli(
            *("translate", "-s", write_lines(tmp_path / "src", sources), "-l", "en-de"),
            *("--engine", f"file:{write_lines(tmp_path / 'mt', drafts)}", "--format", "jsonl"),
            *("--fallback", "openai:m", "--route", "threshold", "--base-url", server.url),
        )
    assert [record["translation"] for record in ran.records] == list(FERRY.values())[:4]
    assert ran.records[2]["engine"] == "openai:m" and ran.records[2]["routed"]
    assert len(server.requests) == 2 and [sources[2]] in [asked(b)[0] for b in server.requests]
    assert "fallback: 2 (50.0%)" in ran.err and "openai:m: 1 (25.0%)" in ran.err
    assert "Usage: 2 requests" in ran.err


def test_best_of_n_keeps_the_best_sample():
    with ScriptedServer(lambda body: f"b{len(server.requests) - 1}") as server:
        done = through(server, ["x"], best_of=4, metric=ByTable(SCORES), skip_check="number")
    assert (done[0].text, done[0].score) == ("b2", 99)
    assert [body["temperature"] for body in server.requests] == [0, 0.7, 0.7, 0.7]
    assert len({body["seed"] for body in server.requests}) == 4


def test_each_service_gets_only_its_own_key(monkeypatch):
    monkeypatch.setenv("FIRST_KEY", "first-secret")
    monkeypatch.setenv("SECOND_KEY", "second-secret")
    with ScriptedServer(lambda _: "a0") as first, ScriptedServer(lambda _: "b0") as second:
        other = {"fallback_base_url": second.url, "fallback_api_key_env": "SECOND_KEY"}
        how = {"fallback": "openai:m", "route": "best", "metric": ByTable(SCORES)}
        done = through(first, ["x"], api_key_env="FIRST_KEY", **how, **other)
    assert done.engines == ["openai:m (fallback)"]
    keys = [server.headers[0]["authorization"] for server in (first, second)]
    assert keys == ["Bearer first-secret", "Bearer second-secret"]
