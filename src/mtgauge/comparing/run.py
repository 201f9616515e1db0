"""The run of `compare`: systems side by side, with intervals and significance tests."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from mtgauge.checks.options import CheckOptions
from mtgauge.comparing import inputs
from mtgauge.comparing.tables import Tallies, groups_of, make_tables
from mtgauge.core.documents import members
from mtgauge.core.errors import InputError, option, recorded
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.options import named_files
from mtgauge.core.segments import Metric, Progress, Segment
from mtgauge.formats.inputs import SAMPLE_SIZE
from mtgauge.formats.systems import Corpus
from mtgauge.report.tables import Table, latex, markdown
from mtgauge.scoring.evaluator import Evaluator, Metrics, check_sides
from mtgauge.scoring.lexical.pitfalls import Pitfalls
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import pair_of_text
from mtgauge.stats.options import SignificanceOptions

SUFFIXES = {".html": "html", ".htm": "html", ".json": "json", ".md": "markdown", ".tex": "latex"}
log = logging.getLogger(__name__)


class Comparison(list[dict[str, Any]]):
    """One row a system, the baseline first: `{"system": ..., "bleu": {"score", "ci", "p", ...}}`.

    Rows of further language pairs and of breakdowns follow, marked by `pair`, `by` and `group`.
    """

    def __init__(
        self,
        tables: Sequence[Table],
        evaluator: Evaluator,
        tallied: Sequence[tuple[Corpus, Tallies]],
        files: Sequence[PathLike],
        warnings: Sequence[str],
    ) -> None:
        super().__init__(_row(table, system) for table in tables for system in table.cells)
        self.tables, self.evaluator, self._tallied = tables, evaluator, tallied
        self.metrics, self._files = evaluator.metrics, files
        self.warnings = warnings

    @property
    def is_whole(self) -> bool:
        """False if a system was refused, or a metric failed on a segment."""
        return not any(
            corpus.refused or any(tally.failures for tally in tallies.values())
            for corpus, tallies in self._tallied
        )

    def text(self, format: str = "markdown") -> str:
        """Return the comparison as markdown, latex, json or html."""
        if format == "html":
            from mtgauge.report.comparison import comparison_page

            scored = [
                (corpus, {metric: tally.segment_scores() for metric, tally in tallies.items()})
                for corpus, tallies in self._tallied
            ]
            return comparison_page(self.tables, self.metrics, scored, self.warnings)
        if format == "json":
            return json.dumps(self, indent=2, ensure_ascii=False) + "\n"
        if format not in ("markdown", "latex"):
            raise InputError(f"The format must be markdown, latex, json or html, not {format!r}.")
        write = markdown if format == "markdown" else latex
        return write(self.tables, self.metrics)

    def save(self, path: PathLike) -> None:
        """Write the report (.html), or the tables as .json, .md or .tex."""
        text = self.text(format_of(path))
        with Output(path, self._files).text() as out:
            out.write(text)


def format_of(path: PathLike) -> str:
    suffix = suffix_of(path)
    if suffix not in SUFFIXES:
        raise InputError(
            f"{path} names no known format. End it in {', '.join(SUFFIXES)}, "
            f"or pass {option('format')}."
        )
    return SUFFIXES[suffix]


@dataclass(frozen=True)
class Selection:
    """Which systems to keep, which of them the others are tested against, and the breakdowns."""

    systems: Sequence[str]
    baseline: str | None
    by: Sequence[str]


def compare_systems(
    load: Callable[[], Sequence[Corpus]],
    selection: Selection,
    metrics: Metrics | Evaluator | None,
    testing: SignificanceOptions,
    scoring: MetricOptions,
    checks: CheckOptions,
    progress: Progress | None = None,
) -> Comparison:
    """`load` reads the corpora. It is called here, so that the report can repeat its warnings."""
    with recorded() as warnings:
        corpora = inputs.choose(load(), selection.systems, selection.baseline)
        referenced = all(any(map(any, corpus.references)) for corpus in corpora)
        usual = ("bleu", "chrf") if referenced else "gauge"
        evaluator = Evaluator.of(metrics or usual, scoring, checks)
        for corpus in corpora:
            _check(corpus, evaluator.metrics)
        corpora = [inputs.with_labels(corpus, selection.by) for corpus in corpora]
        for corpus in corpora:
            groups_of(corpus)  # It refuses a column of too many values before any model loads.
        tallied = _tally(corpora, evaluator, progress)
        tables = make_tables(tallied, testing)
    paths: list[PathLike] = [
        *selection.by,
        *named_files(evaluator.options, evaluator.check_options),
    ]
    paths += (path for corpus in corpora for path in corpus.files)
    files = [Path(path).absolute() for path in paths]
    return Comparison(tables, evaluator, tallied, files, warnings)


def _check(corpus: Corpus, metrics: Sequence[Metric]) -> None:
    name = f"the test set for {corpus.pair}" if corpus.pair else "the input"
    lacks_both = not corpus.references and "source" not in corpus.roles
    references = option("reference" if corpus.files else "references")
    advice = f" Or give references with {references}." if lacks_both else ""
    check_sides(metrics, corpus.roles, name, bool(corpus.files), advice)
    if () in corpus.references and any("reference" in metric.needs for metric in metrics):
        raise InputError(f"Segment {corpus.references.index(()) + 1} of {name} has no reference.")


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


def _row(table: Table, system: str) -> dict[str, Any]:
    place = {"pair": table.pair, "by": table.by, "group": table.group}
    row: dict[str, Any] = {"system": system} | {k: v for k, v in place.items() if v is not None}
    for name, cell in table.cells[system].items():
        values = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(cell).items()}
        row[name] = values | {"test": table.method}
    return row
