"""The engine `hf:` for an encoder-decoder: Marian, NLLB, M2M, mBART-50, T5 and the like.

A model runs on CTranslate2 where its family can, and otherwise on torch.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from tokenizers import Tokenizer

from mtgauge.core.cache import Store, cached_folder, cached_values
from mtgauge.core.cores import usable_cores
from mtgauge.core.errors import InputError, ModelError, option
from mtgauge.core.languages import Pair
from mtgauge.core.segments import chunked
from mtgauge.core.text import UNSPACED, split_sentences
from mtgauge.models.options import ModelOptions
from mtgauge.translating.options import EngineOptions
from mtgauge.translating.seq2seq.directions import Direction, direction
from mtgauge.translating.seq2seq.files import CONVERTIBLE, Seq2SeqFiles

VERSION = 1
"""Part of a stored translation's key: raise it with any change to tokens, pieces or search."""
USUAL_BEAM = 4
MAX_TOKENS = 250
WORD_GAP = re.compile(r"\s+|(?<=[，、])")
TOP_K = 10

Tokens = list[str]


class Seq2SeqTokenizer:
    """Turns text into a model's tokens and back, without the slow import of transformers.

    Marian's and M2M's tokenizers have no fast form, so those two do load transformers.
    """

    def __init__(self, files: Seq2SeqFiles) -> None:
        self._files = files
        folder = cached_folder(files.cache_path("tokens"), self._describe)
        self.facts: dict[str, Any] = json.loads((folder / "facts.json").read_bytes())
        """The tokenizer's kind, its marked tokens, and the languages and beam that it states."""
        self._special, self._fast = set(self.facts["hidden"]), None
        if (folder / "tokenizer.json").exists():
            self._fast = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._fast.no_truncation()
            self._fast.no_padding()
            self._fast.encode_special_tokens = True  # A "</s>" in the user's text is only text.

    @cached_property
    def full(self) -> Any:
        """The tokenizer of transformers."""
        return self._files.load("AutoTokenizer")

    def split(self, text: str) -> list[str]:
        """Return the text's tokens, with no special token added."""
        if self._fast:
            ids = self._fast.encode(text, add_special_tokens=False).ids
            return list(filter(None, map(self._fast.id_to_token, ids)))
        ids = self.full.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(self.full.convert_ids_to_tokens(ids))

    def join(self, tokens: list[str]) -> str:
        tokens = [token for token in tokens if token not in self._special]
        if self._fast:
            ids = [i for token in tokens if (i := self._fast.token_to_id(token)) is not None]
            return " ".join(self._fast.decode(ids).split())
        return " ".join(self.full.convert_tokens_to_string(tokens).split())

    def _describe(self, folder: Path) -> None:
        tokenizer = self.full
        if backend := getattr(tokenizer, "backend_tokenizer", None):
            backend.save(str(folder / "tokenizer.json"))
        marked = [*tokenizer.get_vocab(), *getattr(tokenizer, "lang_token_to_id", ())]
        plain = tokenizer.convert_ids_to_tokens(tokenizer.encode(""))
        facts = {
            "kind": type(tokenizer).__name__,
            "hidden": tokenizer.all_special_tokens,
            "start": [token for token in plain[:-1] if token == tokenizer.bos_token],
            "end": tokenizer.eos_token,
            "marked": sorted({t for t in marked if "_" in t or t.startswith((">>", "<2"))}),
            "languages": [
                getattr(tokenizer, f"{side}_lang", None) for side in ("source", "target")
            ],
            "beam": self._stated_beam(),
        }
        (folder / "facts.json").write_text(json.dumps(facts))

    def _stated_beam(self) -> int | None:
        files = self._files
        with files.loading() as transformers:
            try:
                stated = transformers.GenerationConfig.from_pretrained(
                    files.name, revision=files.revision
                ).num_beams
            except OSError:  # Older models have no such file.
                stated = None
        beam: int | None = stated or files.config.get("num_beams")
        return beam


@dataclass(frozen=True)
class SearchSettings:
    """How to decode. The fields, in this order, are part of a stored translation's key."""

    beam: int
    start: tuple[str, ...]
    """The tokens that the output is made to start with."""
    seed: int | None = None
    """Sample from the `TOP_K` likeliest tokens with this seed, in place of a beam search."""
    no_repeat: int = 0
    """No run of so many tokens may come twice."""


class Decoder(Protocol):
    def decode(self, inputs: Sequence[Tokens], search: SearchSettings) -> list[Tokens]:
        """Decode inputs that are sorted by length. An output that is whole holds the end token."""


def _max_output_tokens(batch: Sequence[Tokens], files: Seq2SeqFiles) -> int:
    positions = files.config.get("max_position_embeddings") or 2048
    return min(3 * len(batch[-1]) + 16, positions - 2)


def _precision(options: ModelOptions) -> str:
    return "int8" if options.is_int8 else "float32"


class FastDecoder:
    """Decodes on CTranslate2, with one single-threaded worker a core."""

    def __init__(self, files: Seq2SeqFiles, options: ModelOptions) -> None:
        import ctranslate2

        device, _, index = options.device.partition(":")
        if device not in ("cpu", "cuda") or not (index or "0").isdigit():
            raise InputError(
                f"{option('device')} must be cpu, cuda or cuda:N, not '{options.device}'."
            )
        folder = files.converted(_precision(options))
        self._files, self._batch_size = files, options.batch_size or 16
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

    def decode(self, inputs: Sequence[Tokens], search: SearchSettings) -> list[Tokens]:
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
                max_decoding_length=_max_output_tokens(batch, self._files),
                return_end_token=True,
            )
            for batch in batches
        ]
        return [one.result().hypotheses[0] for batch in pending[::-1] for one in batch]


class TorchDecoder:
    """Decodes with `generate` of transformers."""

    def __init__(
        self, files: Seq2SeqFiles, tokenizer: Seq2SeqTokenizer, options: ModelOptions
    ) -> None:
        model = files.load("AutoModelForSeq2SeqLM", use_kernels=False)
        import torch

        from mtgauge.models.devices import set_threads, torch_device

        set_threads(options.threads)
        self._model = model.to(torch_device(options.device), torch.float32).eval()
        self._files, self._tokenizer = files, tokenizer.full
        self._batch_size = options.batch_size or 16

    def decode(self, inputs: Sequence[Tokens], search: SearchSettings) -> list[Tokens]:
        import torch

        from mtgauge.models.devices import quiet_transformers

        tokenizer, outputs = self._tokenizer, list[Tokens]()
        keywords: dict[str, Any] = {"num_beams": search.beam, "do_sample": False}
        if search.seed is not None:
            keywords = {"num_beams": 1, "do_sample": True, "top_k": TOP_K}
        if search.start:
            keywords["forced_bos_token_id"] = tokenizer.convert_tokens_to_ids(search.start[0])
        with torch.random.fork_rng(), torch.inference_mode(), quiet_transformers():
            torch.manual_seed(search.seed or 0)
            for batch in chunked(inputs, self._batch_size):
                ids = {"input_ids": list(map(tokenizer.convert_tokens_to_ids, batch))}
                written = self._model.generate(
                    **tokenizer.pad(ids, return_tensors="pt").to(self._model.device),
                    **keywords,
                    no_repeat_ngram_size=search.no_repeat,
                    max_new_tokens=_max_output_tokens(batch, self._files),
                    forced_eos_token_id=None,  # It would pass a cut-off output for a whole one.
                )
                outputs += map(tokenizer.convert_ids_to_tokens, written[:, 1:].tolist())
        return outputs


class Seq2Seq:
    """Translates lines a sentence at a time, and stores each sentence's translation."""

    def __init__(
        self, files: Seq2SeqFiles, options: EngineOptions, models: ModelOptions, store: Store | None
    ) -> None:
        self._files, self._options = files, options
        self._models, self._store = models, store
        self._fast = files.config.get("model_type") in CONVERTIBLE

    @cached_property
    def _tokenizer(self) -> Seq2SeqTokenizer:
        return Seq2SeqTokenizer(self._files)

    @cached_property
    def _decoder(self) -> Decoder:
        if self._fast:
            return FastDecoder(self._files, self._models)
        return TorchDecoder(self._files, self._tokenizer, self._models)

    def direction(self, pair: Pair) -> Direction:
        model, facts = self._files, self._tokenizer.facts
        return direction(model.name, model.config, facts, pair, self._options.prefix)

    def translate(self, lines: Sequence[str], pair: Pair, seed: int | None) -> list[str | None]:
        languages = self.direction(pair)
        beam = self._options.beam or self._tokenizer.facts["beam"] or USUAL_BEAM
        search = SearchSettings(beam, languages.target, seed)
        precision = _precision(self._models) if self._fast else "torch"
        kind = (VERSION, self._files.digest, precision, astuple(languages), astuple(search))
        # Models that were trained on sentences drop parts of a paragraph.
        cut = [[p for one in split_sentences(line) for p in self._pieces(one)] for line in lines]
        pieces = [piece for line in cut for piece in line]
        answers = iter(
            cached_values(
                self._store, kind, pieces, lambda new: self._decode(new, languages, search)
            )
        )
        return [_joined([next(answers) for _ in line]) for line in cut]

    def _pieces(self, text: str) -> list[str]:
        """Return the sentence whole, or in parts if it is too long for the model."""
        if len(self._tokenizer.split(text)) <= MAX_TOKENS or len(text) < 2:
            return [text]
        gaps = (gap.start() for gap in WORD_GAP.finditer(text, 1, len(text) - 1))
        cut = min(gaps, key=lambda place: abs(place - len(text) / 2), default=len(text) // 2)
        return self._pieces(text[:cut].strip()) + self._pieces(text[cut:].strip())

    def _decode(
        self, texts: list[str], languages: Direction, search: SearchSettings
    ) -> list[str | None]:
        """Translate the texts. One that is cut off has looped, and is retried with no repeats."""
        tokenizer = self._tokenizer
        start, end = tokenizer.facts["start"], tokenizer.facts["end"]
        inputs = {
            t: [*languages.source, *start, *tokenizer.split(languages.text + t), end] for t in texts
        }
        done: dict[str, str] = {}
        for attempt in (search, replace(search, no_repeat=3)):
            todo = sorted((t for t in texts if t not in done), key=lambda t: len(inputs[t]))
            outputs = self._decoder.decode([inputs[text] for text in todo], attempt) if todo else []
            for text, tokens in zip(todo, outputs, strict=True):
                if end in tokens and (answer := tokenizer.join(tokens[len(languages.target) :])):
                    done[text] = answer
        return [done.get(text) for text in texts]


def _joined(pieces: list[str | None]) -> str | None:
    text = ""
    for piece in pieces:
        if piece is None:
            return None
        unspaced = not text or (UNSPACED.match(piece) and text[-1] in "。！？，、」")
        text += piece if unspaced else f" {piece}"
    return text


@dataclass
class Seq2SeqLines:
    """A model as a `LineEngine`. With a `seed` it samples, and several can share the model."""

    model: Seq2Seq
    seed: int | None = None
    chunk_size: int = 512

    def translate_lines(self, lines: Sequence[str], pair: Pair) -> list[str | None]:
        return self.model.translate(lines, pair, self.seed)
