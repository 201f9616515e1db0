"""The inputs in tests/cases, and others that break lexical metrics."""

import json
import random
import time
from dataclasses import replace

import pytest
from sacrebleu.metrics import BLEU

import mtgauge
from mtgauge.formats.lists import as_input
from mtgauge.scoring.lexical import scorer
from mtgauge.scoring.lexical.pitfalls import find_shift
from mtgauge.scoring.options import MetricOptions

CLEAN = [64.5565, 82.0545, 11.7647]
METRICS = ["bleu", "chrf", "ter"]


def figures(row):
    return [round(row[metric]["score"], 4) for metric in METRICS]


@pytest.mark.parametrize(
    ("case", "arguments", "expected", "warnings"),
    [
        ("byte-order-mark", "-t hyp.en -r ref.en", CLEAN, []),
        ("byte-order-mark", "pairs.csv", CLEAN, []),
        ("empty-segments", "-t hyp-gaps.en -r ref.en", [24.2713, 45.4625, 55.8824], []),
        ("empty-segments", "-t hyp.en -r ref-gap.en", [47.0536, 82.269, 48.0], ["empty", "line 2"]),
        (
            "invisible-characters",
            "-t hyp.en -r ref.en",
            [49.2398, 76.5708, 20.5882],
            ["line 2 (soft hyphen)", "line 3 (decomposed accent)", "line 4 (zero-width space)"],
        ),
        ("invisible-characters", "-t hyp.en -r ref.en --normalize", CLEAN, []),
        ("line-count-mismatch", "-t hyp-shifted.en -r ref.en", [1.5973, 13.094, 100], ["misalign"]),
        ("not-utf8", "-t hyp-utf16.en -r ref.en", CLEAN, []),
        ("not-utf8", "-t hyp-cp1252.en -r ref-marked.en --encoding cp1252", None, []),
        ("text-that-looks-missing", "pairs.csv", [56.6684, 78.9781, 23.0769], []),
        ("text-that-looks-missing", "pairs.xlsx", [56.6684, 78.9781, 23.0769], []),
        ("tmx-language-order", "memory.tmx -l de-en -r ref.en", CLEAN, None),
        ("tsv-quotes", "plain.tsv", [60.6892, 81.8347, 17.6471], None),
        ("tsv-quotes", "quoted.tsv", [52.331, 75.891, 37.5], None),
        ("wmt-xml-missing-segments", "test.xml --systems full", CLEAN, []),
    ],
)
def test_cases(cli, cases, monkeypatch, case, arguments, expected, warnings):
    monkeypatch.chdir(cases / case)
    ran = cli("compare", *arguments.split(), "-m", *METRICS, "--format", "json")
    assert ran.status == 0
    (row,) = json.loads(ran.out)
    assert figures(row) == (expected or CLEAN)
    assert ("normalize:yes" in row["chrf"]["signature"]) == ("--normalize" in arguments)
    if warnings is not None:
        assert ran.err.count("Warning") == bool(warnings)
        assert all(part in ran.err for part in warnings)


def test_score_warns_once_for_all_metrics(cli, cases):
    folder = cases / "invisible-characters"
    ran = cli("score", "-t", folder / "hyp.en", "-r", folder / "ref.en", "-m", *METRICS)
    assert ran.status == 0 and ran.err.count("soft hyphen") == 1


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("hyp-short.en", "hyp-short.en has 3 lines but ref.en has 4"),
        ("hyp-empty.en", "no segments"),
    ],
)
def test_other_line_counts_are_refused(cli, cases, monkeypatch, file, message):
    monkeypatch.chdir(cases / "line-count-mismatch")
    ran = cli("compare", "-t", file, "-r", "ref.en")
    assert (ran.status, ran.out) == (2, "") and message in ran.err


def test_reference_shape(cases):
    given = json.loads((cases / "reference-shape/input.json").read_text())
    translations, references = given["hypotheses"], given["references"]
    (row,) = mtgauge.compare(None, translations, references, metrics=METRICS)
    assert figures(row) == [16.2915, 28.039, 79.4118]
    for wrong in ([[listed[0] for listed in references]], references[0][0], references[:3]):
        with pytest.raises(mtgauge.InputError, match="references"):
            mtgauge.compare(None, translations, wrong)


@pytest.mark.parametrize(
    "pair", ["en-zh", "en:zh-CN", "en:zh_Hans", "eng_Latn-zho_Hans", "en:cmn", None]
)
def test_chinese(cli, cases, pair):
    files = ("-t", cases / "unspaced-scripts/hyp.zh", "-r", cases / "unspaced-scripts/ref.zh")
    ran = cli("compare", *files, *["-l", pair] * bool(pair), "-m", *METRICS, "--format", "json")
    (row,) = json.loads(ran.out)
    assert figures(row)[:2] == [70.1688, 56.6595] and row["ter"]["score"] < 50
    assert "tok:zh" in row["bleu"]["signature"] and "asian:yes" in row["ter"]["signature"]
    scored = cli("score", *files, "-m", "bleu", "--format", "jsonl")
    assert min(record["bleu"] for record in scored.records) > 30 and "tok:zh" in scored.err


@pytest.mark.parametrize("pair", [("-l", "en-ja"), ()])
def test_japanese_without_mecab(cli, cases, monkeypatch, pair):
    monkeypatch.setattr(scorer, "is_installed", lambda tokenizer: False)
    monkeypatch.chdir(cases / "unspaced-scripts")
    ran = cli("compare", "-t", "hyp.ja", "-r", "ref.ja", *pair, "--format", "json")
    (row,) = json.loads(ran.out)
    assert [round(row[name]["score"], 4) for name in METRICS[:2]] == [75.8501, 70.1738]
    assert "tok:char" in row["bleu"]["signature"] and "pip install mecab" in ran.err


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("เรือออกเจ็ดโมงเช้า", "char"),
        ("请在 Microsoft Teams 中打开文件。", "zh"),
        ("The sign on the old harbour gate says 港 in red paint.", "13a"),
        ("नाव सात बजे जाती है।", "13a"),
    ],
)
def test_the_script_chooses_the_tokenizer(text, tokenizer):
    (row,) = mtgauge.compare(None, [text], [text], metrics="bleu")
    assert f"|tok:{tokenizer}|" in row["bleu"]["signature"]
    assert row["bleu"]["score"] == pytest.approx(100)


def test_a_shift_is_found_where_it_starts_and_nowhere_else():
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghijklmnop", k=5)) for _ in range(500)]
    lines = [" ".join(chance.choices(words, k=12)) for _ in range(1000)]
    references = [(line,) for line in lines]
    assert find_shift([*lines[:604], *lines[605:], ""], references) == (604, 1)
    assert find_shift(["", "", *lines[:-2]], references) == (2, -2)
    assert find_shift(lines, references) is None
    assert find_shift(chance.sample(lines, len(lines)), references) is None


def test_ter_on_a_document_ends_or_is_refused():
    chance = random.Random(0)
    words = [str(int(chance.paretovariate(0.3))) for _ in range(6000)]
    changed = [word if chance.random() < 0.7 else "x" for word in words]
    started = time.process_time()
    texts = ([" ".join(side[:4000]), " ".join(side)] for side in (changed, words))
    results = mtgauge.score(None, *texts, metrics="ter")
    assert time.process_time() - started < 30
    assert 20 < results.scores[0] < 35 and "5,000 words" in results[1].scores["ter"].reason
    with pytest.raises(mtgauge.InputError, match=r"Line 1: TER takes at most"):
        mtgauge.compare(None, [" ".join(changed)], [" ".join(words)], metrics="ter")


def test_doc_bleu_joins_stripped_lines():
    translations = [" the ferry leaves ", "at seven today", "open the old door now"]
    references = ["the ferry", "leaves at seven today ", "open the new door now"]
    joined = (
        ["the ferry leaves at seven today", translations[2]],
        [
            "the ferry leaves at seven today",
            references[2],
        ],
    )
    (row,) = mtgauge.compare(
        None, translations, references, metrics="doc-bleu", documents=[7, 7, 8]
    )
    assert row["doc-bleu"]["score"] == BLEU().corpus_score(joined[0], [joined[1]]).score
    mixed = ([side[i] for i in (0, 2, 1)] for side in (translations, references))
    (same,) = mtgauge.compare(None, *mixed, metrics="doc-bleu", documents=[7, 8, 7])
    assert same["doc-bleu"]["score"] == row["doc-bleu"]["score"]
    each = mtgauge.score(None, translations, references, metrics="doc-chrf", documents=[7, 7, 8])
    assert each.scores[:2] == [100, 100] and each.scores[2] < 100
    with pytest.raises(mtgauge.InputError, match="comes back"):
        mtgauge.score(None, translations, references, metrics="doc-chrf", documents=[7, 8, 7])


def test_correlate_takes_lexical_metrics():
    translations = ["a b c d e", "a b c d x", "a b x x x", "x x x x x"]
    found = mtgauge.correlate(
        None, translations, ["a b c d e"] * 4, human=[4, 3, 2, 1], metrics=METRICS, resamples=100
    )
    assert [round(found[metric]["spearman"]) for metric in METRICS] == [1, 1, -1]


def test_a_document_that_comes_back_much_later_is_refused():
    ids = ["first", *(f"other {n}" for n in range(9000)), "first"]
    texts = ["a b"] * len(ids)
    with pytest.raises(mtgauge.InputError, match="'first' comes back"):
        mtgauge.score(None, texts, texts, documents=ids, metrics="doc-chrf")


def test_ter_counts_characters_where_words_cannot_be_found():
    texts = ["เรือมาสายวันนี้"], ["เรือมาชาวันนี้"]
    (row,) = mtgauge.compare(None, *texts, metrics="ter")
    assert row["ter"]["score"] == pytest.approx(100 * 2 / 14)
    assert row["ter"]["signature"].endswith("|split:char")
    (row,) = mtgauge.compare(None, *texts, metrics="ter", ter_asian_support=False)
    assert row["ter"]["score"] == 100


@pytest.mark.parametrize("pair", [None, "de-en"])
@pytest.mark.parametrize("metric", ["bleu", "chrf", "ter"])
def test_the_signature_costs_no_pass_over_the_input(metric, pair):
    lines = as_input(None, ["A café.", "A bar."], [["A café."], ["A bar.", "A pub."]], pair=pair)
    passes = []
    counted = replace(lines, read=lambda: passes.append(1) or iter(lines))
    assert counted.pairs and passes == [1]
    assert "nrefs:var" in scorer.Lexical(metric, MetricOptions()).for_input(counted).signature
    assert passes == [1]
