import json

import pytest

import mtgauge
from tests.triage.samples import column, rows, saved

JSONL = ("--format", "jsonl")


def policy_for(pair, path, **options):
    records = rows()
    policy = mtgauge.calibrate(
        mtgauge.read(saved(path.with_suffix(".tsv"), records), pair=pair),
        human="human",
        scores="qe",
        bad_below=70,
        **options,
    )
    policy.save(path)
    return path


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return policy_for("en-de", tmp_path_factory.mktemp("policy") / "policy.json")


@pytest.fixture
def job(tmp_path):
    """One to accept, and then a low score, no score and two failed checks."""
    good, low, unscored, number, copied = rows(5, seed=3, qe=99)
    records = [
        good,
        low | {"qe": 50},
        unscored | {"qe": ""},
        number | {"translation": number["translation"].replace("3", "30")},
        copied | {"translation": copied["source"]},
    ]
    return saved(tmp_path / "job.tsv", records)


def test_a_failed_check_or_a_missing_score_always_means_review(cli, job, policy):
    for how in (("--policy", policy), ("--threshold", 60, "--scores", "qe")):
        ran = cli("triage", job, *how, *JSONL)
        assert column(ran.records, "decision") == ["accept", *["review"] * 4]
        assert ran.status == 1  # A score is missing.
        assert "Accepted 1 of 5 segments, with 20% of the words" in ran.err
        assert ("95% confidence" in ran.err) == ("--policy" in how)
        assert ("gives no bound" in ran.err) == ("--threshold" in how)


def test_each_decision_has_its_reason(job):
    decided = mtgauge.triage(mtgauge.read(job), threshold=50.004, scores="qe")
    assert [result.reason for result in decided] == [
        "score 99 is at least 50.",
        "score 50 is below 50.004.",
        "It has no score.",
        "Failed checks: number.",
        "Failed checks: copied.",
    ]


def test_triage_accepts_just_what_calibrate_counted(cli, policy):
    ran = cli("triage", policy.with_suffix(".tsv"), "--policy", policy, *JSONL)
    chosen = json.loads(policy.read_text())["pairs"]["en-de"]["chosen"]
    assert column(ran.records, "decision").count("accept") / 400 == chosen["segments"]
    assert f"with {chosen['words']:.0%} of the words" in ran.err


@pytest.mark.parametrize(("most", "status"), [(0, 3), (0.24, 3), (0.25, 0), (20, 2)])
def test_the_gate(cli, tmp_path, most, status):
    records = [*rows(3, qe=90), *rows(1, qe=10)]
    out = tmp_path / "out.tsv"
    job = saved(tmp_path / "job.tsv", records)
    ran = cli("triage", job, "--scores", "qe", "--threshold", 50, "--max-review", most, "-o", out)
    assert (ran.status, out.exists()) == (status, status != 2)


@pytest.mark.parametrize(
    ("calibrated", "given", "fits"),
    [
        ("en-de", "en-US:de-CH", True),
        ("en-US:de-DE", "en-de", True),
        ("en-US:de-DE", "en-GB:de-DE", True),
        ("en-US:de-DE", "en-US:de-CH", False),
        ("en-de", "de-en", False),
        ("en-de", "en-fr", False),
        ("en-zh", "en:zh-CN", True),
        ("en-zh", "en:zh-TW", False),
        (None, "en-de", False),
    ],
)
def test_a_policy_is_tied_to_its_pair(calibrated, given, fits):
    policy = mtgauge.calibrate(scores=range(80), human=["good"] * 80, pair=calibrated)
    if fits:
        assert mtgauge.triage(scores=[5], pair=given, policy=policy).decisions == ["accept"]
    else:
        with pytest.raises(mtgauge.InputError, match="The policy is for"):
            mtgauge.triage(scores=[5], pair=given, policy=policy)


def test_another_pair_is_refused_even_unnamed_or_in_the_last_row(cli, policy, tmp_path):
    swapped = [r | {"source": r["translation"], "translation": r["source"]} for r in rows(8)]
    for records in (swapped, rows(600, lp="en-de") + rows(1, lp="en-nl")):
        ran = cli("triage", saved(tmp_path / "job.tsv", records), "--policy", policy, *JSONL)
        assert (ran.status, ran.out) == (2, "")
        assert "The policy is for en-de" in ran.err


def test_another_scorer_or_other_checks_are_refused(cli, job, policy):
    for other in (("-m", "gauge"), ("--scores", "human"), ("--skip-check", "number")):
        ran = cli("triage", job, "--policy", policy, *other)
        assert (ran.status, ran.out) == (2, "")
        assert "The policy was calibrated with" in ran.err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "[" * 100_000, "not a policy"),
        (lambda text: "{}", "not a policy"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format version 2,"),
        (lambda text: text.replace('"threshold"', '"limit"'), "rule.threshold is missing"),
        (lambda text: text.replace('"risk": 0.05', '"risk": NaN'), "risk is not valid"),
        (lambda text: text.replace('"pooled": false', '"pooled": "no"'), "pooled is not valid"),
        (lambda text: text.replace('"en-de"', '"x"'), "language pair"),
    ],
)
def test_a_damaged_policy_is_refused(cli, job, policy, tmp_path, damage, message):
    (tmp_path / "bad.json").write_text(damage(policy.read_text()))
    ran = cli("triage", job, "--policy", tmp_path / "bad.json")
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


def test_a_policy_that_windows_saved_again_still_loads(cli, job, policy, tmp_path):
    (tmp_path / "again.json").write_text(policy.read_text(), "utf-16", newline="\r\n")
    again = cli("triage", job, "--policy", tmp_path / "again.json", *JSONL)
    assert again.records == cli("triage", job, "--policy", policy, *JSONL).records


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-m", "chrf"), "Only gauge has a default threshold"),
        (("--threshold", "nan"), "must be a number"),
        (("--threshold", 5, "--cascade", "judge"), "calibrated with --cascade"),
        (("--policy", "absent.json"), "does not exist"),
    ],
)
def test_bad_usage(cli, job, arguments, message):
    ran = cli("triage", job, *arguments)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


def test_from_labels_to_decisions_with_gauge(cli, example, tmp_path):
    """The sample's bad segments are unrelated sentences, which any usable model ranks last."""
    records = rows(30, human="good")
    for row in records[:3]:
        row |= {
            "translation": row["translation"][:9] + " backt meine Schwester gern Apfelkuchen.",
            "human": "bad",
        }
    policy = tmp_path / "policy.json"
    ran = cli(
        "calibrate",
        saved(tmp_path / "s.tsv", records),
        "--human",
        "human",
        "--risk",
        0.3,
        "-o",
        policy,
    )
    assert ran.status == 0
    written = json.loads(policy.read_text())
    assert written["metric"]["signature"] == mtgauge.Evaluator().signatures["gauge"]
    threshold = written["pairs"]["en-de"]["chosen"]["rule"]["threshold"]
    ran = cli("triage", example, "--policy", policy, *JSONL)
    for record in ran.records:
        assert (record["decision"] == "accept") == (
            record["gauge"] >= threshold and not record["flags"]
        )
    # The policy's pair stands in for -l, so French is caught.
    assert "wrong-language" in ran.records[6]["flags"]
    table = cli("triage", example, "--threshold", 0, "--format", "table").out
    assert (
        table.index("Accept")
        < table.index("Fahrräder")
        < table.index("Review")
        < table.index("copied")
    )
