"""A causal language model in torch, with its tokenizer and chat template."""

import re
import secrets
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import torch
import transformers
from jinja2 import TemplateError
from torch import Tensor
from transformers import AttentionInterface
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from mtgauge.core.cores import is_forked
from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.segments import chunked
from mtgauge.models.devices import torch_device
from mtgauge.models.gauge.network import quiet_transformers
from mtgauge.models.llm.local import Weights, number_format
from mtgauge.models.llm.protocol import Message, Request
from mtgauge.models.llm.spec import Running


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


# Generates replies in process. A prompt is read once, however many samples it has.


class _Sample:
    """Each has a generator of its own, so that it does not depend on the batch."""

    def __init__(self, request: Request, index: int, room: int) -> None:
        self.request, self.room = request, min(room, request.max_tokens)
        self.chance = torch.Generator().manual_seed(request.sample_seed(index))
        self.ids: list[int] = []
        self.logprobs: list[float] = []
        self.tops: list[list[tuple[int, float]]] = []

    def draw(self, logprobs: Tensor) -> int:
        if (temperature := self.request.temperature) > 0:
            totals = (logprobs / temperature).softmax(0).cumsum(0)
            point = torch.rand((), generator=self.chance) * totals[-1]
            token = min(int(torch.searchsorted(totals, point, right=True)), len(totals) - 1)
        else:
            token = int(logprobs.argmax())
        self.ids.append(token)
        self.logprobs.append(float(logprobs[token]))
        if self.request.logprobs is not None:
            values, others = logprobs.topk(self.request.logprobs)
            self.tops.append(list(zip(others.tolist(), values.tolist(), strict=True)))
        return token


@torch.inference_mode()
def generate(
    network: ChatNetwork, requests: Sequence[Request], prompts: Sequence[list[int]]
) -> list[dict[str, Any]]:
    """A chat completion for each request, in the shape that a service gives."""
    groups = [
        [_Sample(request, index, network.context - len(prompt)) for index in range(request.n)]
        for request, prompt in zip(requests, prompts, strict=True)
    ]
    ids, mask = network.padded(prompts)
    # Each live sample, with its row in the last pass of the model.
    live = [(sample, row) for row, group in enumerate(groups) for sample in group]
    cache = None
    while live:
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        output = network.model(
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
            if sample.draw(logprobs[row]) not in network.ends and len(sample.ids) < sample.room
        ]
        rows = [row for _, row in going]
        if going and rows != list(range(len(mask))):
            cache.reorder_cache(torch.tensor(rows, device=network.device))
        mask = torch.nn.functional.pad(mask[rows], (0, 1), value=True)
        ids = torch.tensor([sample.ids[-1:] for sample, _ in going], device=network.device)
        live = [(sample, row) for row, (sample, _) in enumerate(going)]
    return [
        {
            "choices": [_choice(network, sample) for sample in group],
            "usage": {
                "prompt_tokens": len(prompt),
                "completion_tokens": sum(len(sample.ids) for sample in group),
            },
        }
        for group, prompt in zip(groups, prompts, strict=True)
    ]


def _choice(network: ChatNetwork, sample: _Sample) -> dict[str, Any]:
    def text(ids: list[int]) -> str:
        words = [token for token in ids if token not in network.ends]
        return str(network.tokenizer.decode(words, clean_up_tokenization_spaces=False))

    def entry(token: int, logprob: float) -> dict[str, Any]:
        return {"token": text([token]), "logprob": logprob}

    choice: dict[str, Any] = {
        "message": {"content": sample.request.prefill + text(sample.ids)},
        "finish_reason": "stop" if sample.ids[-1] in network.ends else "length",
    }
    if sample.request.logprobs is not None:
        places = [
            entry(token, logprob) | {"top_logprobs": [entry(*other) for other in top]}
            for token, logprob, top in zip(sample.ids, sample.logprobs, sample.tops, strict=True)
        ]
        choice["logprobs"] = {"content": places}
    return choice


# Reads many prompts, and a tree of continuations of each, in one pass with no padding.
#
# All the new tokens stand in one row, so the matrix products are as large as they can be. Attention
# runs prompt by prompt, over the keys of its shared stem and its own. A prompt's result therefore
# does not depend on the others in the pass.


TokenPath = tuple[int, ...]
"""The tokens that follow a prompt. The empty path is the prompt's end."""

NAME = "mtgauge_packed"


class Prompt(NamedTuple):
    ids: Sequence[int]
    stem: int = 0
    """How many of its first tokens it has in common with other prompts."""


Memory = dict[int, tuple[Tensor, Tensor]]
"""Each attention layer's keys and values: [1, heads, tokens, width]."""


class _Piece(NamedTuple):
    memory: Memory
    stem: Memory
    """What the piece goes on from, while it has no memory of its own."""
    visible: Tensor
    """[new tokens, all tokens]: 0 where one may look at the other, and minus infinity elsewhere."""


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    pieces: Sequence[_Piece],
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    sizes, layer, outputs = [len(piece.visible) for piece in pieces], id(module), []
    parts = (states.split(sizes, dim=2) for states in (query, key, value))
    for piece, queries, keys, values in zip(pieces, *parts, strict=True):
        if past := piece.memory.get(layer) or piece.stem.get(layer):
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        piece.memory[layer] = keys, values
        output = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, piece.visible, scale=scaling, enable_gqa=True
        )
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, 1), None


AttentionInterface.register(NAME, _attend)


def packable_length(network: ChatNetwork) -> int:
    """The longest text for which the model's attention is plain. 0 for recurrent layers."""
    model, layers = network.model, DynamicCache(config=network.config).layers
    plain = (
        network.config._attn_implementation == "sdpa"
        and model._supports_attention_backend
        and all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
    )
    windows = (getattr(layer, "sliding_window", network.context) for layer in layers)
    return min(windows, default=network.context) if plain else 0


class PackedTrees:
    """`stems` keeps each stem's memory, and may serve later prompts while the weights stand."""

    def __init__(
        self, network: ChatNetwork, prompts: Sequence[Prompt], stems: dict[TokenPath, Memory]
    ) -> None:
        self._network, self._prompts, self._stems = network, prompts, stems
        self._memories: list[Memory] = [{} for _ in prompts]
        self._places: list[dict[TokenPath, int]] = [{} for _ in prompts]

    def logits(self, paths: Sequence[Sequence[TokenPath]]) -> Tensor:
        """[all paths, vocabulary], for the token after each of each prompt's `paths`.

        A path is asked for once, and after its parent.
        """
        ids: list[int] = []
        positions: list[int] = []
        pieces, wanted = [], []
        rows = zip(self._prompts, self._memories, self._places, paths, strict=True)
        for (prompt, shared), memory, places, asked in rows:
            if not asked:
                continue
            stem, length = tuple(prompt[:shared]), len(prompt)
            if stem and stem not in self._stems:
                self._stems[stem] = {}
                pieces.append(self._piece(self._stems[stem], {}, torch.ones(shared, shared).tril()))
                ids += stem
                positions += range(shared)
            first = length + len(places) - 1 if places else shared
            for path in asked:
                places[path] = length - 1 + len(places)
            wanted += [len(ids) + places[path] - first for path in asked]
            nodes = [path for path in asked if path]
            ids += [*prompt[first:], *(path[-1] for path in nodes)]
            positions += [*range(first, length), *(length - 1 + len(path) for path in nodes)]
            total = length + len(places) - 1
            visible = torch.ones(total - first, total).tril(first)
            visible[:, length:] = 0
            kin = [(places[p] - first, places[p[: n + 1]]) for p in nodes for n in range(len(p))]
            visible[[row for row, _ in kin], [column for _, column in kin]] = 1
            pieces.append(self._piece(memory, self._stems.get(stem, {}), visible))
        return self._run(ids, positions, pieces, wanted)

    def _piece(self, memory: Memory, stem: Memory, visible: Tensor) -> _Piece:
        return _Piece(memory, stem, visible.log().to(self._network.device, self._network.dtype))

    def _run(
        self, ids: list[int], positions: list[int], pieces: list[_Piece], wanted: list[int]
    ) -> Tensor:
        network = self._network
        usual, network.config._attn_implementation = network.config._attn_implementation, NAME
        try:
            logits: Tensor = network.model(
                input_ids=torch.tensor([ids], device=network.device),
                position_ids=torch.tensor([positions], device=network.device),
                logits_to_keep=torch.tensor(wanted, device=network.device),
                use_cache=False,
                pieces=pieces,
            ).logits[0]
        finally:
            network.config._attn_implementation = usual
        return logits


# The next token's logits at each node of a tree of continuations, for any causal model.


DEEPEST = 8
"""No path is longer."""
LONGEST_PACKED = 8192
"""Packing needs a mask, whose memory grows with the square of a prompt's length."""
MOST_CACHED = 16_384
"""How many tokens the copies of one prompt's cache may hold together."""


class PlainTrees:
    """As `PackedTrees`, for recurrent layers and sliding windows: a path has a row of its own."""

    def __init__(self, network: ChatNetwork, prompts: Sequence[Prompt]) -> None:
        self._network, self._prompts = network, prompts
        self._caches: dict[int, Any] = {}

    def logits(self, paths: Sequence[Sequence[TokenPath]]) -> Tensor:
        return torch.cat(
            [
                self._after(index, rows)
                for index, asked in enumerate(paths)
                for _, same in groupby(asked, len)
                for rows in chunked(same, max(1, MOST_CACHED // len(self._prompts[index].ids)))
            ]
        )

    def _after(self, index: int, paths: list[TokenPath]) -> Tensor:
        prompt = self._prompts[index].ids
        if torch.is_grad_enabled():  # Caches change in place, which gradients cannot follow.
            logits: Tensor = self._run([(*prompt, *path) for path in paths]).logits
        elif paths == [()]:
            output = self._run([prompt])
            logits, self._caches[index] = output.logits, output.cache
        else:
            cache = deepcopy(self._caches[index])
            cache.reorder_cache(torch.tensor([0] * len(paths), device=self._network.device))
            for step in zip(*paths, strict=True):  # Recurrent layers go on a token at a time.
                logits = self._run([(token,) for token in step], cache).logits
        return logits[:, -1]

    def _run(self, rows: Sequence[Sequence[int]], cache: Any = None) -> Any:
        ids = torch.tensor(rows, device=self._network.device)
        use_cache = not torch.is_grad_enabled()
        return self._network.model(ids, cache=cache, use_cache=use_cache, logits_to_keep=1)


def can_pack(network: ChatNetwork, prompts: Sequence[Prompt]) -> bool:
    longest = max(len(prompt.ids) for prompt in prompts) + DEEPEST
    return longest <= min(packable_length(network), LONGEST_PACKED)


def trees(
    network: ChatNetwork, prompts: Sequence[Prompt], stems: dict[TokenPath, Memory]
) -> PackedTrees | PlainTrees:
    if can_pack(network, prompts):
        return PackedTrees(network, prompts, stems)
    return PlainTrees(network, prompts)
