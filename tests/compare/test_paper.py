"""Tests of all pairs, the table of systems by language pairs, and scores from outside."""

import json
import random

import numpy as np
import pytest
from scipy import stats

import mtgauge
from mtgauge.stats import significance
from tests.compare import made

REFERENCES = made.references(120)
SYSTEMS = {
    "middle": made.damaged(REFERENCES, 0.3),
    "worst": made.damaged(REFERENCES, 0.6),
    "best": made.damaged(REFERENCES, 0.1),
    "twin": made.damaged(REFERENCES, 0.3, seed=1),
}
chance = np.random.default_rng(0)
DIFFICULTY = chance.normal(60, 10, 30)
HUMAN = {
    name: (DIFFICULTY + lead + chance.normal(0, 3, 30)).round(1).tolist()
    for name, lead in {"a": 0, "b": 6, "c": 1}.items()
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(path, header, rows):
    return made.write(path, ["\t".join(map(str, row)) for row in [header.split(), *rows]])


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_a_pairs_p_is_what_it_would_be_against_the_baseline(test):
    options = {"test": test, "correction": "none", "resamples": 500}
    rows = mtgauge.compare(None, SYSTEMS, REFERENCES, **options)
    for row in rows:
        against = mtgauge.compare(None, SYSTEMS, REFERENCES, baseline=row["system"], **options)
        for metric in ("bleu", "chrf"):
            assert row[metric]["p_pairs"] == {r["system"]: r[metric]["p"] for r in against[1:]}


def test_tables_go_by_rank_and_json_by_the_input():
    rows = mtgauge.compare(None, SYSTEMS, REFERENCES, metrics=["ter", "bleu"])
    assert [row["system"] for row in rows] == list(SYSTEMS)
    for metric in ("ter", "bleu"):
        assert [row[metric]["cluster"] for row in rows] == [2, 3, 1, 2]
    assert rows[2]["ter"]["p_pairs"]["worst"] == pytest.approx(6 / 1001)
    lines = [line.split(" | ") for line in rows.text().splitlines()[2:6]]
    assert (lines[0][0], lines[-1][0]) == ("| best", "| worst")
    assert [line[-1] for line in lines] == ["1 |", "2 |", "2 |", "3 |"]
    assert rows.text("latex").count(r"\midrule") == 3


def test_a_cluster_ends_only_where_all_above_beat_all_below():
    differs = ~np.eye(4, dtype=bool)
    merit = np.array([2.0, 4, 1, 3])
    assert significance.clusters(merit, differs) == [3, 1, 4, 2]
    differs[1, 0] = differs[0, 1] = False
    assert significance.clusters(merit, differs) == [1, 1, 2, 1]


def test_many_systems_get_draws_enough_for_their_pairs():
    scores = {f"s{n}": (DIFFICULTY + n).tolist() for n in range(12)}
    rows = mtgauge.compare(scores=scores)
    assert [row["score"]["cluster"] for row in rows] == list(range(12, 0, -1))
    with pytest.warns(mtgauge.MtgaugeWarning, match="66 pairs"):
        mtgauge.compare(scores=scores, resamples=1000)
    many = mtgauge.compare(scores={f"s{n}": (DIFFICULTY + n).tolist() for n in range(41)})
    assert many[1]["score"]["significant"] and many[1]["score"]["cluster"] is None


def test_one_table_of_systems_by_language_pairs(tmp_path):
    pairs = ["de-en", "fr-en", "cs-en"] * 40
    rows = [
        (pair, system, text, reference)
        for system, lines in SYSTEMS.items()
        for pair, text, reference in zip(pairs, lines, REFERENCES, strict=True)
        if (system, pair) != ("worst", "fr-en")
    ]
    found = mtgauge.compare(
        table(tmp_path / "t.tsv", "lp system mt ref", rows), metrics=["bleu", "chrf", "ter"]
    )
    means = {row["system"]: row["bleu"] for row in found if row["pair"] == "mean"}
    assert {name: cell["cluster"] for name, cell in means.items()} == {
        "middle": 2,
        "best": 1,
        "twin": 2,
    }
    latex = found.text("latex")
    body = [line for line in latex.splitlines() if line.endswith(r"\\")]
    assert latex.count(r"\begin{tabular}{lrrrrrr}") == latex.count("begin") == 1
    assert body[1] == r" & \multicolumn{3}{c}{de-en} & \multicolumn{3}{c}{fr-en} \\"
    best = next(row for row in found if row["system"] == "best")["bleu"]["score"]
    assert body[2].startswith(rf"best & \textbf{{{best:.1f}}}$^{{1*}}$ & ")
    assert body[5].startswith("worst") and body[5].endswith(r"& - & - & - \\")
    assert "{cs-en}" in body[6] and "{mean}" in body[6]
    markdown = [line for line in found.text().splitlines() if line.startswith("|")]
    assert len(markdown) == 12 and {line.count("|") for line in markdown} == {8}


def test_outside_scores_are_tested_like_a_metrics():
    _, b, c = mtgauge.compare(scores={"human": HUMAN}, test="randomization", correction="none")
    exact = stats.permutation_test(
        (HUMAN["a"], HUMAN["c"]),
        lambda x, y, axis: np.mean(x - y, axis),
        permutation_type="samples",
        rng=0,
    )
    assert c["human"]["p"] == pytest.approx(exact.pvalue, abs=0.02)
    assert b["human"]["score"] == pytest.approx(np.mean(HUMAN["b"])) and b["human"]["rank"] == 1
    errors = {name: [-value for value in values] for name, values in HUMAN.items()}
    rows = mtgauge.compare(scores={"mqm": errors}, lower_is_better="mqm")
    assert rows[1]["mqm"]["rank"] == 1 and rows[1]["mqm"]["ci"][1] < 0
    assert "Scores of segments" in rows.text("html")


def test_each_layout_of_scores_gives_the_same(cli, tmp_path):
    expected = [row["score"] for row in mtgauge.compare(scores=HUMAN)]
    long = [(s, n, f"src {n}", f"{s} {n}", v[n]) for n in range(30) for s, v in HUMAN.items()]
    later = long[3:]
    random.Random(0).shuffle(later)
    by_segment = sorted(later, key=lambda row: row[1])  # The systems' order varies.
    table(tmp_path / "texts.tsv", "system x src mt score", long[:3] + by_segment)
    table(tmp_path / "ids.tsv", "system seg_id x y score", long[:3] + later)
    table(tmp_path / "order.tsv", "id system score", [(n, r[0], r[4]) for n, r in enumerate(long)])
    twice = [(s, n, value + step) for s, n, *_, value in long for step in (-1, 1)]
    table(tmp_path / "raters.tsv", "system segment score", twice)
    wide = list(zip(*HUMAN.values(), strict=True))
    table(tmp_path / "wide.tsv", "a b c", wide)
    table(tmp_path / "both.tsv", "a b c x y z", [("one", "two", "three", *row) for row in wide])
    for name, values in HUMAN.items():
        made.write(tmp_path / name, values)
        made.write(tmp_path / f"{name}.txt", REFERENCES[:30])
    for given in (
        *(f"{name}.tsv --scores score" for name in ("texts", "ids", "order", "raters")),
        "wide.tsv --scores a b c",
        "both.tsv --systems a b c --scores x y z",
        "--scores a b c",
        "-t a.txt b.txt c.txt --names a b c --scores a b c -r a.txt -m chrf",
    ):
        ran = cli("compare", *given.split(), "--format", "json")
        rows = json.loads(ran.out)
        assert ran.status == 0 and [row["system"] for row in rows] == list(HUMAN), given
        for row, cell in zip(rows, expected, strict=True):
            assert row["score"]["score"] == pytest.approx(cell["score"]), given
            assert row["score"]["p"] == pytest.approx(cell["p"], abs=0.05), given
    assert mtgauge.compare("texts.tsv", scores="score") == mtgauge.compare(
        mtgauge.read("texts.tsv"), scores=["score"]
    )


def test_a_segment_without_every_score_counts_for_none(cli, tmp_path):
    rows = [(s, n, "" if (s, n) == ("a", 0) else v[n]) for s, v in HUMAN.items() for n in range(30)]
    table(tmp_path / "t.tsv", "system seg_id human", rows[:-1])
    ran = cli("compare", "t.tsv", "--scores", "human", "--format", "json")
    assert json.loads(ran.out)[1]["human"]["score"] == pytest.approx(np.mean(HUMAN["b"][1:-1]))
    assert ran.status == 0 and "c lacks most" in ran.err and "1 of 29 segments lack" in ran.err
    two = cli("compare", "t.tsv", "--scores", "human", "--systems", "a", "b", "--format", "json")
    assert json.loads(two.out)[0]["human"]["n"] == 29


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.tsv --scores rating", "rating"),
        ("t.tsv --scores note", "'fine' is not a number"),
        ("t.tsv --scores human --lower-is-better mqm", "is none of them"),
        ("t.tsv --scores human -m chrf", "needs a"),
        ("t.tsv --scores human --explain", "needs the translations"),
        ("t.tsv --scores flags", "Rename"),
        ("t.tsv -t three --scores human", "no other input"),
        ("-t three three --scores three", "a file for each"),
        ("-t three --scores two", "2 scores for 3 segments"),
        ("--scores three two", "line-aligned"),
        ("--scores three three.tex -o three.tex", "three.tex"),
    ],
)
def test_bad_scores(cli, tmp_path, arguments, message):
    table(tmp_path / "t.tsv", "system human note flags", [(s, 1, "fine", 0) for s in "abab"])
    for name, count in {"three": 3, "three.tex": 3, "two": 2}.items():
        made.write(tmp_path / name, range(count))
    ran = cli("compare", *arguments.split())
    assert (ran.status, ran.out) == (2, "") and message in ran.err
