"""Ready-made scores that count errors."""

import pytest

import mtgauge

ERRORS = [n / 10 for n in range(200)]
HUMAN = [100 - 5 * errors for errors in ERRORS]


@pytest.fixture
def rated(tmp_path):
    rows = (
        f"Gate {n}\tTor {n}\t{e}\t{h}\n" for n, (e, h) in enumerate(zip(ERRORS, HUMAN, strict=True))
    )
    (tmp_path / "rated.tsv").write_text("src\tmt\terrors\thuman\n" + "".join(rows))
    return tmp_path / "rated.tsv"


def test_it_decides_as_the_negated_scores_do():
    bound = {"human": HUMAN, "bad_below": 30, "risk": 0.2}
    negated = [-errors for errors in ERRORS]
    policy = mtgauge.calibrate(scores=ERRORS, lower_is_better=True, **bound)
    mirror = mtgauge.calibrate(scores=negated, **bound)
    decisions = [result.decision for result in mtgauge.triage(scores=ERRORS, policy=policy)]
    assert decisions == [one.decision for one in mtgauge.triage(scores=negated, policy=mirror)]
    assert (decisions[0], decisions[-1]) == ("accept", "review")
    assert repr(policy).startswith("<Policy: With 95% confidence")
    with pytest.raises(mtgauge.InputError, match="calibrated with column:score, and this run"):
        mtgauge.triage(scores=ERRORS, policy=mirror, lower_is_better=True)


def test_the_policy_keeps_the_direction_for_triage_and_its_renewal(cli, rated, tmp_path):
    policy, scores = tmp_path / "policy.json", ["--scores", "errors", "--lower-is-better"]
    judged = ["--human", "human", "--bad-below", 30, "--risk", 0.2]
    assert "is at most" in cli("calibrate", rated, *scores, *judged, "-o", policy).out
    for deciding in (["--policy", policy], ["--threshold", 5, *scores]):
        records = cli("triage", rated, *deciding, "--format", "jsonl").records
        assert (records[0]["decision"], records[-1]["decision"]) == ("accept", "review")
    other = cli("triage", rated, "--policy", policy, "--scores", "human")
    assert other.status == 2 and "--scores errors --lower-is-better" in other.err


def test_a_metric_takes_no_direction(cli, rated):
    ran = cli("triage", rated, "--threshold", 5, "--lower-is-better")
    assert ran.status == 2 and "--lower-is-better goes with --scores" in ran.err
