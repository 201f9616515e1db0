"""sacreBLEU is the oracle: the same statistics, scores and signatures."""

import random

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.lib_ter import translation_edit_rate

import mtgauge
from mtgauge.formats.systems import Corpus
from mtgauge.scoring.lexical import counting, ngrams
from mtgauge.scoring.lexical.ter import count_edits
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.registry import make_scorer

TEXT = (
    "the The cat sat on a mat it's don't 3.5 1,000 7- -7 x-y .5 5. e.g. (hi) [a] a/b "
    "&amp; &quot; &amp;lt; <skipped> ... ., ,. ! ? $ \" ' - _ Σ ΟΔΟΣ İ ß ǅ é e\u0301 "
    "नमस्ते مرحبا שלום ภาษา 中文 。 ， 字 かな 한글 😀 𠀀 ١٢ ² \u200b \u00ad \0"
)
PIECES = TEXT.split()
GAPS = [" "] * 12 + ["", "", "  ", "\t", "\u00a0", "\u3000", "\u2028", "\x1f", "\x85", "\n", "-\n"]


def generated(seed, count, references):
    """Noisy copies of one text a segment, so that long n-grams match too."""
    chance = random.Random(seed)

    def piece():
        rare = chr(chance.choice([chance.randrange(0xD800), chance.randrange(0xE000, 0x110000)]))
        return (rare if chance.random() < 0.1 else chance.choice(PIECES)) + chance.choice(GAPS)

    def copy(pieces):
        kept = [p if chance.random() < 0.8 else piece() * chance.randrange(3) for p in pieces]
        cut = chance.randrange(len(kept) + 1) * (chance.random() < 0.3)
        return "".join(kept[cut:] + kept[:cut]) * (chance.random() < 0.95)

    bases = [[piece() for _ in range(chance.choice([0, 1, 2, 5, 12, 20]))] for _ in range(count)]
    return Corpus(
        {name: [copy(base) for base in bases] for name in "ab"},
        references=[tuple(copy(b) for _ in range(chance.choice(references))) for b in bases],
    )


def streams(corpus):
    most = max(map(len, corpus.references))
    return [[r[n] if n < len(r) else None for r in corpus.references] for n in range(most)]


PLAIN_TER = {"ter_normalized": False, "ter_asian_support": False}
SETTINGS = [
    *(("bleu", {"tokenize": t}, BLEU(tokenize=t)) for t in ("13a", "zh", "intl", "char", "none")),
    ("bleu", {"tokenize": "13a", "lowercase": True}, BLEU(lowercase=True)),
    *(
        (
            "bleu",
            {"tokenize": "13a", "smooth_method": m, "smooth_value": v},
            BLEU(False, True, None, m, v),
        )
        for m, v in (("floor", None), ("add-k", 2.0), ("none", None))
    ),
    ("chrf", {}, CHRF()),
    ("chrf++", {}, CHRF(word_order=2)),
    ("chrf++", {"chrf_lowercase": True, "chrf_whitespace": True}, CHRF(6, 2, 2, True, True)),
    ("chrf", {"chrf_char_order": 9, "chrf_eps_smoothing": True}, CHRF(9, eps_smoothing=True)),
    ("ter", PLAIN_TER, TER()),
    (
        "ter",
        PLAIN_TER | {"ter_case_sensitive": True, "ter_no_punct": True},
        TER(False, True, False, True),
    ),
    ("ter", {"ter_normalized": True, "ter_asian_support": True}, TER(True, asian_support=True)),
]


@pytest.mark.parametrize("references", [(1,), (1, 2, 3)])
@pytest.mark.parametrize(("metric", "options", "peer"), SETTINGS)
def test_generated_unicode_text(metric, options, peer, references):
    corpus = generated(str((metric, options)), 60 if metric == "ter" else 150, references)
    found = make_scorer(metric, MetricOptions(**options), None).tally(corpus)
    for own, lines in zip(found.statistics, corpus.systems.values(), strict=True):
        theirs = peer._extract_corpus_statistics(lines, streams(corpus))
        assert own.tolist() == theirs
        expected = peer._aggregate_and_compute(theirs).score
        assert found.formula(own.sum(0)) == pytest.approx(expected, abs=1e-9)
    assert found.signature == str(peer.get_signature())


@pytest.mark.parametrize(
    ("metric", "peer"),
    [("bleu", BLEU(effective_order=True)), ("chrf++", CHRF(word_order=2)), ("ter", TER())],
)
def test_segment_scores(metric, peer):
    corpus = generated(1, 60, (2,))
    lines = corpus.systems["a"]
    results = mtgauge.score(None, lines, corpus.references, metrics=metric, pair="de-en")
    expected = [
        peer.sentence_score(t, r).score if "".join(r).strip() else None
        for t, r in zip(lines, corpus.references, strict=True)
    ]
    assert results.scores == pytest.approx(expected, abs=1e-9)
    assert results.signatures[metric] == str(peer.get_signature())


@pytest.mark.parametrize(
    ("own", "theirs", "words"),
    [
        (8, 8, 3),
        (30, 30, 25),
        (70, 40, 60),
        (20, 90, 40),
        (1, 130, 9),
        (2, 170, 9),
        (90, 2, 4),
        (45, 45, 2),
    ],
)
def test_ter_where_the_beam_and_the_limits_bite(own, theirs, words):
    chance = random.Random(own)
    for _ in range(40 if own * theirs < 400 else 2):
        reference = [str(chance.randrange(words)) for _ in range(theirs)]
        cut = chance.randrange(theirs)
        moved = ((reference[cut:] + reference[:cut]) * own)[:own]
        translation = [w if chance.random() < 0.8 else str(chance.randrange(words)) for w in moved]
        assert (
            count_edits(translation, reference) == translation_edit_rate(translation, reference)[0]
        )


def test_keys_too_wide_to_pack_sort_the_same():
    keys, places = np.random.default_rng(0).integers(9, size=200), np.arange(200)
    assert np.array_equal(ngrams._sorted(keys, places, 200), ngrams._sorted(keys, places, 1 << 30))


@pytest.mark.parametrize("metric", ["chrf", "ter"])
def test_threads_and_processes_change_nothing(metric, monkeypatch):
    corpus = generated(2, 600, (1, 2))
    alone = make_scorer(metric, MetricOptions(threads=1), None).tally(corpus)
    monkeypatch.setattr(counting, "WORTH_PROCESSES", 0)
    monkeypatch.setattr("mtgauge.scoring.lexical.chrf.Chrf.part_size", 1000)
    shared = make_scorer(metric, MetricOptions(threads=2), None).tally(corpus)
    assert np.array_equal(alone.statistics, shared.statistics)


@pytest.mark.parametrize(
    ("pair", "tokenizer"), [("de-en", "13a"), ("en-zh", "zh"), ("en-ja", "ja-mecab")]
)
def test_published_outputs(shared, pair, tokenizer):
    if tokenizer == "ja-mecab":
        pytest.importorskip("MeCab")
    root, name = (
        shared / "data/gpt-MT/evaluation",
        f"{pair.replace('-', '')}/test.{pair}.{pair[3:]}",
    )
    lines, references = (
        (root / folder / name).read_text().split("\n")[:-1:20]
        for folder in ("system-outputs/MS-Translator", "testset/wmt-testset")
    )
    corpus = Corpus({"a": lines}, references=[(reference,) for reference in references])
    for metric, peer in (("bleu", BLEU(tokenize=tokenizer)), ("chrf", CHRF()), ("ter", TER())):
        found = make_scorer(metric, MetricOptions(**PLAIN_TER), None).tally(corpus)
        expected = peer.corpus_score(lines, [references]).score
        assert found.formula(found.statistics.sum(1)) == pytest.approx([expected], abs=1e-9)
        assert found.signature == str(peer.get_signature())


@pytest.mark.parametrize(("name", "options"), [setting[:2] for setting in SETTINGS[5:14]])
def test_resamples_get_sacrebleus_formula(name, options):
    found = make_scorer(name, MetricOptions(**options), None).tally(generated(5, 60, [1, 2]))
    for sums in (found.statistics, found.statistics.cumsum(axis=1)):
        expected = np.array([found.formula(own) for own in sums])
        assert found.formula(sums) == pytest.approx(expected, abs=1e-11)
