"""How surprised a causal language model is by a text."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from mtgauge.core.cache import Store, cached_values
from mtgauge.core.errors import InputError, ModelError, needs_extra, option
from mtgauge.core.segments import chunked
from mtgauge.models.batching import token_batches
from mtgauge.models.llm.weights import Weights
from mtgauge.models.options import ModelOptions

if TYPE_CHECKING:
    from mtgauge.models.llm.network import CausalNetwork

WINDOW = 512
"""The most tokens of a batch, and of a text that are read at once. Each has a logit for every
entry of the vocabulary."""


class LanguageModel:
    """A model from the Hub or a folder, which loads at the first text that is not stored."""

    def __init__(self, name: str, settings: ModelOptions) -> None:
        if name.lower().startswith("openai:"):
            raise InputError(
                f"{option('language_model')} takes a model that runs here: a name on the "
                "Hugging Face Hub, or a folder."
            )
        self._weights, self._settings = Weights(name.removeprefix("hf:")), settings
        with needs_extra("torch", "Perplexity"):
            from mtgauge.models.devices import number_format

        self._dtype = number_format(settings.device, fast=settings.precision == "fast")
        label = self._weights.name.rstrip("/").rpartition("/")[2]
        precision = str(self._dtype).removeprefix("torch.")
        self.signature = f"hf:{label}@{self._weights.digest}|window:{WINDOW}|{precision}"

    def surprisals(self, texts: Sequence[str], store: Store | None = None) -> list[list[float]]:
        """Return each text's negative log-likelihood in nats, and its number of tokens."""
        return cached_values(store, ["surprisal", self.signature], texts, self._compute)

    @cached_property
    def _network(self) -> "CausalNetwork":
        with needs_extra("torch", "Perplexity"):
            from mtgauge.models.llm.network import CausalNetwork

        network = CausalNetwork(self._weights, self._settings, self._dtype)
        # transformers also loads BERT and its kin as causal models, which then see the answer.
        if any("MaskedLM" in name for name in network.config.architectures or ()):
            raise ModelError(
                f"{self._weights.name} is a masked language model. Perplexity needs a causal "
                "one, such as GPT-2."
            )
        return network

    def _compute(self, texts: list[str]) -> list[list[float]]:
        import torch

        network, tokenizer = self._network, self._network.tokenizer
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        if start is None:
            raise ModelError(f"{self._weights.name} has no token that can start a text.")
        encoded = tokenizer(
            [text.strip() for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,
            verbose=False,
        )["input_ids"]
        size = min(WINDOW, network.context) - 1
        pieces = [
            (n, [start, *part]) for n, ids in enumerate(encoded) for part in chunked(ids, size)
        ]
        pieces.sort(key=lambda piece: len(piece[1]))
        totals = [[0.0, len(ids)] for ids in encoded]
        rows = self._settings.batch_size
        for batch in token_batches(pieces, lambda p: len(p[1]), WINDOW, rows, padded=True):
            # Padding stands on the right, where a causal model cannot see it.
            width = len(batch[-1][1])
            padded = [ids + [start] * (width - len(ids)) for _, ids in batch]
            tokens = torch.tensor(padded, device=network.device)
            with torch.inference_mode():
                mask = torch.ones_like(tokens)
                logits = network.model(tokens, attention_mask=mask, use_cache=False).logits
                for (number, ids), row, scores in zip(batch, tokens, logits, strict=True):
                    predicted, actual = scores[: len(ids) - 1].float(), row[1 : len(ids)]
                    loss = torch.nn.functional.cross_entropy(predicted, actual, reduction="sum")
                    totals[number][0] += loss.item()
        return totals
