import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import mtgauge
from mtgauge.models.gauge.model import Base
from mtgauge.training.estimator import Settings, fit
from mtgauge.training.examples import Example


@pytest.fixture(scope="module", params=["bert", "xlm-roberta"])
def trained(request, encoders, rated, tmp_path_factory):
    *texts, human = rated
    how = {"start": encoders[request.param], "epochs": 6, "learning_rate": 0.01, "rank": 4}
    return mtgauge.train(*texts, human=human, output=tmp_path_factory.mktemp("model"), **how)


def test_a_new_model_learns_order_and_scale(trained, rated):
    *texts, human = rated
    assert (trained.before, trained.trained_on, trained.held_out) == (None, 204, 36)
    assert trained.after["spearman"] > 0.85
    assert {path.name for path in trained.folder.iterdir()} == {"model.json", "weights.safetensors"}
    scores = mtgauge.score(*texts, metrics=trained.folder).scores
    assert np.abs(np.subtract(scores, human)).mean() < 15


def test_both_runtimes_agree(trained, rated):
    fast, exact = (
        mtgauge.score(*rated[:2], metrics=trained.folder, precision=precision).scores
        for precision in ("auto", "float32")
    )
    assert fast == pytest.approx(exact, abs=4)


@pytest.fixture
def unbuilt(trained, tmp_path, monkeypatch):
    """The model with its encoder out of reach, and a cache that has not seen it."""
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(trained.folder, tmp_path / "model")
    described = json.loads((folder / "model.json").read_text())
    base, described["base"]["name"] = described["base"]["name"], str(tmp_path / "moved")
    (folder / "model.json").write_text(json.dumps(described))
    return folder, base


def test_only_the_right_encoder_can_stand_in(unbuilt, encoders):
    folder, base = unbuilt
    (other,) = {str(path) for path in encoders.values()} - {base}
    with pytest.raises(mtgauge.ModelError, match=r"weights in .* are different"):
        mtgauge.score(["waard"], ["good"], metrics=folder, base=other)
    assert 0 < mtgauge.score(["waard"], ["good"], metrics=folder, base=[other, base]).mean < 100


@pytest.mark.parametrize("trained", ["bert"], indirect=True)
def test_first_runs_at_once_after_a_killed_one_and_without_torch(unbuilt, tmp_path):
    from mtgauge.models.gauge.conversion import BUILD_VERSION
    from mtgauge.models.gauge.model import load_model

    folder, base = unbuilt
    left_over = tmp_path / f"cache/runtimes/{load_model(folder).digest}-{BUILD_VERSION}.draft"
    left_over.mkdir(parents=True)
    (left_over / "model.bin").write_text("half a model")
    script = (
        "import sys; sys.modules['torch'] = None; import mtgauge;"
        f"print(mtgauge.score(['waard'], ['good'], metrics={str(folder)!r}, base={base!r}).mean)"
    )
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in "ab"]
    first, second = (float(run.communicate()[0]) for run in runs)
    assert first == second
    assert not left_over.exists()


@pytest.mark.parametrize("trained", ["bert"], indirect=True)
def test_a_stopped_run_scores_only_the_rest(trained, rated, monkeypatch):
    from mtgauge.scoring.gauge import Gauge

    sources, translations = [f"{s} {n}" for n in range(3) for s in rated[0]], rated[1] * 3
    expected = mtgauge.score(sources, translations, metrics=trained.folder, cache=False)

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mtgauge.score(sources, translations, metrics=trained.folder, progress=stop)
    seen, score = [], Gauge.score
    monkeypatch.setattr(Gauge, "score", lambda self, some: seen.extend(some) or score(self, some))
    assert mtgauge.score(sources, translations, metrics=trained.folder) == expected
    # The rest may have been scored too, since the next chunk starts before the first is reported.
    rest = set(zip(sources[512:], translations[512:], strict=True))
    assert {(segment.source, segment.translation) for segment in seen} <= rest


def test_stopped_training_resumes_to_the_same_weights(encoders, rated, tmp_path):
    examples = [Example(s, t, h, h, "all", h / 100) for s, t, h in zip(*rated, strict=True)]
    run = [examples], Base(str(encoders["bert"])), Settings(rank=2, batch_size=6)
    steps = []

    def stop(step, total):
        steps.append(step)
        if step == 35:
            raise KeyboardInterrupt

    how = {"checkpoint": tmp_path / "state.pt", "checkpoint_seconds": 0, "progress": stop}
    with pytest.raises(KeyboardInterrupt):
        fit(*run, **how)
    assert fit(*run, **how).digest == fit(*run, checkpoint=tmp_path / "other.pt").digest
    assert steps == list(range(1, 41))


def test_the_command_adapts_the_shipped_model(cli, tmp_path):
    """This team wants "Bitte" in every request, which gauge cannot know."""
    rows = ["source,translation,penalty"]
    for n in range(2, 42):
        rows += [f"Go to gate {n}.,Bitte gehen Sie zu Tor {n}.,0"]
        rows += [f"Go to gate {n}.,Gehen Sie zu Tor {n}.,1"]
    (tmp_path / "rated.csv").write_text("\n".join(rows))
    options = "--human", "penalty", "--lower-is-better", "--learning-rate", 5e-4, "--epochs", 4
    ran = cli("train", tmp_path / "rated.csv", *options, "-o", tmp_path / "polite")
    before, after = (float(line.split()[2]) for line in ran.out.splitlines()[1:])
    assert before < 0 < 0.5 < after


def test_the_command_and_the_function_train_the_same_model(cli, encoders, rated, tmp_path):
    rows = [("source", "translation", "rating"), *list(zip(*rated, strict=True))[:60]]
    (table := tmp_path / "rated.tsv").write_text("\n".join("\t".join(map(str, r)) for r in rows))
    flags = "--from", encoders["bert"], "--rank", 2, "--epochs", 1, "--batch-size", 8, "--seed", 3
    ran = cli("train", table, "--human", "rating", "-o", tmp_path / "command", *flags)
    options = {"start": encoders["bert"], "rank": 2, "epochs": 1, "batch_size": 8, "seed": 3}
    done = mtgauge.train(
        mtgauge.read(table), human="rating", output=tmp_path / "function", **options
    )
    for name in ("model.json", "weights.safetensors"):
        assert (tmp_path / "command" / name).read_bytes() == (done.folder / name).read_bytes()
    assert f"Trained on {done.trained_on} segments, with {done.held_out} held out" in ran.out
    assert f"Spearman {done.after['spearman']:.3f}" in ran.out


def test_too_few_labels_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(mtgauge.InputError, match="at least 20"):
        mtgauge.train(["a", "b"], ["c", "d"], human=[1, 2], output=tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_model_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text('{"format": "mtgauge-model", "version": 99}')
    with pytest.raises(mtgauge.ModelError, match="newer mtgauge"):
        mtgauge.Evaluator(tmp_path)
