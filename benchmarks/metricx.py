"""MetricX's network on trained weights: agreement with transformers, and speed against it and
CTranslate2.

    python -m benchmarks.metricx [--base google/flan-t5-base] [--segments 96]

Flan-T5 has mT5's layers, so it stands in for the published weights. It gets mT5's number of tokens,
and a score's row that spreads the scores around 10 with a deviation of 3. The segments are a seeded
sample of WMT22 de-en with references. Every model is loaded before its clock starts.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import ctranslate2
import numpy as np
import sentencepiece
import torch
import transformers

import mtgauge
from benchmarks.comet import sample
from mtgauge.core.hub import download
from tests.metricx import oracle

SPARE_TOKEN = 32_099
"""CTranslate2 gets the score's row here, in the base's small vocabulary, which is in its favour."""


def resize(network, rows):
    for layer in (network.shared, network.lm_head):
        kept = layer.weight.data[:rows]
        layer.weight.data = torch.cat([kept, kept.new_zeros(rows - len(kept), kept.shape[1])])


@torch.no_grad()
def batched(network, inputs, size=16):
    """Run transformers on padded batches of like length, which MetricX's own script cannot do."""
    scores = np.empty(len(inputs))
    order = np.argsort([len(ids) for ids in inputs])
    for rows in np.array_split(order, range(size, len(order), size)):
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(inputs[row]) for row in rows], True)
        logits = network(ids, ids != 0, decoder_input_ids=torch.zeros_like(ids[:, :1])).logits
        scores[rows] = logits[:, 0, oracle.SCORE_TOKEN].clamp(0, 25).numpy()
    return scores


def on_ctranslate2(translator, pieces):
    results = translator.translate_batch(
        pieces, beam_size=1, max_decoding_length=1, return_logits_vocab=True, max_batch_size=16
    )
    return [np.array(result.logits[0][0]).ravel()[SPARE_TOKEN].clip(0, 25) for result in results]


def on_mtgauge(evaluator, samples):
    """Run the metric alone, without the checks that `mtgauge.score` adds and no peer has."""
    segments = [mtgauge.Segment(one["src"], one["mt"], (one["ref"],)) for one in samples]
    return [score.value for score in evaluator.scorers[0].score(segments)]


def measure(label, run, items, expected=None):
    run(items[:1])
    started, cpu_started = time.perf_counter(), time.process_time()
    scores = np.array(run(items))
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    differences = scores - (scores if expected is None else expected)
    print(
        f"{label}: {len(items) / seconds:.1f} segments/s, {cpu_seconds:.2f} CPU seconds; segments "
        f"differ by at most {np.abs(differences).max():.1e}, the system by "
        f"{abs(differences.mean()):.1e}",
        flush=True,
    )
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default="google/flan-t5-base")
    parser.add_argument("--segments", type=int, default=96)
    arguments = parser.parse_args()
    tokenizer = download(arguments.base, "spiece.model").read_bytes()
    pieces = sentencepiece.SentencePieceProcessor(model_proto=tokenizer)
    text = "source: {src} candidate: {mt} reference: {ref}".format_map
    samples = sample(arguments.segments, seed=1)
    inputs = [pieces.encode(text(one)) for one in samples]

    network = transformers.T5ForConditionalGeneration.from_pretrained(arguments.base).eval()
    size = len(network.shared.weight)
    resize(network, oracle.VOCABULARY)
    oracle.spread_scores(network, [pieces.encode(text(one)) for one in sample(12, seed=0)])
    expected = measure(
        "transformers, one by one as the authors' script",
        lambda inputs: [oracle.score(network, ids) for ids in inputs],
        inputs,
    )
    print(f"The scores are {expected.mean():.1f} with a deviation of {expected.std():.1f}.")
    measure("transformers, batches of 16", partial(batched, network), inputs, expected)

    with tempfile.TemporaryDirectory() as temporary:
        folder = oracle.save(network, Path(temporary) / "metricx-24", tokenizer)
        network.lm_head.weight.data[SPARE_TOKEN] = network.lm_head.weight[oracle.SCORE_TOKEN]
        resize(network, size)
        for options in ({}, {"batch_size": 1}, {"precision": "fast"}):
            evaluator = mtgauge.Evaluator(str(folder), cache=False, **options)
            measure(f"mtgauge {options or ''}", partial(on_mtgauge, evaluator), samples, expected)

        converter = ctranslate2.converters.TransformersConverter(arguments.base)
        network.config.tie_word_embeddings = False  # transformers 5 calls every T5 tied.
        converter.load_model = lambda *_, **__: network
        converted = converter.convert(str(Path(temporary) / "converted"))
        tokens = [pieces.id_to_piece(ids) for ids in inputs]
        for kind in ("float32", "int8"):
            translator = ctranslate2.Translator(
                converted, compute_type=kind, intra_threads=torch.get_num_threads()
            )
            measure(f"CTranslate2, {kind}", partial(on_ctranslate2, translator), tokens, expected)


if __name__ == "__main__":
    main()
