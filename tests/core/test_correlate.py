import json

import numpy as np
import pytest
from scipy import stats

import mtgauge
from benchmarks.correlate_alarms import false_alarms
from mtgauge.stats.correlation import bootstrap, correlations


@pytest.mark.parametrize("seed", range(10))
def test_correlations_are_scipys_even_with_ties(seed):
    chance = np.random.default_rng(seed)
    human = chance.integers(0, 6, 40).astype(float)
    metrics = (human + chance.normal(0, 2, (2, 40))).round()
    oracles = stats.spearmanr, stats.pearsonr, stats.kendalltau
    expected = [[oracle(human, metric)[0] for oracle in oracles] for metric in metrics]
    assert correlations(human, metrics) == pytest.approx(np.array(expected), abs=1e-12)


def test_the_interval_is_close_to_fishers_for_normal_data():
    chance = np.random.default_rng(0)
    human = chance.normal(size=600)
    metric = human + chance.normal(size=600)
    expected = stats.pearsonr(human, metric).confidence_interval()
    assert bootstrap(human, metric[None], 500).interval(0)[1] == pytest.approx(expected, abs=0.015)


def test_the_paired_test_tells_better_from_equal():
    chance = np.random.default_rng(0)
    human = chance.normal(size=300)
    good, poor = human + chance.normal(0, 0.5, 300), human + chance.normal(0, 2, 300)
    scores = {"good": good, "poor": poor, "rescaled": 3 * good + 1}
    found = mtgauge.correlate(human=human, scores=scores, resamples=200)
    assert found["good"]["p"]["poor"]["spearman"] < 0.01
    assert found["good"]["p"]["rescaled"] == {"spearman": 1, "pearson": 1, "kendall": 1}


def test_pairs_are_measured_apart_and_then_averaged(cli, tmp_path):
    rows = [("en-de", n, n) for n in range(5)] + [("en_FR", 50 + n, 9 - n) for n in range(5)]
    table = tmp_path / "scores.csv"
    lines = [f"{pair};{human},5;{mine}" for pair, human, mine in rows]
    table.write_text("\n".join(["LP;Rating;mine", *lines, "en-de;n/a;3"]))
    ran = cli("correlate", table, "--human", "rating", "-m", "mine", "--format", "json")
    found = json.loads(ran.out)["mine"]
    by_pair = {pair: one["spearman"] for pair, one in found["pairs"].items()}
    assert by_pair == pytest.approx({"en-de": 1, "en-fr": -1})
    assert (found["spearman"], found["n"]) == (pytest.approx(0), 10)
    assert "1 of 11 segments lack a score" in ran.err
    assert "Mean" in cli("correlate", table, "--human", "rating", "--scores", "mine").out


def test_a_constant_metric_has_no_correlation():
    found = mtgauge.correlate(human=[1, 2, 3, 4], scores={"flat": [0.1] * 4}, resamples=100)
    assert found["flat"]["pearson"] is None


def test_a_word_among_the_scores_is_named(cli, tmp_path):
    (tmp_path / "t.tsv").write_text("human\tmine\n1\t2\ngood\t3\n")
    ran = cli("correlate", tmp_path / "t.tsv", "--human", "human", "--scores", "mine")
    assert ran.status == 2
    assert "line 3, column human: 'good' is not a number" in ran.err


def test_a_wmt_gold_file_is_matched_by_pair_and_segment(cli, tmp_path):
    gold = ["lp\tgold\tsid\tscore", "zh-en\tgold\t0\t9"]
    gold += [f"en-de\tgold\t{n}\t{s}" for n, s in ((3, 4), (0, 1), (1, "hallucination"), (2, 3))]
    for name, lines in {"gold": gold, "mt": "abcd", "mine": ["10", "99", "30", "40"]}.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    files = "-t", tmp_path / "mt", "--human", tmp_path / "gold", "--scores", tmp_path / "mine"
    (found,) = json.loads(cli("correlate", *files, "-l", "en-de", "--format", "json").out).values()
    assert (found["pearson"], found["n"]) == (pytest.approx(1), 3)
    assert "Choose one of them with -l" in cli("correlate", *files).err


@pytest.mark.parametrize("texts", ["src,mt", "a,b"])
def test_a_row_of_totals_is_no_segment(tmp_path, texts):
    rows = [f"id,{texts},human,mine", *(f"{n},x,y,{n},{4 - n}" for n in (1, 2, 3)), "Total,,,6,6"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    table = mtgauge.read(tmp_path / "t.csv", needs=())
    found = mtgauge.correlate(table, human="human", scores=["mine"], resamples=100)["mine"]
    assert (found["pearson"], found["n"]) == (pytest.approx(-1), 3)


def test_files_of_numbers_need_no_text_and_may_end_in_a_gap(cli, tmp_path):
    (tmp_path / "human").write_text("1\n2\n3\n4\n")
    (tmp_path / "mine").write_text("1e-300\n1\n2\n\n")
    files = "--human", tmp_path / "human", "--scores", tmp_path / "mine"
    (found,) = json.loads(cli("correlate", *files, "--format", "json").out).values()
    assert (found["pearson"], found["n"]) == (pytest.approx(1), 3)


def test_a_gold_file_serves_a_table_of_several_pairs(tmp_path):
    pairs, gold = ["en-de", "zh-en"] * 3, tmp_path / "gold"
    gold.write_text("".join(f"{pair}\tgold\t{n // 2}\t{n}\n" for n, pair in enumerate(pairs)))
    how = {"human": gold, "scores": range(6), "pair": pairs, "resamples": 100}
    found = mtgauge.correlate([""] * 6, **how)["scores"]
    assert (found["pearson"], list(found["pairs"])) == (pytest.approx(1), pairs[:2])
    gold.write_text(gold.read_text() + "en-de\tother\t0\t9\n")
    with pytest.raises(mtgauge.InputError, match="line 7 scores segment 0 of en-de a second"):
        mtgauge.correlate([""] * 6, **how)


def test_pairs_of_equal_size_are_resampled_independently():
    chance = np.random.default_rng(0)
    human = chance.normal(size=100)
    mine = human + chance.normal(size=100)
    pairs = np.repeat(["en-de", "en-fr", "en-es", "en-it"], 100)
    how = {"scores": {"m": np.tile(mine, 4)}, "pair": pairs, "resamples": 100}
    found = mtgauge.correlate(human=np.tile(human, 4), **how)["m"]
    widths = [np.ptp(one["ci"]["pearson"]) for one in (found, found["pairs"]["en-de"])]
    assert widths[0] < 0.75 * widths[1]


def test_a_segment_that_is_skipped_is_no_failure(cli, tmp_path):
    entries = [f'msgid "s{n}"\nmsgstr "{text}"\n' for n, text in enumerate(["ab", "a", "x", ""])]
    (tmp_path / "a.po").write_text("\n".join(entries))
    (tmp_path / "ref").write_text("ab\n" * 4)
    (tmp_path / "human").write_text("3\n2\n1\n0\n")
    files = tmp_path / "a.po", "-r", tmp_path / "ref", "--human", tmp_path / "human"
    ran = cli("correlate", *files, "-m", "chrf", "--resamples", 100, "--format", "json")
    assert (ran.status, json.loads(ran.out)["chrf"]["missing"]) == (0, 1)


def test_repeating_a_segment_for_each_rater_does_not_narrow_the_interval():
    chance = np.random.default_rng(0)
    human = chance.normal(size=80)
    metric = human + chance.normal(size=80)

    def width(rows):
        texts = [f"Segment {row}" for row in rows]
        found = mtgauge.correlate(texts, texts, human=human[rows], scores=metric[rows])
        return np.ptp(found["scores"]["ci"]["pearson"])

    once = np.arange(80)
    assert width(once.repeat(9)) == pytest.approx(width(once))
    assert width(once.repeat(chance.integers(6, 12, 80))) == pytest.approx(width(once), rel=0.2)


@pytest.mark.parametrize("shared", ["sources", "documents", "pairs"])
def test_rows_that_rise_and_fall_together_do_not_narrow_the_interval(shared):
    """Four copies of each row tell no more than one does."""
    generator = np.random.default_rng(0)
    human = generator.normal(size=40)
    metric = human + generator.normal(size=40)
    rows = np.arange(160)

    def width(rows, sources, **how):
        found = mtgauge.correlate(
            [f"Source {number}" for number in sources],
            [f"Output {row}" for row in rows],
            human=human[rows % 40],
            scores=metric[rows % 40],
            resamples=100,
            **how,
        )
        return np.ptp(found["scores"]["ci"]["pearson"])

    how = {
        "sources": {"sources": rows % 40},
        "documents": {"sources": rows, "documents": rows % 40},
        "pairs": {
            "sources": rows % 40,
            "pair": np.repeat(["en-de", "en-fr", "en-es", "en-it"], 40),
        },
    }
    assert width(rows, **how[shared]) == pytest.approx(width(rows[:40], rows[:40]))


def test_equal_metrics_on_shared_sources_are_seldom_called_different():
    """Resampling rows gives about 6 false alarms in these 20 runs."""
    assert false_alarms(20)["spearman"] <= 0.15
