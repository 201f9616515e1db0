"""How far `exact` is from brute force: in float32, in the usual precision, and over llama-server.

python -m benchmarks.judge_exact [--segments 12]
"""

import argparse
import random
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Segment
from mtgauge.scoring.judge import scorer
from mtgauge.scoring.options import MetricOptions
from recipes import datasets
from tests.judge.oracle import brute_force
from tests.llm.llama import MODEL, find_program, running_llama

PAIRS = ("ro-en", "et-en", "en-zh", "ru-en")


def bare_judge(**options):
    return scorer.bare_judge(MetricOptions(**options), None)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--segments", type=int, default=12)
    count = parser.parse_args().segments
    segments = [
        Segment(row.source, row.translation, pair=parse_pair(pair))
        for pair in PAIRS
        for row in random.Random(0).sample(
            datasets.mlqe(datasets.DATA, pair, "dev"), count // len(PAIRS)
        )
    ]
    precise = bare_judge(llm=f"hf:{MODEL}", precision="float32")
    network, asked = precise.llm.network, [precise.prompts.ask(s).messages for s in segments]
    truth = [brute_force(network.model, network.tokenizer, one, cached=True)[0] for one in asked]
    judges = [precise, bare_judge(llm=f"hf:{MODEL}")]
    with ExitStack() as stack:
        if find_program():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = stack.enter_context(running_llama(folder))
            judges.append(bare_judge(llm="openai:smollm2", base_url=url))
        for judge in judges:
            gaps = [abs(s.value - t) for s, t in zip(judge.score(segments), truth, strict=True)]
            print(judge.signature)
            print(f"  gap: mean {fmean(gaps):.3f}, largest {max(gaps):.3f}; {judge.usage}")


if __name__ == "__main__":
    main()
