"""Joins the released WMT22 outputs into documents, cuts them again, and compares their chrF.

    python -m benchmarks.resegment [--systems N] [--python PEER_PYTHON]

Chinese and Japanese are joined without spaces. PEER_PYTHON has mweralign, which then cuts the same
documents. The constants of the cut were chosen on WMT24's outputs.
"""

import argparse
import json
import logging
import subprocess
import time

import mtgauge
from mtgauge.core.documents import members
from mtgauge.formats.lines import line_up
from recipes.datasets import DATA, lines
from recipes.hendy.data import wmt

PAIRS = ("de-en", "en-de", "is-en", "en-zh", "en-ja")
PEER = """
import json, sys, time, mweralign
documents = json.load(sys.stdin)
started = time.process_time()
cuts = [mweralign.align_texts("\\n".join(references), text) for text, references in documents]
print(json.dumps([[cut.split("\\n") for cut in cuts], time.process_time() - started]))
"""


def peer_cut(python, texts, groups, references):
    documents = [(t, [references[i] for i in g]) for t, g in zip(texts, groups, strict=True)]
    given = {"input": json.dumps(documents), "capture_output": True, "text": True, "check": True}
    cuts, seconds = json.loads(
        subprocess.run([python, "-c", PEER], **given).stdout.splitlines()[-1]
    )
    pieces = [""] * len(references)
    for group, cut in zip(groups, cuts, strict=True):
        for index, piece in zip(group, cut, strict=False):
            pieces[index] = piece.strip()
    return pieces, seconds


def report(label, pair, true, runs, references):
    """`runs` holds each system's pieces, with the CPU seconds that the cut took."""
    systems = {f"true {n}": texts for n, texts in enumerate(true)}
    systems |= {f"cut {n}": pieces for n, (pieces, _) in enumerate(runs)}
    rows = mtgauge.compare(None, systems, references, metrics="chrf", pair=pair, resamples=100)
    chrf = {row["system"]: row["chrf"]["score"] for row in rows}
    shifts = [chrf[f"cut {n}"] - chrf[f"true {n}"] for n in range(len(true))]
    same = [
        a == b
        for texts, (cut, _) in zip(true, runs, strict=True)
        for a, b in zip(texts, cut, strict=True)
    ]
    print(
        f"{pair} {label}: {len(true)} systems; "
        f"chrF moves by {min(shifts):+.3f} to {max(shifts):+.3f}; "
        f"{sum(same) / len(same):.1%} of segments come back exactly; "
        f"{sum(seconds for _, seconds in runs) / len(runs):.2f} CPU seconds a system",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", type=int, help="how many of each pair's; all unless given")
    parser.add_argument("--python")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for pair in PAIRS:
        test_set, spaced = wmt(pair), pair[3:] not in ("zh", "ja")
        groups = members(test_set.documents)
        references = [(reference,) for reference in test_set.references]
        files = (DATA / "gpt-MT/evaluation/system-outputs").rglob(f"test.{pair}.{pair[3:]}")
        true = [list(map(str.strip, lines(file))) for file in sorted(files)[: arguments.systems]]
        ours, theirs = [], []
        for texts in true:
            whole = [(" " if spaced else "").join(texts[i] for i in group) for group in groups]
            started = time.process_time()
            pieces = line_up({"system": whole}, test_set.documents, references).systems["system"]
            ours.append((pieces, time.process_time() - started))
            if arguments.python and spaced:  # For the others it needs a tokenizer's model.
                theirs.append(peer_cut(arguments.python, whole, groups, test_set.references))
        report("mtgauge", pair, true, ours, test_set.references)
        if theirs:
            report("mweralign", pair, true, theirs, test_set.references)


if __name__ == "__main__":
    main()
