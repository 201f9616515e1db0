"""From a SPEC to its translator. Each branch imports its own engine."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import run_checks
from mtgauge.checks.run import Checks
from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Flag, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.text import InputFile
from mtgauge.models.llm.options import LLMOptions
from mtgauge.models.llm.protocol import Meter
from mtgauge.scoring.options import JudgeOptions, MetricOptions
from mtgauge.translating.checked import Checked, output_flags
from mtgauge.translating.options import EngineOptions, PromptOptions
from mtgauge.translating.protocol import Translator

if TYPE_CHECKING:
    from mtgauge.checks.glossary import Glossary
    from mtgauge.models.embeddings import Embedder
    from mtgauge.translating.examples import Candidates, Pools


# Refuses an option that nothing in a run reads, lest a user believe that it had an effect.


PROMPTED = "an engine that is an LLM"
SAMPLER = "an LLM, or an encoder-decoder with --best-of"
EXAMPLES = "an LLM's examples, which --pool gives"
ENCODER_DECODER = "an hf: engine that is an encoder-decoder"
MEMORY = "a memory: engine"
COMMAND = "a command: engine"
LLM = "an LLM"
SERVICE = "an openai: model"
FIRST_SERVICE = "an openai: model that has no --fallback-base-url"
SECOND_SERVICE = "an openai: model as the --fallback"
LOCAL_MODEL = "a model that runs here"
ENCODER = "a model that runs here, or the LaBSE that checks an LLM's replies"
CHOICE = "choosing between translations, with --best-of or a --route other than missing"
COMET = "a COMET model that chooses between translations"
JUDGE = "the judge, which runs only where -m judge chooses between translations"

_CONNECTION = {field.name for field in fields(LLMOptions)}
_OPTIONS: Mapping[str, Iterable[str]] = {
    PROMPTED: ("window", "examples", "shots", "pool", "style", "temperature"),
    SAMPLER: ("seed",),
    EXAMPLES: ("pool_filter",),
    ENCODER_DECODER: ("beam", "prefix"),
    MEMORY: ("min_match",),
    COMMAND: ("blank_lines",),
    LLM: ("token_budget", "reasoning_tokens"),
    SERVICE: ("concurrency", "retries", "timeout", "reasoning_effort"),
    FIRST_SERVICE: ("base_url", "api_key_env"),
    SECOND_SERVICE: ("fallback_base_url", "fallback_api_key_env"),
    LOCAL_MODEL: ("device", "precision", "batch_size"),
    ENCODER: ("base",),
    CHOICE: ("metric",),
    COMET: ("comet_layer_mix", "comet_truncate"),
    JUDGE: [field.name for field in fields(JudgeOptions) if field.name not in _CONNECTION],
}
"""The options that each part of a run reads. A part is named as messages name it."""


def changed(*options: Any) -> set[str]:
    """The names of these dataclasses' fields that do not hold their defaults."""
    return {
        field.name
        for one in options
        for field in fields(one)
        if getattr(one, field.name) not in (field.default, [])
    }


def refuse_unused(given: Collection[str], parts: Collection[str]) -> None:
    """Raises `InputError` for a given option that none of the run's `parts` reads."""
    for part, names in _OPTIONS.items():
        for name in names:
            if name in given and part not in parts:
                advice = " --style adds to an engine's prompt." if name == "prompt" else ""
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} has no effect here: it is for {part}.{advice}")


KINDS = ("openai", "hf", "command", "memory", "file")
SAMPLING_TEMPERATURE = 0.7


class Engines:
    """Makes the engines of one run, which share its store, budget, glossary and pool."""

    def __init__(
        self,
        prompting: PromptOptions,
        options: EngineOptions,
        running: MetricOptions,
        checking: CheckOptions,
        segments: Input,
        encoding: str | None,
    ) -> None:
        """`segments` are those to translate. `encoding` is for files that are not in UTF-8."""
        self._prompting, self._options, self._running = prompting, options, running
        self._count, self._encoding = len(segments), encoding
        self._skipped, self._standard_flags = checking.skipped, Checks(checking).for_input(segments)
        self.store = Store() if running.cache else None
        self.meter = Meter(running.token_budget)
        self.files = [*prompting.pool, prompting.glossary]
        self.parts: set[str] = set()
        """What the engines are made of, as `unused` names it."""
        self.checks: list[Callable[[Pair], object]] = []
        """Each refuses a direction that its engine cannot serve, before any engine starts."""

    @cached_property
    def glossary(self) -> "Glossary | None":
        if not self._prompting.glossary:
            return None
        from mtgauge.checks.glossary import read_glossary

        return read_glossary(self._prompting.glossary, encoding=self._encoding)

    def find_flags(self, segment: Segment) -> tuple[Flag, ...]:
        """What is wrong with an engine's translation."""
        terms = run_checks([self.glossary.check] if self.glossary else [], segment)
        return (*self._standard_flags(segment), *terms, *output_flags(segment))

    def make(
        self, spec: str, name: str, candidates: int, service: MetricOptions
    ) -> list[Translator]:
        """The engine, and as many more as give sampled candidates, if it can sample."""
        kind, _, rest = (part.strip() for part in spec.partition(":"))
        if (kind := kind.lower()) not in KINDS or not rest:
            raise InputError(
                f"'{name}' names no engine. Write openai:MODEL, hf:REPO_OR_FOLDER, "
                "command:PROGRAM, memory:FILE or file:PATH."
            )
        if kind == "file":
            from mtgauge.translating.memory import Existing

            self.files.append(rest)
            existing = Existing(name, InputFile(rest, self._encoding), self._count)
            return [Checked(existing, self.find_flags)]
        if kind == "memory":
            from mtgauge.translating.examples import PoolFiles
            from mtgauge.translating.memory import Memory

            self.files.append(rest)
            self.parts.add(MEMORY)
            self.checks.append(pools := PoolFiles([rest], self._running.cache, self._encoding))
            return [Memory(name, pools, self._options.min_match, self.find_flags)]
        if kind == "command":
            from mtgauge.translating.linewise import Command, Linewise

            self.parts.add(COMMAND)
            program = Linewise(name, Command(rest, self._options.blank_lines))
            return [Checked(program, self.find_flags)]
        self.parts.add(LOCAL_MODEL if kind == "hf" else SERVICE)
        neural = self._encoder_decoders(rest, name, candidates) if kind == "hf" else None
        return neural or self._prompted(spec, name, candidates, service)

    def _encoder_decoders(self, model: str, name: str, candidates: int) -> list[Translator] | None:
        from mtgauge.translating.seq2seq.checkpoint import find_encoder_decoder

        if not (checkpoint := find_encoder_decoder(model)):
            return None
        from mtgauge.translating.linewise import Linewise
        from mtgauge.translating.seq2seq.engine import Seq2Seq, Seq2SeqLines

        shared = Seq2Seq(checkpoint, self._options, self._running, self.store)
        self.checks.append(shared.direction)
        seeds = [None, *(self._prompting.seed + n for n in range(1, candidates))]
        self.parts |= {ENCODER_DECODER, *([SAMPLER] if candidates > 1 else [])}
        return [Checked(Linewise(name, Seq2SeqLines(shared, s)), self.find_flags) for s in seeds]

    def _prompted(
        self, spec: str, name: str, candidates: int, service: MetricOptions
    ) -> list[Translator]:
        from mtgauge.models.llm.spec import make_llm
        from mtgauge.translating.prompted.prompt import Prompter
        from mtgauge.translating.prompted.replies import Meaning
        from mtgauge.translating.prompted.translator import Prompted

        how, llm = self._prompting, make_llm(spec, service, service, self.store, self.meter)
        self.parts |= {PROMPTED, SAMPLER, LLM}
        if how.pool:
            self.parts.add(EXAMPLES)
        if how.pool and how.pool_filter != "rules":
            self.parts.add(LOCAL_MODEL)
        meaning = Meaning(lambda: self._embedder, self.store)
        first = Prompter(how.style, self.glossary, how.temperature, how.seed)
        warm = how.temperature or SAMPLING_TEMPERATURE
        others = (replace(first, temperature=warm, seed=how.seed + n) for n in range(1, candidates))
        return [
            Prompted(
                name,
                llm,
                prompter,
                self.find_flags,
                meaning,
                skipped=self._skipped,
                window=how.window,
                examples=self._examples() if how.example_count else None,
                shots=how.example_count,
                wave=16 * service.concurrency,
                store=self.store,
            )
            for prompter in (first, *others)
        ]

    def _examples(self) -> "Candidates":
        from mtgauge.translating import examples as strategies

        how = self._prompting
        match how.examples or "similar":
            case "random":
                return strategies.at_random(self._pools, how.seed)
            case "quality":
                return strategies.by_quality(self._pools, how.seed)
            case "document-random":
                return strategies.across_documents(self._pools, how.seed)
            case "document-first":
                return strategies.document_start(self._pools, how.seed, how.example_count)
            case "history":
                first = strategies.by_quality(self._pools, how.seed) if how.pool else None
                return strategies.History(first, how.seed, how.example_count)
        reranker = None if how.pool_filter == "rules" else self._embedder
        return strategies.by_likeness(self._pools, how.seed, reranker)

    @cached_property
    def _embedder(self) -> "Embedder":
        from mtgauge.models.embeddings import Embedder

        return Embedder(self._running.threads, self._running.base)

    @cached_property
    def _pools(self) -> "Pools":
        from mtgauge.scoring.registry import make_scorer
        from mtgauge.translating import examples as grades
        from mtgauge.translating.examples import PoolFiles

        self.checks.append(
            files := PoolFiles(self._prompting.pool, self._running.cache, self._encoding)
        )
        grader = grades.RULES_ALONE
        if self._prompting.pool_filter == "similarity":
            grader = grades.by_similarity(self._embedder)
        elif self._prompting.pool_filter == "gauge":
            grader = grades.by_metric(make_scorer("gauge", self._running, None))
        return cache(lambda pair: grades.GradedPool(files(pair), grader))
