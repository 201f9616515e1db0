"""The heads of COMET's five classes of model."""

import json
import logging
import pickle
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, groupby, islice, takewhile
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.hub import download
from mtgauge.core.segments import Score, Span
from mtgauge.models.comet.files import CometFiles

# A COMET checkpoint's settings and weights, read without running any code that it holds.


SEPARATE = {"layer_transformation": "softmax", "layer_norm": True, "pool": "avg"}
JOINED = {"layer_transformation": "sparsemax", "input_segments": ["mt", "src", "ref"]}
DEFAULTS: dict[str, dict[str, Any]] = {
    "regression_metric": SEPARATE,
    "referenceless_regression_metric": SEPARATE,
    "ranking_metric": SEPARATE,
    "unified_metric": JOINED
    | {"pretrained_model": "microsoft/infoxlm-large", "layer_norm": True, "word_layer": 24}
    | {"error_labels": ["minor", "major"]},
    "xcomet_metric": JOINED
    | {"encoder_model": "XLM-RoBERTa-XL", "pretrained_model": "facebook/xlm-roberta-xl"}
    | {"layer_norm": False, "word_layer": 36, "error_labels": ["minor", "major", "critical"]},
}
"""Each class's own defaults, for what a checkpoint leaves out."""
COMMON = {"encoder_model": "XLM-RoBERTa", "pretrained_model": "xlm-roberta-large"}
ENCODERS = ("XLM-RoBERTa", "XLM-RoBERTa-XL", "MiniLM")
UNUSED = ("dropout_mask", "dropout_fill", "position_ids", "token_type_ids", "pooler.", "loss.")
# Lightning stores settings in a dict of its own, and once used its callbacks' classes as keys.
PLAIN_DICTS = (
    "pytorch_lightning.utilities.parsing.AttributeDict",
    "lightning_fabric.utilities.data.AttributeDict",
    "pytorch_lightning.callbacks.model_checkpoint.ModelCheckpoint",
    "pytorch_lightning.callbacks.early_stopping.EarlyStopping",
)

log = logging.getLogger(__name__)


class Checkpoint:
    def __init__(self, files: CometFiles, stand_ins: Sequence[str] = ()) -> None:
        """`stand_ins` are folders that may hold the encoder's tokenizer and configuration."""
        self.name, self._stand_ins = files.name, stand_ins
        self._folder = files.checkpoint.absolute().parent.parent
        self.kind = str(files.settings["class_identifier"])
        if self.kind not in DEFAULTS:
            raise ModelError(f"{self.name} is a {self.kind}. Known are: {', '.join(DEFAULTS)}.")
        stored = _load(files.checkpoint)
        self._weights: dict[str, Tensor] = dict(stored["state_dict"])
        self.settings = COMMON | DEFAULTS[self.kind] | dict(stored.get("hyper_parameters", {}))
        if self.settings["encoder_model"] not in ENCODERS:
            raise ModelError(
                f"{self.name} is built on {self.settings['encoder_model']}. "
                f"The encoder must be one of: {', '.join(ENCODERS)}."
            )
        self.config = self._read_config()

    @property
    def joins_inputs(self) -> bool:
        return self.kind in ("unified_metric", "xcomet_metric")

    def layer_mix(self) -> str:
        """The mix that the checkpoint itself asks for."""
        if self.settings["layer_transformation"] != "sparsemax":
            return "softmax"
        if self.joins_inputs:
            log.warning(
                "%s asks for sparsemax, which is used. If unbabel-comet 2.2.4 or older trained "
                "it, it really ran softmax: pass --comet-layer-mix softmax.",
                self.name,
            )
        return "sparsemax"

    def has(self, key: str) -> bool:
        return key in self._weights

    def take(self, key: str) -> Tensor:
        if key not in self._weights:
            raise ModelError(f"The checkpoint of {self.name} lacks {key}.")
        return self._weights.pop(key)

    def report_unused(self) -> None:
        if left := [key for key in self._weights if not any(part in key for part in UNUSED)]:
            log.warning("%s has weights that are not used: %s.", self.name, ", ".join(left[:5]))

    def tokenizer_file(self) -> Path:
        own = self.settings["encoder_model"] != "MiniLM"
        return self._encoder_file(
            self.settings["pretrained_model"] if own else "xlm-roberta-base", "tokenizer.json"
        )

    def _read_config(self) -> Mapping[str, Any]:
        path = self._encoder_file(self.settings["pretrained_model"], "config.json")
        try:
            return dict(json.loads(path.read_bytes()))
        except ValueError as error:
            raise ModelError(f"{path} is damaged: {error}") from error

    def _encoder_file(self, encoder: str, file: str) -> Path:
        """A checkpoint holds neither the tokenizer nor the encoder's configuration."""
        named = (Path(f) for f in self._stand_ins if Path(f).resolve().name == Path(encoder).name)
        for folder in (*named, self._folder / Path(encoder).name, Path(encoder)):
            if (folder / file).is_file():
                return folder / file
        moved = encoder in ("xlm-roberta-base", "xlm-roberta-large")
        return download("FacebookAI/" * moved + encoder, file)


def count_parameters(path: Path) -> int:
    weights: Mapping[str, Tensor] = _load(path)["state_dict"]
    return sum(tensor.numel() for tensor in weights.values() if tensor.is_floating_point())


def _load(path: Path) -> Mapping[str, Any]:
    try:
        with torch.serialization.safe_globals([(dict, name) for name in PLAIN_DICTS]):
            stored = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:
        raise ModelError(
            f"{path} holds more than weights and plain settings, or is damaged. It is not loaded, "
            "since that could run code. Save its state_dict and hyper_parameters alone."
        ) from error
    except Exception as error:  # torch passes on whatever its readers raise.
        raise ModelError(f"{path} is damaged or is no checkpoint: {error}") from error
    if not isinstance(stored, dict) or not isinstance(stored.get("state_dict"), dict):
        raise ModelError(f"{path} has no state_dict, so it is not a COMET checkpoint.")
    return stored


# XLM-R's forward pass on texts laid end to end, so that no work goes into padding.


PAD = 1


class Linear:
    """The maps of several keys side by side, from float32 to float32, with the product in `dtype`.

    Most of an input's size is a constant, and rounding would turn it into a bias of every score.
    So below float32, the first call's mean input is mapped exactly, and only what differs from it
    is rounded from then on.
    """

    def __init__(
        self, checkpoint: Checkpoint, keys: Sequence[str], device: torch.device, dtype: torch.dtype
    ) -> None:
        self._parts = [checkpoint.take(f"{key}.weight") for key in keys]
        self._bias = torch.cat([checkpoint.take(f"{key}.bias") for key in keys]).to(device).float()
        self._dtype = dtype

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._parts:
            self._prepare(inputs.mean(0))
        if self._dtype == torch.float32:
            return functional.linear(inputs, self._weight, self._bias)
        varying = torch.empty_like(inputs, dtype=self._dtype)
        torch.sub(inputs, self._centre, out=varying)
        return functional.linear(varying, self._weight).float().add_(self._bias)

    def _prepare(self, centre: Tensor) -> None:
        weight = torch.cat(self._parts) if len(self._parts) > 1 else self._parts[0]
        weight = weight.to(centre.device).float()
        if self._dtype != torch.float32:
            self._centre, self._bias = centre, torch.addmv(self._bias, weight, centre)
        self._weight, self._parts = weight.to(self._dtype), []


class _Norm:
    def __init__(self, checkpoint: Checkpoint, key: str, device: torch.device) -> None:
        self._weight, self._bias = (
            checkpoint.take(f"{key}.{part}").to(device, torch.float32)
            for part in ("weight", "bias")
        )
        self._epsilon = float(checkpoint.config.get("layer_norm_eps", 1e-12))

    def __call__(self, states: Tensor) -> Tensor:
        shape = self._weight.shape
        return functional.layer_norm(states, shape, self._weight, self._bias, self._epsilon)


class _Layer:
    def __init__(
        self, checkpoint: Checkpoint, key: str, device: torch.device, dtype: torch.dtype
    ) -> None:
        def linear(*names: str) -> Linear:
            return Linear(checkpoint, [f"{key}.{name}" for name in names], device, dtype)

        self._heads = int(checkpoint.config["num_attention_heads"])
        self._project = linear(*(f"attention.self.{n}" for n in ("query", "key", "value")))
        self._merge = linear("attention.output.dense")
        self._widen, self._narrow = linear("intermediate.dense"), linear("output.dense")
        self._pre_norm = checkpoint.has(f"{key}.LayerNorm.weight")
        norms = (
            ("attention.self_attn_layer_norm", "LayerNorm")
            if self._pre_norm
            else ("attention.output.LayerNorm", "output.LayerNorm")
        )
        self._first, self._second = (_Norm(checkpoint, f"{key}.{n}", device) for n in norms)

    def __call__(self, states: Tensor, runs: Sequence[tuple[int, int]]) -> Tensor:
        """states: [tokens, width], which stay in float32 from layer to layer."""
        if self._pre_norm:
            states = states + self._attend(self._first(states), runs)
            return states + self._feed(self._second(states))
        states = self._first(states + self._attend(states, runs))
        return self._second(states + self._feed(states))

    def _feed(self, states: Tensor) -> Tensor:
        return self._narrow(functional.gelu(self._widen(states)))

    def _attend(self, states: Tensor, runs: Sequence[tuple[int, int]]) -> Tensor:
        parts = self._project(states).split([texts * length for texts, length in runs])
        attended = []
        for part, (texts, length) in zip(parts, runs, strict=True):
            # [3, texts, heads, tokens, head width]
            query, key, value = part.view(texts, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value)
            attended.append(mixed.transpose(1, 2).reshape(texts * length, -1))
        return self._merge(torch.cat(attended))


class Transformer:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        config, root = checkpoint.config, "encoder.model"
        if config.get("hidden_act", "gelu") != "gelu":
            raise ModelError(f"{checkpoint.name} uses {config['hidden_act']}; only gelu is known.")
        self._device = device
        # These stay on disk, where only the rows in use are read.
        self._words, self._positions, self._types = (
            checkpoint.take(f"{root}.embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
        self.max_tokens = len(self._positions) - 2
        self._counts_from_pad = checkpoint.settings["encoder_model"] != "MiniLM"
        self._pre_norm = checkpoint.has(f"{root}.encoder.LayerNorm.weight")
        place = "encoder" if self._pre_norm else "embeddings"
        self._norm = _Norm(checkpoint, f"{root}.{place}.LayerNorm", device)
        self.layers = [
            _Layer(checkpoint, f"{root}.encoder.layer.{index}", device, dtype)
            for index in range(config["num_hidden_layers"])
        ]

    def states(self, texts: Sequence[Sequence[int]]) -> Iterator[Tensor]:
        """The embeddings and then each layer's output: [tokens of all the texts, width]."""
        runs = [(len(list(same)), length) for length, same in groupby(map(len, texts))]
        ids = [torch.tensor(text) for text in texts]
        positions = torch.cat([self._positions_of(text) for text in ids])
        states = self._words[torch.cat(ids)].float() + self._types[0] + self._positions[positions]
        states = states.to(self._device)
        yield (states := states if self._pre_norm else self._norm(states))
        for layer in self.layers:
            states = layer(states, runs)
            yield self._norm(states) if self._pre_norm and layer is self.layers[-1] else states

    def _positions_of(self, ids: Tensor) -> Tensor:
        if not self._counts_from_pad:
            return torch.arange(len(ids))
        real = ids != PAD
        return real.cumsum(0) * real + PAD


# From token ids to one vector a text: COMET's mix of layers, and its pooling.


Ids = tuple[int, ...]
Embedded = tuple[Tensor, Tensor | None]
"""A text's vector, and with a word-level head its tokens' label probabilities."""


def sparsemax(logits: Tensor) -> Tensor:
    """The nearest point of the simplex (Martins and Astudillo, 2016)."""
    falling = logits.sort(descending=True).values
    thresholds = (falling.cumsum(0) - 1) / torch.arange(1, len(logits) + 1)
    return (logits - thresholds[falling > thresholds][-1]).clamp(min=0)


class Embedder:
    def __init__(
        self, checkpoint: Checkpoint, mix: str | None, device: torch.device, dtype: torch.dtype
    ) -> None:
        settings, self._device = checkpoint.settings, device
        self.transformer = Transformer(checkpoint, device, dtype)
        count = len(self.transformer.layers) + 1
        self._pool = "cls" if checkpoint.joins_inputs else settings["pool"]
        if self._pool not in ("avg", "max", "cls", "default"):
            raise ModelError(f"{checkpoint.name} has an unknown pooling: {self._pool}.")
        layer = settings.get("sent_layer" if checkpoint.joins_inputs else "layer", "mix")
        self._weights, self._standardize = dict[int, float](), False
        if layer == "mix":
            keys = (f"layerwise_attention.scalar_parameters.{index}" for index in range(count))
            logits = torch.cat([checkpoint.take(key) for key in keys]).float()
            sparse = (mix or checkpoint.layer_mix()) == "sparsemax"
            shares = sparsemax(logits) if sparse else logits.softmax(0)
            gamma = float(checkpoint.take("layerwise_attention.gamma"))
            self._weights = {i: gamma * share for i, share in enumerate(shares.tolist()) if share}
            self._standardize = bool(settings["layer_norm"])
        if layer != "mix" or self._pool == "default":
            self._weights = {count - 1 if self._pool == "default" else int(layer): 1.0}
            self._standardize = False
        self._tagger, self._word_layer = None, -1
        if checkpoint.has("hidden2tag.weight"):
            self._tagger = Linear(checkpoint, ["hidden2tag"], device, torch.float32)
            self._word_layer = int(settings["word_layer"])
        self._depth = max(*self._weights, self._word_layer) + 1
        if self._depth > count:
            raise ModelError(f"{checkpoint.name} reads layer {self._depth - 1} of {count - 1}.")

    def embed(self, texts: Sequence[Ids], batch_size: int | None) -> dict[Ids, Embedded]:
        """Each distinct text is encoded once."""
        found: dict[Ids, Embedded] = {}
        budget = 1024 if self._device.type == "cpu" else 16_384
        for batch in _batches(sorted(dict.fromkeys(texts), key=len), batch_size, budget):
            found.update(zip(batch, self._embed_batch(batch), strict=True))
        return found

    def _embed_batch(self, texts: Sequence[Ids]) -> Iterator[Embedded]:
        sizes = [len(text) for text in texts]
        mixed = torch.zeros((), device=self._device)
        labels: Sequence[Tensor | None] = [None] * len(texts)
        # Layers above the last one with any weight are never run.
        for index, states in enumerate(islice(self.transformer.states(texts), self._depth)):
            if self._tagger and index == self._word_layer:
                labels = self._tagger(states).softmax(-1).cpu().split(sizes)
            if index in self._weights:
                if self._standardize:
                    states = torch.cat([_standardized(text) for text in states.split(sizes)])
                mixed = mixed.add(states, alpha=self._weights[index])
        for ids, own, label in zip(texts, mixed.split(sizes), labels, strict=True):
            if self._pool in ("cls", "default"):
                yield own[0].clone(), label
                continue
            # COMET leaves a literal <pad> out of the sum, but not out of the count.
            own = own[torch.tensor(ids) != PAD] if PAD in ids else own
            yield own.amax(0) if self._pool == "max" else own.sum(0) / len(ids), label


def _standardized(states: Tensor) -> Tensor:
    """COMET's `layer_norm`: one mean and variance over a text's tokens and dimensions together."""
    return torch.nn.functional.layer_norm(states, states.shape, eps=1e-12)


def _batches(texts: Sequence[Ids], size: int | None, budget: int) -> Iterator[list[Ids]]:
    """`size` texts each, or else about `budget` tokens."""
    batch: list[Ids] = []
    tokens = 0
    for text in texts:
        batch.append(text)
        tokens += len(text)
        if len(batch) == size or (not size and tokens >= budget):
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


Triple = tuple[str, str, str | None]
"""A source, a translation and a reference."""

REMEMBERED = 20_000
"""How many vectors are kept between calls, so that the next system finds its sources encoded."""
PROBE = (
    "The night bus was late again, so we walked home along the river.",
    "Bitte bringen Sie am Montag die Rechnung mit.",
    "Завтра в городе будет холодно и ветрено.",
    "这家商店每天早上九点开门。",
    "Gracias, ya lo tengo.",
)
SPAN_WEIGHTS = (0.1667, 0.3333, 0.5)
XCOMET_WEIGHTS, XCOMET_SPAN_WEIGHT = (0.12, 0.33, 0.33), 0.22
PENALTIES, MOST_PENALTY = {"minor": 1, "major": 5, "critical": 10}, 25


class Estimator:
    def __init__(
        self, checkpoint: Checkpoint, mix: str | None, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._kind, self._settings = checkpoint.kind, checkpoint.settings
        self._joins = checkpoint.joins_inputs
        self._embedder = Embedder(checkpoint, mix, device, dtype)
        self._max_tokens = self._embedder.transformer.max_tokens
        path = checkpoint.tokenizer_file()
        try:
            self._tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises plain exceptions.
            raise ModelError(f"{path} is damaged: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._max_tokens - 2)
        keys = (f"estimator.ff.{3 * index}" for index in count())
        there = list(takewhile(lambda key: checkpoint.has(f"{key}.weight"), keys))
        if len(there) < 2 and self._kind != "ranking_metric":
            checkpoint.take(f"estimator.ff.{3 * len(there)}.weight")  # Names what is missing.
        self._maps = [Linear(checkpoint, [key], device, torch.float32) for key in there]
        self._activation = _activation(self._settings.get("activations", "Tanh"))
        self._final = _activation(self._settings.get("final_activation") or "Identity")
        self._remembered: dict[Ids, Embedded] = {}
        checkpoint.report_unused()
        with torch.inference_mode():  # See `Linear`: the first call must not depend on the input.
            self._embedder.embed([tuple(self._tokenizer.encode(t).ids) for t in PROBE], None)

    def fits(self, source: str, translation: str) -> bool:
        """Whether the pair, joined, stays below the encoder's limit."""
        return len(self._tokenizer.encode(translation, source)) < self._max_tokens - 2

    @torch.inference_mode()
    def score(self, triples: Sequence[Triple], batch_size: int | None) -> list[Score]:
        if self._kind == "referenceless_regression_metric":
            triples = [(source, translation, None) for source, translation, _ in triples]
        texts = list({text for triple in triples for text in triple if text is not None})
        tokens = dict(zip(texts, self._tokenizer.encode_batch(texts), strict=True))
        sides = [[None if t is None else tokens[t] for t in triple] for triple in triples]
        scorer = self._score_joined if self._joins else self._score_separate
        return list(scorer(sides, batch_size)) if sides else []

    def _head(self, features: Tensor) -> Tensor:
        for linear in self._maps[:-1]:
            features = self._activation(linear(features))
        scores: Tensor = self._final(self._maps[-1](features))
        return scores[:, 0]

    def _score_separate(
        self, sides: Sequence[Sequence[Encoding | None]], batch_size: int | None
    ) -> Iterator[Score]:
        ids = [[tuple(side.ids) for side in row if side is not None] for row in sides]
        known = self._remembered
        known |= self._embedder.embed([t for row in ids for t in row if t not in known], batch_size)
        columns = [torch.stack([known[t][0] for t in column]) for column in zip(*ids, strict=True)]
        for text in list(islice(known, max(0, len(known) - REMEMBERED))):
            del known[text]
        source, own, reference = columns[0], columns[1], columns[-1]
        if self._kind == "ranking_metric":
            near, far = (nn.functional.pairwise_distance(own, x) for x in (source, reference))
            values = 1 / (1 + 2 * near * far / (near + far))
        else:
            features = [own, reference if len(columns) == 3 else source]
            for other in (reference, source) if len(columns) == 3 else (source,):
                features += [own * other, (own - other).abs()]
            values = self._head(torch.cat(features, dim=1))
        for row, value in zip(sides, values.tolist(), strict=True):
            yield _score(value, any(side is not None and side.overflowing for side in row))

    def _score_joined(
        self, sides: Sequence[Sequence[Encoding | None]], batch_size: int | None
    ) -> Iterator[Score]:
        passes = [self._passes(*row) for row in sides]
        inputs = [ids for own in passes for ids, _ in own]
        embedded = self._embedder.embed(inputs, batch_size)
        values = iter(self._head(torch.stack([embedded[ids][0] for ids in inputs])).tolist())
        for (_, translation, _), own in zip(sides, passes, strict=True):
            scores = list(islice(values, len(own)))
            labels = [found for ids, _ in own if (found := embedded[ids][1]) is not None]
            spans = self._spans(labels, translation) if labels and translation is not None else ()
            value = _xcomet(scores, spans) if self._kind == "xcomet_metric" else fmean(scores)
            yield _score(value, any(cut for _, cut in own), spans)

    def _passes(self, *row: Encoding | None) -> list[tuple[Ids, bool]]:
        """The translation with the source, the reference, and both; and whether each was cut."""
        source, translation, reference = row
        wanted = (
            ("src", "ref") if self._kind == "xcomet_metric" else self._settings["input_segments"]
        )
        given = zip(("src", "ref"), (source, reference), strict=True)
        others = [side for name, side in given if name in wanted and side is not None]
        if not others or translation is None:
            raise InputError("This COMET model needs a reference for each segment.")
        passes = []
        for group in [[other] for other in others] + [others] * (len(others) > 1):
            ids = [token for token in translation.ids if token != PAD]
            for other in group:
                ids += [ids[-1], *(token for token in other.ids[1:] if token != PAD)]
            cut = len(ids) > self._max_tokens or any(s.overflowing for s in (translation, *group))
            passes.append((tuple(ids[: self._max_tokens]), cut))
        return passes

    def _spans(self, labels: Sequence[Tensor], translation: Encoding) -> tuple[Span, ...]:
        """A run of error tokens has its first one's severity, and is lost if it never ends."""
        offsets, names = translation.offsets, self._settings["error_labels"]
        weights = SPAN_WEIGHTS if len(labels) > 1 else (1.0,)
        size = min(len(offsets), *map(len, labels))
        mixed = torch.stack([w * own[:size] for w, own in zip(weights, labels, strict=True)]).sum(0)
        chances, chosen = (values.tolist() for values in mixed.max(dim=1))
        runs = (list(run) for wrong, run in groupby(range(size), lambda i: chosen[i] > 0) if wrong)
        return tuple(
            Span(
                *(offsets[run[0]][0], offsets[run[-1]][1]),
                severity=names[chosen[run[0]] - 1],
                confidence=round(fmean(chances[index] for index in run), 4),
            )
            for run in runs
            if run[-1] < size - 1
        )


def _xcomet(scores: Sequence[float], spans: Sequence[Span]) -> float:
    weights = XCOMET_WEIGHTS if len(scores) > 1 else (sum(XCOMET_WEIGHTS),)
    penalty = min(MOST_PENALTY, sum(PENALTIES[span.severity] for span in spans))
    regression = sum(w * min(score, 1.0) for w, score in zip(weights, scores, strict=True))
    return regression + XCOMET_SPAN_WEIGHT * (1 - penalty / MOST_PENALTY)


def _score(value: float, truncated: bool, spans: tuple[Span, ...] = ()) -> Score:
    return Score(round(value, 6), spans=spans, details={"truncated": bool(truncated)})


def _activation(name: str) -> nn.Module:
    if not (kind := getattr(nn, name.title(), None)):
        raise ModelError(f"The checkpoint names an unknown activation: {name}.")
    module: nn.Module = kind()
    return module
