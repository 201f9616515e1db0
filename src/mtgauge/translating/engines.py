"""Makes a translator from its SPEC, such as `openai:MODEL`, and imports only that engine."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from mtgauge.checks.options import CheckOptions
from mtgauge.checks.run import Checks
from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Flag, Segment, errors_among
from mtgauge.formats.inputs import Input
from mtgauge.formats.text import InputFile
from mtgauge.models.llm.protocol import Meter
from mtgauge.models.options import LLMOptions, split_spec
from mtgauge.translating.checks import Checked, output_flags
from mtgauge.translating.linewise import Command, Linewise
from mtgauge.translating.options import EngineKind, TranslateOptions
from mtgauge.translating.protocol import Translator

if TYPE_CHECKING:
    from mtgauge.models.embeddings import Embedder
    from mtgauge.translating.pools import PoolFiles, Pools
    from mtgauge.translating.prompted.translator import LLMTranslator

SAMPLING_TEMPERATURE = 0.7


class Engines:
    """Makes the engines of one run, which share its checks, store, token budget and examples.

    An engine comes as a list of translators, one for each candidate that `best_of` asks for. One
    that cannot sample gives a single translator. Each gives its translations with their flags.
    """

    def __init__(
        self, options: TranslateOptions, segments: Input, meter: Meter | None = None
    ) -> None:
        """`segments` are those to translate. `meter` is a budget that something else shares."""
        self._options, self._count = options, len(segments)
        checks = Checks(
            CheckOptions(
                glossary=options.prompting.glossary,
                glossary_encoding=options.encoding,
                skip_check=options.skip_check,
            )
        )
        self._glossary, self._standard_flags = checks.glossary, checks.for_input(segments)
        self._pair_checks: list[Callable[[Pair], object]] = []
        self.store = Store() if options.models.cache else None
        self.meter = meter or Meter(options.models.token_budget)
        self.kinds: set[EngineKind] = set()
        self.files: list[str] = []
        """The files that the SPECs name."""
        self.llms: list[LLMTranslator] = []
        """The translators that send requests, each of which can estimate them for a dry run."""

    def first(self) -> list[Translator]:
        engine = self._options.engine
        return self._make(engine, _public_name(engine), self._options.models)

    def fallback(self) -> list[Translator]:
        """Return the translators of the second engine, or none if the run has no such engine."""
        routing, service = self._options.routing, self._options.models
        if not routing.fallback:
            return []
        name = _public_name(routing.fallback)
        if name == _public_name(self._options.engine):
            name += " (fallback)"
        address, key = routing.fallback_base_url, routing.fallback_api_key_env
        if address and address != service.base_url:  # One service's key is never sent to another.
            service = replace(service, base_url=address, api_key_env=key)
        elif key is not None:
            service = replace(service, api_key_env=key)
        return self._make(routing.fallback, name, service)

    def check_pair(self, pair: Pair) -> None:
        """Refuse a direction that an engine, a pool or the glossary cannot serve."""
        for check in self._pair_checks:
            check(pair)
        if self._glossary:
            self._glossary.index(pair)

    def find_flags(self, segment: Segment) -> tuple[Flag, ...]:
        """Return the errors in an engine's translation. Style is no cause to retry or to fail."""
        return (*errors_among(self._standard_flags(segment)), *output_flags(segment))

    def _make(self, engine: str | Translator, name: str, service: LLMOptions) -> list[Translator]:
        if not isinstance(engine, str):
            return [Checked(engine, self.find_flags)]
        kind, argument = split_spec(engine)
        match kind if argument else None:
            case "file":
                from mtgauge.translating.memory import ExistingOutput

                self.files.append(argument)
                lines = ExistingOutput(
                    name, InputFile(argument, self._options.encoding), self._count
                )
                return [Checked(lines, self.find_flags)]
            case "memory":
                from mtgauge.translating.memory import Memory

                self.kinds.add("memory")
                self.files.append(argument)
                min_match = self._options.engines.min_match
                return [Memory(name, self._pool_files(argument), min_match, self.find_flags)]
            case "command":
                self.kinds.add("command")
                command = Command(argument, self._options.engines.blank_lines)
                return [Checked(Linewise(name, command), self.find_flags)]
            case "hf" if translators := self._encoder_decoder(argument, name):
                self.kinds.add("encoder-decoder")
                return translators
            case "hf" | "openai":
                self.kinds.add("local-llm" if kind == "hf" else "hosted-llm")
                return self._llm(engine, name, service)
        raise InputError(
            f"'{name}' names no engine. Write openai:MODEL, hf:REPO_OR_FOLDER, "
            "command:PROGRAM, memory:FILE or file:PATH."
        )

    def _encoder_decoder(self, model: str, name: str) -> list[Translator]:
        """Return no translator for a model of another kind."""
        from mtgauge.translating.seq2seq.files import find_encoder_decoder

        if not (files := find_encoder_decoder(model)):
            return []
        from mtgauge.translating.seq2seq.engine import Seq2Seq, Seq2SeqLines

        options = self._options
        shared = Seq2Seq(files, options.engines, options.models, self.store)
        self._pair_checks.append(shared.direction)
        return [
            Checked(Linewise(name, Seq2SeqLines(shared, seed)), self.find_flags)
            for seed in (None, *options.sample_seeds)
        ]

    def _llm(self, spec: str, name: str, service: LLMOptions) -> list[Translator]:
        from mtgauge.models.llm.spec import make_llm
        from mtgauge.translating.examples import make_strategy
        from mtgauge.translating.prompted.prompt import Prompter
        from mtgauge.translating.prompted.refusals import MeaningCheck
        from mtgauge.translating.prompted.translator import LLMTranslator

        options, prompting = self._options, self._options.prompting
        llm = make_llm(spec, service, options.models, self.store, self.meter)
        meaning = MeaningCheck(lambda: self._embedder, self.store)
        usual = Prompter(
            prompting.style,
            self._glossary,
            prompting.temperature,
            prompting.seed,
            options.user_prompt,
        )
        sampling = replace(usual, temperature=prompting.temperature or SAMPLING_TEMPERATURE)
        pools = self._pools if prompting.pool and prompting.example_count else None
        translators = [
            LLMTranslator(
                name=name,
                llm=llm,
                prompter=prompter,
                strategy=make_strategy(prompting, pools, lambda: self._embedder),
                shots=prompting.example_count,
                window_size=prompting.window,
                batch_size=16 * service.concurrency,
                find_flags=self.find_flags,
                skipped=options.skipped,
                meaning=meaning,
                store=self.store,
            )
            for prompter in (usual, *(replace(sampling, seed=s) for s in options.sample_seeds))
        ]
        self.llms += translators
        return [*translators]

    def _pool_files(self, *paths: str) -> "PoolFiles":
        from mtgauge.translating.pools import PoolFiles

        files = PoolFiles(paths, self._options.models.cache, self._options.encoding)
        self._pair_checks.append(files)
        return files

    @cached_property
    def _pools(self) -> "Pools":
        from mtgauge.scoring.options import MetricOptions
        from mtgauge.scoring.registry import make_scorer
        from mtgauge.translating import pools

        files, grader = self._pool_files(*self._options.prompting.pool), pools.RULES_ALONE
        if self._options.prompting.pool_filter == "similarity":
            grader = pools.by_similarity(self._embedder)
        elif self._options.prompting.pool_filter == "gauge":
            scoring = MetricOptions(**vars(self._options.models))
            grader = pools.by_metric(make_scorer("gauge", scoring, None))
        return cache(lambda pair: pools.GradedPool(files(pair), grader))

    @cached_property
    def _embedder(self) -> "Embedder":
        from mtgauge.models.embeddings import Embedder

        return Embedder(self._options.models.threads, self._options.models.base)


def _public_name(engine: object) -> str:
    """Name an engine for the output, without a command's arguments, which may hold a key."""
    kind, colon, argument = str(engine).strip().partition(":")
    if kind.strip().lower() == "command":
        argument = "".join(argument.split()[:1])
    return kind + colon + argument
