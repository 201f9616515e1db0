"""Runs a model's network: in int8 on the CPU without torch, or in float32 on any torch device."""

import ctypes
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from itertools import groupby
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from mtgauge.core.cores import usable_cores
from mtgauge.core.errors import ModelError, needs_extra
from mtgauge.core.files import PathLike
from mtgauge.core.segments import chunked
from mtgauge.models.gauge.conversion import runtime_folder
from mtgauge.models.gauge.head import apply_heads
from mtgauge.models.gauge.inputs import SPECIAL_TOKENS, PairTokenizer
from mtgauge.models.gauge.model import Model

WIDTH_STEP = 16
"""A batch is padded to a multiple of this. Each batch costs as much as some 50 tokens, and
padding costs only in the attention."""
BATCH_TOKENS = 480
"""A larger batch outgrows the processor's caches."""

Ids = tuple[list[int], list[int]]
Logits = tuple[float, NDArray[np.float32]]
"""A pair's quality logit, and its tokens' logits, with any padding: [tokens, 2]."""


class Runtime(Protocol):
    """A runtime is a loaded model that turns token ids into logits."""

    tokenizer: PairTokenizer

    def run(self, pairs: Sequence[Ids]) -> Iterator[Logits]:
        """Return the logits of each (translation, source) pair. Pairs come sorted by length."""


class Int8Runtime:
    """This runtime has a one-thread worker on each core: a third faster than one with them all."""

    def __init__(
        self,
        model: Model,
        threads: int | None = None,
        batch_size: int | None = None,
        copies: Sequence[PathLike] = (),
    ) -> None:
        import ctranslate2

        folder = runtime_folder(model, copies)
        threads = threads or usable_cores()
        # The encoder has its own threads. Twice as many feed them, so that a batch is ready for
        # each while a feeder waits for Python's lock.
        self._feeders, self._most_waiting = ThreadPoolExecutor(2 * threads), 4 * threads
        self._turn = threading.Lock()
        self._batch_size = batch_size
        loading = self._feeders.submit(
            ctranslate2.Encoder,
            str(folder),
            compute_type="int8",
            inter_threads=threads,
            intra_threads=1,
        )
        try:
            self.tokenizer = PairTokenizer(folder / "tokenizer.json")
            self._encoder = loading.result()
        except Exception as error:  # Both libraries raise plain exceptions.
            raise ModelError(
                f"Cannot load the converted model: {error}. Delete {folder} to have it rebuilt."
            ) from error
        _LOADED.add(self)
        self._heads = {
            name.removeprefix("head."): weight.astype(np.float32)
            for name, weight in model.weights.items()
            if name.startswith("head.")
        }

    def run(self, pairs: Sequence[Ids]) -> Iterator[Logits]:
        # The padded width sets the order of float sums, and int8 rounding could blow that up into
        # scores that depend on the batch. So a pair's width follows from its own length alone.
        widths = groupby(pairs, key=lambda pair: -(-_length(pair) // WIDTH_STEP))
        batches = (
            batch
            for steps, same in widths
            for batch in chunked(same, self._batch_size or -(-BATCH_TOKENS // (steps * WIDTH_STEP)))
        )
        started: list[Future[list[Logits]]] = []
        with _ONE_BLAS_THREAD:
            # Only a few batches wait at a time, since a program that is stopped finishes them.
            with self._turn:
                for batch in batches:
                    if len(started) >= self._most_waiting:
                        started[-self._most_waiting].result()
                    started.append(self._feeders.submit(self._run_batch, batch))
            return iter([logits for batch_run in started for logits in batch_run.result()])

    def _run_batch(self, pairs: Sequence[Ids]) -> list[Logits]:
        quality, tokens = apply_heads(np, self._heads, *self.states(pairs))
        return list(zip(quality.tolist(), tokens, strict=True))

    def states(self, pairs: Sequence[Ids]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return one batch's last layer and its sides, as `apply_heads` takes them."""
        from ctranslate2 import StorageView

        batch = self.tokenizer.join(pairs, WIDTH_STEP)
        lengths = np.array([_length(pair) for pair in pairs], np.int32)
        output = self._encoder.forward_batch(
            StorageView.from_array(batch.ids),
            StorageView.from_array(lengths),
            token_type_ids=batch.sides[:, 1].astype(int).tolist(),
        )
        return np.asarray(output.last_hidden_state), batch.sides


def _length(pair: Ids) -> int:
    return len(pair[0]) + len(pair[1]) + SPECIAL_TOKENS


class _OneBlasThread:
    """Keeps NumPy's BLAS to one thread from the first of any overlapping runs to the last.

    Woken by the heads, its other threads would spin on the encoder's cores and cost a tenth.
    """

    def __init__(self) -> None:
        self._lock, self._runs, self._limit = threading.Lock(), 0, ExitStack()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs:
                self._limit.enter_context(self._libraries.limit(limits=1, user_api="blas"))
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                self._limit.close()


_ONE_BLAS_THREAD = _OneBlasThread()
_LOADED: "weakref.WeakSet[Int8Runtime]" = weakref.WeakSet()


def _after_fork() -> None:
    """A forked process has no other threads: none to free a lock, or to end with an encoder."""
    global _ONE_BLAS_THREAD
    _ONE_BLAS_THREAD = _OneBlasThread()
    for runtime in _LOADED:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(runtime))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class TorchRuntime:
    """This runtime serves GPUs, and gives the float32 scores that int8 is measured against."""

    def __init__(
        self,
        model: Model,
        device: str,
        batch_size: int | None = None,
        copies: Sequence[PathLike] = (),
    ) -> None:
        with needs_extra("torch", "Scoring on a GPU or in float32"):
            import torch

            from mtgauge.models.devices import set_threads, torch_device
            from mtgauge.models.gauge.network import Network

        set_threads(None)
        self._device = torch_device(device)
        self._batch_size = batch_size or (16 if self._device.type == "cpu" else 128)
        base = model.shape.base.locate(copies)
        self.tokenizer = PairTokenizer(base.path / "tokenizer.json")
        self._network = Network(model, base, torch.float32).to(self._device).eval()

    def run(self, pairs: Sequence[Ids]) -> Iterator[Logits]:
        import torch

        for chunk in chunked(pairs, self._batch_size):
            batch = self.tokenizer.join(chunk)
            inputs = (torch.from_numpy(a).to(self._device) for a in (batch.ids, batch.sides))
            with torch.inference_mode():
                quality, tokens = self._network(*inputs)
            yield from zip(quality.tolist(), tokens.cpu().numpy(), strict=True)
