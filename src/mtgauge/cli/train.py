"""`mtgauge train`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import keywords, option, read_input
from mtgauge.core.segments import Role
from mtgauge.scoring.options import JudgePromptOptions, ModelOptions
from mtgauge.training.options import TrainOptions

TRAINING = Group("Training", sort_key=1)
JUDGE = Group("Fine-tuning a judge", sort_key=3)
USUAL_TRAINING, USUAL_RUNNING, NO_JUDGE = TrainOptions(), ModelOptions(), JudgePromptOptions()


def train(
    *tables: Annotated[str, option("FILE")],
    human: Annotated[str, option()],
    output: Annotated[str, option("--output", "-o")],
    start: Annotated[str, option("--from")] = "gauge",
    training: Annotated[TrainOptions, Parameter(name="*", group=TRAINING)] = USUAL_TRAINING,
    running: Annotated[ModelOptions, Parameter(name="*", group=TRAINING)] = USUAL_RUNNING,
    judge: Annotated[JudgePromptOptions, Parameter(name="*", group=JUDGE)] = NO_JUDGE,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
) -> int:
    """Adapt a model to your own human scores.

    Args:
        tables: Tables of sources, translations and human scores. Or give line-aligned files.
        human: The column of human scores, or a file with one a line.
        output: The folder to write, for -m FOLDER or --llm hf:FOLDER. A killed run resumes.
        start: A model to adapt, or the Hub id or folder of a BERT or XLM-R encoder.
    """
    from mtgauge.cli.terminal import note, reporting
    from mtgauge.training.run import train as run

    with reporting("Training") as progress:
        columns = [] if Path(human).exists() else [human]
        needs: list[Role] = ["source", "translation"]
        inputs = [read_input(table, files, reading, needs, columns) for table in tables or [None]]
        settings = keywords(training) | keywords(running) | keywords(judge)
        done = run(inputs, human=human, output=output, start=start, progress=progress, **settings)
    if training.export_only:
        print(f"Wrote {done.trained_on:,} examples, and {done.held_out:,} more, to {done.folder}.")
        return 0
    print(f"Trained on {done.trained_on:,} segments, with {done.held_out:,} held out.")
    for label, found in (("Before", done.before), ("After", done.after)):
        if found:
            print(f"{label:<7}", *(f" {kind.title()} {value:.3f}" for kind, value in found.items()))
    if done.before and done.after and done.after["spearman"] <= done.before["spearman"]:
        note(
            "The held-out segments show no gain. More labels, or more consistent ones, may help.",
            "yellow",
        )
    metric = f"judge --llm {done.llm}" if done.llm else done.folder
    note(f"Score with it: mtgauge score FILE -m {metric}")
    return 0
