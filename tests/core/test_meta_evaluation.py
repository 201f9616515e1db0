"""`correlate` where rows name their system, and on a folder as mt-metrics-eval lays it out."""

import json

import numpy as np
import pytest

import mtgauge
from benchmarks.meta_evaluation import largest_gaps
from mtgauge import InputError
from mtgauge.stats import agreement
from mtgauge.stats.correlation import correlations, resampled_correlations
from mtgauge.stats.resampling import Resampling, ranks
from recipes.campaigns import WMT23

FEW = {"resamples": 100}
LINES = 6


def grids(seed=0, sources=30, systems=4):
    generator = np.random.default_rng(seed)
    human = generator.integers(0, 4, (sources, systems)) + np.arange(systems) // 2
    return human.astype(float), human + generator.normal(size=human.shape)


def wmt(figures):
    return [figures[measure] for measure in ("pair_accuracy", "acc_eq", "spa")]


def expected(human, metric):
    measures = agreement.pair_accuracy, agreement.acc_eq, agreement.spa
    return pytest.approx([measure(human, metric) for measure in measures])


def test_length_does_not_beat_a_metric(cli, cases):
    table = cases / "length-beats-metric/rated.tsv"
    command = "correlate", table, "--human", "human", "--scores", "length_only"
    figures = json.loads(cli(*command, "perfect_within_item", "--format", "json").out)
    length, perfect = figures.values()
    assert (wmt(perfect), perfect["rank"]) == ([1, 1, 1], 1)
    assert (wmt(length), length["rank"]) == (pytest.approx([0.5, 0, 0.5], abs=0.01), 2)
    assert length["spearman"] > perfect["spearman"]
    assert length["p"]["perfect_within_item"]["acc_eq"] < 0.01
    shown = cli(*command, "perfect_within_item").out
    assert shown.index("acc_eq") < shown.index("perfect") < shown.index("length_only")


def test_spa_does_not_depend_on_the_order_of_systems_that_a_metric_ties():
    human, flat = np.tile([0.0, 1, 2], (20, 1)), np.zeros((20, 3))
    assert agreement.spa(human, flat) == agreement.spa(human[:, ::-1], flat) == 0.5


@pytest.mark.parametrize("units", [12, 150])  # Fewer and more than the resamples.
def test_weighing_rows_gives_what_scipy_gives_on_the_rows_drawn(units, monkeypatch):
    generator = np.random.default_rng(units)
    owners = np.append(np.arange(units), generator.integers(units, size=100))
    human = generator.integers(0, 7, len(owners)).astype(float)
    metric = 1e6 + (human + generator.normal(0, 2, len(owners))).round(1)
    resampling = Resampling(owners, 100)
    counts = generator.integers(0, 3, (units, 5))
    monkeypatch.setattr(resampling, "estimate", lambda measures, _: measures(counts * 1.0).T)
    drawn = [np.arange(len(owners)).repeat(column[owners]) for column in counts.T]
    assert resampled_correlations(human, metric, resampling) == pytest.approx(
        np.vstack([correlations(human[rows], metric[rows]) for rows in drawn])
    )


def test_a_metric_shares_a_rank_until_one_of_that_rank_beats_it():
    merits = np.array([2, 4, np.nan, 3, 1])
    p_values = np.where(np.abs(merits[:, None] - merits) > 1.5, 0.01, 0.5)
    assert ranks(merits, p_values) == {1: 1, 3: 1, 0: 2, 4: 2}


@pytest.mark.parametrize("known_by", ["source", "seg_id", "place", "raters"])
def test_the_outputs_of_a_source_are_found(tmp_path, known_by):
    human, metric = grids()
    cells = [(source, system) for system in range(4) for source in range(30)]
    if known_by == "raters":  # Three equal scores of 0.1 must not average to more than one does.
        human, cells = human / 10, cells + cells[:50] * 2
    column = {"place": "note", "raters": "source"}.get(known_by, known_by)
    rows = [f"s{i},{'ABCD'[j]},{human[i, j]},{metric[i, j]}" for i, j in cells]
    (tmp_path / "t.csv").write_text("\n".join([f"{column},engine,human,mine", *rows]))
    figures = mtgauge.correlate(tmp_path / "t.csv", human="human", scores="mine", **FEW)["mine"]
    assert wmt(figures) == expected(human, metric)
    assert figures["ci"]["spa"][0] <= figures["spa"] <= figures["ci"]["spa"][1] <= 1


def test_rows_that_cannot_be_matched_get_only_correlations():
    lists = {"human": [1, 2, 3, 4, 5], "scores": [1, 3, 2, 5, 4], **FEW}
    with pytest.warns(mtgauge.MtgaugeWarning, match="Add the sources"):
        assert "acc_eq" not in mtgauge.correlate(system_column=list("aabbb"), **lists)["scores"]


def test_scores_that_count_errors():
    human, metric = (grid.ravel() for grid in grids())
    lists = {"system_column": list("ABCD") * 30, **FEW}
    scores = {"mine": metric, "errors": -metric}
    mine, errors = mtgauge.correlate(
        human=human, scores=scores, lower_is_better="errors", **lists
    ).values()
    assert (wmt(errors), errors["rank"], errors["opposed"]) == (wmt(mine), 1, True)
    assert errors["pearson"] == pytest.approx(-mine["pearson"])
    assert set(errors["p"]["mine"].values()) == {1}
    penalties = mtgauge.correlate(human=-human, scores=metric, lower_is_better="human", **lists)
    assert wmt(penalties["scores"]) == wmt(mine)
    with pytest.warns(mtgauge.MtgaugeWarning, match=r"worse than chance.*lower_is_better="):
        mtgauge.correlate(human=-human, scores=metric, **lists)
    with pytest.raises(InputError, match=r"names 'eror'.*human, mine, errors"):
        mtgauge.correlate(human=human, scores=scores, lower_is_better="eror", **lists)


def test_span_f1_from_columns_of_spans(tmp_path):
    marks = [([(0, 4)], [(2, 6)]), ([], [(0, 2)]), ([(0, 2)], []), (None, [(0, 9)])]
    rows = [
        {"mt": f"{n}123456789", "human": n, "mine": n}
        | {
            f"{name}_spans": spans and [{"start": start, "end": end} for start, end in spans]
            for name, spans in zip(("human", "mine"), both, strict=True)
        }
        for n, both in enumerate(marks)
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = mtgauge.correlate(tmp_path / "t.jsonl", human="human", scores="mine", **FEW)
    assert result["mine"]["span_f1"] == pytest.approx(2 * 2 / (6 + 6))
    assert result["mine"]["span_f1_all_marked"] == pytest.approx(2 * 6 / (6 + 30))
    assert "Span F1" in result.text()


@pytest.fixture
def folder(tmp_path):
    """Two pairs. People rated three systems and refA, on all lines but the last."""
    root = tmp_path / "wmt99"

    def write(name, lines):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    def blocks(values):
        return [f"{name}\t{value}" for name, row in values.items() for value in row]

    quality = {"A": 1, "B": 2, "C": 3, "refA": 4}
    merits = {name: [value + line for line in range(LINES)] for name, value in quality.items()}
    machines = {name: merits[name] for name in "ABC"}
    for pair in ("en-de", "en-fr"):
        write(f"sources/{pair}.txt", [f"{pair} source {line}" for line in range(LINES)])
        write(f"documents/{pair}.docs", [f"news doc{line // 2}" for line in range(LINES)])
        for name in ("refA", "refB"):
            write(f"references/{pair}.{name}.txt", [f"{name} one two three four"] * LINES)
        for name, value in quality.items():
            words = ["one", "two", "three", "four"][:value]
            write(f"system-outputs/{pair}/{name}.txt", [" ".join(words)] * LINES)
        rated = {name: [*row[:-1], None] for name, row in merits.items()}
        write(f"human-scores/{pair}.mqm.seg.score", blocks(rated))
        write(f"metric-scores/{pair}/QE_1-src.seg.score", blocks(merits))
        write(f"metric-scores/{pair}/Match-refA.seg.score", blocks(machines))
        write(f"../mine.{pair}.seg.score", blocks(machines))
    write("metric-scores/en-de/Match-refB.seg.score", blocks(merits))
    write("human-scores/en-de.da.seg.score", blocks(merits))
    return root


def test_a_folder_puts_a_metric_among_the_published_ones(cli, folder):
    ran = cli("correlate", folder, "-m", "chrf", "--resamples", 100, "--format", "json")
    figures = json.loads(ran.out)
    assert figures == mtgauge.correlate(folder, metrics="chrf", **FEW)
    assert list(figures) == ["chrf", "Match-refA", "Match-refB", "QE_1-src"]
    assert (figures["chrf"]["n"], figures["chrf"]["acc_eq"]) == (2 * 3 * (LINES - 1), 1)
    assert "en-de: the metrics computed here read refB" in ran.err
    partial = figures["Match-refB"]
    assert (partial["average"], partial["rank"], list(partial["pairs"])) == (None, None, ["en-de"])
    assert partial["pairs"]["en-de"]["acc_eq"] == 1


def test_human_translations_are_judged_when_asked_for(cli, folder):
    asked = "correlate", folder, "-l", "en-de", "--with-references", "--format", "json"
    ran = cli(*asked, "--resamples", 100)
    assert {name: one["n"] for name, one in json.loads(ran.out).items()} == {
        "Match-refB": 4 * (LINES - 1),
        "QE_1-src": 4 * (LINES - 1),
    }
    assert "Match-refA is left out" in ran.err
    ran = cli(*asked, "-m", "chrf", "--reference-column", "refA", "--human", "da")
    assert json.loads(ran.out)["chrf"]["n"] == 3 * LINES
    assert "refA is left out" in ran.err


def test_scores_choose_published_metrics_and_add_files(folder):
    mine = folder.parent / "mine.{pair}.seg.score"
    result = mtgauge.correlate(folder, scores={"src": "*-src", "mine": mine}, **FEW)
    assert {name: one["acc_eq"] for name, one in result.items()} == {"mine": 1, "QE_1-src": 1}


def test_a_folders_spans_count_a_byte_order_mark(folder):
    class Marking(mtgauge.Scorer):
        metric = mtgauge.Metric("marking", frozenset(["translation"]))
        signature = "marking"

        def score(self, segments):
            return [mtgauge.Score(1.0, spans=(agreement.Span(0, 3),)) for _ in segments]

    def rating(start):
        errors = [
            {"start": start, "end": start + 3},
            {"start": 0, "end": 9, "is_source_error": True},
        ]
        return f"C {json.dumps({'errors': errors})}\n"

    output = folder / "system-outputs/en-de/C.txt"
    output.write_text(output.read_text(), "utf-8-sig")
    lines = rating(1) + rating(0) + "C None\n" * (LINES - 2)
    (folder / "human-scores/en-de.mqm.merged.seg.rating").write_text(lines)
    result = mtgauge.correlate(folder, metrics=Marking(), **FEW)
    assert (result["marking"]["span_f1"], result["QE_1-src"]["span_f1"]) == (1, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--human", "esa"], "Choose with --human from da, mqm"),
        (["-l", "en-ja"], "-l takes en-de, en-fr"),
        (["--scores", "Mtach"], "which has: Match-refA"),
        (["--scores", "mine.en-de.seg.score"], "fits one language pair"),
        (["--reference-column", "refC"], "It has: refA, refB"),
        (["-t", "mine.en-de.seg.score"], "Give it alone"),
        (["--format", "json", "-o", "wmt99/sources/en-de.txt"], "one of the inputs"),
        (["-l", "en-de", "--scores", "short"], "short has 1 lines for A, but en-de has 6"),
        (["-l", "en-de", "--scores", "word"], "word line 1: the score: 'good' is not a number"),
        (["-l", "en-de", "--scores", "bare"], "bare line 1: it must hold a system's name"),
    ],
)
def test_a_fault_in_a_folder_is_named(cli, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder.parent)
    for name, text in {"short": "A 1\n", "word": "A good\n", "bare": "0.5\n"}.items():
        (folder.parent / name).write_text(text)
    ran = cli("correlate", "wmt99", *arguments)
    assert (ran.status, message in ran.err) == (2, True), ran.err


def test_every_format_is_written_and_no_input_is_replaced(cli, folder, tmp_path):
    result = mtgauge.correlate(folder, scores={"<b>": tmp_path / "mine.{pair}.seg.score"}, **FEW)
    for suffix, name in {"tex": r"QE\_1-src", "md": r"\<b\>", "html": "&lt;b&gt;"}.items():
        result.save(tmp_path / f"out.{suffix}")
        assert name in (tmp_path / f"out.{suffix}").read_text("utf-8")
    assert cli("correlate", folder, "-o", tmp_path / "out.tex").status == 0
    assert r"\begin{tabular}" in (tmp_path / "out.tex").read_text("utf-8")
    (scores := tmp_path / "scores.md").write_text("1\n3\n2\n")
    with pytest.raises(InputError, match="one of the inputs"):
        mtgauge.correlate(human=[1, 2, 3], scores=scores, **FEW).save(scores)


def test_wmt23_gets_the_figures_of_mt_metrics_eval(shared):
    known = ["CometKiwi-src", "MetricX-23-QE-src", "GEMBA-MQM-src", "COMET-*", "chrF-*"]
    gaps = largest_gaps(mtgauge.correlate(shared / "data" / WMT23, scores=known, **FEW))
    assert (gaps < [0.0001, 0.012]).all()


def test_an_unmarked_count_of_errors_is_noticed_without_systems():
    human = np.arange(30.0)
    with pytest.warns(mtgauge.MtgaugeWarning, match="worse than chance"):
        mtgauge.correlate(human=human, scores=-human, **FEW)
    marked = mtgauge.correlate(human=human, scores={"mx": -human}, lower_is_better="mx", **FEW)
    assert not marked.warnings and "mx runs against" in marked.text("html")


def test_compare_and_correlate_match_rows_by_the_same_ids(cli, tmp_path):
    rows = [f"a,{n},{n % 7},{n % 7}" for n in range(20)]
    rows += [f"b,{n},{n % 7 + 1},{n % 7 + 1}" for n in reversed(range(20))]
    for heading in ("globalSegId", "item_id"):
        (table := tmp_path / "t.csv").write_text("\n".join([f"system,{heading},da,mine", *rows]))
        change = mtgauge.compare(table, scores="da")[1]["da"]["difference_ci"]
        assert change == pytest.approx([1, 1])
        assert mtgauge.correlate(table, human="da", scores="mine", **FEW)["mine"]["acc_eq"] == 1
    assert "The column 'system' of" in cli("compare", table, "--scores", "da").err


def test_the_page_sets_language_pairs_apart_and_is_saved_under_any_name(tmp_path):
    pairs = ["en-de"] * 5 + ["en-fr"] * 5
    result = mtgauge.correlate(human=range(10), scores=range(10), pair=pairs, **FEW)
    result.save(tmp_path / "page.txt", format="html")
    page = (tmp_path / "page.txt").read_text("utf-8")
    assert page.count('<tr class="first">') == 2 and "needs JavaScript" not in page
