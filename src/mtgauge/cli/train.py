"""`mtgauge train`: the flags, and what a person is told about the run."""

from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import option
from mtgauge.core.segments import Role
from mtgauge.models.options import ModelOptions
from mtgauge.scoring.options import JudgePromptOptions
from mtgauge.training.options import TrainOptions

TRAINING = Group("Training", sort_key=1)
JUDGE = Group("Fine-tuning a judge", sort_key=3)
USUAL_TRAINING, USUAL_MODELS, NO_JUDGE = TrainOptions(), ModelOptions(), JudgePromptOptions()


def train(
    *tables: Annotated[str, option("FILE")],
    human: Annotated[str | None, option()] = None,
    output: Annotated[str, option("--output", "-o")],
    start: Annotated[str, option("--from")] = "gauge",
    training: Annotated[TrainOptions, Parameter(name="*", group=TRAINING)] = USUAL_TRAINING,
    models: Annotated[ModelOptions, Parameter(name="*", group=TRAINING)] = USUAL_MODELS,
    judge: Annotated[JudgePromptOptions, Parameter(name="*", group=JUDGE)] = NO_JUDGE,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
) -> int:
    """Adapt a model to your own human scores.

    Args:
        tables: Tables of sources, translations and human scores. Or give line-aligned files.
        human: The column of human scores, or a file with one a line. Verdicts need none.
        output: The folder to write, for -m FOLDER or --llm hf:FOLDER. A killed run resumes.
        start: A model to adapt, or the Hub id or folder of a BERT or XLM-R encoder.
    """
    from mtgauge.cli.terminal import note, reporting
    from mtgauge.formats.read import read_input
    from mtgauge.training.run import TrainingRun

    with reporting("Training") as progress:
        columns = [human] if human and not Path(human).exists() else []
        needs: list[Role] = ["source", "translation"]
        inputs = [read_input(table, files, reading, needs, columns) for table in tables or [None]]
        run = TrainingRun(inputs, human, output, start, training, judge, models)
        trained = run.execute(progress)
    if training.export_only:
        examples = f"{trained.trained_on:,} examples, and {trained.held_out:,} more"
        print(f"Wrote {examples}, to {trained.folder}.")
        return 0
    print(f"Trained on {trained.trained_on:,} segments, with {trained.held_out:,} held out.")
    for label, correlations in (("Before", trained.before), ("After", trained.after)):
        if correlations:
            figures = (f" {kind.title()} {value:.3f}" for kind, value in correlations.items())
            print(f"{label:<7}", *figures)
    if trained.before and trained.after and trained.after["spearman"] <= trained.before["spearman"]:
        note(
            "The held-out segments show no gain. More labels, or more consistent ones, may help.",
            "yellow",
        )
    metric = f"judge --llm {trained.llm}" if trained.llm else trained.folder
    note(f"Score with it: mtgauge score FILE -m {metric}")
    return 0
