"""The public functions. Each turns its arguments into options, calls a run and collects it.

A job's package is imported only when its function is called.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from mtgauge.checking.options import ProjectOptions
from mtgauge.checks.options import CheckOptions
from mtgauge.comparing.options import ExplainOptions, Selection
from mtgauge.core.errors import InputError
from mtgauge.core.options import check_keywords, take
from mtgauge.fixing.options import FixOptions, RepairOptions
from mtgauge.formats.frames import as_columns, is_frame, read_frame
from mtgauge.formats.inputs import Files, Input, ReadOptions
from mtgauge.formats.lists import as_input, as_inputs, as_names, names_for
from mtgauge.models.options import ModelOptions
from mtgauge.reranking.options import Layout
from mtgauge.scoring.evaluator import Evaluator, refuse_options
from mtgauge.scoring.options import (
    JudgePromptOptions,
    Keep,
    MetricOptions,
    ReferenceFreeOptions,
    SetAside,
)
from mtgauge.scoring.results import Results
from mtgauge.server.options import ServeOptions
from mtgauge.stats.options import SignificanceOptions
from mtgauge.training.options import TrainOptions
from mtgauge.translating.options import EngineOptions, PromptOptions, RouteOptions, TranslateOptions
from mtgauge.triaging.options import BoundOptions, SampleOptions

if TYPE_CHECKING:
    from mtgauge.checking.findings import Findings
    from mtgauge.comparing.correlate import Agreement
    from mtgauge.comparing.outside import Given
    from mtgauge.comparing.run import Comparison
    from mtgauge.comparing.selection import By
    from mtgauge.core.files import PathLike
    from mtgauge.core.segments import Progress, Role
    from mtgauge.fixing.changes import Fixed
    from mtgauge.formats.corpora import Translations
    from mtgauge.formats.lists import References, Texts
    from mtgauge.formats.ratings import Numbers
    from mtgauge.models.llm.protocol import Usage
    from mtgauge.reranking.run import Reranked
    from mtgauge.scoring.custom import MetricLike
    from mtgauge.scoring.evaluator import Metrics
    from mtgauge.scoring.results import Totals
    from mtgauge.training.run import Trained
    from mtgauge.translating.protocol import Translator
    from mtgauge.translating.run import Translated
    from mtgauge.triaging.labels import Cells
    from mtgauge.triaging.policy import Policy
    from mtgauge.triaging.sample import Drawn

SCORING = MetricOptions, CheckOptions


def _scoring(options: dict[str, Any], metrics: object = None) -> tuple[MetricOptions, CheckOptions]:
    """Take the options of `metrics` and of the checks out of the keywords."""
    given = list(options)
    taken = take(MetricOptions, options), take(CheckOptions, options)
    refuse_options(metrics, [name for name in given if name not in options])
    return taken


def read(
    file: PathLike | Sequence[PathLike] | None = None,
    *,
    needs: Collection[Role] = ("source", "translation"),
    columns: Sequence[str] = (),
    **options: Any,
) -> Input:
    """Read and check one `file` or data frame of whole segments, or line-aligned files.

    A folder, or a list of files and folders, is read as one job.
    Line-aligned files are named by `source`, `translation`, `reference` and `documents`. A table
    must have the sides in `needs` and the `columns` named. The other `options` are those of
    `ReadOptions`, such as `pair="en-de"`. The result can stand for the lists in any function.
    """
    from mtgauge.formats.job import read_job

    check_keywords(read, options, Files, ReadOptions)
    if is_frame(file):
        if take(Files, options).paths:
            raise InputError('Name a column of a data frame with source_column="src" and the like.')
        return read_frame(file, take(ReadOptions, options), needs, columns)
    paths = [file] if isinstance(file, str | os.PathLike) else list(file or ())
    return read_job(paths, take(Files, options), take(ReadOptions, options), needs, columns)


def score(
    sources: Texts | Input | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    metrics: Metrics | Evaluator = "gauge",
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Score each translation. `sources` may be None for metrics that read only references.

    `options` are those of `Evaluator`. Pass one as `metrics` to keep its models between calls.
    """
    check_keywords(score, options, *SCORING)
    segments = as_input(sources, translations, references, pair, documents)
    return Results(Evaluator.of(metrics, *_scoring(options, metrics)).stream(segments, progress))


def check(
    paths: PathLike | Sequence[PathLike] = ".",
    *,
    since: str | None = None,
    threshold: float | None = None,
    policy: Policy | PathLike | None = None,
    metric: MetricLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Findings:
    """Check the translations in a project's folders or files, by the rules and its settings.

    `since` is a git reference, and leaves out the strings that have not changed since. `threshold`
    or `policy` adds the model. `options` are those of `ProjectOptions` and of the metric.
    """
    from mtgauge.checking.findings import Findings
    from mtgauge.checking.run import CheckRun

    check_keywords(check, options, MetricOptions, ProjectOptions)
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    scoring, project = take(MetricOptions, options), take(ProjectOptions, options)
    run = CheckRun(listed, since, policy, threshold, metric, scoring, project, progress)
    return Findings((finding for findings in run for finding in findings), run.summary)


def dry_run(
    sources: Texts | Input | None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    metrics: Metrics | Evaluator = "judge",
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    **options: Any,
) -> Usage:
    """Return what `score` would ask of an LLM, and send nothing.

    Tokens are estimates, and replies count at their longest.
    """
    check_keywords(dry_run, options, *SCORING)
    segments = as_input(sources, translations, references, pair, documents)
    return Evaluator.of(metrics, *_scoring(options, metrics)).estimate(segments)


def write(results: Results, output: PathLike, *, format: str | None = None, **keep: Any) -> None:
    """Save what `score` or `triage` gave, in the format of the file's extension.

    An XLIFF, TMX, PO or Excel file that `mtgauge.read` gave comes back with the results added.
    So does each file of a job, if `output` is a folder.
    `keep` holds the options of `Keep` and `SetAside`, such as `keep_above=70, dropped="bad.tmx"`.
    """
    from mtgauge.report.output import form_for, write_results

    check_keywords(write, keep, Keep, SetAside)
    if not isinstance(results, Results) or len(results) != len(results.segments):
        raise InputError("Pass the whole of what mtgauge.score or mtgauge.triage returned.")
    form = form_for(results.segments, output, format)
    write_results(results, output, form, take(Keep, keep), aside=take(SetAside, keep))


def score_on_ray(
    file: PathLike | None = None,
    *,
    address: str,
    output: PathLike,
    metrics: str | Iterable[str] = "gauge",
    format: str | None = None,
    shard_rows: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Totals:
    """Score a file into the folder `output`, which every node must see. A second call resumes.

    `options` are those of `read`, `Evaluator` and `Keep`. Each worker takes `threads` cores, one
    unless given. The shards, in the order of their names, hold the segments in the input's order.
    """
    from mtgauge.cluster.run import ClusterOptions, score_on_cluster

    check_keywords(score_on_ray, options, Files, ReadOptions, Keep, *SCORING)
    return score_on_cluster(
        ClusterOptions(address, output, format, shard_rows),
        file,
        take(Files, options),
        take(ReadOptions, options),
        as_names(metrics),
        take(MetricOptions, options),
        take(CheckOptions, options),
        take(Keep, options),
        progress,
    )


def compare(
    sources: Texts | Input | PathLike | None = None,
    translations: Translations | None = None,
    references: References | None = None,
    *,
    metrics: Metrics | Evaluator | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    scores: Given = (),
    lower_is_better: str | Sequence[str] = (),
    by: By = (),
    systems: str | Sequence[str] = (),
    baseline: str | None = None,
    system_column: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Score each system and test it against the first, or against `baseline`.

    `translations` maps each system's name to its texts, or lists them. In place of the lists,
    `sources` may be what `mtgauge.read` gives, a test set's name, or the path of a table, a folder
    or WMT XML. `translations` then add to the systems of a name or a path.
    `metrics` are BLEU and chrF unless given, or gauge where there are no references. `by` names
    breakdowns ("length", "document", a column), or maps a name to each segment's label. `scores`
    are ready-made: a table's columns, `{system: numbers}` or `{name: {system: numbers}}`. `options`
    are `explain`, `language_model`, those of `SignificanceOptions` and of `Evaluator`, and with a
    path those of `ReadOptions`.
    """
    from mtgauge.comparing.reading import Reader
    from mtgauge.comparing.run import compare_systems

    is_path = isinstance(sources, str | os.PathLike)
    kinds = SignificanceOptions, ExplainOptions, *SCORING, *([ReadOptions] if is_path else [])
    check_keywords(compare, options, *kinds)
    by, lower = as_columns(by), names_for("lower_is_better", lower_is_better)
    labels = as_names(() if by is None else by)
    selection = Selection(as_names(() if systems is None else systems), baseline, labels, lower)
    reader = Reader(selection, as_columns(scores), system_column, computes=bool(metrics))
    reading = take(ReadOptions, options | {"pair": pair} if is_path else {})
    load = partial(
        reader.from_python, sources, translations, references, pair, documents, by, reading
    )
    testing, explaining = take(SignificanceOptions, options), take(ExplainOptions, options)
    return compare_systems(
        load, selection, metrics, testing, *_scoring(options, metrics), progress, explaining
    )


def correlate(
    sources: Texts | Input | Sequence[Input] | PathLike | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    human: Numbers | None = None,
    metrics: Metrics | Evaluator | None = None,
    scores: Mapping[str, Numbers] | Sequence[str] | Numbers = (),
    lower_is_better: str | Sequence[str] = (),
    system_column: str | Iterable[Any] | None = None,
    with_references: bool = False,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    resamples: int = 1000,
    progress: Progress | None = None,
    **options: Any,
) -> Agreement:
    """Measure `metrics` (gauge unless there are scores) and ready-made `scores` against `human`.

    Each metric gets `spearman`, `pearson`, `kendall`, `n` and `rank`, the 95% intervals in `ci`,
    and in `p` the paired tests against each other metric. Where rows name their system, or
    `system_column` lists each row's, it also gets `pair_accuracy`, `acc_eq`, `spa` and `average`.
    These are means over language pairs (or files), and `pairs` has the same for each. Rows that
    share a source, or a document where there are ids, are resampled together. `lower_is_better`
    names those of `scores`, or "human", that count errors.

    `sources` may be the path of a table, or of an mt-metrics-eval folder. There `human` is a kind
    of score, such as "mqm", and human translations are judged only `with_references`. `options`
    are those of `Evaluator`, and with a path of `ReadOptions`.
    """
    from mtgauge.comparing.correlate import CorrelateOptions, Correlator
    from mtgauge.formats.campaign import is_campaign

    is_alone = translations is None and references is None and documents is None
    paths = [sources] if isinstance(sources, str | os.PathLike) and is_alone else []
    check_keywords(correlate, options, *SCORING, *([ReadOptions] if paths else []))
    asked = CorrelateOptions(
        human=human,
        scores=as_columns(scores),
        lower_is_better=lower_is_better,
        systems=system_column,
        with_references=with_references,
        resamples=resamples,
    )
    correlator = Correlator(
        metrics, asked, *_scoring(options, metrics), any(map(is_campaign, paths))
    )
    if paths:
        inputs = correlator.read_files(paths, take(ReadOptions, options | {"pair": pair}))
    elif sources is None and translations is None and not correlator.evaluator:
        inputs = correlator.read_numbers(pair)
    else:
        given = as_inputs(sources, translations, references, pair, documents)  # type: ignore[arg-type]
        inputs = correlator.read_inputs(given)
    return correlator.run(inputs, progress)


def sample(
    paths: Input | PathLike | Sequence[PathLike] | None = None,
    *,
    output: PathLike | None = None,
    **options: Any,
) -> Drawn:
    """Draw `n` segments of each language pair at random, from files and folders.

    `output` writes the page (.html) or the workbook (.xlsx) in which people judge them. `options`
    are those of `SampleOptions`, such as `n=500`, and with paths those of `read`.
    """
    from mtgauge.formats.job import read_job
    from mtgauge.triaging.sample import Drawn

    reading = [] if isinstance(paths, Input) else [Files, ReadOptions]
    check_keywords(sample, options, SampleOptions, *reading)
    asked = take(SampleOptions, options)
    if not isinstance(paths, Input):
        named = [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())
        paths = read_job(named, take(Files, options), take(ReadOptions, options))
    drawn = Drawn(paths, asked)
    if output is not None:
        drawn.save(output)
    return drawn


def calibrate(
    sources: Texts | Input | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    human: Cells | None = None,
    post_edits: Cells | None = None,
    metric: MetricLike | Evaluator | None = None,
    scores: Numbers | None = None,
    lower_is_better: bool = False,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Policy:
    """Find, for each language pair, the threshold that keeps the bad share within `risk`.

    `human` holds scores or labels, and `post_edits` corrected translations: a list, a column's
    name or a file. A table of verdicts needs neither. `metric` is gauge unless given; `scores` are
    ready-made ones in its place, and `lower_is_better` says that they count errors.
    `options` are those of `BoundOptions`, such as `bad_below=70, risk=0.05`, and of `Evaluator`.
    """
    from mtgauge.formats.ratings import scored_input
    from mtgauge.triaging.calibrate import Calibrator
    from mtgauge.triaging.stages import Stages

    check_keywords(calibrate, options, BoundOptions, *SCORING)
    bound = take(BoundOptions, options)
    segments, column = scored_input(scores, sources, translations, references, pair, documents)
    stages = Stages(metric, column, bound.cascade, *_scoring(options, metric), lower_is_better)
    return Calibrator(segments, stages, bound, human, post_edits).run(progress)


def triage(
    sources: Texts | Input | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    policy: Policy | PathLike | None = None,
    threshold: float | None = None,
    metric: MetricLike | Evaluator | None = None,
    scores: Numbers | None = None,
    lower_is_better: bool = False,
    cascade: MetricLike | None = None,
    cascade_budget: int | None = None,
    report: PathLike | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Decide by a `policy`, or by a plain `threshold`, which gives no bound.

    With neither, gauge's default threshold decides. `report` writes the results' `report` to a
    .json or .html file.

    A failed check or a missing score always means review. `metric` and `cascade` are the policy's
    unless given; `scores` are ready-made ones in place of a metric, and `lower_is_better` says
    that they count errors. `cascade_budget` is the most segments that the second metric is asked
    about. `options` are those of `Evaluator`.
    """
    from mtgauge.formats.ratings import scored_input
    from mtgauge.report.output import ReportFile
    from mtgauge.triaging.run import Triage

    check_keywords(triage, options, *SCORING)
    segments, column = scored_input(scores, sources, translations, references, pair, documents)
    scoring, checks = _scoring(options, metric)
    run = Triage(
        policy,
        threshold,
        metric,
        column,
        cascade,
        cascade_budget,
        scoring,
        checks,
        lower_is_better=lower_is_better,
    )
    stream = run.stream(segments, progress)
    report_file = ReportFile(report, stream.segments) if report else None
    results = Results(stream)
    if report_file:
        report_file.write(results.report)
    return results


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
) -> Translated: ...
def translate(
    sources: Texts | Input,
    *,
    engine: str | Translator,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    metric: MetricLike | None = None,
    skip_check: Sequence[str] = (),
    output: PathLike | None = None,
    format: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Translated | dict[str, int]:
    """Translate each source, or each missing translation of a localisation file.

    `engine` and `fallback` are SPECs or `Translator`s, and `metric` chooses between them.
    `options` are the command's, such as `window=8` or `pool="memory.tmx"`. `output` also
    writes a file. `dry_run` gives the counts of requests and tokens, and sends nothing.
    """
    from mtgauge.translating.run import TranslationRun

    kinds = PromptOptions, EngineOptions, RouteOptions, ReferenceFreeOptions
    check_keywords(translate, options, *kinds)
    segments = as_input(sources, pair=pair, documents=documents)
    settings = TranslateOptions(
        engine=engine,
        metric=metric,
        skip_check=skip_check,
        encoding=encoding or segments.encoding,
        prompting=take(PromptOptions, options),
        engines=take(EngineOptions, options),
        routing=take(RouteOptions, options),
        models=take(ReferenceFreeOptions, options),
    )
    run = TranslationRun(segments, settings, output, format)
    return run.plan() if dry_run else run.collect(progress)


@overload
def fix(
    sources: Texts | Input | PathLike,
    translations: Texts | None = None,
    *,
    dry_run: Literal[True],
    **options: Any,
) -> dict[str, int]: ...
@overload
def fix(
    sources: Texts | Input | PathLike,
    translations: Texts | None = None,
    *,
    dry_run: Literal[False] = False,
    **options: Any,
) -> Fixed: ...
def fix(
    sources: Texts | Input | PathLike,
    translations: Texts | None = None,
    *,
    edits: PathLike | Input | None = None,
    engine: str | Translator | None = None,
    policy: Policy | PathLike | None = None,
    metric: MetricLike | None = None,
    pair: str | Iterable[str] | None = None,
    output: PathLike | None = None,
    changes: PathLike | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Fixed | dict[str, int]:
    """Put in a reviewer's `edits`, or have an `engine` repair what triage would send to review.

    `sources` may be the path of a file or a folder, or what `mtgauge.read` gives. `output` writes
    it again, and `changes` writes a table of what was done. `options` are the command's, such as
    `threshold=70`. `dry_run` gives the counts of requests and tokens, and sends nothing.
    """
    from mtgauge.fixing.run import FixRun
    from mtgauge.formats.job import read_job

    is_path = isinstance(sources, str | os.PathLike) and translations is None
    kinds = RepairOptions, CheckOptions, EngineOptions, ReferenceFreeOptions
    check_keywords(fix, options, *kinds, *([ReadOptions] if is_path else []))
    settings = FixOptions(
        edits=edits,
        engine=engine,
        policy=policy,
        metric=metric,
        dry_run=dry_run,
        repair=take(RepairOptions, options),
        checks=take(CheckOptions, options),
        engines=take(EngineOptions, options),
        models=take(ReferenceFreeOptions, options),
    )
    if isinstance(sources, str | os.PathLike) and is_path:
        reading = take(ReadOptions, options | {"pair": pair})
        segments = read_job([sources], options=reading)
    else:
        segments = as_input(sources, translations, pair=pair)  # type: ignore[arg-type]
    run = FixRun(segments, settings, output, changes, progress)
    return run.plan() if dry_run else run.collect()


def rerank(
    sources: Texts | Input | PathLike | None = None,
    candidates: Iterable[Texts] | Texts | PathLike | Sequence[PathLike] | None = None,
    *,
    metric: MetricLike | Evaluator | None = None,
    mbr: bool = False,
    pair: str | Iterable[str] | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Reranked:
    """Choose the best of each source's candidates, by `metric` or with `mbr` by their agreement.

    `candidates` holds a list for each source, or all their lines as a list or a path. Without it,
    `sources` is a table with the candidates: a path, a data frame or what `mtgauge.read` gives.
    `metric` is gauge unless given, or chrF with `mbr`. `output` also writes a file. `options` are
    those of `Layout`, such as `n=8`, and of `Evaluator`, and with a path of `ReadOptions`.
    """
    from mtgauge.reranking import pools
    from mtgauge.reranking.run import Reranking, make_chooser

    is_path = pools.are_paths(sources, candidates)
    check_keywords(rerank, options, Layout, *SCORING, *([ReadOptions] if is_path else []))
    layout, (scoring, checks) = take(Layout, options), _scoring(options, metric)
    if checks.glossary:
        raise InputError("glossary= has no effect here: rerank chooses by the metric alone.")
    chooser = make_chooser(metric, mbr, scoring, checks)
    if is_path:
        reading = take(ReadOptions, options | {"pair": pair})
        gathered = pools.from_paths(sources, candidates, reading, layout, chooser.needs_source)
    else:
        gathered = pools.from_python(sources, candidates, layout, pair)
    return Reranking(gathered, chooser, scoring, output, format).collect(progress)


def train(
    sources: Texts | Input | Sequence[Input],
    translations: Texts | None = None,
    *,
    human: Numbers | None = None,
    output: PathLike,
    start: PathLike = "gauge",
    pair: str | Iterable[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Trained:
    """Train from `start`, which is a model or an encoder's Hub id or folder, and save to `output`.

    With `llm=SPEC`, fine-tune that model as the judge instead. `options` are the command's, such
    as `epochs=2`. A killed run resumes when it is called again.
    """
    from mtgauge.training.run import TrainingRun

    check_keywords(train, options, TrainOptions, JudgePromptOptions, ModelOptions)
    settings = take(TrainOptions, options)
    judge, models = take(JudgePromptOptions, options), take(ModelOptions, options)
    inputs = as_inputs(sources, translations, pair=pair)
    return TrainingRun(inputs, human, output, start, settings, judge, models).execute(progress)


def serve(
    metrics: str | Iterable[str] = (),
    *,
    policy: Policy | PathLike | None = None,
    threshold: float | None = None,
    cascade: str | None = None,
    pair: str | None = None,
    ready: Callable[[str], None] | None = None,
    **options: Any,
) -> None:
    """Load the models, and answer requests until SIGTERM or Ctrl-C.

    `metrics` are the policy's, or else gauge, unless given, and triage goes by the first. `pair`
    is for requests that name none. `ready` is called with the URL once it can be called.
    `options` are those of `ServeOptions` and of `Evaluator`, but `cache` is off unless given.
    """
    from mtgauge.server.options import Offer
    from mtgauge.server.run import run_server

    check_keywords(serve, options, ServeOptions, *SCORING)
    scoring, checks = _scoring({"cache": False} | options)
    offer = Offer(as_names(metrics), policy, threshold, cascade, pair, scoring, checks)
    run_server(offer, take(ServeOptions, options), ready)
