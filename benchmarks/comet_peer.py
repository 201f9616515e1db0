"""unbabel-comet as a peer. Its pins exclude ours, so it runs in a Python of its own:

    python -m venv comet-venv && comet-venv/bin/pip install unbabel-comet "setuptools<81"
    export MTGAUGE_COMET_PYTHON=comet-venv/bin/python

The functions here start this same file in that Python, with a job on standard input.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

BATCH_SIZE = 16
LARGE = {"pretrained_model": "FacebookAI/xlm-roberta-large", "hidden_sizes": [3072, 1024]}
COMET_22 = {
    "class": "RegressionMetric",
    "settings": LARGE | {"layer_transformation": "sparsemax", "layer_norm": False},
}
KIWI = {
    "class": "UnifiedMetric",
    "settings": LARGE
    | {"input_segments": ["mt", "src"], "layer_transformation": "softmax", "layer_norm": False},
}
"""The published models' networks, on XLM-R's pretrained weights and with untrained heads."""


def predict(model, samples, python=None, save=None, batch_size=BATCH_SIZE, environment=None):
    """Score `samples`, dicts of src, mt and ref, with `predict()` in float32 on the CPU.

    `model` is a checkpoint's path, or a network to build such as `KIWI`; `save` names a folder
    for what is built. Gives `scores`, `spans`, the `seconds` that `predict()` alone took, and the
    `kernels` that torch chose.
    """
    return predict_all([(model, samples, save)], python, batch_size, environment)[0]


def predict_all(jobs, python=None, batch_size=BATCH_SIZE, environment=None):
    """As `predict`, for several (model, samples, save) in one process."""
    python = python or os.environ.get("MTGAUGE_COMET_PYTHON")
    if not python:
        raise SystemExit("Set MTGAUGE_COMET_PYTHON to a Python that has unbabel-comet.")
    job = json.dumps([jobs, batch_size], default=str)
    done = subprocess.run(
        [python, "-I", __file__], input=job, capture_output=True, text=True, env=environment
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return json.loads(done.stdout.splitlines()[-1])


def _build(network):
    import comet.models
    import torch

    torch.manual_seed(0)
    model = getattr(comet.models, network["class"])(**network["settings"])
    # At their initial zeros, softmax and sparsemax agree.
    if mix := model.layerwise_attention:
        for parameter in mix.scalar_parameters:
            parameter.data.normal_(0, 0.1)
        mix.scalar_parameters[-1].data.fill_(0.15)  # So that no layer can be skipped.
        mix.gamma.data.fill_(1.3)
    if tagger := getattr(model, "hidden2tag", None):
        # Left alone it gives nearly every token an error label, and then no span ever ends.
        tagger.weight.data[0] = 0
        tagger.bias.data[0] = 0.5
    if samples := network.get("spread_over"):
        _spread(model, samples)
    return model


def _spread(model, samples):
    """An untrained head gives nearly one score for all, which any runtime would match. This
    scales it to the published models' spread: a mean of 0.8 and a deviation of 0.1."""
    import torch

    scores = torch.tensor(model.predict(samples, gpus=0, progress_bar=False).scores)
    last, factor = model.estimator.ff[-1], 0.1 / scores.std()
    last.weight.data = last.weight.data * factor
    last.bias.data = (last.bias.data - scores.mean()) * factor + 0.8


def _save(model, folder):
    import pytorch_lightning as lightning
    from pytorch_lightning.core.saving import save_hparams_to_yaml

    trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_checkpointing=False)
    trainer.strategy.connect(model)
    trainer.save_checkpoint(folder / "checkpoints/model.ckpt", weights_only=True)
    save_hparams_to_yaml(folder / "hparams.yaml", model.hparams)


def _run(model, samples, save, batch_size):
    import comet
    import torch

    model = comet.load_from_checkpoint(model) if isinstance(model, str) else _build(model)
    if save:
        _save(model, Path(save))
    if not samples:
        return {"scores": [], "spans": [], "seconds": 0.0}
    model.predict(samples[:1], gpus=0, progress_bar=False)  # Reads the weights from disk.
    started = time.perf_counter()
    found = model.predict(samples, batch_size=batch_size, gpus=0, progress_bar=False)
    seconds = time.perf_counter() - started
    spans = found.get("metadata", {}).get("error_spans", [])
    kernels = f"torch: {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
    return {"scores": found.scores, "spans": spans, "seconds": seconds, "kernels": kernels}


if __name__ == "__main__":
    todo, size = json.load(sys.stdin)
    print(json.dumps([_run(*one, size) for one in todo]))
