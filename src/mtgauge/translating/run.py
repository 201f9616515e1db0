"""`mtgauge.translate`: a translation for each segment, from one engine or the better of two."""

import logging
import math
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, overload

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.options import check_keywords, take
from mtgauge.core.segments import Progress, Segment
from mtgauge.core.text import is_blank
from mtgauge.formats.bilingual.content import UnitSegment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import Texts, as_input
from mtgauge.models.llm.protocol import Usage
from mtgauge.scoring.custom import MetricLike, as_scorer
from mtgauge.scoring.options import MetricOptions, ReferenceFreeOptions
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.registry import make_scorer
from mtgauge.translating import engines as unused
from mtgauge.translating.checked import Checked
from mtgauge.translating.engines import Engines
from mtgauge.translating.options import EngineOptions, PromptOptions, RouteOptions
from mtgauge.translating.output import translation_output, write_output
from mtgauge.translating.protocol import Source, Translation, Translator
from mtgauge.translating.routed import BestOf, Routed, Scored

log = logging.getLogger(__name__)


class Translations(list[Translation]):
    """One `Translation` a segment, in input order. `usage` is what the run's LLMs spent."""

    usage = Usage()

    @property
    def texts(self) -> list[str | None]:
        """None for a segment that failed. A text whose `Translation` has notes needs review."""
        return [translation.text for translation in self]

    @property
    def engines(self) -> list[str | None]:
        return [translation.engine for translation in self]


@overload
def translate(
    sources: Texts | Input, *, engine: str | Translator, dry_run: Literal[True], **options: Any
) -> dict[str, int]: ...
@overload
def translate(
    sources: Texts | Input,
    *,
    engine: str | Translator,
    dry_run: Literal[False] = False,
    **options: Any,
) -> Translations: ...
def translate(
    sources: Texts | Input,
    *,
    engine: str | Translator,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    metric: MetricLike = "gauge",
    skip_check: Sequence[str] = (),
    output: PathLike | None = None,
    format: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Translations | dict[str, int]:
    """Translate each source; of an XLIFF, TMX or PO file, each one that has no translation.

    `engine` and `fallback` are SPECs or `Translator`s, and `metric` chooses between them.
    `options` are the command's, such as `window=8` or `pool="memory.tmx"`. `output` also
    writes a file. `dry_run` gives the counts of requests and tokens, and sends nothing.
    """
    kinds = PromptOptions, EngineOptions, RouteOptions, ReferenceFreeOptions
    check_keywords(translate, options, *kinds)
    segments = as_input(sources, pair=pair, documents=documents)
    segments = replace(segments, encoding=encoding or segments.encoding)
    run = Run(segments, engine, metric, skip_check=skip_check, **options)
    if format and output is None:
        raise InputError("format has no effect here: it is for the file that output names.")
    destination, form = translation_output(run, output, format)
    if dry_run:
        return run.plan()
    translations = Translations()

    def kept() -> Iterator[tuple[Segment, Translation]]:
        for segment, translation in run.stream(progress):
            translations.append(translation)
            yield segment, translation

    if output is None:
        deque(kept(), maxlen=0)
    else:
        for message in write_output(run, kept(), destination, form):
            log.warning("%s", message)
    translations.usage = run.usage
    if marked := [n for n, one in enumerate(translations) if one.text is not None and one.notes]:
        first = " ".join(translations[marked[0]].notes)
        message = "%d of the translations need review; see their notes. Segment %d: %s"
        log.warning(message, len(marked), marked[0], first)
    return translations


# One run of `translate`: its engines, routed and checked against its input.


class Run:
    """Making one checks the input and the options; nothing is translated until `stream`."""

    def __init__(
        self, segments: Input, engine: str | Translator, metric: MetricLike, **options: Any
    ) -> None:
        prompting, own = take(PromptOptions, options), take(EngineOptions, options)
        self.routing = routing = take(RouteOptions, options)
        checking = CheckOptions(skip_check=options.pop("skip_check", ()))
        running = MetricOptions(**options)
        self.whole, self.segments = segments, _to_translate(segments)
        pairs = dict.fromkeys(source.pair for source in self._sources())
        self._engines = engines = Engines(
            prompting, own, running, checking, self.segments, segments.encoding
        )

        self._first = self._make(engine, _name(engine), running)
        self._second: list[Translator] = []
        if routing.fallback:
            name = _name(routing.fallback)
            name += " (fallback)" * (name == _name(engine))
            service = _fallback_service(routing, running)
            self._second = self._make(routing.fallback, name, service)
        if routing.best_of > max(len(self._first), len(self._second)):
            raise InputError("--best-of needs an engine that can sample: openai: or hf:.")
        self.has_memory = unused.MEMORY in engines.parts
        self.files = [*engines.files, running.prompt, running.judge_examples]
        """What the run reads besides its input."""
        self.asks_llm = any(hasattr(one, "estimate") for one in self._first + self._second)

        chooses = routing.best_of > 1 or (routing.fallback and routing.route != "missing")
        self.scorer = _chooser(metric, running, checking, engines) if chooses else None
        self._judge = self.scorer if self.scorer and self.scorer.usage is not None else None
        self.asks_llm |= self._judge is not None
        given = unused.changed(prompting, own, routing, running)
        if metric != "gauge":
            given.add("metric")
        unused.refuse_unused(given, engines.parts | self._parts(engine, metric, running))
        for pair in pairs:
            for check in [*engines.checks, *([engines.glossary.index] if engines.glossary else [])]:
                check(pair)

    @property
    def usage(self) -> Usage:
        """What the engines' LLMs and a judge have spent so far."""
        return self._engines.meter.usage

    def stream(self, progress: Progress | None = None) -> Iterator[tuple[Segment, Translation]]:
        """Each of `segments` with its translation. A blank one stays as it is."""
        if self._judge:  # Its trial comes first, so that nothing is paid for if that fails.
            _ = self._judge.signature
        translations = self._translator().translate(self._sources())
        if progress:
            progress(0, len(self.segments))
        for done, segment in enumerate(self.segments, 1):
            result = Translation(segment.source) if is_blank(segment.source) else next(translations)
            if progress:
                progress(done, len(self.segments))
            yield segment, result

    def plan(self) -> dict[str, int]:
        """What a run would ask of LLMs, with every segment routed and no reply faulty."""
        usage = Usage()
        # For a judge, each source stands in for its translations, which do not exist yet.
        if self._judge:
            judging = self._judge.estimate(s.with_translation(s.text) for s in self._sources())
            usage = sum([judging] * len(self._first + self._second), usage)
        for translator in self._first + self._second:
            if estimate := getattr(translator, "estimate", None):
                usage += estimate(self._sources())
        return {"segments": len(self.segments), **usage.as_plan()}

    def _parts(self, engine: object, metric: object, running: MetricOptions) -> set[str]:
        """What reads options besides the engines themselves, as `unused` names it."""
        routing = self.routing
        chooser = (
            str(metric).lower() if self.scorer and isinstance(metric, str | os.PathLike) else ""
        )
        judge = running.llm if chooser == "judge" else None
        second = _is_service(routing.fallback)
        shares_address = second and routing.fallback_base_url in (None, running.base_url)
        parts = {
            unused.CHOICE: self.scorer,
            unused.JUDGE: judge,
            unused.LLM: judge,
            unused.COMET: chooser not in ("", "gauge", "judge"),
            unused.LOCAL_MODEL: chooser and not _is_service(judge),
            unused.ENCODER: chooser or unused.PROMPTED in self._engines.parts,
            unused.SERVICE: _is_service(judge),
            unused.FIRST_SERVICE: _is_service(engine) or _is_service(judge) or shares_address,
            unused.SECOND_SERVICE: second,
        }
        return {part for part, present in parts.items() if present}

    def _make(self, engine: str | Translator, name: str, how: MetricOptions) -> list[Translator]:
        if not isinstance(engine, str):
            return [Checked(engine, self._engines.find_flags)]
        return self._engines.make(engine, name, self.routing.best_of, how)

    def _translator(self) -> Translator:
        def one_of(candidates: list[Translator]) -> Translator:
            if self.scorer is None:
                return candidates[0]
            return BestOf([Scored(candidate, self.scorer) for candidate in candidates])

        if not self._second:
            return one_of(self._first)
        ends = {"best": math.inf, "missing": -math.inf}
        threshold = ends.get(self.routing.route or "", self.routing.threshold)
        return Routed(one_of(self._first), one_of(self._second), threshold)

    def _sources(self) -> Iterator[Source]:
        for number, segment in enumerate(self.segments):
            if is_blank(segment.source):
                continue
            if not segment.pair:
                raise InputError(f"{segment.place} has no language pair. Give it, as in -l en-de.")
            note = _note(segment) if self.whole.localisation else ""
            yield Source(number, segment.source, segment.pair, segment.document, note, segment)


def _is_service(spec: object) -> bool:
    return isinstance(spec, str) and spec.partition(":")[0].strip().lower() == "openai"


def _fallback_service(routing: RouteOptions, running: MetricOptions) -> MetricOptions:
    """The key that one service gets is not for another."""
    address, key = routing.fallback_base_url, routing.fallback_api_key_env
    if not address or address == running.base_url:
        return running if key is None else replace(running, api_key_env=key)
    return replace(running, base_url=address, api_key_env=key)


def _chooser(
    metric: MetricLike, options: MetricOptions, checking: CheckOptions, engines: Engines
) -> Scorer:
    """A judge shares the engines' budget."""
    if isinstance(metric, str | os.PathLike):
        scorer = make_scorer(str(metric), options, engines.store, checking.skipped, engines.meter)
    else:
        scorer = as_scorer(metric)
    if scorer.metric.needs - {"source", "translation"} or not scorer.metric.higher_is_better:
        raise InputError(
            f"{scorer.metric.name} cannot choose a translation. That takes a metric of single "
            "segments that needs no reference: gauge, judge or cometkiwi."
        )
    return scorer


def _name(engine: object) -> str:
    """For the output. A command's arguments are left out, as they may hold a key."""
    kind, colon, rest = str(engine).strip().partition(":")
    return kind + colon + ("".join(rest.split()[:1]) if kind.strip().lower() == "command" else rest)


def _to_translate(segments: Input) -> Input:
    if "source" not in segments.roles:
        raise InputError(f"{segments.name} has no sources. Give them with -s.")
    return segments.localisation.untranslated if segments.localisation else segments


def _note(segment: Segment) -> str:
    """A localisation file's context and comments, and which counts a plural form is for."""
    parts = [segment.fields.get(name) for name in ("context", "note")]
    if isinstance(segment, UnitSegment) and (counts := segment.counts):
        parts.append(f"the plural form for counts such as {', '.join(map(str, counts))}")
    return "; ".join(filter(None, parts))
