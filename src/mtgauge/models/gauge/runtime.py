"""Runs a model's network: in int8 on the CPU without torch, or in float32 on any torch device."""

import ctypes
import logging
import math
import os
import shutil
import weakref
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from mtgauge.core.cache import prepared_folder
from mtgauge.core.cores import is_forked, usable_cores
from mtgauge.core.errors import ModelError, needs_extra
from mtgauge.core.files import PathLike, cache_folder
from mtgauge.core.segments import chunked
from mtgauge.models.gauge.head import apply_heads
from mtgauge.models.gauge.inputs import SPECIAL_TOKENS, PairTokenizer
from mtgauge.models.gauge.model import ADAPTED, BaseFolder, Model

# Merge an adapter into its base and write it as an int8 CTranslate2 model, without torch.


BUILD_VERSION = 1
log = logging.getLogger(__name__)


def runtime_folder(model: Model, stand_ins: Sequence[PathLike] = ()) -> Path:
    """The cached runtime form of `model`, which is built on first use."""

    def fill(draft: Path) -> None:
        log.info("Preparing the model. This happens once.")
        base = model.shape.base.locate(stand_ins)
        specification = _specification(model, base)
        specification.save(str(draft))
        arrays = [v for v in specification.variables().values() if hasattr(v, "shape")]
        (draft / "parameters.txt").write_text(str(sum(math.prod(a.shape) for a in arrays)))
        shutil.copyfile(base.path / "tokenizer.json", draft / "tokenizer.json")

    return prepared_folder(cache_folder() / "runtimes" / f"{model.digest}-{BUILD_VERSION}", fill)


def _specification(model: Model, base: BaseFolder) -> Any:
    from ctranslate2 import specs  # Imports torch where it is installed, so only a build does.

    config = base.config
    if config["hidden_act"] != "gelu":
        raise ModelError(f"{base.path} uses {config['hidden_act']}; only gelu is supported.")
    encoder = specs.TransformerEncoderSpec(
        model.shape.layers,
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    words, sides = encoder.embeddings
    # The vocabulary is most of the model: in blocks, it never stands whole in float32.
    blocks = (slice(start, start + 8192) for start in range(0, config["vocab_size"], 8192))
    _set_int8(words, (base.tensor("embeddings.word_embeddings.weight", rows) for rows in blocks))
    first_type = base.tensor("embeddings.token_type_embeddings.weight")[0]
    _set_int8(sides, [model.weights["sides"].astype(np.float32)])
    positions = base.tensor("embeddings.position_embeddings.weight")[base.first_position :]
    encoder.position_encodings.encodings = positions + first_type
    _set_norm(encoder.layernorm_embedding, base, "embeddings")

    for index, layer in enumerate(encoder.layer):
        prefix = f"encoder.layer.{index}"
        query, key, value, mixed, widened, narrowed = (f"{prefix}.{name}" for name in ADAPTED)
        for linear, names in (
            (layer.self_attention.linear[0], [query, key, value]),
            (layer.self_attention.linear[1], [mixed]),
            (layer.ffn.linear_0, [widened]),
            (layer.ffn.linear_1, [narrowed]),
        ):
            _set_int8(linear, (_merged(model, base, name) for name in names))
            linear.bias = np.concatenate([base.tensor(f"{name}.bias") for name in names])
        _set_norm(layer.self_attention.layer_norm, base, f"{prefix}.attention.output")
        _set_norm(layer.ffn.layer_norm, base, f"{prefix}.output")

    specification = specs.TransformerEncoderModelSpec(encoder)
    specification.config.layer_norm_epsilon = config["layer_norm_eps"]
    specification.config.unk_token = "0"
    # The runtime is given ids, so its vocabulary only has to be of the right size.
    specification.register_vocabulary([str(index) for index in range(config["vocab_size"])])
    specification.validate()
    return specification


def _merged(model: Model, base: BaseFolder, name: str) -> NDArray[np.float32]:
    up, down = (model.weights[f"{name}.{part}"].astype(np.float32) for part in ("up", "down"))
    return base.tensor(f"{name}.weight") + up @ down


def _set_int8(layer: Any, blocks: Iterable[NDArray[np.float32]]) -> None:
    """Give a layer the rows of `blocks`, each scaled to fill the int8 range."""
    weights, scales = [], []
    for block in blocks:
        scale = 127 / np.maximum(np.abs(block).max(axis=1), 1e-8)
        weights.append(np.rint(block * scale[:, None]).astype(np.int8))
        scales.append(scale.astype(np.float32))
    layer.weight, layer.weight_scale = np.concatenate(weights), np.concatenate(scales)


def _set_norm(norm: Any, base: BaseFolder, prefix: str) -> None:
    norm.gamma = base.tensor(f"{prefix}.LayerNorm.weight")
    norm.beta = base.tensor(f"{prefix}.LayerNorm.bias")


WIDTH_STEP = 16
"""Each batch costs as much as some 50 tokens, and padding costs only in the attention."""
BATCH_TOKENS = 480
"""A larger batch outgrows the processor's caches."""

Ids = tuple[list[int], list[int]]
Output = tuple[float, NDArray[np.float32]]
"""A pair's quality logit, and its tokens' logits: [tokens, 2]."""


class Runtime(Protocol):
    tokenizer: PairTokenizer

    def run(self, pairs: Sequence[Ids]) -> Iterator[Output]:
        """One output for each of the (translation, source) ids, which come sorted by length."""


_LOADED: "weakref.WeakSet[Int8Runtime]" = weakref.WeakSet()


def _never_free_inherited() -> None:
    """Freeing an encoder waits for its threads, which a forked process does not have."""
    for runtime in _LOADED:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(runtime))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_free_inherited)


class Int8Runtime:
    """One single-threaded worker a core, which beats one worker with many threads by a third."""

    def __init__(
        self,
        model: Model,
        threads: int | None = None,
        batch_size: int | None = None,
        stand_ins: Sequence[PathLike] = (),
    ) -> None:
        import ctranslate2

        folder = runtime_folder(model, stand_ins)
        threads = threads or usable_cores()
        self._workers = ThreadPoolExecutor(threads)
        self._batch_size = batch_size
        self._libraries = ThreadpoolController()
        loading = self._workers.submit(PairTokenizer, folder / "tokenizer.json")
        try:
            self._encoder = ctranslate2.Encoder(
                str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
            )
            self.tokenizer = loading.result()
        except Exception as error:  # Both libraries raise plain exceptions.
            raise ModelError(
                f"Cannot load the prepared model: {error}. Delete {folder} to have it rebuilt."
            ) from error
        _LOADED.add(self)
        self._heads = {
            name.removeprefix("head."): weight.astype(np.float32)
            for name, weight in model.weights.items()
            if name.startswith("head.")
        }

    def run(self, pairs: Sequence[Ids]) -> Iterator[Output]:
        # The padded width sets the order of float sums, and int8 rounding could blow that up into
        # scores that depend on the batch. So a pair's width follows from its own length alone.
        widths = groupby(pairs, key=lambda pair: -(-_length(pair) // WIDTH_STEP))
        batches = (
            batch
            for steps, same in widths
            for batch in chunked(same, self._batch_size or -(-BATCH_TOKENS // (steps * WIDTH_STEP)))
        )
        # Woken by the heads, BLAS's threads would spin on the workers' cores and cost a tenth.
        with self._libraries.limit(limits=1, user_api="blas"):
            done = list(self._workers.map(self._run_batch, batches))
        return chain.from_iterable(done)

    def _run_batch(self, pairs: Sequence[Ids]) -> list[Output]:
        from ctranslate2 import StorageView

        batch = self.tokenizer.join(pairs, WIDTH_STEP)
        lengths = np.array([_length(pair) for pair in pairs], np.int32)
        states = self._encoder.forward_batch(
            StorageView.from_array(batch.ids),
            StorageView.from_array(lengths),
            token_type_ids=batch.sides[:, 1].astype(int).tolist(),
        )
        array = np.asarray(states.last_hidden_state)
        rows = (
            apply_heads(np, self._heads, array[row, None, :end], batch.sides[row, None, :, :end])
            for row, end in enumerate(lengths)
        )
        return [(float(quality[0]), tokens[0]) for quality, tokens in rows]


def _length(pair: Ids) -> int:
    return len(pair[0]) + len(pair[1]) + SPECIAL_TOKENS


class TorchRuntime:
    def __init__(
        self,
        model: Model,
        device: str,
        batch_size: int | None = None,
        stand_ins: Sequence[PathLike] = (),
    ) -> None:
        with needs_extra("torch", "Scoring on a GPU or in float32"):
            import torch

            from mtgauge.models.devices import torch_device
            from mtgauge.models.gauge.network import Network

        if is_forked():
            torch.set_num_threads(1)  # Its pool would wait for threads that were not copied.
        self._device = torch_device(device)
        self._batch_size = batch_size or (16 if self._device.type == "cpu" else 128)
        base = model.shape.base.locate(stand_ins)
        self.tokenizer = PairTokenizer(base.path / "tokenizer.json")
        self._network = Network(model.shape, base, torch.float32).to(self._device).eval()
        self._network.load(model)

    def run(self, pairs: Sequence[Ids]) -> Iterator[Output]:
        import torch

        for chunk in chunked(pairs, self._batch_size):
            batch = self.tokenizer.join(chunk)
            inputs = (torch.from_numpy(a).to(self._device) for a in (batch.ids, batch.sides))
            with torch.inference_mode():
                quality, tokens = self._network(*inputs)
            yield from zip(quality.tolist(), tokens.cpu().numpy(), strict=True)
