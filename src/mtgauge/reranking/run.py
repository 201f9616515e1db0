"""The run of `rerank`: the best of each source's candidates."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mtgauge.checks.options import CheckOptions
from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, counted, option
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.options import named_files
from mtgauge.core.segments import Progress, Segment
from mtgauge.core.tabular import Listing, with_added
from mtgauge.core.text import is_blank
from mtgauge.formats.inputs import Input
from mtgauge.formats.lines import as_line
from mtgauge.formats.registry import FORMATS, TABLES
from mtgauge.formats.write import SUFFIXES, output_format, write_rows
from mtgauge.reranking.chooser import Chooser, best_index
from mtgauge.reranking.pools import Pool, Pools
from mtgauge.scoring.custom import MetricLike
from mtgauge.scoring.evaluator import Evaluator, check_sides
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import pair_of_text


@dataclass(frozen=True)
class Choice:
    """The winner among one source's candidates. Where all are blank, its `index` is None."""

    text: str
    index: int | None
    """Its place among the source's candidates, from 0."""
    score: float | None
    scores: Sequence[float | None]
    """The score of every candidate, in the input's order."""
    segment: Segment = field(repr=False)
    """The winner with its source, and with the input's row as its `fields`."""

    @property
    def failed(self) -> bool:
        """Whether a source has no candidate with a score. The first with text then stands in."""
        is_empty = self.index is None and is_blank(self.segment.source)
        return self.score is None and not is_empty

    def values(self, metric: str) -> dict[str, Any]:
        """Return what a table adds to the winner's row."""
        return {"candidate": self.index, metric: self.score}


class Reranked(Listing[Choice]):
    """One `Choice` a source, in input order."""

    metric: str
    signature: str

    @property
    def texts(self) -> list[str]:
        return [choice.text for choice in self]

    @property
    def indices(self) -> list[int | None]:
        return [choice.index for choice in self]

    @property
    def scores(self) -> list[float | None]:
        return [choice.score for choice in self]

    def records(self) -> Iterator[dict[str, Any]]:
        return (with_added(c.segment.fields, c.values(self.metric)) for c in self)

    def headline(self) -> str:
        return f"{counted(len(self), 'source')}, by {self.metric}"


def make_chooser(
    metric: MetricLike | Evaluator | None, mbr: bool, scoring: MetricOptions, checks: CheckOptions
) -> Chooser:
    """Make the chooser of a run. An `Evaluator` lends it its model, and has its own options."""
    if isinstance(metric, Evaluator):
        metric, *more = Evaluator.of(metric, scoring, checks).scorers
        if more:
            raise InputError("One metric chooses, and this Evaluator has several.")
    return Chooser(metric, mbr, scoring, Store() if scoring.cache else None, checks.skipped)


class Reranking:
    """One run of `rerank`, which holds a few pools in memory at a time.

    Making one checks the input and the output. `output` is a path, `-` for standard output, or
    None to write nothing.
    """

    def __init__(
        self,
        pools: Pools,
        chooser: Chooser,
        scoring: MetricOptions,
        output: PathLike | None = None,
        format: str | None = None,
    ) -> None:
        self._pools, self._chooser, origin = pools, chooser, pools.origin
        self.metric = metric = chooser.scorer.metric
        sides = {*origin.roles, "translation", "reference"}
        check_sides([metric], sides, origin.name, bool(origin.files))
        self._output = None
        if output is not None:
            self._format = _choose_format(pools, output, format)
            self._output = Output(output, [*origin.files, *named_files(scoring)])
        elif format:
            raise InputError(f"{option('format')} is for the file that {option('output')} names.")
        firsts = Input(origin.name, pools.count, (), origin.roles, self._first_candidates)
        self._assumed = pair_of_text(firsts.sample) if "source" in metric.needs else None
        self.scorer = chooser.scorer = chooser.scorer.for_input(firsts.assuming(self._assumed))
        self.counts: Counter[str] = Counter()
        """The `sources` and `candidates` so far, and the choices that `failed` or are `first`."""
        self.first_failure = ""
        """Where the first source stands that has no candidate with a score."""

    @property
    def signature(self) -> str:
        return self.scorer.signature + ("|mbr" if self._chooser.mbr else "")

    def collect(self, progress: Progress | None = None) -> Reranked:
        """Choose for every source, write the output if there is one, and return the choices."""
        choices = Reranked(self.stream(progress))
        choices.metric, choices.signature = self.metric.name, self.signature
        self.write(choices)
        return choices

    def stream(self, progress: Progress | None = None) -> Iterator[Choice]:
        for batch in self._batches():
            candidates = [[self._with_pair(one) for one in pool.candidates] for pool in batch]
            for pool, scores in zip(batch, self._chooser.scores(candidates), strict=True):
                texts = [one.translation for one in pool.candidates]
                if (index := best_index(texts, scores, self._chooser.sign)) is None:
                    choice = Choice("", None, None, scores, pool.source)
                else:
                    winner = pool.candidates[index]
                    choice = Choice(texts[index], index, scores[index], scores, winner)
                self.counts.update(
                    sources=1, candidates=len(texts), failed=choice.failed, first=index == 0
                )
                if choice.failed and not self.first_failure:
                    self.first_failure = pool.source.place
                yield choice
            if progress:
                progress(self.counts["sources"], self._pools.count)

    def write(self, choices: Iterable[Choice]) -> None:
        if self._output is None:
            return
        if self._format == "text":
            with self._output.text() as out:
                out.writelines(as_line(choice.text) for choice in choices)
            return
        if FORMATS[self._format].packed:  # Its writer goes over the rows twice.
            choices = list(choices)
        winners = replace(
            self._pools.origin,
            count=self._pools.count,
            read=lambda: (choice.segment for choice in choices),
            original=None,
        )
        name = self.metric.name
        rows = ((choice.segment.fields, choice.values(name)) for choice in choices)
        types = {"candidate": int, name: float}
        write_rows(rows, winners, list(types), self._output, self._format, types)

    def _first_candidates(self) -> Iterator[Segment]:
        """Yield a candidate of each source as the metric will see it, which fixes its signature."""
        for pool in self._pools:
            for one in pool.candidates[:1]:
                yield replace(one, references=(one.translation,)) if self._chooser.mbr else one

    def _with_pair(self, one: Segment) -> Segment:
        return replace(one, pair=self._assumed) if self._assumed and not one.pair else one

    def _batches(self) -> Iterator[list[Pool]]:
        """Yield whole pools, with about as many candidates as the metric likes to score at once."""
        batch, size = [], 0
        for pool in self._pools:
            batch.append(pool)
            if (size := size + max(1, len(pool.candidates))) >= self.metric.chunk_size:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _choose_format(pools: Pools, path: PathLike, format: str | None) -> str:
    """Return the format that is asked for, or else the extension's, or else the input's kind."""
    suffix = suffix_of(path)
    if not format and suffix not in SUFFIXES:
        return "tsv" if pools.is_table and not suffix else "text"
    if (form := output_format(path, format)) not in ("text", *TABLES):
        raise InputError(f"rerank cannot write {form}. Use text, {', '.join(TABLES)}.")
    return form
