"""`mtgauge fix`: the flags, and what a person is told about the run."""

import json
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import checking, option
from mtgauge.cli.translate import ENGINES, MODELS, USUAL_ENGINES, USUAL_MODELS
from mtgauge.fixing.options import FixOptions, RepairOptions
from mtgauge.scoring.options import ReferenceFreeOptions
from mtgauge.translating.options import EngineOptions

if TYPE_CHECKING:
    from mtgauge.fixing.run import FixReport, FixRun

REPAIRS = Group("Repairs", sort_key=0.5)
USUAL_REPAIRS = RepairOptions()
SHOWN = 20


def fix(
    file: options.File = None,
    /,
    *paths: Annotated[str, option("PATH")],
    edits: Annotated[str | None, option()] = None,
    engine: Annotated[str | None, option()] = None,
    output: options.Output = None,
    changes: Annotated[str | None, option()] = None,
    policy: Annotated[str | None, option(group=REPAIRS)] = None,
    metric: Annotated[str | None, option("--metric", "-m", group=REPAIRS)] = None,
    dry_run: Annotated[bool, Parameter(negative=(), group=REPAIRS)] = False,
    repair: Annotated[RepairOptions, Parameter(name="*", group=REPAIRS)] = USUAL_REPAIRS,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    engines: Annotated[EngineOptions, Parameter(name="*", group=ENGINES)] = USUAL_ENGINES,
    models: Annotated[ReferenceFreeOptions, Parameter(name="*", group=MODELS)] = USUAL_MODELS,
    checks: options.CheckFlags = options.USUAL_CHECKS,
) -> int:
    """Put a reviewer's edits back, or have an engine repair what needs review.

    Args:
        file: A table, a localisation file or a folder. Or give two files with -s and -t.
        paths: More files and folders of the same job.
        edits: The verdicts that the review page saved, or a sample's workbook.
        engine: Or openai:MODEL, hf:REPO_OR_FOLDER, command:PROGRAM, memory:FILE or file:PATH.
        output: The file to write, which may be the input. A folder takes each of a job's files.
        changes: A table to write, of what became of each edit or repair.
        policy: The file that calibrate wrote. What it sends to review is repaired.
        metric: The metric or model folder. The policy's, or else gauge, unless given.
        dry_run: Print the requests and tokens that LLMs would take, and send nothing.
    """
    from mtgauge.cli.terminal import reporting
    from mtgauge.fixing.run import FixRun
    from mtgauge.formats.job import read_job

    settings = FixOptions(
        edits=edits,
        engine=engine,
        policy=policy,
        metric=metric,
        dry_run=dry_run,
        repair=repair,
        checks=checking(checks, reading),
        engines=engines,
        models=models,
    )
    with reporting("Fixing") as progress:
        segments = read_job([*filter(None, [file]), *paths], files, reading)
        run = FixRun(segments, settings, output or "-", changes, progress)
        if dry_run:
            print(json.dumps(run.plan()))
            return 0
        report = run.execute()
    _summarise(run, report, is_listed=changes is not None)
    return int(bool(report.problems))


def _summarise(run: "FixRun", report: "FixReport", is_listed: bool) -> None:
    from mtgauge.cli.terminal import note

    counts, problems = report.counts, report.problems
    if repairer := run.repairer:
        for change in report.changes if not (run.holds_notes or is_listed) else ():
            if change.is_replaced:
                note(f"Review {change.place}: {change.note}", "yellow")
        note(
            f"Repaired {counts['repaired']:,} of {counts.total():,} segments for review, "
            "which still need a reviewer.",
            "bold",
        )
        if counts["kept"]:
            note(f"{counts['kept']:,} keep their text, since the engine's is no better.", "none")
        if repairer.untouched:
            note(f"{repairer.untouched:,} more are approved or have no score, and are left alone.")
        if repairer.usage is not None:
            note(f"Usage: {repairer.usage}", "none")
        note(f"  {repairer.scorer.signature}, margin {repairer.margin:g}")
    else:
        note(
            f"Edited {counts['edited']:,}, approved {counts['approved']:,} as they were, "
            f"and left {counts['rejected']:,} bad ones for review.",
            "bold",
        )
    if problems:
        again = " Run again to retry the failures." if counts["failed"] else ""
        note(f"Not applied: {len(problems):,}.{again}", "yellow")
        for problem in problems[:SHOWN]:
            note(f"  {problem}", "yellow")
        if problems[SHOWN:] and not is_listed:
            note("Add --changes changes.tsv to see them all.")
