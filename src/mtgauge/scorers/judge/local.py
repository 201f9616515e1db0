"""`exact` for a model in process, with each question's probabilities stored."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mtgauge.llm.local import LocalLLM
from mtgauge.llm.protocol import Request
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.prompts import LEAD, Question
from mtgauge.scorers.judge.reading import Reading
from mtgauge.store import key_of

if TYPE_CHECKING:
    from mtgauge.llm.packed import Prompt
    from mtgauge.scorers.judge.numerals import Numerals

FORMAT_VERSION = 1
"""Of a stored entry: the probabilities of 0 to 100, and then a [value, probability] for each answer
with a fraction."""
BATCH_SIZE, BATCH_TOKENS, ANSWER_TOKENS = 16, 8192, 4


class LocalReader:
    signature = "exact(local)"

    def __init__(self, llm: LocalLLM) -> None:
        self._llm = llm

    @cached_property
    def _numerals(self) -> "Numerals":
        network = self._llm.network
        from mtgauge.scorers.judge.numerals import Numerals

        return Numerals(network)

    def read(self, questions: Sequence[Question]) -> list[Reading]:
        keys, readings, missing = self._look_up(questions)
        meter, prompts = self._llm.meter, {}
        meter.add(Usage(stored=len(readings)))
        for key, question in missing.items():
            prompt = self._numerals.prompt(question)
            if problem := self._llm.network.too_long(len(prompt.ids) + ANSWER_TOKENS):
                readings[key] = Reading(problem=problem)
            else:
                prompts[key] = prompt
        for batch in self._batches(prompts):
            count = meter.affordable([len(prompts[key].ids) + ANSWER_TOKENS for key in batch])
            readings |= dict.fromkeys(batch[count:], Reading(problem=meter.refusal))
            if paid := [prompts[key] for key in batch[:count]]:
                rows = map(_entry, self._numerals.probabilities(paid))
                found = dict(zip(batch, rows, strict=False))
                if self._llm.store:
                    self._llm.store.put(found)
                meter.add(Usage(count, sum(len(prompt.ids) for prompt in paid)))
                readings |= {key: _reading(row) for key, row in found.items()}
        return [readings[key] for key in keys]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        _, readings, missing = self._look_up(questions)
        tokens = sum(Request(question.messages).prompt_tokens() for question in missing.values())
        return Usage(len(missing), tokens, stored=len(readings))

    def _look_up(
        self, questions: Sequence[Question]
    ) -> tuple[list[bytes], dict[bytes, Reading], dict[bytes, Question]]:
        model, store = self._llm.signature, self._llm.store
        keys = [key_of("numbers", FORMAT_VERSION, model, q.messages, LEAD) for q in questions]
        stored = {key: _reading(row) for key, row in (store.get(keys) if store else {}).items()}
        return keys, stored, {k: q for k, q in zip(keys, questions, strict=True) if k not in stored}

    def _batches(self, prompts: "dict[bytes, Prompt]") -> Iterator[list[bytes]]:
        batch: list[bytes] = []
        for key, prompt in prompts.items():
            tokens = len(prompt.ids) + sum(len(prompts[other].ids) for other in batch)
            full = len(batch) == (self._llm.running.batch_size or BATCH_SIZE)
            if full or (batch and tokens > BATCH_TOKENS):
                yield batch
                batch = []
            batch.append(key)
        if batch:
            yield batch


def _entry(chances: Mapping[float, float]) -> list[Any]:
    fractions = ([value, chance] for value, chance in chances.items() if value % 1)
    return [*(chances.get(value, 0.0) for value in range(101)), *fractions]


def _reading(entry: Sequence[Any]) -> Reading:
    chances: dict[float, float] = dict([*enumerate(entry[:101]), *entry[101:]])
    return Reading(chances, sum(chances.values()))
