"""`mtgauge translate`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.checks.options import Skippable
from mtgauge.cli import options
from mtgauge.cli.options import FILES, keywords, option, read_input
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Role
from mtgauge.formats.inputs import Input
from mtgauge.scoring.options import ReferenceFreeOptions
from mtgauge.translating.options import EngineOptions, PromptOptions, RouteOptions

Format = Literal["text", "jsonl", "tsv", "csv", "xlsx", "parquet"]
PROMPTS = Group("LLM prompts", sort_key=1.2)
ROUTING = Group("Routing", sort_key=1.4)
ENGINES = Group("Other engines", sort_key=1.6)
MODELS = Group("Services, models and metrics", sort_key=3)


@dataclass(frozen=True, kw_only=True)
class Prompting(PromptOptions):
    pool: Annotated[Sequence[str], option(group=PROMPTS, many=True)] = ()
    """A bilingual file of examples; or files of sources, targets and, if any, document ids."""


USUAL_PROMPTS, NO_ROUTING, USUAL_ENGINES = Prompting(), RouteOptions(), EngineOptions()
USUAL_MODELS = ReferenceFreeOptions()


def translate(
    file: options.File = None,
    /,
    *,
    engine: Annotated[str, option()],
    output: options.Output = None,
    format: Annotated[Format | None, option()] = None,
    dry_run: Annotated[bool, Parameter(negative=(), group=options.MAIN)] = False,
    source: Annotated[str | None, option("--source", "-s", group=FILES)] = None,
    documents: Annotated[str | None, option("--docs", group=FILES)] = None,
    prompting: Annotated[Prompting, Parameter(name="*", group=PROMPTS)] = USUAL_PROMPTS,
    routing: Annotated[RouteOptions, Parameter(name="*", group=ROUTING)] = NO_ROUTING,
    metric: Annotated[str, option("--metric", "-m", group=ROUTING)] = "gauge",
    engines: Annotated[EngineOptions, Parameter(name="*", group=ENGINES)] = USUAL_ENGINES,
    skip_check: Annotated[Sequence[Skippable], option(many=True)] = (),
    reading: options.ReadingFlags = options.USUAL_READING,
    running: Annotated[ReferenceFreeOptions, Parameter(name="*", group=MODELS)] = USUAL_MODELS,
) -> int:
    """Translate with an LLM or another engine, and route by quality.

    Args:
        file: A table, or an XLIFF, TMX or PO file whose empty targets are to be filled.
        engine: openai:MODEL, hf:REPO_OR_FOLDER, command:PROGRAM, memory:FILE or file:PATH.
        output: The file to write, in the format of its extension; lines of text for any other.
        format: That of the input unless given. Tables also say which engine each segment is from.
        dry_run: Print the requests and tokens that LLMs would take, and send nothing.
        source: Sources, one a line. The file may be gzipped, or - for standard input.
        documents: Each line's document id.
        metric: The reference-free metric that chooses between translations.
        skip_check: A check of the translations to leave out, such as number.
    """
    from mtgauge.cli import terminal
    from mtgauge.cli.translate_summary import Summary
    from mtgauge.translating.output import translation_output, write_output
    from mtgauge.translating.run import Run

    with terminal.reporting("Translating") as progress:
        segments = _read(file, source, documents, reading)
        settings = keywords(prompting) | keywords(routing) | keywords(engines) | keywords(running)
        run = Run(segments, engine, metric, skip_check=skip_check, **settings)
        destination, form = translation_output(run, output, format)
        if dry_run:
            print(json.dumps(run.plan()))
            return 0
        summary, piped = Summary(run, holds_marks=form != "text"), output in (None, "-")
        # Lines that scroll by on the screen are progress enough, and a bar would garble them.
        results = summary.watch(
            run.stream(None if piped and terminal.data.is_terminal else progress)
        )
        # An engine that cannot start must leave no header on standard output.
        first = list(islice(results, int(piped)))
        refused = write_output(run, chain(first, results), destination, form)
    summary.show(refused)
    return 0 if summary.is_complete and not refused else 1


def _read(file: str | None, source: str | None, ids: str | None, how: options.Reading) -> Input:
    from mtgauge.core.languages import language_of, standard_tag
    from mtgauge.formats.text import InputFile

    if (file is None) == (source is None):
        raise InputError("Give either one file, or sources, one a line, with -s.")
    if file and file != "-":
        # news.en or news.txt is plain text, unless it starts as a table does.
        opened = InputFile(file, how.encoding)
        if how.languages:
            plain = opened.suffix in (".txt", f".{language_of(how.languages[0])}")
        else:  # So that the message asks for the pair, and not for a column.
            plain = len(opened.suffix) == 3 and standard_tag(opened.suffix[1:]) is not None
        if plain and "\t" not in next(opened.lines(), ""):
            file, source = None, file
    needs: list[Role] = ["source"]
    return read_input(file, options.Files(source=source, documents=ids), how, needs)
