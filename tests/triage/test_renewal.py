"""A policy that no longer fits names the command that renews it."""

import json
import re
import shlex

import pytest

import mtgauge
from mtgauge.triaging.run import Triage
from tests.triage.samples import rows, saved


def outdated(path, released):
    """Make the policy one of earlier checks, and return what a renewal must give."""
    policy = json.loads(path.read_text())
    old = policy | {"checks": re.sub(r"\d+", "2", policy["checks"], count=1)}
    if released:
        del old["arguments"]
    path.write_text(json.dumps(old))
    return policy


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        "--human human --bad-below 70 --scores qe --risk 0.1 --confidence 0.9 --skip-check url",
        "--human label --bad-label 'not good' --bad-label awful -m chrf --chrf-beta 1 --normalize",
        "--post-edit ref --bad-above 0.2 -m bleu --lowercase --cascade ter --glossary terms.tsv",
    ],
)
def test_the_printed_command_renews_a_policy(cli, tmp_path, monkeypatch, settings, released):
    monkeypatch.chdir(tmp_path)
    records = rows(60)
    for number, row in enumerate(records):
        row["label"] = ("fine", "fine", "not good", "awful")[number % 4]
        row["ref"] = row["translation"] + " Und so weiter, und so fort." * (number % 3)
    sample, path = saved(tmp_path / "my sample.tsv", records).name, tmp_path / "policy.json"
    (tmp_path / "terms.tsv").write_text("en\tde\nferry\tFähre\n", "utf-8")
    settings = shlex.split(settings)
    assert cli("calibrate", sample, "-l", "en-de", *settings, "-o", path).status == 0
    expected = outdated(path, released)

    ran = cli("triage", sample, "-l", "en-de", "--policy", path)
    assert ran.status == 2 and ("SAMPLE" in ran.err) == released
    known = {"SAMPLE": sample, "COLUMN": settings[1], "GLOSSARY": "terms.tsv"}
    command = shlex.split(ran.err.partition("run: mtgauge ")[2])
    assert cli(*(known.get(word, word) for word in command)).status == 0
    assert json.loads(path.read_text()) | {"arguments": ()} == expected | {"arguments": ()}


def test_a_policy_records_the_arguments_that_renew_it(cli, tmp_path):
    sample, path = saved(tmp_path / "sample.tsv", rows(60)), tmp_path / "policy.json"
    settings = ["--human", "human", "--bad-below", "70.0"]
    unrecorded = ["--scores", "qe", "--no-cache", "--base-url", "http://me:secret@127.0.0.1:9/v1"]
    assert cli("calibrate", sample, "-l", "en-de", *settings, *unrecorded, "-o", path).status == 0
    assert json.loads(path.read_text())["arguments"] == [str(sample), "--pair", "en-de", *settings]
    assert "secret" not in path.read_text()


def test_bleu_on_chinese_is_calibrated_under_its_own_tokenizer():
    texts = [f"第{number}班渡轮晚点了。" for number in range(40)]
    evaluator, how = mtgauge.Evaluator("bleu"), {"pair": "en-zh"}
    labels = ["good"] * 40
    policy = mtgauge.calibrate(None, texts, texts, human=labels, risk=0.2, metric=evaluator, **how)
    assert "|tok:zh|" in policy.terms.metric.signature
    for metric in (evaluator, None):
        decided = mtgauge.triage(None, texts, texts, policy=policy, metric=metric, **how)
        assert set(decided.decisions) == {"accept"}
    Triage(policy).check_policy()  # As the service does, before it has any input.


def test_a_run_with_other_checks_is_told_which_options_to_change(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample = saved(tmp_path / "sample.tsv", rows(60)), "-l", "en-de"
    terms = tmp_path / "terms.tsv"
    terms.write_text("en\tde\nferry\tFähre\n", "utf-8")
    labels = "--scores", "qe", "--human", "human", "--bad-below", 70
    checks = "--glossary", "terms.tsv", "--skip-check", "url"
    assert cli("calibrate", *sample, *labels, *checks, "-o", "policy.json").status == 0

    def message(*options):
        ran = cli("triage", *sample, "--policy", "policy.json", *options)
        assert (ran.status, ran.out) == (2, "")
        return ran.err.strip()

    assert message(*checks[2:]).endswith("To use it, add --glossary terms.tsv.")
    assert message(*checks[:2], "--skip-check", "tag").endswith(
        "add --skip-check url, and leave out --skip-check tag."
    )
    terms.write_text("en\tde\nferry\tSchiff\n", "utf-8")
    edited = message(*checks)
    assert "before it changed" in edited and "run: mtgauge calibrate" in edited
