"""The prompt that an adapter was tuned on, kept beside it so that the judge asks the same way."""

import json
from pathlib import Path

from mtgauge.errors import ModelError
from mtgauge.files import whole_file
from mtgauge.llm.spec import parse_spec
from mtgauge.llm.weights import Weights
from mtgauge.scorers.judge.prompts import SCORE, Prompts
from mtgauge.scorers.judge.template import NAMES, Template, read_template
from mtgauge.scorers.judge_options import JudgePromptOptions

FILE, FORMAT_VERSION = "judge.json", 1


def save_prompts(prompts: Prompts, folder: Path) -> None:
    saved = {
        "format_version": FORMAT_VERSION,
        "prompt": prompts.template.text,
        "use_reference": prompts.use_reference,
    }
    with whole_file(folder / FILE) as draft:
        draft.write_text(json.dumps(saved, indent=2), "utf-8")


def scoring_prompts(options: JudgePromptOptions) -> Prompts:
    """The user's prompt, or else the one that the model was tuned on, or else the built-in one."""
    if options.prompt:
        return Prompts(read_template(options.prompt), options.use_reference)
    kind, name = parse_spec(options.llm or "")
    if kind != "hf" or not (path := Weights(name).folder / FILE).exists():
        return Prompts(SCORE, options.use_reference)
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path} was written by a newer mtgauge. Upgrade it.")
        template, use_reference = Template(saved["prompt"]), saved["use_reference"]
        if not template.names <= set(NAMES):
            raise ValueError(template.names)
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged. Restore it, or give --prompt.") from error
    return Prompts(template, options.use_reference and bool(use_reference))
