"""A model that runs in this process, through transformers."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from mtgauge.core.cache import Store
from mtgauge.core.cores import is_forked
from mtgauge.core.errors import ModelError, needs_extra
from mtgauge.models.devices import fastest_type, torch_device
from mtgauge.models.llm.options import LLMOptions
from mtgauge.models.llm.protocol import Meter
from mtgauge.models.llm.spec import Running
from mtgauge.models.llm.stored import Job, StoredLLM

if TYPE_CHECKING:
    from mtgauge.models.llm.network import ChatNetwork


# Where a local model's files are, and what fixes their content. This loads no torch.


ADAPTER_CONFIG = "adapter_config.json"
NEEDED = [
    "*.json",
    "model*.safetensors",
    "adapter_model.safetensors",
    "*.jinja",
    "*.model",
    "*.txt",
]
INDEX = "model.safetensors.index.json"
WEIGHT_FILES = ("model.safetensors", "adapter_model.safetensors", INDEX)
SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Weights:
    """A Hub id or a folder, of a whole model or of a LoRA adapter that names its base."""

    name: str

    @cached_property
    def folder(self) -> Path:
        if (path := Path(self.name).expanduser()).is_dir():
            return path.resolve()
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        try:
            # A model that is here already is used as it is, so that a rerun finds its replies.
            for name in WEIGHT_FILES:
                found = try_to_load_from_cache(self.name, name)
                if isinstance(found, str) and _is_whole(Path(found).parent):
                    return Path(found).parent
            return Path(snapshot_download(self.name, allow_patterns=NEEDED))
        except Exception as error:  # The Hub's client passes on those of its HTTP library.
            reason = str(error).strip().split("\n")[0]
            raise ModelError(
                f"'{self.name}' is neither a folder nor a model that the Hugging Face Hub gives: "
                f"{reason}"
            ) from error

    @cached_property
    def base(self) -> "Weights | None":
        """The model under an adapter."""
        if not (config := self.folder / ADAPTER_CONFIG).exists():
            return None
        try:
            base = Weights(json.loads(config.read_bytes())["base_model_name_or_path"])
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{config} does not name the adapter's base model.") from error
        if (base.folder / ADAPTER_CONFIG).exists():
            raise ModelError(f"The base model of {self.name} is itself an adapter.")
        return base

    @cached_property
    def digest(self) -> str:
        """Of the files' content. Large files are sampled in 256 places, as they may fill a disk."""
        digest = hashlib.sha256(self.base.digest.encode() if self.base else b"")
        for path in sorted({path for pattern in NEEDED for path in self.folder.glob(pattern)}):
            size = path.stat().st_size
            digest.update(f"{path.name} {size}".encode())
            with path.open("rb") as file:
                for start in range(0, size, max(SAMPLE_BYTES, size // 256)):
                    file.seek(start)
                    digest.update(file.read(SAMPLE_BYTES))
        return digest.hexdigest()[:12]


def _is_whole(folder: Path) -> bool:
    """Whether a download ran to its end."""
    if (folder / ADAPTER_CONFIG).exists():
        return True
    index = folder / INDEX
    shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    names = {"config.json", "tokenizer.json", "tokenizer_config.json", *shards}
    return all((folder / name).exists() for name in names)


# The number format of a local model. A run with every reply stored loads no more than this.


def number_format(running: Running) -> torch.dtype:
    """bfloat16 where the hardware has it, unless float32 is asked for."""
    device = torch_device(running.device)
    return torch.float32 if running.precision == "float32" else fastest_type(device)


BATCH_ROWS, BATCH_TOKENS = 64, 16_384
"""The most samples, and the most cached tokens, of a batch with more than one request."""


class LocalLLM(StoredLLM):
    def __init__(
        self, name: str, options: LLMOptions, running: Running, store: Store | None, meter: Meter
    ) -> None:
        super().__init__(options, store, meter)
        self.weights, self.running = Weights(name), running

    @cached_property
    def signature(self) -> str:
        with needs_extra("torch", "An LLM that runs here"):
            pass

        name = self.weights.name
        label = self.weights.folder.name if Path(name).expanduser().is_dir() else name
        precision = str(number_format(self.running)).removeprefix("torch.")
        return f"hf:{label}@{self.weights.digest}|{precision}"

    @property
    def network(self) -> "ChatNetwork":
        if is_forked():  # torch would wait for the threads of the parent's pool.
            with needs_extra("torch", "An LLM that runs here"):
                import torch
            torch.set_num_threads(1)
        return self._network

    @cached_property
    def _network(self) -> "ChatNetwork":
        with needs_extra("torch", "An LLM that runs here"):
            from mtgauge.models.llm.network import ChatNetwork

        return ChatNetwork(self.weights, self.running)

    def _finish(self, jobs: Sequence[Job]) -> None:
        network = self.network
        from mtgauge.models.llm.network import generate

        prompts = {j.key: network.encode(j.request.messages, j.request.prefill) for j in jobs}
        for job in jobs:
            job.failure = network.too_long(len(prompts[job.key]) + 1)
        fitting = sorted((j for j in jobs if not j.failure), key=lambda j: len(prompts[j.key]))
        for batch in self._batches(fitting, [len(prompts[job.key]) for job in fitting]):
            costs = [len(prompts[job.key]) + job.most.completion_tokens for job in batch]
            count = self.meter.affordable(costs)
            for job in batch[count:]:
                job.failure = self.meter.refusal
            if batch := batch[:count]:
                requests, ids = [job.request for job in batch], [prompts[j.key] for j in batch]
                for job, completion in zip(batch, generate(network, requests, ids), strict=True):
                    self._keep(job, completion)

    def _batches(self, jobs: Sequence[Job], lengths: Sequence[int]) -> Iterator[list[Job]]:
        batch: list[Job] = []
        for job, length in zip(jobs, lengths, strict=True):
            rows = job.request.n + sum(other.request.n for other in batch)
            tokens = rows * (length + job.request.max_tokens)
            if batch and (rows > (self.running.batch_size or BATCH_ROWS) or tokens > BATCH_TOKENS):
                yield batch
                batch = []
            batch.append(job)
        if batch:
            yield batch
