"""LaBSE sentence embeddings (Feng et al., 2022), in int8 and without torch."""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.cache import Store, cached_folder, cached_values
from mtgauge.core.cores import usable_cores
from mtgauge.core.files import PathLike, cache_folder
from mtgauge.core.segments import chunked
from mtgauge.models.gauge.conversion import INT8, runtime_folder
from mtgauge.models.gauge.inputs import PairTokenizer
from mtgauge.models.gauge.model import ADAPTED, Base, Model, Shape

LABSE = Base(
    "sentence-transformers/LaBSE@836121a0533e5664b21c7aacc5d22951f2b8b25b", "d78f4347431737ba"
)
LAYERS, WIDTH, MAX_TOKENS = 12, 768, 256
SIGNATURE = f"labse:{LABSE.fingerprint}|{INT8}|1"


class Embedder:
    """An embedder gives each text a vector. It loads at the first text that is not stored.

    `copies` are folders that may hold LaBSE, so that it need not be downloaded.
    """

    def __init__(self, threads: int | None = None, copies: Sequence[PathLike] = ()) -> None:
        self._threads, self._copies = threads or usable_cores(), copies

    def embed(self, texts: Sequence[str], store: Store | None = None) -> NDArray[np.float32]:
        """Return unit vectors, [texts, 768], so that the product of two is their similarity."""
        packed = b"".join(
            map(base64.b64decode, cached_values(store, SIGNATURE, texts, self._packed))
        )
        return np.frombuffer(packed, np.float16).reshape(-1, WIDTH).astype(np.float32)

    def _packed(self, texts: list[str]) -> list[str]:
        """Return each text's vector as it is stored: float16 in base64."""
        tokenizer, encoder, pooler = self._parts
        ids = [tokenizer.alone(tokens.ids[: MAX_TOKENS - 2]) for tokens in tokenizer.split(texts)]
        batches = unpadded_batches(ids)
        order = list(chain.from_iterable(batches))

        def first_states(rows: list[int]) -> Any:
            output = encoder.forward_batch([ids[row] for row in rows])
            return np.array(output.last_hidden_state)[:, 0].copy()

        with ThreadPoolExecutor(self._threads) as workers:
            states = np.concatenate(list(workers.map(first_states, batches)))[np.argsort(order)]
        vectors = np.tanh(np.einsum("ti,oi->to", states, pooler["weight"]) + pooler["bias"])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return [base64.b64encode(row.tobytes()).decode() for row in vectors.astype(np.float16)]

    @cached_property
    def _parts(self) -> tuple[PairTokenizer, Any, dict[str, Any]]:
        tokenizer, encoder = load_labse(LAYERS, self._threads, self._copies)
        pooler = cached_folder(cache_folder() / "runtimes" / "labse-pooler-1", self._save_pooler)
        weights = {name: np.load(pooler / f"{name}.npy") for name in ("weight", "bias")}
        return tokenizer, encoder, weights

    def _save_pooler(self, folder: Path) -> None:
        base = LABSE.locate(self._copies)
        for name in ("weight", "bias"):
            np.save(folder / f"{name}.npy", base.tensor(f"pooler.dense.{name}"))


def load_labse(layers: int, threads: int, copies: Sequence[PathLike]) -> tuple[PairTokenizer, Any]:
    """Return LaBSE's tokenizer, and a CTranslate2 encoder of its first `layers`."""
    import ctranslate2

    folder = runtime_folder(_unadapted(layers), copies)
    encoder = ctranslate2.Encoder(
        str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
    )
    return PairTokenizer(folder / "tokenizer.json"), encoder


def unpadded_batches(ids: Sequence[Sequence[int]]) -> list[list[int]]:
    """Group the rows by their exact length, so that no state depends on its batch."""
    order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
    return [b for _, same in groupby(order, lambda row: len(ids[row])) for b in chunked(same, 8)]


def _unadapted(layers: int) -> Model:
    """Return LaBSE as a model with an adapter that adds nothing."""
    names = (f"encoder.layer.{layer}.{name}" for layer in range(layers) for name in ADAPTED)
    zeros = {f"{name}.{part}": np.zeros((1, 1)) for name in names for part in ("up", "down")}
    return Model(Shape(LABSE, layers, rank=1), zeros | {"sides": np.zeros((2, WIDTH))})
