"""From a SPEC to its translator. Each branch imports its own engine."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from mtgauge.api.translate import unused
from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import Checks, run_checks
from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair
from mtgauge.llm.usage import Meter
from mtgauge.scorers.options import MetricOptions
from mtgauge.segments import Flag, Segment
from mtgauge.store import Store
from mtgauge.translators.checked import Checked, output_flags
from mtgauge.translators.options import EngineOptions, PromptOptions
from mtgauge.translators.protocol import Translator

if TYPE_CHECKING:
    from mtgauge.checks.glossary import Glossary
    from mtgauge.retrieval.embeddings import Embedder
    from mtgauge.translators.examples.strategies import Candidates, Pools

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
            from mtgauge.translators.existing import Existing

            self.files.append(rest)
            existing = Existing(name, InputFile(rest, self._encoding), self._count)
            return [Checked(existing, self.find_flags)]
        if kind == "memory":
            from mtgauge.api.translate.pools import PoolFiles
            from mtgauge.translators.memory import Memory

            self.files.append(rest)
            self.parts.add(unused.MEMORY)
            self.checks.append(pools := PoolFiles([rest], self._running.cache, self._encoding))
            return [Memory(name, pools, self._options.min_match, self.find_flags)]
        if kind == "command":
            from mtgauge.translators.command import Command
            from mtgauge.translators.linewise import Linewise

            self.parts.add(unused.COMMAND)
            program = Linewise(name, Command(rest, self._options.blank_lines))
            return [Checked(program, self.find_flags)]
        self.parts.add(unused.LOCAL_MODEL if kind == "hf" else unused.SERVICE)
        neural = self._encoder_decoders(rest, name, candidates) if kind == "hf" else None
        return neural or self._prompted(spec, name, candidates, service)

    def _encoder_decoders(self, model: str, name: str, candidates: int) -> list[Translator] | None:
        from mtgauge.translators.seq2seq.checkpoint import find_encoder_decoder

        if not (checkpoint := find_encoder_decoder(model)):
            return None
        from mtgauge.translators.linewise import Linewise
        from mtgauge.translators.seq2seq.engine import Seq2Seq, Seq2SeqLines

        shared = Seq2Seq(checkpoint, self._options, self._running, self.store)
        self.checks.append(shared.direction)
        seeds = [None, *(self._prompting.seed + n for n in range(1, candidates))]
        self.parts |= {unused.ENCODER_DECODER, *([unused.SAMPLER] if candidates > 1 else [])}
        return [Checked(Linewise(name, Seq2SeqLines(shared, s)), self.find_flags) for s in seeds]

    def _prompted(
        self, spec: str, name: str, candidates: int, service: MetricOptions
    ) -> list[Translator]:
        from mtgauge.llm.spec import make_llm
        from mtgauge.translators.prompted.meaning import Meaning
        from mtgauge.translators.prompted.prompt import Prompter
        from mtgauge.translators.prompted.translator import Prompted

        how, llm = self._prompting, make_llm(spec, service, service, self.store, self.meter)
        self.parts |= {unused.PROMPTED, unused.SAMPLER, unused.LLM}
        if how.pool:
            self.parts.add(unused.EXAMPLES)
        if how.pool and how.pool_filter != "rules":
            self.parts.add(unused.LOCAL_MODEL)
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
        from mtgauge.translators.examples import strategies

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
        from mtgauge.retrieval.embeddings import Embedder

        return Embedder(self._running.threads, self._running.base)

    @cached_property
    def _pools(self) -> "Pools":
        from mtgauge.api.translate.pools import PoolFiles
        from mtgauge.scorers.registry import make_scorer
        from mtgauge.translators.examples import grades

        self.checks.append(
            files := PoolFiles(self._prompting.pool, self._running.cache, self._encoding)
        )
        grader = grades.RULES_ALONE
        if self._prompting.pool_filter == "similarity":
            grader = grades.by_similarity(self._embedder)
        elif self._prompting.pool_filter == "gauge":
            grader = grades.by_metric(make_scorer("gauge", self._running, None))
        return cache(lambda pair: grades.GradedPool(files(pair), grader))
