"""`score -m judge` in process against `generate()` with 20 samples, on MLQE-PE's ro-en dev set.

    python -m benchmarks.judge_speed [--sample 20]

Both use the same model, prompt and precision. `generate()` runs on a random sample of the 1,000
segments, and its time is scaled; `--sample 1000` runs it whole.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import MTGAUGE, timed
from recipes import datasets
from recipes.sato.data import write_tables

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def generate(table, count):
    """Prints the seconds of the loop. Four new tokens are just enough for 100 and its end."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    import mtgauge
    from mtgauge.models.devices import number_format
    from mtgauge.scoring.judge.prompts import LEAD, Prompts

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(
        MODEL, dtype=number_format("cpu", fast=True), use_kernels=False
    )
    segments = random.Random(0).sample(list(mtgauge.read(table)), count)
    started = time.perf_counter()
    for segment in segments:
        chat = [message._asdict() for message in Prompts().ask(segment).messages]
        text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        inputs = tokenizer(text + LEAD, return_tensors="pt")
        with torch.inference_mode():
            model.generate(
                **inputs, do_sample=True, top_k=0, num_return_sequences=20, max_new_tokens=4
            )
    print(time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--sample", type=int, default=20)
    parser.add_argument("--cache", help="an empty folder in which to keep the judge's results")
    parser.add_argument("--generate", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.generate:
        generate(args.generate, args.sample)
        return
    with tempfile.TemporaryDirectory() as work:
        _, table = write_tables(datasets.DATA, ["ro-en"], Path(work), 0, None)
        command = [
            *MTGAUGE,
            "score",
            table,
            "-m",
            "judge",
            "--llm",
            f"hf:{MODEL}",
            "--format",
            "jsonl",
        ]
        environment = os.environ | {"MTGAUGE_CACHE": args.cache or work}
        ours, again = (timed(command, env=environment) for _ in range(2))
        peer = timed(
            [sys.executable, "-m", __spec__.name, "--generate", table, "--sample", args.sample]
        )
    count, loop = len([*map(json.loads, ours.output.splitlines())]), float(peer.output)
    whole = peer.seconds - loop + loop * count / args.sample
    print(f"exact: {ours.seconds:.1f} s and {ours.megabytes:.0f} MB for {count:,} segments")
    print(f"exact, run again: {again.seconds:.1f} s")
    print(f"generate(): {loop / args.sample:.2f} s a segment, so {whole:.0f} s")
    print(f"ratio: {whole / ours.seconds:.1f}")


if __name__ == "__main__":
    main()
