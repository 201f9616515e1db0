"""`mtgauge check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.checking.options import ProjectOptions
from mtgauge.cli import options
from mtgauge.cli.options import GATE_FAILED, option

if TYPE_CHECKING:
    from mtgauge.checking.findings import Summary

ProjectFlags = Annotated[ProjectOptions, Parameter(name="*", group=Group("Project", sort_key=1))]
USUAL_PROJECT = ProjectOptions()
SUFFIXES = {".json": "json", ".sarif": "sarif"}
COLUMNS = ("strings", "errors", "warnings", "missing")


def check(
    *paths: Annotated[str, option()],
    since: Annotated[str | None, option()] = None,
    threshold: Annotated[float | None, option()] = None,
    policy: Annotated[str | None, option()] = None,
    metric: Annotated[str | None, option("--metric", "-m")] = None,
    output: options.Output = None,
    format: Annotated[Literal["text", "json", "sarif", "github"] | None, option()] = None,
    project: ProjectFlags = USUAL_PROJECT,
    scoring: options.MetricFlags = options.USUAL_METRICS,
) -> int:
    """Check an app's translations in its own files, and exit with 3 if any has an error.

    Args:
        paths: Folders to search, or files. This folder unless given.
        since: Look only at strings that have changed since this branch, tag or commit.
        threshold: Run the model too, and make a worse score than this an error.
        policy: Or let the file that calibrate wrote decide.
        metric: The metric or model folder. The policy's, or else gauge, unless given.
        output: The file to write. A name that ends in .json or .sarif chooses the format.
        format: Text unless given. github is for the annotations of a pull request.
    """
    from mtgauge.checking.run import CheckRun
    from mtgauge.cli.findings import WRITERS
    from mtgauge.cli.terminal import is_terminal, reporting
    from mtgauge.core.files import Output

    write = WRITERS[format or SUFFIXES.get(Path(output or "").suffix.lower(), "text")]
    with reporting("Checking") as progress:
        # Findings that scroll by on the screen are progress enough, and a bar would garble them.
        shown = None if output is None and is_terminal() else progress
        run = CheckRun(paths, since, policy, threshold, metric, scoring, project, shown)
        with Output(output, run.inputs).text() as out:
            out.writelines(write(run, run.top))
    _show_summary(run.summary, since)
    return GATE_FAILED if run.summary.total("errors") else 0


def _show_summary(summary: "Summary", since: str | None) -> None:
    from mtgauge.cli import terminal
    from mtgauge.core.errors import counted
    from mtgauge.report.sheets import Sheet, SheetCell

    rows: list[list[SheetCell | str]] = [
        [
            SheetCell(language, tone="bad" if counts["errors"] else ""),
            *(f"{counts[name]:,}" for name in COLUMNS),
        ]
        for language, counts in sorted(summary.languages.items())
        if counts.total()
    ]
    if rows:
        terminal.show_sheet(Sheet(["Language", *map(str.title, COLUMNS)], rows))

    strings, errors, warnings = (
        counted(summary.total(f"{noun}s"), noun) for noun in ("string", "error", "warning")
    )
    changed = f" that changed since {since}" if since else ""
    terminal.note(
        f"Checked {strings} in {counted(summary.files, 'file')}{changed}: {errors} and {warnings}.",
        "bold red" if summary.total("errors") else "bold",
    )
