"""`mtgauge translate`: the flags, and what a person is told about the run."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.checks.options import Skippable
from mtgauge.cli import options
from mtgauge.cli.options import FILES, option
from mtgauge.core import errors
from mtgauge.core.segments import Segment
from mtgauge.formats.inputs import Files, Input, ReadOptions
from mtgauge.formats.registry import TABLES
from mtgauge.scoring.options import ReferenceFreeOptions
from mtgauge.translating.options import EngineOptions, PromptOptions, RouteOptions, TranslateOptions
from mtgauge.translating.protocol import Translation

if TYPE_CHECKING:
    from mtgauge.translating.run import TranslationRun

    OutputFormat = str
else:  # The command line reads its choices from this type.
    OutputFormat = Literal[("text", *TABLES)]

PROMPTS = Group("LLM prompts", sort_key=1.2)
ROUTING = Group("Routing", sort_key=1.4)
ENGINES = Group("Other engines", sort_key=1.6)
MODELS = Group("Services, models and metrics", sort_key=3)


@dataclass(frozen=True, kw_only=True)
class PromptFlags(PromptOptions):
    """The same options, with a `--pool` that takes several files after one flag."""

    pool: Annotated[Sequence[str], option(group=PROMPTS, many=True)] = ()
    """A bilingual file of examples; or files of sources, targets and, if any, document ids."""


USUAL_PROMPTS, NO_ROUTING, USUAL_ENGINES = PromptFlags(), RouteOptions(), EngineOptions()
USUAL_MODELS = ReferenceFreeOptions()


def translate(
    file: options.File = None,
    /,
    *,
    engine: Annotated[str, option()],
    output: options.Output = None,
    format: Annotated[OutputFormat | None, option()] = None,
    dry_run: Annotated[bool, Parameter(negative=(), group=options.MAIN)] = False,
    source: Annotated[str | None, option("--source", "-s", group=FILES)] = None,
    documents: Annotated[str | None, option("--docs", group=FILES)] = None,
    prompting: Annotated[PromptFlags, Parameter(name="*", group=PROMPTS)] = USUAL_PROMPTS,
    routing: Annotated[RouteOptions, Parameter(name="*", group=ROUTING)] = NO_ROUTING,
    metric: Annotated[str | None, option("--metric", "-m", group=ROUTING)] = None,
    engines: Annotated[EngineOptions, Parameter(name="*", group=ENGINES)] = USUAL_ENGINES,
    skip_check: Annotated[Sequence[Skippable], option()] = (),
    reading: options.ReadingFlags = options.USUAL_READING,
    models: Annotated[ReferenceFreeOptions, Parameter(name="*", group=MODELS)] = USUAL_MODELS,
) -> int:
    """Translate with an LLM or another engine, and route by quality.

    Args:
        file: A table, or a localisation file whose missing translations are to be filled in.
        engine: openai:MODEL, hf:REPO_OR_FOLDER, command:PROGRAM, memory:FILE or file:PATH.
        output: The file to write, in the format of its extension; lines of text for any other.
        format: That of the input unless given. Tables also say which engine each segment is from.
        dry_run: Print the requests and tokens that LLMs would take, and send nothing.
        source: Sources, one a line, or an app's source file. It may be gzipped, or - for stdin.
        documents: Each line's document id.
        metric: The metric that chooses between translations. gauge, or chrf with --mbr.
        skip_check: A check of the translations to leave out, such as number.
    """
    from mtgauge.cli import terminal
    from mtgauge.translating.run import TranslationRun, placed_notes

    settings = TranslateOptions(
        engine=engine,
        metric=metric,
        skip_check=skip_check,
        encoding=reading.encoding,
        prompting=prompting,
        engines=engines,
        routing=routing,
        models=models,
    )
    with terminal.reporting("Translating") as progress:
        run = TranslationRun(
            _read(file, source, documents, reading), settings, output or "-", format
        )
        if dry_run:
            print(json.dumps(run.plan()))
            return 0
        holds_notes = run.output is not None and run.output.holds_notes

        def tell_note(segment: Segment, translation: Translation) -> None:
            if not holds_notes and translation.text is not None and translation.notes:
                terminal.note(f"Review {placed_notes(segment, translation)}", "yellow")

        # Lines that scroll by on the screen are progress enough, and a bar would garble them.
        scrolls = output in (None, "-") and terminal.is_terminal()
        run.execute(tell_note, None if scrolls else progress)
    _summarise(run, holds_notes)
    totals = run.totals
    return 1 if totals.failed or totals.refused or (totals.flagged and not holds_notes) else 0


def _summarise(run: "TranslationRun", holds_notes: bool) -> None:
    from mtgauge.cli.terminal import note
    from mtgauge.translating.run import MESSAGES_KEPT

    def share(count: int) -> str:
        return f"{count:,} ({count / totals.sources:.1%})"

    totals = run.totals
    failed = totals.failed + len(totals.refused)
    done = max(0, totals.sources - failed - totals.marked)
    noun = "segment" if totals.sources == 1 else "segments"
    note(f"Translated {done:,} of {totals.sources:,} {noun}.", "bold")
    if run.routing.fallback and totals.sources:
        note(f"Routed to the fallback: {share(totals.routed)}", "none")
        for engine, count in totals.engines.most_common():
            note(f"Kept from {engine}: {share(count)}", "none")
    if run.scorer:
        note(f"Chosen by {run.scorer.signature}")
    if run.usage is not None:
        note(f"Usage: {run.usage}", "none")
    if totals.marked:
        where = "marked in the output" if holds_notes else "named above"
        note(f"{totals.marked:,} more need review, and are {where}.", "yellow")
        for mark in totals.first_marks if holds_notes else ():
            note(f"  {mark}", "yellow")
    if failed:
        note(f"{failed:,} failed, and are left empty. Run again to retry them.", "yellow")
        for failure in [*totals.first_failures, *totals.refused][:MESSAGES_KEPT]:
            note(f"  {failure}", "yellow")


def _read(
    file: str | None, source: str | None, documents: str | None, reading: ReadOptions
) -> Input:
    """Read the input. A file that is named and starts as plain text is read as lines."""
    from mtgauge.core.languages import language_of, standard_tag
    from mtgauge.formats.named import is_named_set
    from mtgauge.formats.read import read_input
    from mtgauge.formats.text import InputFile

    if file and source:
        return read_input(file, Files(source=source, documents=documents), reading, ["source"])
    if file is None and source is None:
        raise errors.InputError(
            f"Give either one file, or sources, one a line, with {errors.option('source')}."
        )
    if file and file != "-" and not is_named_set(file):
        # news.en or news.txt is plain text, unless it starts as a table does.
        opened = InputFile(file, reading.encoding)
        if reading.languages:
            plain = opened.suffix in (".txt", f".{language_of(reading.languages[0])}")
        else:  # So that the message asks for the pair, and not for a column.
            plain = len(opened.suffix) == 3 and standard_tag(opened.suffix[1:]) is not None
        if plain and "\t" not in next(opened.lines(), ""):
            file, source = None, file
    return read_input(file, Files(source=source, documents=documents), reading, ["source"])
