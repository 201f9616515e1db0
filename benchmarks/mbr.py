"""`mtgauge rerank --mbr` against fastchrf and sacreBLEU: whole processes, on real candidates.

    python -m venv build/fastchrf && build/fastchrf/bin/pip install fastchrf
    python -m benchmarks.mbr --peer build/fastchrf/bin/python [--sources 200] [--checked 200]

The candidates are 128 samples from t5-small for each of some random WMT22 en-de sources. They are
kept in build/mbr, since drawing them takes far longer than choosing. sacreBLEU scores every pair
of distinct candidates for the first --checked sources, which takes about 2 s a source.
"""

import argparse
import random
from collections import Counter
from math import fsum
from pathlib import Path

from sacrebleu.metrics import CHRF

from benchmarks.timing import MTGAUGE, timed
from recipes.datasets import DATA, lines

MODEL, CANDIDATES, FOLDER = "google-t5/t5-small", 128, Path("build/mbr")
PEER = """
import sys
import fastchrf

texts = open(sys.argv[1], encoding="utf-8").read().split("\\n")[:-1]
pools = [texts[start : start + 128] for start in range(0, len(texts), 128)]
for pool, rows in zip(pools, fastchrf.pairwise_chrf(pools, pools)):
    sums = list(map(sum, rows))
    print(pool[sums.index(max(sums))])
"""


def sampled(count):
    """Return the file of candidates, with 128 lines a source."""
    if (path := FOLDER / f"candidates-{count}.de").exists():
        return path
    import ctranslate2
    from transformers import AutoTokenizer

    if not (model := FOLDER / "model").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        ctranslate2.converters.TransformersConverter(MODEL).convert(str(model), quantization="int8")
    tokenizer, translator = AutoTokenizer.from_pretrained(MODEL), ctranslate2.Translator(str(model))
    ctranslate2.set_random_seed(0)
    sources = lines(DATA / "gpt-MT/evaluation/testset/wmt-testset/ende/test.en-de.en")
    texts = []
    for source in random.Random(0).sample(sources, count):
        tokens = [*tokenizer.tokenize(f"translate English to German: {source}"), "</s>"]
        (result,) = translator.translate_batch(
            [tokens], beam_size=1, num_hypotheses=CANDIDATES, sampling_topk=10
        )
        texts += map(tokenizer.convert_tokens_to_string, result.hypotheses)
    path.write_text("".join(" ".join(text.split()) + "\n" for text in texts), "utf-8")
    return path


def sacrebleus_choice(pool):
    counts = Counter(pool)
    metrics = {text: CHRF(references=[[text]]) for text in counts}

    def expected(text):
        return fsum(n * metrics[r].corpus_score([text], None).score for r, n in counts.items())

    return max(counts, key=expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="A Python that has fastchrf.")
    parser.add_argument("--sources", type=int, default=200)
    parser.add_argument("--checked", type=int, default=200)
    arguments = parser.parse_args()
    path = sampled(arguments.sources)
    texts = path.read_text("utf-8").split("\n")[:-1]
    pools = [texts[start : start + CANDIDATES] for start in range(0, len(texts), CANDIDATES)]
    distinct = sum(len(set(pool)) for pool in pools) / len(pools)
    length = sum(map(len, texts)) / len(texts)
    print(f"{len(pools)} sources, {distinct:.0f} distinct candidates of {length:.0f} characters")

    ours = timed([*MTGAUGE, "rerank", "-t", path, "-n", CANDIDATES, "--mbr"])
    peer = timed([arguments.peer, "-c", PEER, path])
    for name, run in (("mtgauge", ours), ("fastchrf", peer)):
        print(f"{name}: {run.seconds:.2f} s, {run.cpu_seconds:.2f} CPU s, {run.megabytes:.0f} MB")
    wall, cpu = peer.seconds / ours.seconds, peer.cpu_seconds / ours.cpu_seconds
    print(f"mtgauge is {wall:.1f}x as fast, and {cpu:.1f}x in CPU time")
    chosen = ours.output.split("\n")[:-1]
    checked = map(sacrebleus_choice, pools[: arguments.checked])
    for name, theirs in (("fastchrf", peer.output.split("\n")[:-1]), ("sacreBLEU", checked)):
        same = [a == b for a, b in zip(chosen, theirs, strict=False)]
        print(f"The same choice as {name}: {sum(same)} of {len(same)}")


if __name__ == "__main__":
    main()
