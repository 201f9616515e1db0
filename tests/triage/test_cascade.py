"""The cascade, with a judge on the loopback address that knows each segment's human score."""

import json
import re

import pytest

import mtgauge
from tests.llm.server import ScriptedServer, error, prompt_of
from tests.triage.samples import column, rows, saved

SAMPLE = rows()
JSONL = ("--format", "jsonl")


def day_in(body):
    return int(re.search(r"On day (\d+)", prompt_of(body))[1])


def knowing(body):
    return str(SAMPLE[day_in(body)]["human"])


@pytest.fixture(scope="module")
def served():
    with ScriptedServer(knowing) as server:
        yield server


@pytest.fixture
def server(served):
    served.script = knowing
    served.requests.clear()
    return served


def judge(server, model="rater"):
    return "--llm", f"openai:{model}", "--base-url", server.url, "--method", "single", "--no-cache"


@pytest.fixture(scope="module")
def files(served, tmp_path_factory):
    """The sample, and the option that names its policy."""
    folder = tmp_path_factory.mktemp("cascade")
    sample = saved(folder / "sample.tsv", SAMPLE)
    llm = {"llm": "openai:rater", "base_url": served.url, "method": "single", "cache": False}
    promise = {"human": "human", "bad_below": 70, "cascade": "judge"}
    policy = mtgauge.calibrate(mtgauge.read(sample), scores="qe", **promise, **llm)
    policy.save(folder / "policy.json")
    return sample, "--policy", folder / "policy.json"


def test_only_the_band_is_asked_about_and_more_is_accepted(cli, files, server):
    found = json.loads(files[-1].read_text())["pairs"]["en-de"]
    rule = found["chosen"]["rule"]
    band = [n for n, r in enumerate(SAMPLE) if rule["band"]["edge"] <= r["qe"] < rule["threshold"]]
    ran = cli("triage", *files, *judge(server), *JSONL)
    assert sorted(map(day_in, server.requests)) == band
    assert 0.15 < len(band) / 400 == found["chosen"]["doubtful"] < 0.45
    assert [n for n, record in enumerate(ran.records) if "judge" in record] == band
    accepted = column(ran.records, "decision").count("accept") / 400
    alone = int(re.search(r"alone would accept (\d+)%", found["advice"][0])[1]) / 100
    assert accepted == found["chosen"]["segments"] > alone
    assert (ran.status, f"judge was asked about {len(band)}." in ran.err) == (0, True)


def test_past_the_budget_the_band_goes_to_review(cli, files, server):
    top = json.loads(files[-1].read_text())["pairs"]["en-de"]["chosen"]["rule"]["threshold"]
    ran = cli("triage", *files, *judge(server), "--cascade-budget", 7, *JSONL)
    assert (ran.status, len(server.requests)) == (0, 7)
    for row, record in zip(SAMPLE, ran.records, strict=True):
        assert "judge" in record or (record["decision"] == "accept") == (row["qe"] >= top)
    assert "budget ran out" in ran.err


def test_a_doubtful_segment_that_the_judge_fails_on_goes_to_review(cli, files, server):
    server.script = lambda body: "No idea." if day_in(body) % 2 else error(400)
    ran = cli("triage", *files, *judge(server), "--cascade-budget", 6, *JSONL)
    asked = [(r["judge"], r["decision"]) for r in ran.records if "judge" in r]
    assert (ran.status, asked) == (1, [(None, "review")] * 6)


def test_nothing_is_sent_to_a_judge_that_is_not_named_or_not_the_policys(cli, files, server):
    for options, message in (((), "needs a model"), (judge(server, "other"), "calibrated with")):
        ran = cli("triage", *files, *options)
        assert (ran.status, ran.out, server.requests) == (2, "", [])
        assert message in ran.err


def test_a_judge_that_always_says_the_same_is_left_out(cli, server, tmp_path):
    server.script = lambda body: "85"
    sample, policy = saved(tmp_path / "sample.tsv", SAMPLE[:120]), tmp_path / "policy.json"
    promise = "--human", "human", "--bad-below", 70, "--risk", 0.2, "--cascade", "judge"
    ran = cli("calibrate", sample, "--scores", "qe", *promise, *judge(server), "-o", policy)
    assert "judge is not used" in ran.out
    server.requests.clear()
    ran = cli("triage", sample, "--policy", policy, *judge(server), "--format", "table")
    assert (ran.status, server.requests, "Accept" in ran.out) == (0, [], True)


def test_the_second_metric_cannot_be_the_first(cli, example):
    ran = cli("calibrate", example, "--human", "rating", "-m", "chrf", "--cascade", "chrf")
    assert ran.status == 2 and "is the first" in ran.err
