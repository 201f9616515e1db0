"""Options of the LLM judge. This module loads nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from mtgauge.errors import InputError, check_choices, check_ranges
from mtgauge.llm.options import LLMOptions

Method = Literal["auto", "exact", "prob", "mean", "single"]
Style = Literal["score", "errors"]
Pick = Literal["random", "similar"]


@dataclass(frozen=True, kw_only=True)
class JudgePromptOptions(LLMOptions):
    """What scoring and fine-tuning share."""

    llm: str | None = None
    """The judge's model: openai:MODEL for a service, or hf:REPO_OR_FOLDER to run it here."""
    prompt: str | None = None
    """A file with your own prompt for the judge, which holds {source} and {translation}."""
    use_reference: bool = True
    """Show the judge a segment's references, where it has any."""


@dataclass(frozen=True, kw_only=True)
class JudgeOptions(JudgePromptOptions):
    method: Method = "auto"
    """How the judge's answer becomes a score. auto is the best that the model allows."""
    samples: int = 20
    """How many replies mean and prob draw."""
    least_share: float = 0.25
    """A segment has no score if less of the judge's answer than this is a valid number."""
    judge_style: Style = "score"
    """errors asks for a list of errors, and gives their spans and an MQM score."""
    judge_examples: str | None = None
    """A table of sources, translations and scores from 0 to 100, to show the judge."""
    judge_examples_column: str | None = None
    """The examples' column of scores, if not mean, score, human or da."""
    judge_shots: int | None = None
    """How many examples the judge sees. 3 unless given."""
    judge_pick: Pick = "random"
    """The same random examples for all segments, or the most similar for each."""
    auto_cot: bool = False
    """Have the judge write its own evaluation steps, once, and add them to the prompt."""
    judge_temperature: float = 1.0
    """The temperature at which single, mean and prob sample."""
    judge_seed: int = 0
    """Fixes the judge's samples and random examples."""

    def __post_init__(self) -> None:
        LLMOptions.__post_init__(self)
        ranges = {
            "samples": (1, 1000),
            "least_share": (0, 1),
            "judge_shots": (0, 200),
            "judge_temperature": (0, 2),
        }
        check_ranges(self, ranges)
        check_choices(self, method=Method, judge_style=Style, judge_pick=Pick)
        if (self.judge_shots or self.judge_pick == "similar") and not self.judge_examples:
            raise InputError("Name the table that examples come from, with --judge-examples.")
        if self.judge_style == "errors" and (
            self.judge_examples or self.auto_cot or self.method not in ("auto", "single")
        ):
            raise InputError(
                "--judge-style errors reads one reply, so it takes no --method, "
                "--judge-examples or --auto-cot."
            )
