"""A model that runs in this process, through transformers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.cores import is_forked
from mtgauge.errors import needs_extra
from mtgauge.llm.options import LLMOptions
from mtgauge.llm.spec import Running
from mtgauge.llm.stored import Job, StoredLLM
from mtgauge.llm.usage import Meter
from mtgauge.llm.weights import Weights
from mtgauge.store import Store

if TYPE_CHECKING:
    from mtgauge.llm.network import ChatNetwork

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
            from mtgauge.llm.precision import number_format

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
            from mtgauge.llm.network import ChatNetwork

        return ChatNetwork(self.weights, self.running)

    def _finish(self, jobs: Sequence[Job]) -> None:
        network = self.network
        from mtgauge.llm.decoding import generate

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
