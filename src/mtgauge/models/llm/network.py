"""A causal language model in torch, with its tokenizer and chat template."""

import re
import secrets
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import transformers
from jinja2 import TemplateError
from torch import Tensor

from mtgauge.core.errors import InputError, ModelError, first_line
from mtgauge.models.devices import number_format, quiet_transformers, set_threads, torch_device
from mtgauge.models.llm.protocol import Message, Request
from mtgauge.models.llm.weights import Weights
from mtgauge.models.options import ModelOptions


class CausalNetwork:
    """A model is loaded with any adapter merged into its base, where it costs no time."""

    kind = "causal language model"

    def __init__(self, weights: Weights, settings: ModelOptions, dtype: torch.dtype) -> None:
        self.device, self.dtype = torch_device(settings.device), dtype
        set_threads(settings.threads)
        base = (weights.base or weights).folder
        try:
            with quiet_transformers():
                self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                    base, trust_remote_code=False
                )
                self.model: Any = transformers.AutoModelForCausalLM.from_pretrained(
                    base, dtype=self.dtype, trust_remote_code=False, use_kernels=False
                )
                if weights.base:
                    from peft import PeftModel

                    adapted = PeftModel.from_pretrained(self.model, weights.folder)
                    self.model = adapted.merge_and_unload()
        except Exception as error:  # Each library, and each file format, has errors of its own.
            raise ModelError(
                f"Cannot load {weights.name} as a {self.kind}: {first_line(error)}."
            ) from error
        self.model.to(self.device).eval().requires_grad_(False)
        self.config = self.model.config.get_text_config()
        self.context: int = getattr(self.config, "max_position_embeddings", None) or 2**31


class ChatNetwork(CausalNetwork):
    """A chat model reads messages through its template, and writes replies."""

    kind = "chat model"

    def __init__(self, weights: Weights, settings: ModelOptions) -> None:
        dtype = number_format(settings.device, fast=settings.precision != "float32")
        super().__init__(weights, settings, dtype)
        if not self.tokenizer.chat_template:
            raise ModelError(
                f"{weights.name} has no chat template. Name an instruction-tuned model."
            )
        ends = self.model.generation_config.eos_token_id
        self.ends = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id}

    @cached_property
    def _special(self) -> re.Pattern[str]:
        added = self.tokenizer.added_tokens_decoder.values()
        return re.compile("|".join(re.escape(t.content) for t in added if t.special) or "(?!)")

    def encode(self, messages: Sequence[Message], prefill: str = "") -> list[int]:
        """Return the prompt's tokens. A control token that a message spells out stays text."""
        mark = secrets.token_hex(16)
        chat = [
            {"role": role, "content": self._special.sub(rf"{mark}\g<0>{mark}", content)}
            for role, content in messages
        ]
        try:
            text = self.tokenizer.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template refuses the prompt: {error}") from error
        ids: list[int] = []
        for index, piece in enumerate((text + prefill).split(mark)):
            ids += self.tokenizer.encode(
                piece, add_special_tokens=False, split_special_tokens=index % 2 == 1, verbose=False
            )
        return ids

    def too_long(self, tokens: int) -> str | None:
        """Return the reason if so many tokens overflow the model's context, and otherwise None."""
        if tokens <= self.context:
            return None
        return f"The prompt and its answer are longer than the model's {self.context:,} tokens."

    @torch.inference_mode()
    def generate(
        self, requests: Sequence[Request], prompts: Sequence[list[int]]
    ) -> list[dict[str, Any]]:
        """Return a chat completion for each request, in the shape that a service gives.

        A prompt is read once, however many samples it has.
        """
        groups = [
            [_Sample(request, index, self.context - len(prompt)) for index in range(request.n)]
            for request, prompt in zip(requests, prompts, strict=True)
        ]
        ids, mask = self._padded(prompts)
        # Each live sample, with its row in the last pass of the model.
        live = [(sample, row) for row, group in enumerate(groups) for sample in group]
        cache = None
        while live:
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = self.model(
                input_ids=ids,
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            logprobs, cache = output.logits[:, -1].float().log_softmax(-1).cpu(), output.cache
            going = [
                (sample, row)
                for sample, row in live
                if sample.draw(logprobs[row]) not in self.ends
                and len(sample.ids) < sample.max_tokens
            ]
            rows = [row for _, row in going]
            if going and rows != list(range(len(mask))):
                cache.reorder_cache(torch.tensor(rows, device=self.device))
            mask = torch.nn.functional.pad(mask[rows], (0, 1), value=True)
            ids = torch.tensor([sample.ids[-1:] for sample, _ in going], device=self.device)
            live = [(sample, row) for row, (sample, _) in enumerate(going)]
        return [
            {
                "choices": [self._choice(sample) for sample in group],
                "usage": {
                    "prompt_tokens": len(prompt),
                    "completion_tokens": sum(len(sample.ids) for sample in group),
                },
            }
            for group, prompt in zip(groups, prompts, strict=True)
        ]

    def _padded(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Return the rows padded on the left, and the mask of real tokens: [rows, longest]."""
        width = max(map(len, rows))
        ids = torch.tensor([[-1] * (width - len(row)) + [*row] for row in rows], device=self.device)
        return ids.clamp(min=0), ids >= 0

    def _choice(self, sample: "_Sample") -> dict[str, Any]:
        def text(ids: list[int]) -> str:
            words = [token for token in ids if token not in self.ends]
            return str(self.tokenizer.decode(words, clean_up_tokenization_spaces=False))

        def entry(token: int, logprob: float) -> dict[str, Any]:
            return {"token": text([token]), "logprob": logprob}

        choice: dict[str, Any] = {
            "message": {"content": sample.request.prefill + text(sample.ids)},
            "finish_reason": "stop" if sample.ids[-1] in self.ends else "length",
        }
        if sample.request.logprobs is not None:
            places = [
                entry(token, logprob) | {"top_logprobs": [entry(*other) for other in top]}
                for token, logprob, top in zip(
                    sample.ids, sample.logprobs, sample.tops, strict=True
                )
            ]
            choice["logprobs"] = {"content": places}
        return choice


class _Sample:
    """A sample is one answer in progress. Its own generator keeps it independent of the batch."""

    def __init__(self, request: Request, index: int, context_left: int) -> None:
        self.request, self.max_tokens = request, min(context_left, request.max_tokens)
        self.generator = torch.Generator().manual_seed(request.sample_seed(index))
        self.ids: list[int] = []
        self.logprobs: list[float] = []
        self.tops: list[list[tuple[int, float]]] = []

    def draw(self, logprobs: Tensor) -> int:
        if (temperature := self.request.temperature) > 0:
            totals = (logprobs / temperature).softmax(0).cumsum(0)
            point = torch.rand((), generator=self.generator) * totals[-1]
            token = min(int(torch.searchsorted(totals, point, right=True)), len(totals) - 1)
        else:
            token = int(logprobs.argmax())
        self.ids.append(token)
        self.logprobs.append(float(logprobs[token]))
        if self.request.logprobs is not None:
            values, others = logprobs.topk(self.request.logprobs)
            self.tops.append(list(zip(others.tolist(), values.tolist(), strict=True)))
        return token
