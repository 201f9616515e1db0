"""sacreBLEU and pair-by-pair scoring are the oracles of minimum Bayes risk."""

import json
import pickle
import random
from statistics import fmean

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

import mtgauge
from mtgauge.scoring.lexical import ngrams
from tests.comet.peer_models import MODELS
from tests.llm.server import ScriptedServer, completion

SOURCES = ["Der Zug kommt später.", "Wir trinken Tee."]
POOLS = [
    ["The train is coming later.", "The train will arrive later.", "The train is early."],
    ["We drink coffee.", "We drink tea.", "We are drinking tea."],
]
LINES = [text for pool in POOLS for text in pool]
WORDS = ["a", "a", "the", "The", "cat", "cats,", "sat.", "aaaa", "(on)", "猫", "é", "3.5", "x\0"]


def expected(metric, pool):
    return [fmean(metric.sentence_score(a, [b]).score for b in pool) for a in pool]


CHOSEN = [max(zip(expected(CHRF(), pool), pool, strict=True))[1] for pool in POOLS]


def saved(path, lines, ending="\n"):
    path.write_bytes("".join(line + ending for line in lines).encode())
    return path


@pytest.mark.parametrize(
    ("name", "options", "oracle"),
    [
        ("chrf", {}, CHRF()),
        ("chrf++", {"chrf_lowercase": True}, CHRF(word_order=2, lowercase=True)),
        ("chrf", {"chrf_eps_smoothing": True}, CHRF(eps_smoothing=True)),
        ("chrf", {"chrf_whitespace": True, "chrf_beta": 1}, CHRF(whitespace=True, beta=1)),
        ("bleu", {}, BLEU(effective_order=True)),
        *(
            ("bleu", {"smooth_method": method}, BLEU(effective_order=True, smooth_method=method))
            for method in ("floor", "add-k", "none")
        ),
        ("ter", {}, TER()),
    ],
)
def test_scores_and_choices_are_sacrebleus(name, options, oracle, monkeypatch):
    monkeypatch.setattr(ngrams, "MATRIX_CELLS", 200)
    draw = random.Random(0)
    texts = [" ".join(draw.choices(WORDS, k=draw.randint(1, 9))) for _ in range(30)]
    pools = [draw.choices(texts, k=draw.randint(1, 9)) for _ in range(20)]
    chosen = mtgauge.rerank(None, pools, metric=name, mbr=True, pair="de-en", **options)
    for choice, pool in zip(chosen, pools, strict=True):
        scores = [round(score, 9) for score in expected(oracle, pool)]
        assert choice.scores == pytest.approx(scores, abs=1e-8)
        assert choice.index == scores.index((min if name == "ter" else max)(scores))


def test_a_pool_of_many_blocks():
    pool = [f"{n % 7} cats sat on {n % 11} mats" for n in range(70)]
    (choice,) = mtgauge.rerank(None, [pool], mbr=True)
    assert choice.scores == pytest.approx(expected(CHRF(), pool))


@pytest.mark.parametrize("model", ["comet", "unite"])
def test_comet_gives_the_mean_of_its_pairs(model, monkeypatch):
    pytest.importorskip("torch")
    from mtgauge.models.comet.encoder import Transformer

    monkeypatch.chdir(MODELS)
    encoded, states = [], Transformer.states
    monkeypatch.setattr(Transformer, "states", lambda s, b: encoded.extend(b) or states(s, b))
    evaluator, pool = mtgauge.Evaluator(f"{model}/"), ["a tea", "the train", "we go", "a tea"]
    pairs = [(a, b) for a in pool for b in pool]
    scores = mtgauge.score(["Tee"] * 16, *zip(*pairs, strict=True), metrics=evaluator).scores
    encoded.clear()
    (choice,) = mtgauge.rerank(["Tee"], [pool], metric=evaluator, mbr=True)
    means = [fmean(scores[start : start + 4]) for start in range(0, 16, 4)]
    assert choice.scores == pytest.approx(means, abs=1e-5) and len(set(choice.scores)) == 3
    assert len(encoded) == (4 if model == "comet" else 0)  # The joined pairs were stored.
    encoded.clear()
    assert mtgauge.rerank(["Tee"], [pool], metric=evaluator, mbr=True)[0] == choice and not encoded


def test_gauge_chooses_from_an_n_best_list(cli, cases):
    folder = cases / "n-best-list"
    ran = cli("rerank", "-s", folder / "src.de", "-t", folder / "nbest.en", "-n", 3, "-l", "de-en")
    first, second = ran.out.splitlines()
    assert ran.status == 0 and "later" in first and "tea" in second
    chosen = mtgauge.rerank(folder / "src.de", folder / "nbest.en", n=3, pair="de-en")
    assert chosen.texts == [first, second] and chosen.signature in ran.err


def test_every_layout_gives_the_same_lines(cli, tmp_path):
    source = saved(tmp_path / "src.de", SOURCES)
    moses = [
        f"{n} ||| {pool[k]} ||| F0= -1 ||| -2" for k in range(3) for n, pool in enumerate(POOLS)
    ]
    rows = [f"{n}\t{SOURCES[n]}\t{pool[k]}" for k in range(3) for n, pool in enumerate(POOLS)]
    wide = [json.dumps({"src": s, "all": pool}) for s, pool in zip(SOURCES, POOLS, strict=True)]
    table = saved(tmp_path / "long.tsv", ["id\tsrc\tmt", *rows])
    for arguments in (
        ("-s", source, "-t", saved(tmp_path / "lines", [*LINES, ""], "\r\n")),
        ("-t", tmp_path / "lines", "-n", 3),
        ("-s", source, "-t", saved(tmp_path / "moses", moses)),
        ("-t", tmp_path / "moses"),
        ("-t", *(saved(tmp_path / f"system{k}", [pool[k] for pool in POOLS]) for k in range(3))),
        (table,),
        (table, "--group-column", "id"),
        (saved(tmp_path / "plain.tsv", ["mt", *LINES]), "-n", 3),
        (saved(tmp_path / "wide.jsonl", wide), "--candidate-column", "all"),
    ):
        ran = cli("rerank", *arguments, "--mbr", "--format", "text")
        assert (ran.status, ran.out.splitlines()) == (0, CHOSEN), ran.err
    for given in (POOLS, LINES, moses):
        assert mtgauge.rerank(SOURCES, given, mbr=True).texts == CHOSEN


@pytest.mark.parametrize("suffix", ["tsv", "jsonl", "xlsx", "parquet"])
def test_a_table_gives_the_winning_rows(suffix, cli, tmp_path):
    rows = [f"s{k}\t{SOURCES[n]}\t{pool[k]}" for k in range(3) for n, pool in enumerate(POOLS)]
    table, output = saved(tmp_path / "in.tsv", ["by\tsrc\tmt", *rows]), tmp_path / f"out.{suffix}"
    assert cli("rerank", table, "--mbr", "-o", output).status == 0
    written = list(mtgauge.read(output))
    assert [row.translation for row in written] == CHOSEN
    assert all(row.fields["by"] == f"s{int(row.fields['candidate'])}" for row in written)
    assert "one of the inputs" in cli("rerank", output, "--mbr", "-o", output).err


def test_blanks_never_win_and_lines_stay_aligned(cli, tmp_path):
    source = saved(tmp_path / "src", ["Eins", "", "Drei", "Vier"])
    moses = saved(tmp_path / "moses", ["0 |||  ||| 1", "0 ||| One", "3 ||| Four\u2028more"])
    ran = cli("rerank", "-s", source, "-t", moses, "--mbr")
    assert (ran.status, ran.out) == (1, "One\n\n\nFour more\n") and "src line 3" in ran.err


def test_a_function_is_asked_once_and_lower_can_be_better():
    asked = []

    class Length(mtgauge.Scorer):
        metric = mtgauge.Metric("length", frozenset({"translation"}), higher_is_better=False)
        signature = "length"

        def score(self, segments):
            asked.extend(segment.translation for segment in segments)
            return [None if s.translation == "?" else len(s.translation) for s in segments]

    with pytest.warns(mtgauge.MtgaugeWarning, match="no length score"):
        chosen = mtgauge.rerank(["x"], [["?", "long", "ab", "cd", "ab", None]], metric=Length())
    assert chosen.indices == [2] and asked == ["?", "long", "ab", "cd"]
    assert pickle.loads(pickle.dumps(chosen[:1])).texts == ["ab"]


@pytest.mark.parametrize(
    ("lines", "arguments", "message"),
    [
        (LINES[:5], ("--mbr",), "has 5 lines, which is not the same number for each of the 2"),
        (LINES, ("--mbr", "-n", 2), "has 6 lines, which is not 2 for each"),
        (LINES, ("--mbr", "-n", 0), "-n must be from 1"),
        (LINES, ("-m", "chrf"), "Add --mbr"),
        (LINES, ("-m", "gauge", "--mbr"), "gauge can choose without it"),
        (LINES, ("-m", "doc-chrf", "--mbr"), "whole documents"),
        (LINES, ("--mbr", "--group-column", "id"), "--group-column goes with a table"),
        (["1 ||| a", "2 ||| b"], ("--mbr",), "numbers the sources from 0"),
        (["0 ||| a", "b"], ("--mbr",), "line 2 is not"),
        (["0 ||| a"] * 5000, ("--mbr",), "4,096 candidates at most"),
        ([""], ("--mbr",), "has no candidates"),
    ],
)
def test_bad_input_is_named(lines, arguments, message, cli, tmp_path):
    files = "-s", saved(tmp_path / "src", SOURCES), "-t", saved(tmp_path / "nbest", lines)
    ran = cli("rerank", *files, *arguments)
    assert (ran.status, ran.out) == (2, "") and message in ran.err


def test_translate_chooses_as_rerank_does():
    left = list(map(iter, POOLS))

    def reply(body):
        pool = left["Tee" in body["messages"][-1]["content"]]
        return completion(f"<translation>{next(pool)}</translation>")

    with ScriptedServer(reply) as server:
        translated = mtgauge.translate(
            SOURCES, engine="openai:m", base_url=server.url, pair="de-en", best_of=3, mbr=True
        )
    assert translated.texts == CHOSEN
    assert [one.score for one in translated] == mtgauge.rerank(SOURCES, POOLS, mbr=True).scores
