"""The shipped model, on the int8 path."""

import platform
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import spearmanr
from threadpoolctl import threadpool_info, threadpool_limits

import mtgauge
from benchmarks import processors
from mtgauge.models.gauge.conversion import _set_int8
from mtgauge.models.gauge.estimate import estimate
from mtgauge.models.gauge.model import find_model, load_model
from mtgauge.models.gauge.runtime import Int8Runtime
from recipes import datasets

SOURCE = "The museum closes early on Fridays because the guides attend a course in the next town."
RIGHT = "Das Museum schließt freitags früher, weil die Führer einen Kurs im Nachbarort besuchen."


@pytest.mark.parametrize(
    ("translation", "flag"),
    [
        ("", "empty"),
        ("\u200b ...", "empty"),
        (SOURCE.upper(), "copied"),
        (
            "El museo cierra temprano los viernes porque los guías asisten a un curso.",
            "wrong-language",
        ),
        ("Im Herbst sammeln die Kinder hinter der alten Mühle gern Kastanien und Eicheln.", None),
        ("Das Museum schließt freitags früher.", "too-short"),
        (RIGHT[:-1] + " besuchen" * 12, "repetition"),
    ],
)
def test_it_is_not_fooled(gauge, translation, flag):
    right, wrong = mtgauge.score([SOURCE] * 2, [RIGHT, translation], pair="en-de", metrics=gauge)
    assert right.score > 80
    assert not right.flags
    assert wrong.score < 40
    assert flag is None or flag in [found.name for found in wrong.flags]


def test_a_changed_number_is_marked_where_it_stands(gauge):
    translation = "  🚢 Die Fa\u0308hre nimmt 730 Fahrgäste auf."
    (result,) = mtgauge.score(["🚢 The ferry takes 214 passengers."], [translation], metrics=gauge)
    assert "730" in [translation[span.start : span.end] for span in result.scores["gauge"].spans]


def test_copied_or_wrong_language(gauge, case):
    found = mtgauge.score(case("copied-or-wrong-language"), metrics=gauge)
    assert found.flags == [["copied"], ["wrong-language"], [], []]
    assert max(found.scores[:2]) < 15 < 80 < min(found.scores[2:])


def test_empty_segments(gauge, case):
    found = mtgauge.score(case("empty-segments", "hyp-gaps.en"), metrics=gauge)
    assert found.flags == [[], ["empty"], [], ["empty"]]
    assert found.scores[1::2] == [0, 0]


def test_a_blank_line_is_neither_a_score_nor_a_failure(gauge):
    found = mtgauge.score([SOURCE, " "], [RIGHT, ""], metrics=gauge)
    assert found.mean == found.scores[0]
    assert (found.scores[1], found[1].scores["gauge"].failed) == (None, False)


def test_the_end_of_a_long_segment_counts(gauge, case):
    right, spoiled = mtgauge.score(case("longer-than-model-limit"), metrics=gauge).scores
    assert spoiled < right - 5


def test_a_score_depends_on_no_batch_order_or_thread(gauge, case):
    segments = list(case("batch-independence"))
    # Many pairs of one length, so that batches really form.
    sources = [s.source for s in segments] + [f"Gleis {n} ist gesperrt." for n in range(10, 30)]
    texts = [s.translation for s in segments] + [f"Track {n} is closed." for n in range(10, 30)]
    expected = mtgauge.score(sources, texts, metrics=gauge).scores
    assert expected[0] == expected[3]
    backwards = mtgauge.score(sources[::-1], texts[::-1], batch_size=1, threads=1).scores
    assert backwards[::-1] == pytest.approx(expected, abs=1e-4)


def test_int8_is_the_model_that_torch_runs(gauge, example):
    segments = mtgauge.read(example)
    exact = mtgauge.score(segments, precision="float32")
    assert mtgauge.score(segments, metrics=gauge).scores == pytest.approx(exact.scores, abs=5)
    assert "float32" in exact.signatures["gauge"]


def test_it_agrees_with_people(gauge, shared):
    rows = datasets.indic(shared / "data", "en-gu", "dev")[::4]
    found = mtgauge.score([r.source for r in rows], [r.translation for r in rows], metrics=gauge)
    assert spearmanr(found.scores, [r.z for r in rows])[0] > 0.6


def test_scoring_needs_no_torch_and_no_network(gauge, monkeypatch):
    expected = mtgauge.score([SOURCE], [RIGHT], metrics=gauge).mean
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    script = (
        f"import sys, mtgauge; print(mtgauge.score([{SOURCE!r}], [{RIGHT!r}]).mean);"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (float(ran.stdout), ran.stderr) == (expected, "")


def test_a_wmt_submission(cli, example):
    size, parameters, members, *rows = cli(
        "score", example, "-l", "en-de", "--format", "wmt"
    ).out.splitlines()
    assert 4e8 < int(parameters) < int(size) < 6e8
    assert members == "1"
    assert rows[8].split("\t") == ["en-de", "gauge", "8", "0.0"]


@pytest.mark.parametrize(
    ("sources", "translations", "said"),
    [
        ("one", "eins", "must be a list"),
        (["one", "two"], ["eins"], "2 items for 1 segments"),
        (["one"], [float("nan")], r"translations\[0\] is nan"),
        (None, ["eins"], "needs a source"),
    ],
)
def test_misshapen_arguments(gauge, sources, translations, said):
    with pytest.raises(mtgauge.InputError, match=said):
        mtgauge.score(sources, translations, metrics=gauge)


def test_a_language_that_the_model_lacks_gets_no_score(gauge):
    texts = ["Kunan punchaw yaku chirim.", "މިއަދު ފެން ފިނި.", "Vannet er kaldt i dag."]
    pairs = ["en-qu", "en-dv", "en:nb-NO"]
    found = mtgauge.score(["The water is cold today."] * 3, texts, pair=pairs, metrics=gauge)
    assert found.scores[:2] == [None, None]
    assert "does not know the language qu" in found[0].scores["gauge"].reason
    assert found.scores[2] > 70


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork.")
def test_a_forked_process_scores_and_ends(gauge):
    script = f"""if True:
        import os, mtgauge
        gauge = mtgauge.Evaluator(cache=False)
        def show():
            print(mtgauge.score([{SOURCE!r}], [{RIGHT!r}], metrics=gauge).mean, flush=True)
        show()
        os.wait() if os.fork() else show()
    """
    parent, child = subprocess.check_output([sys.executable, "-c", script], timeout=120).split()
    assert parent == child


def test_syntax_changes_no_score_and_spans_point_into_the_original(gauge):
    source = "%s takes 214 passengers on %s"
    plain, marked = "%s nimmt am %s 730 Fahrgäste auf", "%1$s &nimmt am %2$s 730 Fahrgäste auf"
    found = mtgauge.score([source] * 2, [plain, marked], pair="en-de", metrics=gauge)
    assert found.scores[0] == found.scores[1]
    assert any("730" in marked[span.start : span.end] for span in found[1].scores["gauge"].spans)
    ends = [
        [text[span.end :] for span in r.scores["gauge"].spans]
        for text, r in zip((plain, marked), found, strict=True)
    ]
    assert ends[0][-1] == ends[1][-1]


def test_chunks_that_are_scored_ahead_come_back_in_order(gauge, monkeypatch):
    sources = [f"Gleis {n} ist gesperrt." for n in range(10, 30)]
    texts = [f"Track {n + n % 3} is closed." for n in range(10, 30)]
    expected = mtgauge.score(sources, texts, pair="de-en", metrics=gauge)
    (scorer,) = gauge.scorers
    monkeypatch.setattr(scorer, "metric", replace(scorer.metric, chunk_size=3))
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        found = mtgauge.score(sources, texts, pair="de-en", metrics=gauge)
        assert threadpool_info() == before
    assert (found.scores, found.flags) == (expected.scores, expected.flags)


def test_a_window_that_pairs_share_is_read_once():
    model = load_model(find_model("gauge"))
    runtime, read = Int8Runtime(model), []
    spy = SimpleNamespace(
        tokenizer=runtime.tokenizer, run=lambda pairs: read.extend(pairs) or runtime.run(pairs)
    )
    sources = [" ".join([SOURCE] * 8)] * 2
    texts = [" ".join([RIGHT] * 7 + [last]) for last in (RIGHT, RIGHT.replace("früher", "später"))]
    together = estimate(spy, model.shape, sources, texts)
    assert len(read) < len(together[0].windows)
    (alone,) = estimate(runtime, model.shape, sources[1:], texts[1:])
    assert alone.windows == together[1].windows
    assert (alone.errors == together[1].errors).all()


def test_no_product_can_saturate():
    weights, layer = np.random.default_rng(0).standard_t(5, (200, 64)), SimpleNamespace()
    _set_int8(layer, [weights.astype(np.float32), np.zeros((1, 64), np.float32)])
    neighbours = layer.weight.astype(int).reshape(-1, 2)
    for inputs in ([255, 255], [255, 0], [0, 255]):
        assert abs(neighbours @ inputs).max() < 2**15
    restored = layer.weight / layer.weight_scale[:, None]
    assert restored[:-1] == pytest.approx(weights, abs=abs(weights).max() / 127)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="VNNI is x86's.")
def test_a_processor_without_vnni_gives_the_same_scores(gauge, example):
    here = mtgauge.score(mtgauge.read(example), metrics=gauge)
    there, _ = processors.scored(example, "gauge", "avx2")
    assert np.nanmean(abs(np.array(here.scores, float) - there)) < 0.3
