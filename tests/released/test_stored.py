"""What users stored with a release opens whole. `make.py` wrote each folder, with that release."""

import json
import shutil
from pathlib import Path

import pytest

import mtgauge
from mtgauge.scoring.judge.prompts import scoring_prompts
from mtgauge.scoring.options import JudgePromptOptions
from mtgauge.triaging.policy import Policy
from tests.judge.test_jobs import Tuner
from tests.released import make


@pytest.fixture(params=["c4fc5d6"], autouse=True)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / request.param, tmp_path / "stored"))


def test_a_model_gives_the_same_scores():
    assert make.model_scores() == pytest.approx(
        json.loads(Path("scores.json").read_text()), abs=0.01
    )


def test_paid_replies_are_not_asked_for_again(monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", "cache")
    with make.Service(lambda _: "5") as service:
        assert make.judge(service) == [81, 81, 81]
    assert not service.requests


def test_a_tuning_job_is_followed_and_not_started_again():
    tuner = Tuner("succeeded")
    tuner.jobs.append({"id": "job-0", "status": "running"})
    with make.Service(None, routes=tuner) as service:
        assert make.tune(service, "job").llm == "openai:m.ft-1"
    assert (len(tuner.jobs), tuner.uploads) == (1, [])


def test_a_tuned_judge_keeps_its_prompt():
    Path("judge/config.json").write_text("{}")
    prompts = scoring_prompts(JudgePromptOptions(llm="hf:judge"))
    assert (prompts.template.text, prompts.use_reference) == (
        "Rate {translation} for {source}.",
        False,
    )


def test_a_policy_opens_and_says_how_to_renew_it():
    Policy.load("policy.json").save("again.json")
    saved, again = (json.loads(Path(name).read_text()) for name in ("policy.json", "again.json"))
    assert again["pairs"] == saved["pairs"]
    with pytest.raises(mtgauge.InputError, match=r"mtgauge calibrate .*--risk 0\.1"):
        mtgauge.triage(
            make.SOURCES, make.TRANSLATIONS, scores=make.SCORES, pair="en-de", policy="policy.json"
        )
