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

from mtgauge.cores import is_forked
from mtgauge.encoder.devices import torch_device
from mtgauge.encoder.network import quiet_transformers
from mtgauge.errors import InputError, ModelError
from mtgauge.llm.precision import number_format
from mtgauge.llm.protocol import Message
from mtgauge.llm.spec import Running
from mtgauge.llm.weights import Weights


class ChatNetwork:
    """An adapter is merged into its base, so that it costs no time."""

    def __init__(self, weights: Weights, running: Running) -> None:
        self.device, self.dtype = torch_device(running.device), number_format(running)
        if running.threads and not is_forked():
            torch.set_num_threads(running.threads)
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
            reason = str(error).strip().split("\n")[0]
            raise ModelError(f"Cannot load {weights.name} as a chat model: {reason}") from error
        if not self.tokenizer.chat_template:
            raise ModelError(
                f"{weights.name} has no chat template. Name an instruction-tuned model."
            )
        self.model.to(self.device).eval().requires_grad_(False)
        self.config = self.model.config.get_text_config()
        self.context: int = getattr(self.config, "max_position_embeddings", None) or 2**31
        ends = self.model.generation_config.eos_token_id
        self.ends = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id}

    @cached_property
    def _special(self) -> re.Pattern[str]:
        added = self.tokenizer.added_tokens_decoder.values()
        return re.compile("|".join(re.escape(t.content) for t in added if t.special) or "(?!)")

    def encode(self, messages: Sequence[Message], prefill: str = "") -> list[int]:
        """The prompt's tokens. A control token that a message spells out stays plain text."""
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
        if tokens <= self.context:
            return None
        return f"The prompt and its answer are longer than the model's {self.context:,} tokens."

    def padded(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """The rows padded on the left, and which places hold a token: both [rows, longest]."""
        width = max(map(len, rows))
        ids = torch.tensor([[-1] * (width - len(row)) + [*row] for row in rows], device=self.device)
        return ids.clamp(min=0), ids >= 0
