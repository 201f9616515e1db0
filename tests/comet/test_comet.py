"""The checkpoints in `models/` and their expected scores come from unbabel-comet itself."""

import json
import os
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest

import mtgauge
from mtgauge.scoring.registry import is_metric
from tests.comet.peer_models import MODELS, TRIPLES

torch = pytest.importorskip("torch")

EXPECTED = json.loads((MODELS / "expected.json").read_text())
SOURCES, TRANSLATIONS, REFERENCES = map(list, zip(*TRIPLES, strict=True))
EXACT = {"comet_truncate": True}


@pytest.fixture(autouse=True)
def among_the_models(monkeypatch):
    """The checkpoints name their encoders by relative paths."""
    monkeypatch.chdir(MODELS)


def scores(model, references=REFERENCES, **options):
    return mtgauge.score(SOURCES, TRANSLATIONS, references, metrics=str(model), **EXACT | options)


def altered(tmp_path, change, model="comet", name="altered"):
    folder = shutil.copytree(MODELS / model, tmp_path / name)
    stored = torch.load(folder / "checkpoints/model.ckpt", weights_only=True)
    change(stored)
    torch.save(stored, folder / "checkpoints/model.ckpt")
    return folder


@pytest.fixture
def encoded(monkeypatch):
    """Every text that goes through the network."""
    from mtgauge.models.comet.encoder import Transformer

    texts, states = [], Transformer.states
    monkeypatch.setattr(Transformer, "states", lambda s, b: texts.extend(b) or states(s, b))
    return texts


@pytest.mark.parametrize("run", EXPECTED)
def test_scores_and_spans_are_unbabel_comets(run):
    model, *bare = run.split()
    results = scores(f"{model}/", None if bare else REFERENCES)
    assert results.scores == pytest.approx(EXPECTED[run]["scores"], abs=1e-5)
    assert len({round(score, 4) for score in results.scores}) > 5
    for result, spans in zip(results, EXPECTED[run]["spans"], strict=False):
        own = [(span.start, span.end, span.severity) for span in result.scores[model].spans]
        assert own == [(span["start"], span["end"], span["severity"]) for span in spans]


def test_the_fixtures_have_spans():
    assert any(EXPECTED["xcomet"]["spans"]) and any(EXPECTED["unite"]["spans"])


@pytest.mark.parametrize("model", ["qe", "kiwi"])
def test_batches_and_order_change_nothing(model):
    for size in (1, 2, 5):
        found = scores(model, batch_size=size, cache=False).scores
        assert found == pytest.approx(EXPECTED[model]["scores"], abs=1e-5)


def test_the_fast_precision_is_close_and_signed():
    results = scores("qe", precision="fast")
    assert results.scores == pytest.approx(EXPECTED["qe"]["scores"], abs=0.01)
    assert results.signatures["qe"].endswith(("|bfloat16", "|float32"))


@pytest.mark.parametrize("model", ["comet/", "xcomet"])
def test_a_long_segment_is_read_to_its_end(model):
    source, start = "Eine lange Zeile. " * 12, "A long line. " * 11
    given = [source] * 2, [start + "A long line.", start + "Yes."], [start + "A line."] * 2
    cut, whole = (mtgauge.score(*given, metrics=model, comet_truncate=one) for one in (True, False))
    assert cut.scores[0] == pytest.approx(cut.scores[1], abs=1e-5)
    assert whole.scores[0] != pytest.approx(whole.scores[1], abs=1e-5)
    assert cut.signatures != whole.signatures
    (score,) = whole[0].scores.values()
    assert not score.details["truncated"]
    assert all(one.end <= other.start for one, other in pairwise(score.spans))


def test_a_blank_reference_gives_no_score():
    done = mtgauge.score(["Ja."] * 2, ["Yes."] * 2, ["Yes.", " "], metrics="comet/")
    assert [score is None for score in done.scores] == [False, True]


def test_truncation_is_marked(cli, cases):
    folder = cases / "longer-than-model-limit"
    files = "-s", folder / "src.de", "-t", folder / "hyp.en"
    ran = cli("score", *files, "-m", "kiwi", "--format", "jsonl", "--comet-truncate")
    assert [record["kiwi_truncated"] for record in ran.records] == [True, True]
    assert "truncated" in ran.err
    marks = [result.scores["comet"].details["truncated"] for result in scores("comet/")]
    assert marks == [False] * 6 + [True, True, False]


def test_what_systems_share_is_encoded_once(encoded):
    systems = {"a": ["One.", "Two."], "b": ["One!", "Two."], "c": ["1", "Two?"]}
    evaluator = mtgauge.Evaluator("comet/", cache=False)
    mtgauge.score(["Ja."], ["Yes."], ["Yes."], metrics=evaluator)
    encoded.clear()
    found = mtgauge.compare(["Eins.", "Zwei."], systems, ["One", "Two"], metrics=evaluator)
    assert len(encoded) == len(set(encoded)) == 9
    assert [row["comet"]["n"] for row in found] == [2, 2, 2]


def test_stored_scores_follow_the_reference_and_the_weights(encoded, tmp_path):
    first = scores("unite").scores
    encoded.clear()
    assert scores("unite").scores == first and not encoded
    assert scores("unite", None).scores == pytest.approx(EXPECTED["unite bare"]["scores"], abs=1e-5)
    other = altered(tmp_path, lambda c: c["state_dict"]["estimator.ff.6.bias"].add_(1), "unite")
    assert scores(other).scores == pytest.approx([score + 1 for score in first], abs=1e-5)


def test_several_references_give_the_mean():
    single = [scores("comet/", [text] * len(TRIPLES)).scores for text in ("One.", "Another.")]
    both = scores("comet/", [["One.", "", "Another."]] * len(TRIPLES)).scores
    assert both == pytest.approx([(a + b) / 2 for a, b in zip(*single, strict=True)], abs=1e-5)


def test_an_old_download_of_kiwi_still_runs_softmax(tmp_path, caplog):
    for name in ("wmt22-cometkiwi-da", "unknown"):
        settings = shutil.copytree(MODELS / "kiwi", tmp_path / name) / "hparams.yaml"
        settings.write_text(settings.read_text().replace("sparsemax_patch", "sparsemax"))
    expected = pytest.approx(EXPECTED["kiwi"]["scores"], abs=1e-5)
    assert scores(tmp_path / "wmt22-cometkiwi-da").scores == expected
    assert "non-commercial" in caplog.text and "comet_layer_mix" not in caplog.text
    assert scores(tmp_path / "unknown").scores != expected
    assert 'comet_layer_mix="softmax"' in caplog.text
    assert scores(tmp_path / "unknown", comet_layer_mix="softmax").scores == expected


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    with pytest.raises(mtgauge.ModelError, match="could run code"):
        scores(altered(tmp_path, lambda stored: stored.update(extra=Trap())))
    assert not (tmp_path / "sprung").exists()


def test_faulty_checkpoints_are_named(tmp_path, caplog):
    key = "encoder.model.encoder.layer.10.output.dense.bias"
    with pytest.raises(mtgauge.ModelError, match=f"lacks {key}"):
        scores(altered(tmp_path, lambda stored: stored["state_dict"].pop(key)))
    scores(altered(tmp_path, lambda c: c["state_dict"].update(odd=torch.ones(1)), name="more"))
    assert "not used: odd" in caplog.text
    checkpoint = tmp_path / "more/checkpoints/model.ckpt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(mtgauge.ModelError, match="damaged"):
        scores(tmp_path / "more")
    with pytest.raises(mtgauge.ModelError, match=r"hparams\.yaml"):
        scores("flat")


@pytest.fixture
def hub(monkeypatch):
    """Folders that stand for the Hub's repositories; None for a gated one."""
    import httpx2 as httpx
    import huggingface_hub
    from huggingface_hub.errors import GatedRepoError

    folders = {}

    def download(repository, file, revision=None):
        if folders[repository] is None:
            reply = httpx.Response(401, request=httpx.Request("GET", "http://127.0.0.1/"))
            raise GatedRepoError("401", response=reply)
        return (folders[repository] / file).resolve(strict=True)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return folders


def test_names_and_hub_ids(hub):
    from mtgauge.models.gauge.model import BUILT_IN

    hub |= {"Unbabel/wmt22-comet-da": MODELS / "comet", "lab/qe": MODELS / "qe"}
    hub["lab/own"] = BUILT_IN / "gauge"
    assert scores("COMET").of("comet") == pytest.approx(EXPECTED["comet"]["scores"], abs=1e-5)
    assert scores("lab/qe", None).of("qe") == pytest.approx(EXPECTED["qe"]["scores"], abs=1e-5)
    assert mtgauge.Evaluator("lab/own").signatures["own"] == mtgauge.Evaluator().signatures["gauge"]
    assert all(map(is_metric, ["cometkiwi", "doc-chrF++", "lab/qe", "doc-lab/qe", "kiwi"]))
    assert not any(map(is_metric, ["z_mean", "doc-id", "kiwi/scores", "out/scores.txt"]))


def test_a_gated_model_says_so(hub, caplog):
    hub["Unbabel/wmt22-cometkiwi-da"] = None
    with pytest.raises(mtgauge.ModelError, match=r"gated.*hf auth login"):
        scores("cometkiwi")
    assert "non-commercial" in caplog.text


def test_missing_references_are_found_before_any_download(hub):
    with pytest.raises(mtgauge.InputError, match="needs a reference"):
        scores("comet", None)


def test_document_windows_shrink_to_fit():
    sources, translations = [f"Satz {c}{c}." for c in "abcde"], [f"Line {c}." for c in "abcde"]

    def window(start, stop):
        joined = ([" ".join(side[start:stop])] for side in (sources, translations))
        return mtgauge.score(*joined, metrics="kiwi", **EXACT).mean

    # Four sentences make 72 tokens and three make 55, where this encoder reads 64.
    found = mtgauge.score(
        sources, translations, metrics="doc-kiwi", documents=["d", "d", "d", "d", "d"], **EXACT
    )
    assert found.scores == pytest.approx([(window(0, 3) + window(1, 4)) / 2] * 5, abs=1e-5)


def test_the_encoders_files_may_lie_in_the_models_folder_or_in_base(tmp_path, monkeypatch, hub):
    monkeypatch.chdir(tmp_path)
    expected = pytest.approx(EXPECTED["qe"]["scores"], abs=1e-5)
    assert scores(MODELS / "qe", base=MODELS / "flat", cache=False).scores == expected
    shutil.copytree(MODELS / "flat", shutil.copytree(MODELS / "qe", tmp_path / "copy") / "flat")
    assert scores("copy/checkpoints/model.ckpt", cache=False).scores == expected


FORK = """
import multiprocessing, mtgauge
comet = mtgauge.Evaluator("qe", cache=False, threads=2, precision="float32")
def work(text):
    return mtgauge.score([text * 40] * 2, [text * 50, text * 60], metrics=comet).scores
print(work("a b "))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map_async(work, ["a b "]).get(60))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_a_loaded_model_scores_in_a_fork():
    printed = subprocess.check_output([sys.executable, "-c", FORK], text=True)
    parent, child = map(json.loads, printed.splitlines())
    assert child == pytest.approx(parent, abs=1e-5)


def test_a_submission_gives_the_checkpoints_size(cli, example):
    ran = cli("score", example, "-l", "en-de", "-m", "qe", "--format", "wmt")
    size, parameters = map(int, ran.out.splitlines()[:2])
    assert size == (MODELS / "qe/checkpoints/model.ckpt").stat().st_size
    assert size / 20 < parameters < size
