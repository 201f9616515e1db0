"""Runs an encoder-decoder on tokens: on CTranslate2 where that can, and else on torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from mtgauge.cores import is_forked, usable_cores
from mtgauge.errors import InputError, ModelError
from mtgauge.scorers.model_options import ModelOptions
from mtgauge.segments import chunked
from mtgauge.translators.seq2seq.checkpoint import Checkpoint
from mtgauge.translators.seq2seq.vocabulary import Vocabulary

Tokens = list[str]
TOP_K = 10


@dataclass(frozen=True)
class Search:
    beam: int
    start: tuple[str, ...]
    seed: int | None = None
    """Sample from the `TOP_K` likeliest tokens with this seed, in place of a beam search."""
    no_repeat: int = 0
    """No run of so many tokens may come twice."""


class Decoder(Protocol):
    def decode(self, inputs: Sequence[Tokens], search: Search) -> list[Tokens]:
        """For inputs sorted by length. An output that is whole holds the end token."""


def _room(batch: Sequence[Tokens], checkpoint: Checkpoint) -> int:
    positions = checkpoint.config.get("max_position_embeddings") or 2048
    return min(3 * len(batch[-1]) + 16, positions - 2)


def precision(options: ModelOptions) -> str:
    return "int8" if options.device == "cpu" and options.precision != "float32" else "float32"


class FastDecoder:
    """One single-threaded worker a core, each with batches of its own."""

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        import ctranslate2

        device, _, index = options.device.partition(":")
        if device not in ("cpu", "cuda") or not (index or "0").isdigit():
            raise InputError(f"--device must be cpu, cuda or cuda:N, not '{options.device}'.")
        folder = checkpoint.converted(precision(options))
        self._checkpoint, self._batch_size = checkpoint, options.batch_size or 16
        try:
            self._model = ctranslate2.Translator(
                str(folder),
                device,
                device_index=int(index or 0),
                inter_threads=(options.threads or usable_cores()) if device == "cpu" else 1,
                intra_threads=1,
                max_queued_batches=-1,
            )
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Cannot load {folder} on {options.device}: {error}") from error

    def decode(self, inputs: Sequence[Tokens], search: Search) -> list[Tokens]:
        import ctranslate2

        if search.seed is not None:
            ctranslate2.set_random_seed(search.seed)
        # The longest go first, so that the workers end together.
        batches = list(chunked(inputs, self._batch_size))[::-1]
        pending = [
            self._model.translate_batch(
                batch,
                [list(search.start)] * len(batch) if search.start else None,
                asynchronous=True,
                beam_size=search.beam if search.seed is None else 1,
                sampling_topk=1 if search.seed is None else TOP_K,
                no_repeat_ngram_size=search.no_repeat,
                max_input_length=0,
                max_decoding_length=_room(batch, self._checkpoint),
                return_end_token=True,
            )
            for batch in batches
        ]
        return [one.result().hypotheses[0] for batch in pending[::-1] for one in batch]


class TorchDecoder:
    def __init__(self, checkpoint: Checkpoint, words: Vocabulary, options: ModelOptions) -> None:
        model = checkpoint.load("AutoModelForSeq2SeqLM", use_kernels=False)
        import torch

        from mtgauge.encoder.devices import torch_device

        if threads := 1 if is_forked() else options.threads:
            torch.set_num_threads(threads)
        self._model = model.to(torch_device(options.device), torch.float32).eval()
        self._checkpoint, self._tokenizer = checkpoint, words.full
        self._batch_size = options.batch_size or 16

    def decode(self, inputs: Sequence[Tokens], search: Search) -> list[Tokens]:
        import torch

        from mtgauge.encoder.network import quiet_transformers

        tokenizer, outputs = self._tokenizer, list[Tokens]()
        how: dict[str, Any] = {"num_beams": search.beam, "do_sample": False}
        if search.seed is not None:
            how = {"num_beams": 1, "do_sample": True, "top_k": TOP_K}
        if search.start:
            how["forced_bos_token_id"] = tokenizer.convert_tokens_to_ids(search.start[0])
        with torch.random.fork_rng(), torch.inference_mode(), quiet_transformers():
            torch.manual_seed(search.seed or 0)
            for batch in chunked(inputs, self._batch_size):
                ids = {"input_ids": list(map(tokenizer.convert_tokens_to_ids, batch))}
                written = self._model.generate(
                    **tokenizer.pad(ids, return_tensors="pt").to(self._model.device),
                    **how,
                    no_repeat_ngram_size=search.no_repeat,
                    max_new_tokens=_room(batch, self._checkpoint),
                    forced_eos_token_id=None,  # It would pass a cut-off output for a whole one.
                )
                outputs += map(tokenizer.convert_ids_to_tokens, written[:, 1:].tolist())
        return outputs
