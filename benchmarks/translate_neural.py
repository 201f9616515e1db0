"""`hf:` against batched `generate()`: the same model, beam, sentences and cores.

    python -m benchmarks.translate_neural [--model google/flan-t5-base] [--sentences 1997]

The peer's time is that of its loop alone, over batches sorted by length. Ours is that of the
whole command, with the model prepared and nothing stored.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import sacrebleu

from benchmarks.timing import MTGAUGE, timed
from recipes.hendy.data import ntrex


def generate(name: str, sources: list[str], beam: int, batch_size: int) -> tuple[list[str], float]:
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name, use_kernels=False).eval()
    order, done = sorted(sources, key=lambda text: len(tokenizer.encode(text))), {}
    started = time.perf_counter()
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        prompts = [f"translate English to German: {text}" for text in batch]
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        with torch.inference_mode():
            room = 3 * inputs["input_ids"].shape[1] + 16
            ids = model.generate(**inputs, num_beams=beam, max_new_tokens=room, early_stopping=True)
        done |= zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
    return [done[text] for text in sources], time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--model", default="google-t5/t5-small", help="a T5")
    parser.add_argument("--sentences", type=int, default=300, help="a seeded sample of NTREX")
    parser.add_argument("--beam", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=16, help="the peer's")
    given, test = parser.parse_args(), ntrex("en-de")
    rows = random.Random(0).sample(range(len(test.sources)), given.sentences)
    sources, references = (
        [side[r].strip() for r in rows] for side in (test.sources, test.references)
    )

    with tempfile.TemporaryDirectory() as folder:
        command = [*MTGAUGE, "translate", "-l", "en-de", "--engine", f"hf:{given.model}"]
        command += ["--beam", given.beam, "--no-cache", "-s", path := Path(folder, "source")]
        for texts in (sources[:1], sources[:1], sources):  # The first run may prepare the model.
            path.write_text("\n".join(texts) + "\n", "utf-8")
            ours = timed(command)
            print(
                f"mtgauge, {len(texts):,} sentences: {ours.seconds:.1f} s, {ours.megabytes:.0f} MB"
            )
    theirs, seconds = generate(given.model, sources, given.beam, given.batch_size)
    for name, texts, taken in (
        ("generate()", theirs, seconds),
        ("mtgauge", ours.output.split("\n")[:-1], ours.seconds),
    ):
        chrf = sacrebleu.corpus_chrf(texts, [references]).score
        print(f"{name}: {taken:.1f} s, {len(texts) / taken:.1f} sentences/s, chrF {chrf:.2f}")
    print(f"{seconds / ours.seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
