"""`mtgauge.compare`: systems side by side, with intervals and significance tests."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from mtgauge.checks.options import CheckOptions
from mtgauge.comparing import inputs
from mtgauge.comparing.inputs import from_files
from mtgauge.comparing.tables import Tallies, groups_of, make_tables
from mtgauge.core.documents import members
from mtgauge.core.errors import InputError, recorded
from mtgauge.core.files import Output, PathLike
from mtgauge.core.options import check_keywords, take
from mtgauge.core.segments import Metric, Progress, Segment
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.lists import References, Texts, as_columns, as_input, as_names
from mtgauge.formats.systems import Corpus, from_table
from mtgauge.report import tables as text_tables
from mtgauge.report.tables import Table
from mtgauge.scoring.evaluator import FLAGS, Evaluator, Metrics
from mtgauge.scoring.lexical.pitfalls import Pitfalls
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import LOOKED_AT, pair_of_text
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
            corpus.refused or any(own.failures for own in tallies.values())
            for corpus, tallies in self._tallied
        )

    def text(self, format: str = "markdown") -> str:
        """The comparison as markdown, latex, json or html."""
        if format == "html":
            from mtgauge.report.comparison import comparison_page

            scored = [
                (corpus, {metric: own.segment_scores() for metric, own in tallies.items()})
                for corpus, tallies in self._tallied
            ]
            return comparison_page(self.tables, self.metrics, scored, self.warnings)
        if format == "json":
            return json.dumps(self, indent=2, ensure_ascii=False) + "\n"
        if format not in ("markdown", "latex"):
            raise InputError(f"The format must be markdown, latex, json or html, not {format!r}.")
        write = text_tables.markdown if format == "markdown" else text_tables.latex
        return write(self.tables, self.metrics)

    def save(self, path: PathLike) -> None:
        """Write the report (.html), or the tables as .json, .md or .tex."""
        text = self.text(format_of(path))
        with Output(path, self._files).text() as out:
            out.write(text)


def format_of(path: PathLike) -> str:
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix not in SUFFIXES:
        raise InputError(
            f"{path} names no known format. End it in {', '.join(SUFFIXES)}, or pass --format."
        )
    return SUFFIXES[suffix]


def compare(
    sources: Texts | Input | PathLike | Sequence[Corpus] | None = None,
    translations: inputs.Translations | None = None,
    references: References | None = None,
    *,
    metrics: Metrics | Evaluator | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    by: inputs.By = (),
    systems: str | Sequence[str] = (),
    baseline: str | None = None,
    system_column: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Score each system and test it against the first, or against `baseline`.

    `translations` maps each system's name to its texts, or lists them. In place of the lists,
    `sources` may be what `mtgauge.read` gives, or the path of a table, a folder or WMT XML.
    `metrics` are BLEU and chrF unless given, or gauge where there are no references. `by` names
    breakdowns ("length", "document", a column), or maps a name to each segment's label. `options`
    are those of `SignificanceOptions` and of `Evaluator`, and with a path of `ReadOptions`.
    """
    is_path = isinstance(sources, str | os.PathLike) and translations is None
    kinds = [SignificanceOptions, MetricOptions, CheckOptions, *[ReadOptions] * is_path]
    check_keywords(compare, options, *kinds)
    testing = take(SignificanceOptions, options)
    translations, by = as_columns(translations), as_columns(by)
    labels, systems = as_names(by), as_names(systems)
    with recorded() as warnings:
        if translations is not None:
            given = by if isinstance(by, Mapping) else {}
            corpora = inputs.from_lists(sources, translations, references, pair, documents, given)  # type: ignore[arg-type]
        elif references is not None or documents is not None or isinstance(by, Mapping):
            raise InputError("References, documents and labels go with lists of translations.")
        elif isinstance(sources, Input) and pair is None:
            corpora = from_table(sources, system_column, systems, labels)
        elif isinstance(sources, str | os.PathLike):
            options["pair"] = pair
            corpora = from_files(
                [sources],
                options=take(ReadOptions, options),
                systems=systems,
                system_column=system_column,
                labels=labels,
            )
        elif isinstance(sources, Sequence) and sources and isinstance(sources[0], Corpus):
            corpora = [corpus for corpus in sources if isinstance(corpus, Corpus)]
        else:
            raise InputError("Give translations, or else a path or what mtgauge.read gives, alone.")
        corpora = inputs.choose(corpora, systems, baseline)

        referenced = all(any(map(any, corpus.references)) for corpus in corpora)
        evaluator = Evaluator.of(
            metrics or (("bleu", "chrf") if referenced else "gauge"), **options
        )
        for corpus in corpora:
            _check(corpus, evaluator.metrics)
        corpora = [inputs.with_labels(corpus, labels) for corpus in corpora]
        for corpus in corpora:
            groups_of(corpus)  # Refuses a column of too many values before any model loads.
        tallied = _tally(corpora, evaluator, progress)
        tables = make_tables(tallied, testing)
    read = sources if isinstance(sources, Input) else as_input(None)
    paths = (path for corpus in corpora for path in corpus.files)
    files = evaluator.with_files(read, sources, *labels, *paths).files
    return Comparison(tables, evaluator, tallied, files, warnings)


def _check(corpus: Corpus, metrics: Sequence[Metric]) -> None:
    name = f"the test set for {corpus.pair}" if corpus.pair else "the input"
    for metric in metrics:
        for role in sorted(metric.needs - corpus.roles):
            other = " Or give references with -r." * (not corpus.references and role == "source")
            raise InputError(
                f"{metric.name} needs a {role} for each segment, and {name} has none. "
                f"Give it with {FLAGS[role]}, or in a table with --{role}-column.{other}"
            )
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
                found = scorer.tally(corpus, report)
            else:
                found = scorer.for_input(_Segments(assumed)).tally(assumed, report)
            tallies[scorer.metric] = found
            before += len(corpus)
            for reason, count in Counter(found.failures).most_common(3):
                log.warning(
                    "%d %s scores are missing, so those segments count for no system: %s",
                    *(count, scorer.metric.name, reason),
                )
        tallied.append((corpus, tallies))
    return tallied


def _note_blank_lines(corpus: Corpus) -> None:
    """In documents they are often padding, after a system has merged sentences."""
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
    places = range(0, len(corpus), len(corpus) * len(corpus.systems) // LOOKED_AT + 1)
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
