"""A model that runs in this process. transformers loads only when a reply is not stored."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.core.cache import Store
from mtgauge.core.errors import needs_extra
from mtgauge.models.batching import token_batches
from mtgauge.models.llm.base import LLM, Exchange
from mtgauge.models.llm.protocol import Meter
from mtgauge.models.llm.weights import Weights
from mtgauge.models.options import LLMOptions, ModelOptions

if TYPE_CHECKING:
    from mtgauge.models.llm.network import ChatNetwork

BATCH_ROWS, BATCH_TOKENS = 64, 16_384
"""The most samples, and the most cached tokens, of a batch with more than one request."""
PURPOSE = "An LLM that runs here"


class LocalLLM(LLM):
    """This back end generates replies with transformers, in batches of prompts of like length."""

    def __init__(
        self,
        name: str,
        options: LLMOptions,
        settings: ModelOptions,
        store: Store | None,
        meter: Meter,
    ) -> None:
        super().__init__(options, store, meter)
        self.weights, self.settings = Weights(name), settings

    @cached_property
    def signature(self) -> str:
        with needs_extra("torch", PURPOSE):
            from mtgauge.models.devices import number_format

        name = self.weights.name
        label = self.weights.folder.name if Path(name).expanduser().is_dir() else name
        dtype = number_format(self.settings.device, fast=self.settings.precision != "float32")
        return f"hf:{label}@{self.weights.digest}|{str(dtype).removeprefix('torch.')}"

    @property
    def network(self) -> "ChatNetwork":
        """The model is loaded on first use, and stays usable in a forked process."""
        with needs_extra("torch", PURPOSE):
            from mtgauge.models.devices import set_threads

            set_threads(None)
            return self._network

    @cached_property
    def _network(self) -> "ChatNetwork":
        from mtgauge.models.llm.network import ChatNetwork

        return ChatNetwork(self.weights, self.settings)

    def _finish(self, exchanges: Sequence[Exchange]) -> None:
        network = self.network
        prompts = {e.key: network.encode(e.request.messages, e.request.prefill) for e in exchanges}
        for exchange in exchanges:
            exchange.failure = network.too_long(len(prompts[exchange.key]) + 1)
        batches = token_batches(
            sorted((e for e in exchanges if not e.failure), key=lambda e: len(prompts[e.key])),
            lambda e: len(prompts[e.key]) + e.request.max_tokens,
            BATCH_TOKENS,
            self.settings.batch_size or BATCH_ROWS,
            rows=lambda e: e.request.n,
            padded=True,
        )
        for batch in batches:
            costs = [len(prompts[e.key]) + e.cost.completion_tokens for e in batch]
            count = self.meter.affordable(costs)
            for exchange in batch[count:]:
                exchange.failure = self.meter.refusal
            if paid := batch[:count]:
                requests, ids = [e.request for e in paid], [prompts[e.key] for e in paid]
                for exchange, completion in zip(paid, network.generate(requests, ids), strict=True):
                    self._keep(exchange, completion)
