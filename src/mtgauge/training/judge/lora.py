"""Tunes a LoRA adapter (Hu et al., 2021) on the judge's prompt."""

import logging
import random
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.files import whole_file
from mtgauge.core.segments import Progress, chunked
from mtgauge.models.llm.network import ChatNetwork
from mtgauge.models.llm.options import ModelSettings
from mtgauge.models.llm.protocol import Message
from mtgauge.models.llm.trees import Prompt, TokenPath, trees
from mtgauge.models.llm.weights import ADAPTER_CONFIG, Weights
from mtgauge.scoring.judge.distribution import ANSWER_TOKENS
from mtgauge.scoring.judge.numerals import Numerals
from mtgauge.scoring.judge.prompts import LEAD
from mtgauge.training.checkpoints import Checkpoint
from mtgauge.training.judge.lessons import Lesson
from mtgauge.training.options import TrainOptions

# The two losses: on the tokens of the human score, and on the judge's expected score.


SCALE = 25.0
"""An error of so many points has a loss of 1."""
TOKEN_WEIGHT = 0.1
"""Beside the expected score, enough of the token loss to keep the answer a number that ends."""


class Losses:
    def __init__(self, numerals: Numerals) -> None:
        self._network = network = numerals.network
        self._numerals = list(numerals.ids.values())
        self._spellings = [self._spelling(value) for value in range(101)]
        self._stems = {spelling[:n] for spelling in self._spellings for n in range(len(spelling))}
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "@@"}]
        after = network.tokenizer.apply_chat_template(chat, tokenize=False).rpartition("@@")[2]
        ends = [
            t
            for t in network.tokenizer.encode(after, add_special_tokens=False)
            if t in network.ends
        ]
        self._end = ends[0] if ends else network.tokenizer.eos_token_id

    def _spelling(self, value: int) -> TokenPath:
        messages, network = [Message("user", "?")], self._network
        start, whole = network.encode(messages, LEAD), network.encode(messages, f"{LEAD}{value}")
        if whole[: len(start)] == start:
            return tuple(whole[len(start) :])
        # This tokenizer would join the lead's space to the number, but the prompt ends in it.
        spelling = tuple(network.tokenizer.encode(str(value), add_special_tokens=False))
        if not set(spelling) <= set(self._numerals):
            raise ModelError(f"Cannot tell how the model's tokenizer writes the number {value}.")
        return spelling

    def __call__(self, kind: str, prompts: Sequence[Prompt], scores: Sequence[float]) -> Tensor:
        """The sum over the prompts."""
        answers = [self._spellings[round(score)] for score in scores]
        paths = [
            sorted(
                {answer[:n] for n in range(len(answer) + 1)}
                | (self._stems if kind == "expected" else set()),
                key=lambda path: (len(path), path),
            )
            for answer in answers
        ]
        logprobs = trees(self._network, prompts, {}).logits(paths).float().log_softmax(1)
        losses = []
        blocks = logprobs.split([len(asked) for asked in paths])
        for block, asked, answer, score in zip(blocks, paths, answers, scores, strict=True):
            rows = [asked.index(answer[:n]) for n in range(len(answer) + 1)]
            loss = -block[rows, [*answer, self._end]].sum()
            if kind == "expected":
                loss = ((self.expected(block, asked) - score) / SCALE) ** 2 + TOKEN_WEIGHT * loss
            losses.append(loss)
        return torch.stack(losses).sum()

    def expected(self, logprobs: Tensor, paths: Sequence[TokenPath]) -> Tensor:
        """The expected score, from the log-probabilities after each path: [paths, vocabulary]."""
        row = {path: index for index, path in enumerate(paths)}
        steps = [
            (v, row[s[:n]], s[n]) for v, s in enumerate(self._spellings) for n in range(len(s))
        ]
        values, rows, tokens = torch.tensor(steps, device=logprobs.device).T
        reach = logprobs.new_zeros(101).index_add(0, values, logprobs[rows, tokens])
        # Only a number that could go on to another needs the chance that it ends.
        ends = (1 - logprobs[:, self._numerals].exp().sum(1)).clamp(min=1e-6).log()
        ends = torch.cat([ends, ends.new_zeros(1)])
        ending = ends[[row[s] if s in self._stems else -1 for s in self._spellings]]
        return ((reach + ending).softmax(0) * torch.arange(101, device=logprobs.device)).sum()


BATCH_SIZE, LEARNING_RATE = 8, 4e-4
PASS_TOKENS = 2048
"""A batch with more tokens of its own is read in several passes, to bound memory."""
CHECKPOINT_SECONDS = 30

Row = tuple[Prompt, float]
log = logging.getLogger(__name__)


def tune(
    lessons: Sequence[Lesson],
    start: Weights,
    folder: Path,
    options: TrainOptions,
    running: ModelSettings,
    progress: Progress | None = None,
) -> None:
    """Save an adapter in `folder`. One that `start` already has is trained further.

    The state is saved in the folder as the run goes, and the same call resumes from it.
    """
    base = start.base or start
    network = ChatNetwork(base, running)
    numerals = Numerals(network)
    losses, rows = Losses(numerals), _rows(lessons, numerals)
    torch.manual_seed(options.seed)
    adapted = _adapted(network, start, options.rank)
    weights = torch.nn.ParameterList(p for p in adapted.parameters() if p.requires_grad)
    rate, size = options.learning_rate or LEARNING_RATE, running.batch_size or BATCH_SIZE
    optimizer = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0, fused=True)
    run = key_of(start.digest, lessons, repr(options), size).hex()
    saved = folder / "checkpoint.pt"
    checkpoint = Checkpoint(saved, run, weights, optimizer, CHECKPOINT_SECONDS)
    chance = random.Random(options.seed)
    orders = (chance.sample(rows, len(rows)) for _ in range(options.epochs))
    batches = [batch for order in orders for batch in chunked(order, size)]
    steps, done = len(batches), checkpoint.resume()
    warm_up = min(100, steps // 10 + 1)
    halved = torch.autocast(network.device.type, torch.bfloat16, network.dtype == torch.bfloat16)
    for step, batch in enumerate(batches[done:], done + 1):
        share = min(step / warm_up, (steps - step + 1) / max(1, steps - warm_up), 1)
        optimizer.param_groups[0]["lr"] = rate * share
        for part in _passes(batch):
            with halved, peft.helpers.disable_input_dtype_casting(adapted):
                loss = losses(options.loss, [row[0] for row in part], [row[1] for row in part])
            if not loss.isfinite():
                raise InputError("Training has diverged. Pass a lower --learning-rate.")
            (loss / len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        checkpoint.save_if_due(step)
        if progress:
            progress(step, steps)
    _save(adapted, base, folder)
    saved.unlink(missing_ok=True)


def _rows(lessons: Sequence[Lesson], numerals: Numerals) -> list[Row]:
    rows = [(numerals.prompt(question), score) for question, score in lessons]
    too_long = numerals.network.too_long
    fitting = [row for row in rows if not too_long(len(row[0].ids) + ANSWER_TOKENS)]
    if not fitting:
        raise InputError("Every segment is longer than the model can read.")
    if len(fitting) < len(rows):
        log.warning(
            "%d segments are too long for the model, and left out.", len(rows) - len(fitting)
        )
    return fitting


def _adapted(network: ChatNetwork, start: Weights, rank: int) -> Any:
    """peft changes the model in place, so `network` has the adapter too."""
    if start.base:
        return peft.PeftModel.from_pretrained(network.model, start.folder, is_trainable=True).eval()
    config = peft.LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
    )
    return peft.get_peft_model(network.model, config)


def _passes(batch: Sequence[Row]) -> Iterator[list[Row]]:
    longest = max(len(prompt.ids) - prompt.stem for prompt, _ in batch)
    return chunked(batch, max(1, PASS_TOKENS // longest))


def _save(adapted: Any, base: Weights, folder: Path) -> None:
    name = str(base.folder) if Path(base.name).expanduser().is_dir() else base.name
    adapted.peft_config["default"].base_model_name_or_path = name
    with tempfile.TemporaryDirectory() as scratch:
        adapted.save_pretrained(scratch, save_embedding_layers=False)
        for file in ("adapter_model.safetensors", ADAPTER_CONFIG):
            with whole_file(folder / file) as draft:
                shutil.copyfile(Path(scratch, file), draft)
