"""`mtgauge calibrate`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import checking, option
from mtgauge.core.files import Output
from mtgauge.triaging.options import BoundOptions
from mtgauge.triaging.policy import Calibration, Rule, Terms, percent

if TYPE_CHECKING:
    from mtgauge.triaging.policy import Policy

BoundFlags = Annotated[BoundOptions, Parameter(name="*", group=Group("Bound", sort_key=0.5))]
USUAL_BOUND = BoundOptions()
BAR = 20


def calibrate(
    file: options.File = None,
    /,
    *paths: Annotated[str, option("PATH")],
    human: Annotated[str | None, option()] = None,
    post_edits: Annotated[str | None, option("--post-edit")] = None,
    metric: Annotated[str | None, option("--metric", "-m")] = None,
    scores: Annotated[str | None, option()] = None,
    lower_is_better: options.Switch = False,
    output: options.Output = None,
    format: Annotated[Literal["table", "json"], option()] = "table",
    bound: BoundFlags = USUAL_BOUND,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    checks: options.CheckFlags = options.USUAL_CHECKS,
) -> int:
    """Find the score above which segments are safe to accept.

    Args:
        file: A random sample of a few hundred segments: verdicts, a table, XLIFF, TMX or PO.
        paths: More files of the same sample, such as each reviewer's.
        human: The column of human scores or labels, or a file with one a line. Verdicts need none.
        post_edits: Or the column or file of corrected translations.
        metric: The metric or model folder to calibrate. gauge unless given.
        scores: Or the column that holds another tool's scores.
        lower_is_better: Those scores count errors.
        output: The policy file to write.
        format: Print the curve of work saved against risk, or the policy itself.
    """
    from mtgauge.cli.terminal import note, reporting, show_usage
    from mtgauge.formats.job import read_job
    from mtgauge.triaging.calibrate import Calibrator
    from mtgauge.triaging.renewal import as_arguments
    from mtgauge.triaging.stages import Stages

    with reporting("Scoring") as progress:
        stages = Stages(
            metric, scores, bound.cascade, scoring, checking(checks, reading), lower_is_better
        )
        columns = [name for name in (human, post_edits) if name and not Path(name).exists()]
        named = [*filter(None, [file]), *paths]
        segments = read_job(named, files, reading, stages.needs, columns)
        arguments = [*named, *as_arguments(files, reading)]
        calibrator = Calibrator(segments, stages, bound, human, post_edits, arguments)
        saved = Output(output, calibrator.inputs)
        policy = calibrator.run(progress)
    printed = format == "json" or output == "-"
    if saved.path:
        with saved.text() as out:
            out.write(policy.as_json())
    if printed:
        with Output(None).text() as out:
            out.write(policy.as_json())
    else:
        _show(policy)
    show_usage(stages.evaluator.scorers)
    if output is None and format == "table":
        note("Add -o policy.json to save the policy.")
    return int(policy.failed > 0)


def _show(policy: "Policy") -> None:
    from mtgauge.cli.terminal import console, note
    from mtgauge.core.errors import printable

    data = console()
    terms, groups = policy.terms, defaultdict(list)
    for pair in policy.pairs:
        groups[terms.pooled or pair].append(pair)
    for pairs in groups.values():
        calibration = policy.pairs[pairs[0]]
        name = ", ".join(str(pair or "The sample") for pair in pairs)
        data.print(
            f"{name}: {calibration.labels:,} segments, {calibration.bad:,} of them bad, "
            f"and {calibration.held:,} flagged or without a score",
            style="bold",
        )
        _show_curve(calibration, terms)
        for line in (_in_words(calibration, terms), *calibration.advice):
            data.print(printable(line), soft_wrap=True)
        data.print()
    accepting = [one.chosen.rule.threshold is not None for one in policy.pairs.values()]
    if any(accepting):
        data.print(printable(terms.statement), soft_wrap=True)
    if len(groups) > 1 and not all(accepting):
        note("With --pool the pairs share their labels, and the bound is for their mix.")
    for scale in filter(None, (terms.metric, terms.cascade)):
        note(scale.signature)


def _show_curve(calibration: Calibration, terms: Terms) -> None:
    from mtgauge.cli import terminal
    from mtgauge.report import screen

    table, asked = screen.table(), ["Asked"] if terms.cascade else []
    for heading in ("Risk", "Threshold", "Accepted", "Bad in sample", *asked, "Words saved"):
        table.add_column(heading, justify="right")
    table.add_column(no_wrap=True)
    for point in calibration.curve:
        chosen, threshold = point.risk == terms.risk, point.rule.threshold
        table.add_row(
            f"> {percent(point.risk)}" if chosen else percent(point.risk),
            "-" if threshold is None else f"{threshold:.4g}",
            f"{point.segments:.0%}",
            "-" if threshold is None else f"{point.bad:.1%}",
            *([f"{point.doubtful:.0%}"] if asked else []),
            f"{point.words:.0%}",
            terminal.bar(terminal.console(), round(point.words * BAR)),
            style="bold" if chosen else None,
        )
    terminal.console().print(table)


def _in_words(calibration: Calibration, terms: Terms) -> str:
    def side(higher_is_better: bool) -> str:
        return "at least" if higher_is_better else "at most"

    rule: Rule = calibration.chosen.rule
    if rule.threshold is None:
        return f"Nothing is accepted: this sample cannot support a risk of {percent(terms.risk)}."
    first, second = terms.metric, terms.cascade
    words = f"Accept where no check fails and {first.name} is {side(first.higher_is_better)} "
    words += f"{rule.threshold:g}."
    if rule.band and second:
        words += (
            f" From there to {rule.band.edge:g}, accept where {second.name} is "
            f"{side(second.higher_is_better)} {rule.band.threshold:g}."
        )
    return words
