import json

import pytest

import mtgauge
from mtgauge.core.languages import Pair
from mtgauge.triaging.labels import edit_rate
from mtgauge.triaging.policy import Policy
from tests.triage.samples import column, rows, saved

SCORES = ("--scores", "qe", "--human", "human")


@pytest.fixture
def calibrate(cli, tmp_path):
    """Gives the run, and the policy that it wrote or None."""

    def run(records, *arguments):
        policy = tmp_path / "policy.json"
        policy.unlink(missing_ok=True)
        ran = cli("calibrate", saved(tmp_path / "sample.tsv", records), *arguments, "-o", policy)
        return ran, json.loads(policy.read_text()) if policy.exists() else None

    return run


def test_it_writes_a_small_policy_and_shows_the_curve(calibrate, tmp_path):
    records = rows()
    ran, policy = calibrate(records, *SCORES, "--bad-below", 70, "--risk", 0.05)
    assert ran.status == 0
    assert (policy["version"], policy["risk"], policy["confidence"]) == (1, 0.05, 0.95)
    found = policy["pairs"]["en-de"]  # From the text itself.
    kept = [r for r in records if r["qe"] >= found["chosen"]["rule"]["threshold"]]
    assert found["chosen"]["segments"] == len(kept) / 400 > 0.5
    assert found["chosen"]["bad"] == round(sum(r["human"] < 70 for r in kept) / len(kept), 4) < 0.05
    assert (found["labels"], found["bad"]) == (400, sum(r["human"] < 70 for r in records))
    words = [point["words"] for point in found["curve"]]
    assert words == sorted(words)
    assert "Words saved" in ran.out
    assert "With 95% confidence, at most 5% of the accepted segments are bad" in ran.out
    text = (tmp_path / "policy.json").read_text()
    assert len(text) < 3000
    assert "journey" not in text
    assert Policy.load(tmp_path / "policy.json").as_json() == text


def test_every_kind_of_judgement_gives_the_same_threshold(calibrate, tmp_path):
    records = rows()
    for row in records:
        bad = row["human"] < 70
        row |= {
            "errors": 100 - row["human"],
            "verdict": " Bad" if bad else "OK",
            "usable": "no" if bad else "yes",
            "flag": "1.0" if bad else "0",
            "grade": "major" if bad else "none",
            "final": "Wir sahen etwas ganz anderes." if bad else row["translation"][:-1] + "!",
        }
    (tmp_path / "final.de").write_text("\n".join(column(records, "final")) + "\n\n", "utf-8")
    ways = [
        ("--human", "human", "--bad-below", 70),
        ("--human", "errors", "--bad-above", 30),
        ("--human", "verdict"),
        ("--human", "usable", "--bad-label", "No"),
        ("--human", "flag", "--bad-label", 1),
        ("--human", "grade", "--bad-label", "major"),
        ("--post-edit", "final", "--bad-above", 0.2),
        ("--post-edit", tmp_path / "final.de", "--bad-above", 0.2),
    ]
    found = [calibrate(records, "--scores", "qe", "-l", "en-de", *way)[1]["pairs"] for way in ways]
    assert found[0]["en-de"]["chosen"]["segments"] > 0.5
    assert all(one == found[0] for one in found)


@pytest.mark.parametrize(
    ("translation", "post_edit", "rate"),
    [
        ("Das Boot ist rot.", "Das  Boot ist rot .", 0),
        ("Das boot ist rot.", "Das Boot ist rot.", 0.2),
        ("Heute fährt das Boot", "Heute fa\u0308hrt das Boot", 0),
        ("das Boot fährt heute ab", "heute ab das Boot fährt", 0.2),
        ("渡轮九点出发", "渡轮十点出发", 1 / 6),
        ("नाव लाल है", "नाव नीली है", 1 / 3),
        ("eins zwei drei vier", "fünf", 1),
    ],
)
def test_edit_rates(translation, post_edit, rate):
    assert edit_rate(translation, post_edit, "") == pytest.approx(rate)


def test_flagged_segments_are_reviewed_and_so_do_not_count_against_the_threshold(calibrate):
    records = rows()
    copies = [r | {"translation": r["source"], "qe": 150, "human": 0} for r in rows(60, seed=1)]
    alone = calibrate(records, *SCORES, "--bad-below", 70, "-l", "en-de")[1]["pairs"]["en-de"]
    both = calibrate(records + copies, *SCORES, "--bad-below", 70, "-l", "en-de")[1]["pairs"]
    assert both["en-de"]["held"] == 60
    assert both["en-de"]["chosen"]["rule"] == alone["chosen"]["rule"]
    assert both["en-de"]["chosen"]["segments"] < alone["chosen"]["segments"]


def noisy(records):
    return [row | {"qe": other["qe"]} for row, other in zip(records, rows(seed=9), strict=False)]


@pytest.mark.parametrize(
    ("records", "arguments", "advice"),
    [
        (rows(30), ("--bad-below", 70), "takes 60 even if none is bad"),
        (rows(70), ("--bad-below", 70), "labels might do"),
        (noisy(rows()), ("--bad-below", 70), "mtgauge train"),
        (rows(), ("--bad-above", 80), "what you mean by bad"),
    ],
)
def test_a_sample_that_cannot_support_the_bound_accepts_nothing_and_says_what_would_help(
    calibrate, cli, tmp_path, records, arguments, advice
):
    ran, policy = calibrate(records, *SCORES, *arguments)
    assert (ran.status, policy["pairs"]["en-de"]["chosen"]["rule"]["threshold"]) == (0, None)
    assert "Nothing is accepted" in ran.out
    assert advice in ran.out
    assert "confidence" not in ran.out
    files = tmp_path / "sample.tsv", "--policy", tmp_path / "policy.json"
    assert set(column(cli("triage", *files, "--format", "jsonl").records, "decision")) == {"review"}


def test_each_pair_has_its_own_threshold_unless_they_are_pooled(calibrate):
    shifted = [r | {"qe": r["qe"] + 20} for r in rows(seed=1, lp="en-GB:de-AT")]
    records = rows(lp="en-US:de-DE") + shifted + rows(20, seed=2, lp="en-US:de-CH")

    def thresholds(policy):
        return [one["chosen"]["rule"]["threshold"] for one in policy["pairs"].values()]

    ran, policy = calibrate(records, *SCORES, "--bad-below", 70)
    germany, austria, switzerland = thresholds(policy)
    assert (austria, switzerland) == (pytest.approx(germany + 20, abs=5), None)
    assert "--pool" in ran.err
    ran, policy = calibrate(records, *SCORES, "--bad-below", 70, "--pool")
    assert len(set(thresholds(policy))) == 1
    assert None not in thresholds(policy)
    assert "mix of language pairs" in ran.out


def test_three_raters_of_a_segment_are_not_three_segments(calibrate):
    good = [row | {"human": 90} for row in rows(30)]
    ran, policy = calibrate(good * 3, *SCORES, "--bad-below", 70)
    assert policy["pairs"]["en-de"]["labels"] == 30
    assert policy["pairs"]["en-de"]["chosen"]["segments"] == 0
    assert "of only 30 segments" in ran.err


def test_a_few_segments_with_many_raters_prove_no_more_than_with_one(calibrate):
    good = [row | {"human": 90} for row in rows(45)]  # It takes 60 to prove 5%.
    found = calibrate(good + good[:10] * 9, *SCORES, "--bad-below", 70)[1]["pairs"]["en-de"]
    assert (found["labels"], found["chosen"]["segments"]) == (45, 0)


def test_a_bad_segment_that_the_text_often_repeats_keeps_its_weight(calibrate):
    good = [row | {"human": 90} for row in rows(300)]
    bad = good.pop() | {"human": 10, "qe": 70}
    accepted = [
        calibrate(good + [bad] * times, *SCORES, "--bad-below", 70)[1]["pairs"]["en-de"]["chosen"]
        for times in (1, 40)
    ]
    assert accepted[0]["rule"]["threshold"] < 70 < accepted[1]["rule"]["threshold"]


def test_rows_with_no_judgement_are_left_out_and_a_wrong_scale_is_pointed_out(calibrate):
    ran, policy = calibrate(rows(100) + rows(50, seed=1, human=""), *SCORES, "--bad-below", 0.7)
    assert policy["pairs"]["en-de"]["labels"] == 100
    assert "50 of 150 segments have no judgement" in ran.err
    assert "No segment has human score below 0.7: the values run from 60 to 100" in ran.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (SCORES, "--bad-below or --bad-above for scores"),
        (("--scores", "qe"), "either --human"),
        ((*SCORES, "--post-edit", "source"), "either --human"),
        ((*SCORES, "--bad-below", 70, "--bad-above", 3), "only one of"),
        ((*SCORES, "--bad-below", 70, "--risk", 5), "as 0.05 is for 5%"),
        ((*SCORES, "--bad-below", "nan"), "a number"),
        ((*SCORES, "--bad-label", "poor"), "No segment has the label 'poor'"),
        ((*SCORES, "--bad-below", 70, "-m", "gauge"), "either a metric"),
        (("--scores", "qe", "--post-edit", "source", "--bad-above", 20), "0.2 is for 20%"),
        (("--scores", "qe", "--human", "source", "--bad-below", 70), "line 2, column source"),
        (("--scores", "other", "--human", "human", "--bad-below", 70), "no column 'other'"),
        (("--scores", "qe", "--human", "rating", "--bad-below", 70), "'rating'"),
    ],
)
def test_bad_usage_writes_nothing(calibrate, arguments, message):
    ran, policy = calibrate(rows(20), *arguments)
    assert (ran.status, policy, ran.out) == (2, None, "")
    assert message in ran.err


def test_the_sample_is_never_overwritten(cli, tmp_path):
    sample = saved(tmp_path / "sample.tsv", rows(20))
    before = sample.read_bytes()
    ran = cli("calibrate", sample, *SCORES, "--bad-below", 70, "-o", sample)
    assert (ran.status, sample.read_bytes()) == (2, before)


def test_none_beside_yes_and_no_is_no_judgement():
    policy = mtgauge.calibrate(
        scores=[1, 2, 3, 4], human=["yes", "no", "None", None], bad_label="no"
    )
    assert policy.pairs[None].labels == 2


def test_from_python_with_lists_and_no_text(tmp_path):
    records = rows()
    scores, usable = column(records, "qe"), [row["human"] >= 70 for row in records]
    policy = mtgauge.calibrate(scores=scores, human=usable, bad_label=False, pair="en-de")
    threshold = policy.pairs[Pair("en", "de")].chosen.rule.threshold
    policy.save(tmp_path / "policy.json")
    decided = mtgauge.triage(
        scores=[threshold, threshold - 0.1, None], policy=tmp_path / "policy.json"
    )
    assert decided.decisions == ["accept", "review", "review"]


def test_a_metric_for_which_lower_is_better():
    records = rows(200)
    translations = column(records, "translation")
    references = [r["translation"] if r["human"] >= 70 else "Ganz anders." for r in records]
    texts = column(records, "source"), translations, references
    policy = mtgauge.calibrate(*texts, human=column(records, "human"), bad_below=70, metric="ter")
    decided = mtgauge.triage(*texts, policy=policy)
    assert decided.decisions == ["accept" if r["human"] >= 70 else "review" for r in records]
    assert {result.reason.split(" is ")[1] for result in decided} == {"at most 0.", "above 0."}


def test_raters_are_noticed_in_one_pair_of_several(calibrate):
    records = rows(30, lp="en-US:de-DE") * 3 + rows(100, seed=1, lp="en-US:de-AT")
    pairs = calibrate(records, *SCORES, "--bad-below", 70)[1]["pairs"]
    assert [one["labels"] for one in pairs.values()] == [30, 100]


def test_an_undecided_label_is_not_good():
    labels = ["fine", "poor", "?", "Skip", "<NA>", "#VALUE!"]
    policy = mtgauge.calibrate(scores=range(6), human=labels, bad_label="poor")
    assert policy.pairs[None].labels == 2
