"""The options of `translate`. This module loads nothing heavy."""

import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Literal, get_args

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError, option
from mtgauge.core.options import changed, check_choices, check_ranges, make_lists, named_files
from mtgauge.models.options import LLMOptions, split_spec
from mtgauge.reranking.options import usual_metric
from mtgauge.scoring.options import LEXICAL, JudgeOptions, ReferenceFreeOptions

if TYPE_CHECKING:
    from mtgauge.scoring.custom import MetricLike
    from mtgauge.translating.protocol import Translator
    from mtgauge.translating.user_prompt import UserPrompt

StrategyName = Literal[
    "random", "quality", "similar", "document-random", "document-first", "history"
]
PoolFilter = Literal["similarity", "gauge", "rules"]
Route = Literal["threshold", "best", "missing"]
EngineKind = Literal["hosted-llm", "local-llm", "encoder-decoder", "command", "memory"]
"""The kinds of engine that have options of their own."""

PAPER_NAMES = dict(zip(("rr", "qr", "qs", "dr", "df", "dh"), get_args(StrategyName), strict=True))
USUAL_SHOTS = 5


@dataclass(frozen=True, kw_only=True)
class PromptOptions:
    window: int = 1
    """How many consecutive sentences of a document go in one request."""
    examples: str | None = None
    """random, quality, similar (the usual), document-random, document-first or history."""
    shots: int | None = None
    """How many examples a prompt shows. 5 with --pool or --examples, and else 0."""
    pool: Sequence[str] = ()
    """A bilingual file of examples; or files of sources, targets and, if any, document ids."""
    pool_filter: PoolFilter = "similarity"
    """What grades the pool's pairs after the rules: LaBSE similarity, gauge, or nothing more."""
    glossary: str | None = None
    """A file of terms and their translations. A prompt lists those that its text holds."""
    style: str | None = None
    """An instruction for every request, such as "Use the formal Sie."."""
    temperature: float = 0.0
    """The temperature of an LLM's first candidate."""
    seed: int = 0
    """Fixes the examples that are drawn, and an LLM's samples."""

    def __post_init__(self) -> None:
        ranges = {"window": (1, 1000), "shots": (0, 200), "seed": (0, 2**31)}
        check_ranges(self, {**ranges, "temperature": (0, 2)})
        make_lists(self, "pool")
        if self.examples:
            name = self.examples.lower()
            object.__setattr__(self, "examples", PAPER_NAMES.get(name, name))
        check_choices(self, examples=StrategyName, pool_filter=PoolFilter)
        if self.style and self.style.encode(errors="replace").decode() != self.style:
            raise InputError(f"{option('style')} is not valid Unicode. Set the terminal to UTF-8.")
        if len(self.pool) > 3:
            raise InputError(
                f"{option('pool')} takes one bilingual file, or sources, targets and ids."
            )
        if self.example_count and not self.pool and self.examples != "history":
            raise InputError(
                f"Examples come from a bilingual file. Name one with {option('pool')}."
            )

    @property
    def example_count(self) -> int:
        if self.shots is not None:
            return self.shots
        return USUAL_SHOTS if self.pool or self.examples else 0


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    beam: int | None = None
    """The beam of an encoder-decoder. The model's own, or else 4."""
    prefix: str | None = None
    """What an encoder-decoder reads before each text, in place of the usual for its family."""
    min_match: float = 100
    """The lowest match rate that a memory may use. A match below 100 is marked for review."""
    blank_lines: bool | None = None
    """Keep a program's segments apart with blank lines. On for apertium, which needs it."""

    def __post_init__(self) -> None:
        check_ranges(self, {"beam": (1, 64), "min_match": (0, 100)})


@dataclass(frozen=True, kw_only=True)
class RouteOptions:
    fallback: str | None = None
    """A second engine."""
    route: Route | None = None
    """Ask the fallback for low scores (threshold, the usual), for all (best) or for failures."""
    threshold: float | None = None
    """The score below which the fallback is asked. The first engine's median unless given."""
    best_of: int = 1
    """Keep the best of so many candidates: an engine's usual one, and sampled others."""
    mbr: bool = False
    """With --best-of, keep the candidate that agrees most with the others (minimum Bayes risk)."""
    fallback_base_url: str | None = None
    """The address of the fallback's service, if not that of --base-url."""
    fallback_api_key_env: str | None = None
    """The environment variable that holds that service's key."""

    def __post_init__(self) -> None:
        check_ranges(self, {"best_of": (1, 64)})
        check_choices(self, route=Route)
        if self.mbr and (self.best_of < 2 or self.fallback):
            raise InputError(
                f"{option('mbr', True)} compares one engine's candidates with each other. It needs "
                f"{option('best_of')}, and takes no {option('fallback')}."
            )
        if not self.fallback and (self.route or self.threshold is not None):
            raise InputError(f"Routing needs a second engine. Name it with {option('fallback')}.")
        if self.threshold is not None and self.route not in (None, "threshold"):
            raise InputError(f"{option('threshold')} has no part in {option('route', self.route)}.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"{option('threshold')} must be a number, not {self.threshold}.")

    @property
    def chooses(self) -> bool:
        """Whether a metric is needed to choose between translations."""
        return self.best_of > 1 or bool(self.fallback and self.route != "missing")


@dataclass(frozen=True, kw_only=True)
class TranslateOptions:
    """All that a run of `translate` is told, apart from its input and its output."""

    engine: "str | Translator"
    metric: "MetricLike | None"
    """The metric that chooses between translations. None is gauge, or chrF with `mbr`."""
    skip_check: Sequence[str]
    encoding: str | None
    """The encoding of the files that engines and options name, if it is not UTF-8."""
    prompting: PromptOptions
    engines: EngineOptions
    routing: RouteOptions
    models: ReferenceFreeOptions
    user_prompt: "UserPrompt | None" = None
    """The engines' own prompt. A run moves it here from `models`, unless it is the judge's."""

    @property
    def skipped(self) -> frozenset[str]:
        return CheckOptions(skip_check=self.skip_check).skipped

    @property
    def sample_seeds(self) -> range:
        """One seed for each of the sampled candidates that `best_of` adds to the usual one."""
        return range(self.prompting.seed + 1, self.prompting.seed + self.routing.best_of)

    @property
    def files(self) -> list[str | None]:
        """The files that these options tell a run to read, which no output may replace."""
        prompt = self.user_prompt.path if self.user_prompt else None
        return [*self.prompting.pool, self.prompting.glossary, prompt, *named_files(self.models)]


def refuse_unused(
    options: TranslateOptions, kinds: Collection[EngineKind], always_scores: bool = False
) -> None:
    """Refuse an option that nothing in a run with these kinds of engine reads.

    A user would otherwise believe that it had an effect. With `always_scores`, the run uses its
    metric whatever the routing.
    """
    prompting, routing, models = options.prompting, options.routing, options.models
    chosen = options.metric or usual_metric(routing.mbr)
    chooses = routing.chooses or always_scores
    named_metric = chooses and isinstance(chosen, str | os.PathLike)
    metric = str(chosen).lower() if named_metric and str(chosen).lower() not in LEXICAL else ""
    judge = models.llm if metric == "judge" else None
    first_hosted, second_hosted, judge_hosted = (
        split_spec(spec)[0] == "openai" for spec in (options.engine, routing.fallback, judge)
    )
    shares_service = second_hosted and routing.fallback_base_url in (None, models.base_url)
    prompted, seq2seq = "hosted-llm" in kinds or "local-llm" in kinds, "encoder-decoder" in kinds
    grades_pool = prompted and prompting.pool and prompting.pool_filter != "rules"
    runs_here = seq2seq or "local-llm" in kinds or grades_pool or (metric and not judge_hosted)
    connection = {field.name for field in fields(LLMOptions)}
    # Each row has some options, whether the run reads them, and what they are for.
    rows: list[tuple[str, object, str]] = [
        ("window examples shots pool style temperature", prompted, "an engine that is an LLM"),
        ("seed", prompted or (seq2seq and routing.best_of > 1),
         f"an LLM, or an encoder-decoder with {option('best_of')}"),
        ("pool_filter", prompted and prompting.pool,
         f"an LLM's examples, which {option('pool')} gives"),
        ("beam prefix", seq2seq, "an hf: engine that is an encoder-decoder"),
        ("min_match", "memory" in kinds, "a memory: engine"),
        ("blank_lines", "command" in kinds, "a command: engine"),
        ("token_budget reasoning_tokens", prompted or judge, "an LLM"),
        ("concurrency retries timeout reasoning_effort", "hosted-llm" in kinds or judge_hosted,
         "an openai: model"),
        ("base_url api_key_env", first_hosted or judge_hosted or shares_service,
         f"an openai: model that has no {option('fallback_base_url')}"),
        ("fallback_base_url fallback_api_key_env", second_hosted,
         f"an openai: model as the {option('fallback')}"),
        ("device precision batch_size", runs_here, "a model that runs here"),
        ("base", metric or prompted,
         "a model that runs here, or the LaBSE that checks an LLM's replies"),
        ("metric", chooses,
         f"choosing between translations, with {option('best_of')} or a {option('route')} other "
         "than missing"),
        ("comet_layer_mix comet_truncate", metric not in ("", "gauge", "gauge-fast", "judge"),
         "a COMET model that chooses between translations"),
        (" ".join(f.name for f in fields(JudgeOptions) if f.name not in connection), judge,
         f"the judge, which runs only where {option('metric', 'judge')} chooses between "
         "translations"),
    ]  # fmt: skip
    changes = changed(prompting, options.engines, routing, models)
    given = {name for name, value in changes.items() if value != []}
    if options.metric not in (None, "gauge"):
        given.add("metric")
    if options.user_prompt and not prompted:
        raise InputError(
            f"{option('prompt')} has no effect here: it is for an engine that is an LLM."
        )
    for names, is_read, purpose in rows:
        for name in names.split():
            if name in given and not is_read:
                hint = " An engine's prompt holds no {translation}." if name == "prompt" else ""
                raise InputError(f"{option(name)} has no effect here: it is for {purpose}.{hint}")
