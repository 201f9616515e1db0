"""COMET checkpoints of full size: agreement with unbabel-comet, and speed against its predict().

    python -m benchmarks.comet FOLDER [--segments 96] [--python PEER_PYTHON]

unbabel-comet builds COMET-22's and CometKiwi's networks on XLM-R large in FOLDER (4.5 GB), where
later runs find them. The segments are a seeded sample of WMT22 de-en.
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np

import mtgauge
from benchmarks import comet_peer
from recipes.datasets import DATA, lines

NETWORKS = {"comet-22-shape": comet_peer.COMET_22, "cometkiwi-shape": comet_peer.KIWI}


def sample(count, seed):
    root = DATA / "gpt-MT/evaluation"
    files = {
        "src": "testset/wmt-testset/deen/test.de-en.de",
        "mt": "system-outputs/text-davinci-003/zeroshot/deen/test.de-en.en",
        "ref": "testset/wmt-testset/deen/test.de-en.en",
    }
    rows = list(zip(*(lines(root / file) for file in files.values()), strict=True))
    return [dict(zip(files, row, strict=True)) for row in random.Random(seed).sample(rows, count)]


def ours(folder, samples, **options):
    """The scores, the signature, and the seconds with the model already loaded."""
    evaluator = mtgauge.Evaluator(str(folder), cache=False, **options)
    mtgauge.score(["Ja."], ["Yes."], ["Yes."], metrics=evaluator)
    sides = ([one[side] for one in samples] for side in ("src", "mt", "ref"))
    started = time.perf_counter()
    results = mtgauge.score(*sides, metrics=evaluator)
    return np.array(results.scores), results.signatures[folder.name], time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--segments", type=int, default=96, help="0 only builds the checkpoints")
    parser.add_argument("--python")
    arguments = parser.parse_args()
    samples = sample(arguments.segments, seed=1)
    for name, network in NETWORKS.items():
        folder = arguments.folder.resolve() / name
        if not (folder / "hparams.yaml").exists():
            network = network | {"spread_over": sample(24, seed=0)}
            comet_peer.predict(network, [], arguments.python, save=folder)
        if not samples:
            continue
        peer = comet_peer.predict(str(folder / "checkpoints/model.ckpt"), samples, arguments.python)
        expected = np.array(peer["scores"])
        print(
            f"{name}: predict() {len(samples) / peer['seconds']:.1f} segments/s; "
            f"scores {expected.mean():.3f} with a deviation of {expected.std():.3f}"
        )
        for precision in ("float32", "fast"):
            scores, signature, seconds = ours(folder, samples, precision=precision)
            print(
                f"  {precision} ({signature.split('|')[-1]}): {len(samples) / seconds:.1f} "
                f"segments/s, {peer['seconds'] / seconds:.1f}x; segments differ by at most "
                f"{np.abs(scores - expected).max():.1e}, the system by "
                f"{abs(scores.mean() - expected.mean()):.1e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
