"""Asks an engine about the segments that triage sends to review, and keeps what is better."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Progress, Result, Score, Segment, chunked
from mtgauge.core.text import is_blank
from mtgauge.fixing.changes import Change
from mtgauge.fixing.options import MARGIN, FixOptions
from mtgauge.formats.bilingual.content import BrokenCodes, UnitSegment
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import identifier
from mtgauge.formats.revise import with_text
from mtgauge.models.llm.protocol import Meter, Usage
from mtgauge.scoring.custom import Column
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.registry import make_scorer
from mtgauge.translating.engines import Engines
from mtgauge.translating.options import (
    PromptOptions,
    RouteOptions,
    TranslateOptions,
    refuse_unused,
)
from mtgauge.translating.protocol import Source, Translation, pair_of, with_sources
from mtgauge.translating.run import context_of
from mtgauge.triaging.run import Triage

CHUNK = 128
MOST_SPANS = 10
JUDGE = "judge"


class Repairer:
    """It holds one run's triage and engine. Making one checks the input, and pays for nothing."""

    def __init__(self, segments: Input, options: FixOptions, progress: Progress | None) -> None:
        repair, self._options = options.repair, options
        self._meter = Meter(options.models.token_budget)
        triage = Triage(
            *(options.policy, repair.threshold, options.metric, None),
            *(repair.cascade, repair.cascade_budget),
            *(MetricOptions(**vars(options.models)), options.checks),
        )
        evaluator = triage.stages.evaluator
        self.metric = metric = evaluator.metrics[0]
        if isinstance(evaluator.scorers[0], Column) or "document" in metric.needs:
            raise InputError(
                f"A repair is judged by its own score, which {metric.name} cannot give. "
                "Use a metric of single segments, such as gauge."
            )
        self.margin = MARGIN * metric.top / 100 if repair.margin is None else repair.margin
        self._is_judged = any(scorer.usage is not None for scorer in evaluator.scorers)
        if self._is_judged:
            evaluator = evaluator.with_scorers(map(self._on_our_budget, evaluator.scorers))
            triage.stages.evaluator = evaluator
        self._evaluator, self.statement = evaluator, triage.statement
        self._results: Iterable[Result]
        if options.dry_run and self._is_judged:
            # Only the judge could tell which segments need review, so all of them count.
            self.segments, scorers = evaluator.prepare(segments, evaluator.assumed_pair(segments))
            self._results = (
                Result(s, {metric.name: Score(0)}, (), "review") for s in self.segments
            )
        else:
            self._results = stream = triage.stream(segments, progress)
            self.segments, scorers = stream.segments, list(stream.scorers)
        self.scorer = scorers[0]
        self._engines = self._make_engines()
        self.untouched = 0
        """How many of the segments for review were approved, untranslated or without a score."""

    def _on_our_budget(self, scorer: Scorer) -> Scorer:
        """Make the judge again, so that it and the engine have one budget between them."""
        if scorer.metric.name != JUDGE:
            return scorer
        models, skipped = self._options.models, self._options.checks.skipped
        store = Store() if models.cache else None
        return make_scorer(JUDGE, MetricOptions(**vars(models)), store, skipped, self._meter)

    def _make_engines(self) -> Engines:
        options, repair = self._options, self._options.repair
        assert options.engine is not None
        settings = TranslateOptions(
            engine=options.engine,
            metric=JUDGE if self._is_judged else self.metric.name,
            skip_check=options.checks.skip_check,
            encoding=self.segments.encoding or options.checks.glossary_encoding,
            prompting=PromptOptions(
                glossary=options.checks.glossary,
                style=repair.style,
                temperature=repair.temperature,
                seed=repair.seed,
            ),
            engines=options.engines,
            routing=RouteOptions(),
            models=options.models,
        )
        engines = Engines(settings, self.segments, self._meter)
        (self._translator,) = engines.first()
        refuse_unused(settings, engines.kinds, always_scores=True)
        for pair in filter(None, self.segments.pairs):
            engines.check_pair(pair)
        return engines

    @property
    def files(self) -> list[str]:
        """The files that the run reads, which no output may replace."""
        return [*map(str, self.segments.files), *self._engines.files]

    @property
    def usage(self) -> Usage | None:
        """What the engine and a judge have asked of LLMs so far, or None if they ask none."""
        return self._meter.usage if self._engines.llms or self._is_judged else None

    def plan(self) -> dict[str, int]:
        """Count what the run would ask of LLMs, with no reply faulty. Nothing is sent."""
        sources, usage = [source for source, *_ in self._requests()], Usage()
        if self._is_judged:  # Each translation stands in for its repair, which does not exist yet.
            scored = self._evaluator.estimate(self.segments)
            usage = scored + scored
        usage = sum((llm.estimate(sources) for llm in self._engines.llms), usage)
        return {"segments": len(sources), **usage.as_plan()}

    def run(self) -> dict[int, Change]:
        """Return a change for each segment that the engine was asked about, by its index."""
        waiting = deque[tuple[Result, Change]]()

        def sources() -> Iterator[Source]:
            for source, result, change in self._requests():
                waiting.append((result, change))
                yield source

        changes = {}
        for chunk in chunked(with_sources(self._translator, sources()), CHUNK):
            passed = []
            for source, proposal in chunk:
                result, change = waiting.popleft()
                changes[source.number] = change
                if segment := self._checked(change, result.segment, proposal):
                    passed.append((change, result, proposal, segment))
            scores = self.scorer.score([segment for *_, segment in passed]) if passed else []
            for (change, result, proposal, segment), score in zip(passed, scores, strict=True):
                self._weigh(change, result, proposal, score)
                change.revised = segment if change.is_replaced else None
        return changes

    def _requests(self) -> Iterator[tuple[Source, Result, Change]]:
        identify = identifier(self.segments)
        for index, result in enumerate(self._results):
            file, id = identify(segment := result.segment)
            if result.status != "review":
                continue
            score = result.scores[self.metric.name].whole_value
            if segment.skipped or is_blank(segment.source) or score is None or _is_settled(segment):
                self.untouched += 1
                continue
            change = Change.of(file, id, segment)
            change.score = score
            source = Source(
                *(index, change.source, pair_of(segment), segment.document),
                note=context_of(segment) if isinstance(segment, UnitSegment) else "",
                segment=_untranslated(segment, change.source),
                draft="" if is_blank(change.translation) else change.translation,
                problems=_problems(result),
            )
            yield source, result, change

    def _checked(self, change: Change, old: Segment, proposal: Translation) -> Segment | None:
        """Return the segment with the proposal if that passes the checks, or else settle it."""
        change.proposed = text = proposal.text
        if text is None:
            change.settle("failed", proposal.notes[0])
        elif text.strip() == change.translation.strip():
            change.settle("kept", "The engine gave the same text.")
        else:
            try:
                segment = with_text(old, text)
            except BrokenCodes as fault:
                change.settle("kept", f"The engine's text {fault}.")
                return None
            if not (flags := proposal.flags or self._engines.find_flags(segment)):
                return segment
            change.settle("kept", f"The engine's text fails a check. {flags[0].detail}")
        return None

    def _weigh(self, change: Change, old: Result, proposal: Translation, score: Score) -> None:
        name, before = self.metric.name, change.score
        change.proposed_score = after = score.whole_value
        if before is None or after is None:
            reason = f"The engine's text has no {name} score. {score.reason or ''}"
            change.settle("failed" if score.failed else "kept", reason.strip())
            return
        gain = after - before if self.metric.higher_is_better else before - after
        scores = f"{name} goes from {before:.3g} to {after:.3g}"
        if gain > self.margin or (old.errors and gain >= 0):
            cleared = ", ".join(dict.fromkeys(flag.name for flag in old.errors))
            done = f"Repaired by {proposal.engine or 'an engine'}: {scores}"
            done += f", and it now passes {cleared}." if cleared else "."
            change.settle("repaired", " ".join([done, *proposal.notes]))
        else:
            change.settle("kept", f"The engine's text is not clearly better: {scores}.")


def _is_settled(segment: Segment) -> bool:
    """Whether a reviewer has approved it, or an earlier triage has accepted it."""
    return isinstance(segment, UnitSegment) and (segment.approved or segment.unseen == "triaged")


def _untranslated(segment: Segment, source: str) -> Segment:
    """Return the segment as an engine gets it, with tags in its text in place of inline codes."""
    if not isinstance(segment, UnitSegment):
        return segment
    return replace(
        segment,
        source=source,
        source_parts=(),
        translation_parts=(),
        lost_codes=(),
        added_codes=(),
        defect="",
    )


def _problems(result: Result) -> tuple[str, ...]:
    text = result.segment.translation
    spans = [span for score in result.scores.values() for span in score.spans][:MOST_SPANS]
    doubts = (f"This may be wrong: {text[span.start : span.end]}" for span in spans)
    return (*(flag.detail for flag in result.flags), *dict.fromkeys(doubts))
