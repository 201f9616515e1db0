"""Fine-tunes the judge in this process, as a LoRA adapter (Hu et al., 2021) on its prompt."""

import logging
import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError, ModelError, option
from mtgauge.core.files import whole_file
from mtgauge.core.segments import Progress, chunked
from mtgauge.models.batching import token_batches
from mtgauge.models.llm.network import ChatNetwork
from mtgauge.models.llm.protocol import Message
from mtgauge.models.llm.trees import Prompt, TokenPath, trees
from mtgauge.models.llm.weights import ADAPTER_CONFIG, Weights
from mtgauge.models.options import ModelOptions
from mtgauge.scoring.judge.distribution import ANSWER_TOKENS
from mtgauge.scoring.judge.numerals import Numerals
from mtgauge.scoring.judge.prompts import LEAD
from mtgauge.training.labels import JudgeExample
from mtgauge.training.loop import TrainingLoop
from mtgauge.training.options import JudgeLoss, TrainOptions

BATCH_SIZE, LEARNING_RATE = 8, 4e-4
PASS_TOKENS = 2048
"""A batch with more tokens, shared prefixes aside, takes several passes, to bound memory."""
CHECKPOINT_SECONDS = 30
SCALE = 25.0
"""An expected score that is off by so many points has a loss of 1."""
TOKEN_WEIGHT = 0.1
"""So much of the token loss is added to the expected score's, to keep the answer a number."""

Row = tuple[Prompt, float]
log = logging.getLogger(__name__)


def tune(
    examples: Sequence[JudgeExample],
    start: Weights,
    folder: Path,
    options: TrainOptions,
    models: ModelOptions,
    progress: Progress | None = None,
) -> None:
    """Save an adapter in `folder`. One that `start` already has is trained further.

    The state is saved in the folder as the run goes, and the same call resumes from it.
    """
    base = start.base or start
    network = ChatNetwork(base, models)
    numerals = Numerals(network)
    losses, rows = Losses(numerals), _rows(examples, numerals)
    torch.manual_seed(options.seed)
    adapted = _adapted(network, start, options.rank)
    weights = torch.nn.ParameterList(p for p in adapted.parameters() if p.requires_grad)
    rate, size = options.learning_rate or LEARNING_RATE, models.batch_size or BATCH_SIZE
    rng = random.Random(options.seed)
    orders = (rng.sample(rows, len(rows)) for _ in range(options.epochs))
    batches = [batch for order in orders for batch in chunked(order, size)]
    loop = TrainingLoop(
        optimizer=torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
        clipped=weights,
        state=weights,
        steps=len(batches),
        max_warm_up=100,
        checkpoint=folder / "checkpoint.pt",
        checkpoint_seconds=CHECKPOINT_SECONDS,
        fingerprint=key_of(start.digest, examples, repr(options), size).hex(),
    )
    autocast = torch.autocast(network.device.type, torch.bfloat16, network.dtype == torch.bfloat16)

    def backward(batch: Sequence[Row], _: int) -> None:
        for part in token_batches(batch, _unshared_length, PASS_TOKENS, None, padded=True):
            with autocast, peft.helpers.disable_input_dtype_casting(adapted):
                loss = losses(options.loss, [row[0] for row in part], [row[1] for row in part])
            if not loss.isfinite():
                raise InputError(f"Training has diverged. Pass a lower {option('learning_rate')}.")
            (loss / len(batch)).backward()

    loop.run(lambda done: batches[done:], backward, progress)
    _save(adapted, base, folder)
    loop.checkpoint.unlink(missing_ok=True)


class Losses:
    """The two losses: on the tokens of the human score, and on the judge's expected score."""

    def __init__(self, numerals: Numerals) -> None:
        self._network = network = numerals.network
        self._numerals = list(numerals.ids.values())
        self._spellings = [self._spelling(value) for value in range(101)]
        self._prefixes = {
            spelling[:n] for spelling in self._spellings for n in range(len(spelling))
        }
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "@@"}]
        after = network.tokenizer.apply_chat_template(chat, tokenize=False).rpartition("@@")[2]
        closing = network.tokenizer.encode(after, add_special_tokens=False)
        self._end = next((t for t in closing if t in network.ends), network.tokenizer.eos_token_id)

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

    def __call__(
        self, kind: JudgeLoss, prompts: Sequence[Prompt], scores: Sequence[float]
    ) -> Tensor:
        """Return the loss of this `kind`, summed over the prompts."""
        answers = [self._spellings[round(score)] for score in scores]
        paths = [
            sorted(
                {answer[:n] for n in range(len(answer) + 1)}
                | (self._prefixes if kind == "expected" else set()),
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
        """Return the expected score. `logprobs` are those after each path: [paths, vocabulary]."""
        row = {path: index for index, path in enumerate(paths)}
        steps = [
            (v, row[s[:n]], s[n]) for v, s in enumerate(self._spellings) for n in range(len(s))
        ]
        values, rows, tokens = torch.tensor(steps, device=logprobs.device).T
        reach = logprobs.new_zeros(101).index_add(0, values, logprobs[rows, tokens])
        # Only a number that could go on to another needs the probability that it ends.
        ends = (1 - logprobs[:, self._numerals].exp().sum(1)).clamp(min=1e-6).log()
        ends = torch.cat([ends, ends.new_zeros(1)])
        ending = ends[[row[s] if s in self._prefixes else -1 for s in self._spellings]]
        return ((reach + ending).softmax(0) * torch.arange(101, device=logprobs.device)).sum()


def _rows(examples: Sequence[JudgeExample], numerals: Numerals) -> list[Row]:
    """Tokenise the examples, and leave out those that the model cannot read whole."""
    rows = [(numerals.prompt(question), score) for question, score in examples]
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
    """Return the model with an adapter. peft adds it in place, so `network` has it too."""
    if start.base:
        return peft.PeftModel.from_pretrained(network.model, start.folder, is_trainable=True).eval()
    config = peft.LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
    )
    return peft.get_peft_model(network.model, config)


def _unshared_length(row: Row) -> int:
    return len(row[0].ids) - row[0].stem


def _save(adapted: Any, base: Weights, folder: Path) -> None:
    name = str(base.folder) if Path(base.name).expanduser().is_dir() else base.name
    adapted.peft_config["default"].base_model_name_or_path = name
    with tempfile.TemporaryDirectory() as scratch:
        adapted.save_pretrained(scratch, save_embedding_layers=False)
        for file in ("adapter_model.safetensors", ADAPTER_CONFIG):
            with whole_file(folder / file) as draft:
                shutil.copyfile(Path(scratch, file), draft)
