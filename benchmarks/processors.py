"""How far do scores and spans move between processors, and does a policy keep its bound?

    python -m benchmarks.processors [--metric gauge] [--rows 1000] [--against avx2 mkl float32]

Older processors are imitated by holding this one's libraries to their instructions, so run it
on one with VNNI. The rows are a seeded sample of the MLQE-PE and WMT23 Indic development sets, and
the quarter with the lowest ratings is bad. Each policy is calibrated on labels drawn from those
rows with this processor's own scores, and is then applied to all rows with the other scores.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import MTGAUGE, timed
from benchmarks.triage import measure
from mtgauge.triaging.fit import Sample
from recipes.datasets import DATA, INDIC, MLQE, indic, mlqe

SETTINGS = {
    "native": {},
    "avx2": {
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "CT2_FORCE_CPU_ISA": "AVX2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "OPENBLAS_CORETYPE": "Haswell",
        "ATEN_CPU_CAPABILITY": "avx2",  # For a peer that runs torch.
    },
    # CTranslate2 keeps to AVX2 between its matrix products unless it is told otherwise.
    "avx512": {"CT2_FORCE_CPU_ISA": "AVX512"},
    # Without fused multiply-add, nearly every float differs in its last digit.
    "avx": {
        "ONEDNN_MAX_CPU_ISA": "AVX",
        "CT2_FORCE_CPU_ISA": "AVX",
        "CT2_USE_MKL": "0",
        "OPENBLAS_CORETYPE": "Sandybridge",
    },
    # CTranslate2 multiplies with MKL on Intel's processors, and with oneDNN on AMD's.
    "mkl": {"CT2_USE_MKL": "1"},
}
"""The environment variables that make this processor work as another does."""


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def score(path, metric, setting):
    """Run `mtgauge score` as a whole process, under one of `SETTINGS` or in float32."""
    precision = ["--precision", "float32"] if setting == "float32" else []
    command = [*MTGAUGE, "score", path, "-m", metric, "--no-cache", "--format", "jsonl", *precision]
    return timed(command, env=os.environ | SETTINGS.get(setting, {}))


def scored(path, metric, setting):
    """Return the rows' scores, with NaN for none, and the places and severities of their spans."""
    rows = [json.loads(line) for line in score(path, metric, setting).output.split("\n")[:-1]]
    name = Path(metric).name
    spans = [row.get(f"{name}_spans") or () for row in rows]
    return (
        np.array([row[name] for row in rows], float),
        [[(span["start"], span["end"], span["severity"]) for span in row] for row in spans],
    )


def kernels(metric, setting):
    """Return what the libraries say that they run. This also converts the model, if need be."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_rows(Path(folder) / "one.jsonl", [{"src": "Guten Tag.", "mt": "Good day."}])
        said = timed(
            [*MTGAUGE, "score", path, "-m", metric, "--no-cache"],
            env=os.environ | SETTINGS[setting] | {"ONEDNN_VERBOSE": "1", "CT2_VERBOSE": "1"},
            stderr=subprocess.STDOUT,
        ).output
    return "; ".join(re.findall(r"Selected ISA: \w+|GEMM_S8 backend: \w+|(?<=cpu,isa:).*", said))


def gaps(one, other):
    """Return the table's cells for two results of `scored`."""
    gap = abs(one[0] - other[0])
    gap = gap[~np.isnan(gap)]
    marked, again = (
        {(row, at) for row, spans in enumerate(found) for a, b, _ in spans for at in range(a, b)}
        for _, found in (one, other)
    )
    return [
        f"{np.mean(gap < 0.001):.1%}",
        f"{gap.mean():.3f}",
        f"{np.quantile(gap, 0.99):.2f}",
        f"{gap.max():.2f}",
        f"{np.mean([a != b for a, b in zip(one[1], other[1], strict=True)]):.1%}",
        f"{len(marked & again) / max(1, len(marked | again)):.1%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--metric", default="gauge", help="a built-in model or a model's folder")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--against", nargs="+", default=["avx2"], choices=[*SETTINGS, "float32"])
    parser.add_argument("--labels", type=int, default=500)
    parser.add_argument("--risk", type=float, default=0.1)
    parser.add_argument("--trials", type=int, default=1000)
    asked = parser.parse_args()
    pool = [(pair, row) for pair in INDIC for row in indic(DATA, pair, "dev")]
    pool += [(pair, row) for pair in MLQE for row in mlqe(DATA, pair, "dev")]
    sample = random.Random(0).sample(pool, asked.rows)
    with tempfile.TemporaryDirectory() as folder:
        rows = [{"src": row.source, "mt": row.translation, "lp": pair} for pair, row in sample]
        path = write_rows(Path(folder) / "rows.jsonl", rows)
        found = {}
        for setting in dict.fromkeys(["native", *asked.against]):
            if setting in SETTINGS:
                print(f"{setting}: {kernels(asked.metric, setting)}", flush=True)
            found[setting] = scored(path, asked.metric, setting)

    native, ratings = found["native"], np.array([row.mean for _, row in sample])
    bad = ratings < np.quantile(ratings, 0.25)
    whole = Sample(native[0], bad, np.ones(len(bad)), np.full(len(bad), np.nan))
    headings = ["Against native", "Equal scores", "Mean gap", "99% within", "Largest"]
    headings += ["Rows whose spans differ", "Marked characters in common", "Accepted"]
    headings += [f"Bad among accepted, at risk {asked.risk:.0%}", "Bound broken (95% interval)"]
    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for setting, other in found.items():
        _, accepted, _, *policy = measure(whole, asked.labels, asked.risk, asked.trials, other[0])
        print("| " + " | ".join([setting, *gaps(native, other), accepted, *policy]) + " |")


if __name__ == "__main__":
    main()
