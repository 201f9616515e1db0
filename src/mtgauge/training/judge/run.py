"""The part of `mtgauge.train` that fine-tunes an LLM as the judge."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from mtgauge.core.errors import InputError, needs_extra
from mtgauge.core.segments import Progress
from mtgauge.models.llm.spec import parse_spec
from mtgauge.models.llm.weights import Weights
from mtgauge.scoring.judge import make_judge
from mtgauge.scoring.judge.prompts import save_prompts, scoring_prompts
from mtgauge.scoring.options import JudgePromptOptions, MetricOptions, ModelOptions
from mtgauge.training.judge.hosted import HostedJob
from mtgauge.training.judge.lessons import lessons
from mtgauge.training.options import TrainOptions
from mtgauge.training.run import Labelled, Trained, agreement


def train_judge(
    kept: Sequence[Labelled],
    held: Sequence[Labelled],
    folder: Path,
    asking: JudgePromptOptions,
    how: TrainOptions,
    running: ModelOptions,
    progress: Progress | None,
) -> Trained:
    """A hosted model is not measured: each held-out segment would be paid for twice over."""
    kind, name = parse_spec(asking.llm or "")
    prompts = scoring_prompts(asking)
    referenced = [any(row.segment.references) for row in (*kept, *held)]
    if "reference" in prompts.needs and not all(referenced):
        raise InputError("The prompt holds {reference}, and some segments have none.")
    prompts = replace(prompts, use_reference=prompts.use_reference and any(referenced))
    training, validation = lessons([kept, held], prompts)
    done = Trained(folder, len(kept), len(held))
    if kind == "openai" or how.export_only:
        parts = {"training": training} | ({"validation": validation} if validation else {})
        job = HostedJob(name, parts, folder, how, asking)
        return done if how.export_only else replace(done, llm=f"openai:{job.finish()}")

    with needs_extra("torch", "Training"):
        from mtgauge.training.judge.lora import tune

    if (folder / "config.json").exists():
        raise InputError(f"{folder} holds a whole model. Name another folder for the adapter.")
    folder.mkdir(parents=True, exist_ok=True)
    options = MetricOptions(**asdict(asking), **asdict(running))
    options = replace(options, use_reference=prompts.use_reference)
    before = agreement(make_judge(options, None), held)
    tune(training, Weights(name), folder, how, running, progress)
    save_prompts(prompts, folder)
    tuned = f"hf:{folder}"
    after = agreement(make_judge(replace(options, llm=tuned), None), held)
    return replace(done, before=before, after=after, llm=tuned)
