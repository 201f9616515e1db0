"""The run of `compare`: systems side by side, with intervals and significance tests."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtgauge.checks.options import CheckOptions
from mtgauge.comparing.explain import explain, flags_of, warn_of_failures
from mtgauge.comparing.options import NO_EXPLANATION, ExplainOptions, Selection
from mtgauge.comparing.output import Writable
from mtgauge.comparing.outside import outside_metrics, outside_tally
from mtgauge.comparing.selection import choose, with_labels
from mtgauge.comparing.tables import Tallies, groups_of, make_tables
from mtgauge.core.documents import members
from mtgauge.core.errors import InputError, counted, option, recorded
from mtgauge.core.files import PathLike
from mtgauge.core.options import named_files
from mtgauge.core.segments import Metric, Progress, Segment
from mtgauge.core.tabular import Listing, flattened
from mtgauge.formats.inputs import SAMPLE_SIZE
from mtgauge.formats.systems import Corpus
from mtgauge.report import tables as layout
from mtgauge.report.explanation import Explanation, bleu_sheets, explanation_sheets, finding_notes
from mtgauge.report.sheets import WRITERS
from mtgauge.report.tables import Cell, Table
from mtgauge.scoring.evaluator import Evaluator, Metrics, check_sides
from mtgauge.scoring.lexical.pitfalls import Pitfalls
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import pair_of_text
from mtgauge.stats.options import SignificanceOptions

if TYPE_CHECKING:
    from mtgauge.comparing.traits import Profiler

RANKING = ("rank", "cluster", "p_pairs")
"""Traits describe a system, and do not rank it."""
NOT_IN_FRAMES = ("p_pairs", "test", "signature")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Scored:
    """One language pair's corpus, with each metric's statistics."""

    corpus: Corpus
    tallies: Tallies


def _explain(
    scored: Sequence[_Scored],
    tables: Sequence[Table],
    testing: SignificanceOptions,
    checks: CheckOptions,
    profiler: "Profiler | None" = None,
    progress: Progress | None = None,
) -> list[Explanation | None]:
    """Explain each language pair's table. Scores without their texts cannot be explained.

    Without a `profiler`, no model is run.
    """
    from mtgauge.comparing.traits import Profiler

    def of_pair(one: _Scored, table: Table) -> Explanation | None:
        if "translation" not in one.corpus.roles:
            return None
        traits = (profiler or Profiler()).measure(one.corpus, progress)
        flags = flags_of(_with_pair(one.corpus), checks)
        return explain(one.corpus, one.tallies, table, flags, traits, testing)

    return list(map(of_pair, scored, (table for table in tables if table.by is None)))


class Comparison(Writable, Listing[dict[str, Any]]):
    """One row a system, the baseline first: `{"system": ..., "bleu": {"score", "ci", "p", ...}}`.

    Rows of further language pairs and of breakdowns follow, marked by `pair`, `by` and `group`.
    """

    def __init__(
        self,
        tables: Sequence[Table],
        evaluator: Evaluator | None,
        scored: Sequence[_Scored],
        explanations: Sequence[Explanation],
        explain_quickly: Callable[[], Sequence[Explanation | None]],
        files: Sequence[PathLike],
        warnings: Sequence[str],
    ) -> None:
        """The report needs `explanations`. Where there are none, it calls `explain_quickly`."""
        explained = {id(explanation.table): explanation for explanation in explanations}
        super().__init__(row for t in tables for row in _rows(t, explained.get(id(t))))
        self.tables, self.evaluator, self._scored = tables, evaluator, scored
        self.explanations, self._explain_quickly = explanations, explain_quickly
        self.metrics, self.files = list(scored[0].tallies), files
        self.warnings, self._is_slice = warnings, False

    def records(self) -> Iterator[dict[str, Any]]:
        for row in self:
            yield flattened(_brief(row))

    def headline(self) -> str:
        systems = counted(len({row["system"] for row in self}), "system")
        names = ", ".join(metric.name for metric in self.metrics)
        return f"{systems} by {names}, in {counted(len(self), 'row')}"

    def _narrow(self) -> None:
        """Keep the tables of these rows. The baseline stays in each, as the tests refer to it."""
        rows = {tuple(map(row.get, ("system", "pair", "by", "group"))) for row in self}
        tables = []
        for table in self.tables:
            place = table.pair, table.by, table.group
            if kept := {s: cells for s, cells in table.cells.items() if (s, *place) in rows}:
                tables.append(
                    replace(table, cells={table.baseline: table.cells[table.baseline]} | kept)
                )
        self.tables, self.explanations, self._is_slice = tables, [], True

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the figures and the texts, and no metric."""
        return vars(self) | {"evaluator": None}

    @property
    def is_whole(self) -> bool:
        """False if a system was refused, or a metric failed on a segment."""
        return not any(
            one.corpus.refused or any(tally.failures for tally in one.tallies.values())
            for one in self._scored
        )

    @property
    def signatures(self) -> list[str]:
        """Each metric's and trait's signature, with its language pairs if there are several."""
        traits = [one.traits for one in self.explanations if one.traits]
        return [*layout.signatures(self.tables), *layout.signatures(traits)]

    def _laid_out(self, format: str) -> str:
        if self._is_slice and (format == "html" or not self):
            raise InputError("Write the whole comparison, or choose its systems with systems=.")
        if format == "html":
            from mtgauge.report.comparison import comparison_page

            explanations = self.explanations or self._explain_quickly()
            scored = [
                (one.corpus, {m: tally.segment_scores() for m, tally in one.tallies.items()}, why)
                for one, why in zip(self._scored, explanations, strict=True)
            ]
            return comparison_page(self.tables, self.metrics, scored, self.warnings)
        sheets, notes, single = [], [], self.tables
        if len(wholes := [table for table in self.tables if table.by is None]) > 1:
            sheets.append(layout.paper_sheet(wholes, self.metrics))
            notes.append(layout.paper_guide(wholes))
            single = [table for table in self.tables if table.by]
        if single:
            sheets += (layout.score_sheet(table, self.metrics) for table in single)
            notes.append(layout.guide(single))
        notes += layout.directions(self.metrics)
        for explanation in self.explanations:
            sheets += [*bleu_sheets(explanation.table), *explanation_sheets(explanation)]
            notes += finding_notes(explanation)
        if format == "table":
            from mtgauge.report.screen import as_text

            return as_text(sheets, notes, self.signatures)
        return WRITERS[format](sheets, notes, self.signatures)


def compare_systems(
    load: Callable[[], Sequence[Corpus]],
    selection: Selection,
    metrics: Metrics | Evaluator | None,
    testing: SignificanceOptions,
    scoring: MetricOptions,
    checks: CheckOptions,
    progress: Progress | None = None,
    explaining: ExplainOptions = NO_EXPLANATION,
) -> Comparison:
    """`load` reads the corpora. It is called here, so that the report can repeat its warnings."""
    with recorded() as warnings:
        corpora = choose(load(), selection.systems, selection.baseline)
        referenced = all(any(map(any, corpus.references)) for corpus in corpora)
        usual = ("bleu", "chrf") if referenced else "gauge"
        evaluator, computed = None, []
        if metrics or not corpora[0].scores:
            evaluator = Evaluator.of(metrics or usual, scoring, checks)
            scoring, checks = evaluator.options, evaluator.check_options
            computed = evaluator.metrics
        given = outside_metrics(corpora, selection.lower_is_better, computed)
        for corpus in corpora:
            _check(corpus, computed, explaining)
        corpora = [with_labels(corpus, selection.by) for corpus in corpora]
        for corpus in corpora:
            groups_of(corpus)  # It refuses a column of too many values before any model loads.
        profiler = None
        if explaining.is_asked:
            from mtgauge.comparing.traits import Profiler

            profiler = Profiler(scoring, explaining.language_model)
        tallied = _tally(corpora, evaluator, progress) if evaluator else [(c, {}) for c in corpora]
        scored = [
            _Scored(corpus, {**tallies, **{m: outside_tally(corpus, m) for m in given}})
            for corpus, tallies in tallied
        ]
        tables = make_tables([(one.corpus, one.tallies) for one in scored], testing)
        explanations = []
        if explaining.is_asked:
            explanations = _explain(scored, tables, testing, checks, profiler, progress)
        else:
            for corpus in corpora:
                warn_of_failures(corpus, checks)
    paths: list[PathLike] = [*selection.by, *named_files(scoring, checks)]
    paths += (path for corpus in corpora for path in corpus.files)
    files = [Path(path).absolute() for path in paths]
    quickly = partial(_explain, scored, tables, testing, checks)
    explained = list(filter(None, explanations))
    return Comparison(tables, evaluator, scored, explained, quickly, files, warnings)


def _check(corpus: Corpus, metrics: Sequence[Metric], explaining: ExplainOptions) -> None:
    name = f"the test set for {corpus.pair}" if corpus.pair else "the input"
    lacks_both = not corpus.references and "source" not in corpus.roles
    references = option("reference" if corpus.files else "references")
    advice = f" Or give references with {references}." if lacks_both else ""
    check_sides(metrics, corpus.roles, name, bool(corpus.files), advice)
    if () in corpus.references and any("reference" in metric.needs for metric in metrics):
        raise InputError(f"Segment {corpus.references.index(()) + 1} of {name} has no reference.")
    if explaining.is_asked and "translation" not in corpus.roles:
        raise InputError(f"{option('explain', True)} needs the translations, and {name} has none.")
    if explaining.is_asked and not corpus.sources:
        log.warning("The traits and most checks need the sources, and %s has none.", name)


def _tally(
    corpora: Sequence[Corpus], evaluator: Evaluator, progress: Progress | None
) -> list[tuple[Corpus, Tallies]]:
    total, before = sum(map(len, corpora)) * len(evaluator.scorers), 0
    tallied: list[tuple[Corpus, Tallies]] = []
    for corpus in corpora:
        if any(metric.lexical for metric in evaluator.metrics):
            Pitfalls(evaluator.options.normalize, len(corpus.systems) + 1).check_corpus(corpus)
        _note_blank_lines(corpus)
        tallies, assumed = {}, _with_pair(corpus) if "source" in evaluator.needs else corpus
        for scorer in evaluator.scorers:

            def report(done: int, of: int, start: int = before, size: int = len(corpus)) -> None:
                if progress:
                    progress(start + size * done // of, total)

            if scorer.metric.lexical:  # Its tally signs itself, for the corpus as a whole.
                tally = scorer.tally(corpus, report)
            else:
                tally = scorer.for_input(_Segments(assumed)).tally(assumed, report)
            tallies[scorer.metric] = tally
            before += len(corpus)
            for reason, count in Counter(tally.failures).most_common(3):
                log.warning(
                    "%d %s scores are missing, so those segments count for no system: %s",
                    *(count, scorer.metric.name, reason),
                )
        tallied.append((corpus, tallies))
    return tallied


def _note_blank_lines(corpus: Corpus) -> None:
    """Blank lines in documents are often padding, after a system has merged sentences."""
    if not any(corpus.documents):
        return
    for name, lines in corpus.systems.items():
        sides = zip(lines, corpus.sources or map("".join, corpus.references), strict=False)
        if blank := sum(not line.strip() and bool(other.strip()) for line, other in sides):
            log.warning(
                "%s has blank lines: %d. Metrics of single segments count them as omissions. "
                "If it merged sentences, only doc- metrics are fair to it.",
                *(name, blank),
            )


def _with_pair(corpus: Corpus) -> Corpus:
    if corpus.pair:
        return corpus
    places = range(0, len(corpus), len(corpus) * len(corpus.systems) // SAMPLE_SIZE + 1)
    sample = [corpus.segment(system, index) for index in places for system in corpus.systems]
    return replace(corpus, pair=pair_of_text(sample, may_mix=False))


@dataclass(frozen=True)
class _Segments:
    """Each system's segments, a document at a time."""

    corpus: Corpus

    def __iter__(self) -> Iterator[Segment]:
        corpus = self.corpus
        groups = members(corpus.documents) or [list(range(len(corpus)))]
        for system in corpus.systems:
            for index in chain.from_iterable(groups):
                yield replace(corpus.segment(system, index), fields={"system": system})


def _rows(table: Table, explanation: Explanation | None) -> Iterator[dict[str, Any]]:
    place = {"pair": table.pair, "by": table.by, "group": table.group}
    counts = explanation.counts() if explanation else {}
    for system, cells in table.cells.items():
        row: dict[str, Any] = {"system": system} | {k: v for k, v in place.items() if v is not None}
        row |= {name: _as_json(cell, table) for name, cell in cells.items()}
        if explanation:
            row["flags"], row["traits"] = counts[system], {}
            if traits := explanation.traits:
                for name, cell in traits.cells[system].items():
                    values = _as_json(cell, traits).items()
                    row["traits"][name] = {k: v for k, v in values if k not in RANKING}
            row["findings"] = [finding.text for finding in explanation.findings[system]]
        yield row


def _brief(row: Mapping[str, Any]) -> dict[str, Any]:
    """Return the row without the settings of its metrics and traits, or the tests of all pairs."""

    def figures(cell: Any) -> Any:
        if not isinstance(cell, dict):
            return cell
        return {k: figures(value) for k, value in cell.items() if k not in NOT_IN_FRAMES}

    return {name: figures(cell) for name, cell in row.items()}


def _as_json(cell: Cell, table: Table) -> dict[str, Any]:
    values = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(cell).items()}
    del values["details"]
    return {**values, "test": table.method, **cell.details}
