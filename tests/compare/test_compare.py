import json

import pytest
from sacrebleu.metrics import BLEU, CHRF

import mtgauge
from mtgauge.core.segments import Metric, Score
from tests.compare import made

REFERENCES = made.references(120)
SYSTEMS = {
    "base": made.damaged(REFERENCES, 0.3),
    "good": made.damaged(REFERENCES, 0.1),
    "same": made.damaged(REFERENCES, 0.3, seed=1),
}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"ref": REFERENCES, **SYSTEMS}.items():
        made.write(tmp_path / name, lines)
    return ["-r", "ref", "-t", *SYSTEMS]


def test_json_is_what_python_gives(cli, files):
    rows = json.loads(cli("compare", *files, "--format", "json").out)
    assert rows == mtgauge.compare(None, SYSTEMS, REFERENCES)
    assert [row["system"] for row in rows] == list(SYSTEMS)
    for row in rows:
        for name, peer in (("bleu", BLEU()), ("chrf", CHRF())):
            own = row[name]
            assert own["score"] == peer.corpus_score(SYSTEMS[row["system"]], [REFERENCES]).score
            assert own["signature"] == str(peer.get_signature())
            assert own["ci"][0] < own["score"] < own["ci"][1]
    base, good, same = (row["bleu"] for row in rows)
    assert base["p"] is None and good["significant"] and not same["significant"]
    assert good["rank"] == 1 and good["p"] == 2 * good["p_uncorrected"]


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_identical_systems(cli, cases, monkeypatch, test):
    monkeypatch.chdir(cases / "identical-systems")
    given = "-r ref.en -t a.en b.en c.en a.en -m bleu chrf ter --correction none --format json"
    _, same, near, again = json.loads(cli("compare", *given.split(), "--test", test).out)
    for metric in ("bleu", "chrf", "ter"):
        for own in (same[metric], again[metric]):
            assert (own["difference"], own["p"], own["significant"]) == (0, 1.0, False)
        assert near[metric]["p"] == 1.0


def test_documents_are_resampled_whole():
    # One system wins ten documents and loses ten, by much and in every segment.
    better, worse = made.damaged(REFERENCES, 0.05), made.damaged(REFERENCES, 0.6)
    systems = [better[:60] + worse[60:], worse[:60] + better[60:]]
    by_segment, by_document = (
        mtgauge.compare(None, systems, REFERENCES, documents=ids)[1]["chrf"]
        for ids in (None, [index // 6 for index in range(120)])
    )
    assert by_document["score"] == by_segment["score"] and "of documents" in by_document["test"]
    width, wider = (own["ci"][1] - own["ci"][0] for own in (by_segment, by_document))
    assert wider > 2 * width


def test_one_segment_has_no_interval():
    _, row = mtgauge.compare(None, [["a b"], ["a c"]], ["a b"], metrics="chrf")
    assert row["chrf"]["ci"] is None and row["chrf"]["p"] == 1


def test_breakdowns(cli, files, tmp_path):
    made.write(tmp_path / "domain", ["news"] * 40 + ["chat"] * 80)
    made.write(tmp_path / "ids", [index // 4 for index in range(120)])
    asked = "--docs ids --by domain length -m chrf doc-bleu --format json"
    rows = json.loads(cli("compare", *files, *asked.split()).out)
    news = [row for row in rows if row.get("group") == "news"]
    alone = mtgauge.compare(None, {n: lines[:40] for n, lines in SYSTEMS.items()}, REFERENCES[:40])
    assert [row["chrf"]["score"] for row in news] == [row["chrf"]["score"] for row in alone]
    assert news[1]["chrf"]["p"] == 4 * news[1]["chrf"]["p_uncorrected"]
    assert news[0]["doc-bleu"]["score"] > 0
    lengths = [row for row in rows if row.get("by") == "length" and row["system"] == "base"]
    assert len(lengths) == 4 and sum(row["chrf"]["n"] for row in lengths) == 120
    assert all(row["doc-bleu"]["score"] is None for row in lengths)


def test_each_pair_has_a_table_and_then_their_mean():
    pairs = ["de-en"] * 50 + ["fr-en"] * 70
    rows = mtgauge.compare(None, SYSTEMS, REFERENCES, pair=pairs, baseline="good", metrics="ter")
    assert [row["pair"] for row in rows[::3]] == ["de-en", "fr-en", "mean"]
    first, second, mean = (row["ter"] for row in rows[::3])
    assert rows[0]["system"] == "good" and mean["rank"] == 1 and rows[-1]["ter"]["significant"]
    assert mean["score"] == pytest.approx((first["score"] + second["score"]) / 2)


def test_with_no_references_gauge_ranks(example):
    segments = list(mtgauge.read(example))
    sources = [segment.source for segment in segments]
    systems = {"empty": [""] * len(sources), "real": [s.translation for s in segments]}
    empty, real = mtgauge.compare(sources, systems)
    assert (empty["gauge"]["rank"], real["gauge"]["rank"]) == (2, 1)
    assert real["gauge"]["score"] == pytest.approx(mtgauge.score(sources, systems["real"]).mean)


class Words:
    """Scores a translation by its number of words, and fails on a question."""

    metric, signature = Metric("words", frozenset({"translation"})), "words"

    def score(self, segments):
        texts = [segment.translation for segment in segments]
        return [Score(None, "A question.") if "?" in t else Score(len(t.split())) for t in texts]


def test_a_failed_segment_counts_for_no_system(caplog):
    found = mtgauge.compare(None, [["a", "a b c", "a"], ["a b", "?", "a b"]], metrics=[Words()])
    assert [(row["words"]["score"], row["words"]["n"]) for row in found] == [(1, 2), (2, 2)]
    assert not found.is_whole and "A question." in caplog.text
    failed = mtgauge.compare(None, [["?", "?"], ["a", "a"]], metrics=[Words()])
    assert failed[1]["words"]["score"] is None and "| - |" in failed.text()
    assert "System comparison" in failed.text("html")


def test_windows_are_averaged_by_document_and_then_documents():
    from mtgauge.scoring.document import Windowed

    lines = ["a", "a", "a", "a", "a b c", "a b"]
    (row,) = mtgauge.compare(None, lines, metrics=[Windowed(Words(), 4)], documents=list("xxxxxy"))
    assert row["doc-words"]["score"] == ((4 + 6) / 2 + 2) / 2


def test_text_formats_mark_the_best_and_escape_names(cli, files, tmp_path):
    named = [*files, "--names", "a|b", "50%_*x*", "<b>\x1b[2J", "-m", "bleu", "ter"]
    good = mtgauge.compare(None, SYSTEMS, REFERENCES, metrics=["bleu", "ter"])[1]
    best = [f"{good[metric]['score']:.1f}" for metric in ("bleu", "ter")]
    markdown = cli("compare", *named, "--format", "markdown").out
    assert r"| a\|b |" in markdown and r"50%\_\*x\*" in markdown and r"\<b\>" in markdown
    assert markdown.count("**") == 4 and all(f"**{score}**" in markdown for score in best)
    assert cli("compare", *named, "-o", "table.tex").out == ""
    latex = (tmp_path / "table.tex").read_text()
    assert r"50\%\_{*}x{*} & \textbf{" + best[0] in latex and "tok:13a" in latex
    table = cli("compare", *named)
    assert best[0] in table.out and "\x1b" not in table.out + markdown + latex
    assert "tok:13a" in table.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-t base good", "needs a source"),
        ("-t base -s ref -m bleu", "needs a reference"),
        ("-r ref", "-t"),
        ("-r ref -t base -m doc-bleu", "--docs"),
        ("-r ref -t base -m blue", "not a metric"),
        ("-r ref -t base --by domain", "Cannot break"),
        ("-r ref -t base good --baseline best", "no system 'best'"),
        ("-r ref -t base good --names one", "2 distinct names"),
        ("-r ref -t base --resamples 5", "from 100"),
        ("-r ref -t base --chrf-char-order 0", "from 1"),
        ("-r ref -t base -o report.pdf", "no known format"),
        ("-r ref -t base -o nowhere/report.html", "Cannot write"),
    ],
)
def test_bad_usage(cli, files, arguments, message):
    ran = cli("compare", *arguments.split())
    assert (ran.status, ran.out) == (2, "") and message in ran.err


def test_lexical_comparison_loads_nothing_heavy(spawn, files, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    _, imports = spawn("compare", *files, text=True).communicate()
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "sacrebleu" in loaded and not loaded & {"torch", "scipy", "ctranslate2", "joblib"}


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_pairs_that_translate_one_test_set_are_no_surer_in_their_mean(test):
    twice = {name: [*texts, *texts] for name, texts in SYSTEMS.items()}
    pairs = ["de-en"] * len(REFERENCES) + ["fr-en"] * len(REFERENCES)
    asked = {"metrics": "chrf", "test": test, "resamples": 200}
    rows = mtgauge.compare(None, twice, [*REFERENCES, *REFERENCES], pair=pairs, **asked)
    first, second, mean = (row["chrf"] for row in rows[1::3])
    assert mean["ci"] == pytest.approx(first["ci"]) and mean["p"] == first["p"]
    assert second == mtgauge.compare(None, SYSTEMS, REFERENCES, pair="fr-en", **asked)[1]["chrf"]


def test_a_table_says_where_lower_is_better():
    compared = mtgauge.compare(None, SYSTEMS, REFERENCES, metrics=["chrf", "ter"], resamples=200)
    assert all("Lower is better for ter." in compared.text(f) for f in ("table", "latex"))


def test_an_argument_that_takes_names_refuses_anything_else():
    scores = {"a": [1, 2], "b": [2, 3]}
    assert len(mtgauge.compare(scores=scores, by=None, systems=None, lower_is_better=None)) == 2
    with pytest.raises(mtgauge.InputError, match="lower_is_better= takes a name"):
        mtgauge.compare(scores=scores, lower_is_better=True)
    with pytest.raises(mtgauge.InputError, match="scores= takes a name"):
        mtgauge.compare(scores=[1, 2])
