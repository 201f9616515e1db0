"""`hf:` for an encoder-decoder: Marian, NLLB, M2M, mBART-50, T5 and the like."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import regex
from tokenizers import Tokenizer

from mtgauge.core.cache import Store, cached_folder, cached_values
from mtgauge.core.cores import is_forked, usable_cores
from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.languages import Pair, closest_tag, language_of, standard_tag
from mtgauge.core.segments import chunked
from mtgauge.core.text import UNSPACED
from mtgauge.models.llm.text import language_name
from mtgauge.scoring.options import ModelOptions
from mtgauge.translating.options import EngineOptions
from mtgauge.translating.seq2seq.checkpoint import CONVERTIBLE, Checkpoint

# Text to a model's tokens and back, without the seconds that importing transformers takes.


class Vocabulary:
    """Marian's and M2M's tokenizers have no fast form, so those two do load transformers."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        folder = cached_folder(checkpoint.kept("tokens"), self._describe)
        self.facts: dict[str, Any] = json.loads((folder / "facts.json").read_bytes())
        """The tokenizer's kind, its marked tokens, and the languages and beam that it states."""
        self._hidden, self._fast = set(self.facts["hidden"]), None
        if (folder / "tokenizer.json").exists():
            self._fast = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._fast.no_truncation()
            self._fast.no_padding()
            self._fast.encode_special_tokens = True  # A "</s>" in the user's text is only text.

    @cached_property
    def full(self) -> Any:
        """The tokenizer of transformers."""
        return self._checkpoint.load("AutoTokenizer")

    def split(self, text: str) -> list[str]:
        """With no special token."""
        if self._fast:
            ids = self._fast.encode(text, add_special_tokens=False).ids
            return list(filter(None, map(self._fast.id_to_token, ids)))
        ids = self.full.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(self.full.convert_ids_to_tokens(ids))

    def join(self, tokens: list[str]) -> str:
        tokens = [token for token in tokens if token not in self._hidden]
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
        checkpoint = self._checkpoint
        with checkpoint.loading() as transformers:
            try:
                stated = transformers.GenerationConfig.from_pretrained(
                    checkpoint.name, revision=checkpoint.revision
                ).num_beams
            except OSError:  # Older models have no such file.
                stated = None
        beam: int | None = stated or checkpoint.config.get("num_beams")
        return beam


# How each family of models is told which languages to translate between.


BOTH_SIDES = {
    "Nllb": r"([a-z]{3}_[A-Z][a-z]{3})",
    "M2M100": r"__([a-z]{2,3})__",
    "MBart50": r"([a-z]{2})_[A-Z]{2}",
}
"""By tokenizer: the tokens that name a language, before the source and before the translation."""
MARIAN, MADLAD = r">>([a-z]{2,3}(?:_\w+)?)<<", r"<2([a-z]{2,3}(?:_\w+)?)>"


@dataclass(frozen=True)
class Direction:
    text: str = ""
    """Stands before each text."""
    source: tuple[str, ...] = ()
    """Tokens that stand before that."""
    target: tuple[str, ...] = ()
    """Tokens that the translation is made to start with."""


def direction(
    name: str, config: Mapping[str, Any], facts: Mapping[str, Any], pair: Pair, prefix: str | None
) -> Direction:
    """Refuses a pair that the model is known not to have: it would answer in another language."""

    def codes(pattern: str) -> dict[str, str]:
        found = filter(None, (re.fullmatch(pattern, token) for token in facts["marked"]))
        return {code[1]: code[0] for code in found if standard_tag(code[1])}

    def token(known: dict[str, str], language: str) -> tuple[str]:
        if (closest := closest_tag(language, known)) is None:
            raise InputError(f"{name} does not know {language_name(language)} ({language}).")
        return (known[closest],)

    for kind, pattern in BOTH_SIDES.items():
        if facts["kind"].startswith(kind):
            known = codes(pattern)
            return Direction(prefix or "", token(known, pair.source), token(known, pair.target))
    if facts["kind"].startswith("MBart"):
        raise InputError(f"{name} is an mBART-25 model, which is not supported. mBART-50 is.")
    if prefix is not None:
        return Direction(prefix if prefix[-1:].isspace() or not prefix else f"{prefix} ")
    if config["model_type"] == "marian":
        _check_marian(name, facts["languages"], pair)
        return Direction(source=token(known, pair.target) if (known := codes(MARIAN)) else ())
    if known := codes(MADLAD):
        return Direction(f"{token(known, pair.target)[0]} ")
    return _t5(name, config, pair) if "t5" in config["model_type"] else Direction()


def _check_marian(name: str, stated: list[str | None], pair: Pair) -> None:
    """A model may state a language, several joined by +, or a family that cannot be checked."""
    for own, asked in zip(stated, pair, strict=True):
        tags = (own or "").split("+")
        if not all(map(_is_one_language, tags)):
            continue
        # A bare name does not say which scripts the model has.
        if not (closest_tag(asked, tags) or closest_tag(language_of(asked), tags)):
            raise InputError(f"{name} translates {stated[0]}-{stated[1]}, not {pair}.")


def _is_one_language(name: str) -> bool:
    """True of `de` and `zho`, but not of `gem` (Germanic), `mul` (many) or `ROMANCE`."""
    if not standard_tag(name):
        return False
    if len(language := language_of(name)) == 2:
        return True
    from langcodes.registry_parser import parse_registry

    entries: Iterable[dict[str, Any]] = parse_registry()  # type: ignore[no-untyped-call]
    scope = next((one.get("Scope") for one in entries if one.get("Subtag") == language), None)
    return scope not in ("collection", "special", "private-use")


def _t5(name: str, config: Mapping[str, Any], pair: Pair) -> Direction:
    source, target = map(language_of, pair)
    tasks = {
        task.removeprefix("translation_").replace("_to_", "-"): details["prefix"]
        for task, details in (config.get("task_specific_params") or {}).items()
        if task.startswith("translation_") and "prefix" in details
    }
    if prefix := tasks.get(f"{source}-{target}"):
        return Direction(prefix)
    # Flan-T5, whose layers are gated, lists the first T5's tasks but follows other instructions.
    if tasks and "gated" not in config.get("feed_forward_proj", ""):
        raise InputError(
            f"{name} translates {', '.join(tasks)}, not {pair}. "
            "If it was tuned for that pair, give the words that it expects with --prefix."
        )
    return Direction(f"translate {language_name(source)} to {language_name(target)}: ")


# Runs an encoder-decoder on tokens: on CTranslate2 where that can, and else on torch.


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


def _precision(options: ModelOptions) -> str:
    return "int8" if options.device == "cpu" and options.precision != "float32" else "float32"


class FastDecoder:
    """One single-threaded worker a core, each with batches of its own."""

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        import ctranslate2

        device, _, index = options.device.partition(":")
        if device not in ("cpu", "cuda") or not (index or "0").isdigit():
            raise InputError(f"--device must be cpu, cuda or cuda:N, not '{options.device}'.")
        folder = checkpoint.converted(_precision(options))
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

        from mtgauge.models.devices import torch_device

        if threads := 1 if is_forked() else options.threads:
            torch.set_num_threads(threads)
        self._model = model.to(torch_device(options.device), torch.float32).eval()
        self._checkpoint, self._tokenizer = checkpoint, words.full
        self._batch_size = options.batch_size or 16

    def decode(self, inputs: Sequence[Tokens], search: Search) -> list[Tokens]:
        import torch

        from mtgauge.models.loading import quiet_transformers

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


VERSION = 1
"""Part of a stored translation's key: raise it with any change to tokens, pieces or search."""
USUAL_BEAM = 4
MOST_TOKENS = 250
# Models trained on sentences drop parts of a paragraph. A short word with a capital, as in
# "Prof. Lee" or "U.S. Army", may be an abbreviation, and ends none.
SENTENCE_GAP = regex.compile(
    r"""(?<= (?: (?<!\w) (?: \p{Ll}\w{3,40} | \w{5,40} | \d{3,4} ) \. | \w[!?] ) ["'”’»)]? )
        \s+ (?= ["'“„«¿¡(]? [\p{Lu}\p{Lo}] )
      | (?<= [。！？।] ) (?! [。！？」”）] ) \s* (?= \S )""",
    regex.VERBOSE,
)
WORD_GAP = re.compile(r"\s+|(?<=[，、])")


class Seq2Seq:
    def __init__(
        self,
        checkpoint: Checkpoint,
        options: EngineOptions,
        running: ModelOptions,
        store: Store | None,
    ) -> None:
        self._checkpoint, self._options = checkpoint, options
        self._running, self._store = running, store
        self._fast = checkpoint.config.get("model_type") in CONVERTIBLE

    @cached_property
    def _words(self) -> Vocabulary:
        return Vocabulary(self._checkpoint)

    @cached_property
    def _decoder(self) -> Decoder:
        if self._fast:
            return FastDecoder(self._checkpoint, self._running)
        return TorchDecoder(self._checkpoint, self._words, self._running)

    def direction(self, pair: Pair) -> Direction:
        model, facts = self._checkpoint, self._words.facts
        return direction(model.name, model.config, facts, pair, self._options.prefix)

    def translate(self, lines: Sequence[str], pair: Pair, seed: int | None) -> list[str | None]:
        way = self.direction(pair)
        beam = self._options.beam or self._words.facts["beam"] or USUAL_BEAM
        search = Search(beam, way.target, seed)
        precision = _precision(self._running) if self._fast else "torch"
        kind = (VERSION, self._checkpoint.digest, precision, astuple(way), astuple(search))
        cut = [[p for one in SENTENCE_GAP.split(line) for p in self._pieces(one)] for line in lines]
        pieces = [piece for line in cut for piece in line]
        answers = iter(
            cached_values(self._store, kind, pieces, lambda new: self._decode(new, way, search))
        )
        return [_joined([next(answers) for _ in line]) for line in cut]

    def _pieces(self, text: str) -> list[str]:
        """A sentence, in parts if it is too long for the model."""
        if len(self._words.split(text)) <= MOST_TOKENS or len(text) < 2:
            return [text]
        cuts = [gap.start() for gap in WORD_GAP.finditer(text, 1, len(text) - 1)] or [
            len(text) // 2
        ]
        cut = min(cuts, key=lambda place: abs(place - len(text) / 2))
        return self._pieces(text[:cut].strip()) + self._pieces(text[cut:].strip())

    def _decode(self, texts: list[str], way: Direction, search: Search) -> list[str | None]:
        """What is cut off has fallen into a loop, and gets a second try that forbids one."""
        words, start, end = self._words, self._words.facts["start"], self._words.facts["end"]
        inputs = {t: [*way.source, *start, *words.split(way.text + t), end] for t in texts}
        done: dict[str, str] = {}
        for how in (search, replace(search, no_repeat=3)):
            todo = sorted((t for t in texts if t not in done), key=lambda t: len(inputs[t]))
            outputs = self._decoder.decode([inputs[text] for text in todo], how) if todo else []
            for text, tokens in zip(todo, outputs, strict=True):
                if end in tokens and (answer := words.join(tokens[len(way.target) :])):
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
