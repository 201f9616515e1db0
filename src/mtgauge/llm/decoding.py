"""Generates replies in process. A prompt is read once, however many samples it has."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mtgauge.llm.network import ChatNetwork
from mtgauge.llm.protocol import Request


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
