"""The run of `translate`: a translation of each segment, from one engine or the best of several."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import tee
from typing import Any

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Progress, Segment
from mtgauge.core.tabular import Listing, with_added
from mtgauge.core.text import is_blank
from mtgauge.formats.bilingual.content import UnitSegment
from mtgauge.formats.inputs import Input
from mtgauge.formats.write import names_format
from mtgauge.models.llm.protocol import Usage
from mtgauge.reranking.chooser import Chooser
from mtgauge.scoring.options import MetricOptions
from mtgauge.translating.engines import Engines
from mtgauge.translating.options import TranslateOptions, refuse_unused
from mtgauge.translating.output import TranslationOutput
from mtgauge.translating.protocol import Source, Translation, Translator, pair_of
from mtgauge.translating.routed import BestOf, Routed
from mtgauge.translating.user_prompt import UserPrompt

MESSAGES_KEPT = 5

log = logging.getLogger(__name__)


class Translated(Listing[Translation]):
    """One `Translation` a segment, in input order. `usage` is what the run's LLMs spent."""

    usage = Usage()

    @property
    def texts(self) -> list[str | None]:
        """The texts, with None for a failure. One whose `Translation` has notes needs review."""
        return [translation.text for translation in self]

    @property
    def engines(self) -> list[str | None]:
        return [translation.engine for translation in self]

    def records(self) -> Iterator[dict[str, Any]]:
        for one in self:
            values = {
                "translation": one.text,
                "engine": one.engine,
                "match": one.match,
                "score": one.score,
            }
            given = {k: v for k, v in values.items() if v is not None or k == "translation"}
            yield with_added(one.fields, given | {"notes": list(one.notes)})

    def headline(self) -> str:
        failed = self.texts.count(None)
        marked = sum(bool(translation.notes) for translation in self) - failed
        return f"{len(self):,} segments, {failed:,} failed, {marked:,} for review"


@dataclass
class TranslationTotals:
    """The counts of a run so far. Its size does not grow with the input."""

    sources: int = 0
    """The segments that are not blank."""
    failed: int = 0
    marked: int = 0
    """The translations that need review, because they are flagged or are fuzzy matches."""
    flagged: int = 0
    routed: int = 0
    engines: Counter[str] = field(default_factory=Counter)
    """How many translations were kept from each engine."""
    first_failures: list[str] = field(default_factory=list)
    first_marks: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """A message for each translation that a localisation file could not take."""

    def add(self, segment: Segment, translation: Translation) -> None:
        self.sources += not is_blank(segment.source)
        self.routed += translation.routed
        self.flagged += bool(translation.flags)
        if translation.text is None:
            self.failed += 1
            if self.failed <= MESSAGES_KEPT:
                self.first_failures.append(placed_notes(segment, translation))
            return
        if translation.engine:
            self.engines[translation.engine] += 1
        if translation.notes:
            self.marked += 1
            if self.marked <= MESSAGES_KEPT:
                self.first_marks.append(placed_notes(segment, translation))


class TranslationRun:
    """Translates each source of an input, or each empty target of a localisation file.

    Making a run checks the input, the options and the output, so that nothing is paid for in
    vain. `output` is a path, `-` for standard output, or None to write nothing.
    """

    def __init__(
        self,
        whole: Input,
        options: TranslateOptions,
        output: PathLike | None = None,
        format: str | None = None,
    ) -> None:
        if "source" not in whole.roles:
            raise InputError(f"{whole.name} has no sources. Give them with {option('source')}.")
        if format and output is None:
            raise InputError(
                f"{option('format')} has no effect here: it is for the file that "
                f"{option('output')} names."
            )
        if whole.with_target and not whole.snapshot and output and names_format(whole, output):
            # Only the source file was given, so the output is the target, and keeps what it has.
            whole = whole.with_target(output)
        self.segments = whole.localisation.untranslated if whole.localisation else whole
        self.totals = TranslationTotals()
        self.routing, self._has_context = options.routing, whole.localisation is not None
        pairs = [pair for pair in self.segments.pairs if pair]
        if not pairs or None in self.segments.pairs:
            # Only a blank segment may lack a pair, and this pass names any other that does.
            pairs = list(dict.fromkeys(source.pair for source in self._sources(self.segments)))

        path = options.models.prompt
        if path and (prompt := UserPrompt.read(path)):
            options = replace(
                options, user_prompt=prompt, models=replace(options.models, prompt=None)
            )
            asked = options.prompting
            prompt.check_options(asked.example_count, asked.window, asked.style)
        self._engines = engines = Engines(options, self.segments)
        self._first, self._fallback = engines.first(), engines.fallback()
        if self.routing.best_of > max(len(self._first), len(self._fallback)):
            raise InputError(
                f"{option('best_of')} needs an engine that can sample: openai: or hf:."
            )
        self._chooser = None
        if self.routing.chooses:
            scoring = MetricOptions(**vars(options.models))
            self._chooser = Chooser(
                options.metric,
                self.routing.mbr,
                scoring,
                engines.store,
                options.skipped,
                engines.meter,
            )
        self.scorer = self._chooser.scorer if self._chooser else None
        """The metric that chooses between translations, if there is a choice."""
        self._judge = self.scorer if self.scorer and self.scorer.usage is not None else None
        refuse_unused(options, engines.kinds)
        for pair in pairs:
            engines.check_pair(pair)

        self.output = None
        if output is not None:
            self.output = TranslationOutput(
                whole.with_files(*engines.files, *options.files),
                output,
                format,
                has_match="memory" in engines.kinds,
                metric=self.scorer.metric.name if self.scorer else None,
                has_routed=bool(self._fallback),
            )

    @property
    def usage(self) -> Usage | None:
        """What the engines and a judge have asked of LLMs so far, or None if they ask none."""
        return self._engines.meter.usage if self._engines.llms or self._judge else None

    def plan(self) -> dict[str, int]:
        """Count what the run would ask of LLMs, with every segment routed and no reply faulty."""
        usage = Usage()
        if self._judge:
            # Each source stands in for its translations, which do not exist yet.
            copies = (one.with_translation(one.text) for one in self._sources(self.segments))
            usage = sum([self._judge.estimate(copies)] * len(self._first + self._fallback), usage)
        for llm in self._engines.llms:
            usage += llm.estimate(self._sources(self.segments))
        return {"segments": len(self.segments), **usage.as_plan()}

    def collect(self, progress: Progress | None = None) -> Translated:
        """Execute the run and keep its results. What needs a person's attention is a warning."""
        results, totals = Translated(), self.totals
        self.execute(
            lambda segment, one: results.append(replace(one, fields=segment.fields)), progress
        )
        results.usage = self._engines.meter.usage
        for message in totals.refused:
            log.warning("%s", message)
        if totals.marked:
            message = "%d of the translations need review; see their notes. %s"
            log.warning(message, totals.marked, totals.first_marks[0])
        return results

    def execute(
        self, on_result: Callable[[Segment, Translation], None], progress: Progress | None = None
    ) -> None:
        """Translate everything and write the output. `on_result` sees each result as it comes."""

        def results() -> Iterator[tuple[Segment, Translation]]:
            for result in self.stream(progress):
                on_result(*result)
                yield result

        if self.output:
            self.totals.refused = self.output.write(results())
        else:
            deque(results(), maxlen=0)

    def stream(self, progress: Progress | None = None) -> Iterator[tuple[Segment, Translation]]:
        """Yield each of `segments` with its translation. A blank one stays as it is."""
        if self._judge:  # This tries the judge out, so that nothing is paid for if it cannot work.
            _ = self._judge.signature
        ahead, behind = tee(self.segments)
        translations = self._translator().translate(self._sources(ahead))
        if progress:
            progress(0, len(self.segments))
        for done, segment in enumerate(behind, 1):
            result = Translation(segment.source) if is_blank(segment.source) else next(translations)
            if self.output:
                result = self.output.admitted(result)
            self.totals.add(segment, result)
            if progress:
                progress(done, len(self.segments))
            yield segment, result

    def _translator(self) -> Translator:
        chooser = self._chooser

        def best_of(candidates: list[Translator]) -> Translator:
            return BestOf(candidates, chooser) if chooser else candidates[0]

        if not self._fallback:
            return best_of(self._first)
        sign = chooser.sign if chooser else 1
        return Routed(best_of(self._first), best_of(self._fallback), self.routing, sign)

    def _sources(self, segments: Iterable[Segment]) -> Iterator[Source]:
        for number, segment in enumerate(segments):
            if is_blank(segment.source):
                continue
            note = context_of(segment) if self._has_context else ""
            yield Source(number, segment.source, pair_of(segment), segment.document, note, segment)


def placed_notes(segment: Segment, translation: Translation) -> str:
    """Say where a segment is, and why its translation failed or needs review."""
    return f"{segment.place}: {' '.join(translation.notes)}"


def context_of(segment: Segment) -> str:
    """Return a localisation file's context and comments, and which counts a plural form is for."""
    parts = [segment.fields.get(name) for name in ("context", "note")]
    if isinstance(segment, UnitSegment) and segment.syntax and segment.key != segment.source:
        parts.insert(0, segment.key)
    if isinstance(segment, UnitSegment) and (counts := segment.counts):
        parts.append(f"the plural form for counts such as {', '.join(map(str, counts))}")
    return "; ".join(filter(None, parts))
