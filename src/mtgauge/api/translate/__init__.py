"""`mtgauge.translate`: a translation for each segment, from one engine or the better of two."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, overload

from mtgauge.api.arguments import Texts, as_input, check_keywords
from mtgauge.api.translate.output import translation_output, write_output
from mtgauge.api.translate.run import Run
from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.inputs import Input
from mtgauge.llm.usage import Usage
from mtgauge.scorers.custom import MetricLike
from mtgauge.scorers.options import ReferenceFreeOptions
from mtgauge.segments import Progress, Segment
from mtgauge.translators.options import EngineOptions, PromptOptions, RouteOptions
from mtgauge.translators.protocol import Translation, Translator

log = logging.getLogger(__name__)


class Translations(list[Translation]):
    """One `Translation` a segment, in input order. `usage` is what the run's LLMs spent."""

    usage = Usage()

    @property
    def texts(self) -> list[str | None]:
        """None for a segment that failed. A text whose `Translation` has notes needs review."""
        return [translation.text for translation in self]

    @property
    def engines(self) -> list[str | None]:
        return [translation.engine for translation in self]


@overload
def translate(
    sources: Texts | Input, *, engine: str | Translator, dry_run: Literal[True], **options: Any
) -> dict[str, int]: ...
@overload
def translate(
    sources: Texts | Input,
    *,
    engine: str | Translator,
    dry_run: Literal[False] = False,
    **options: Any,
) -> Translations: ...
def translate(
    sources: Texts | Input,
    *,
    engine: str | Translator,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    metric: MetricLike = "gauge",
    skip_check: Sequence[str] = (),
    output: PathLike | None = None,
    format: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Translations | dict[str, int]:
    """Translate each source; of an XLIFF, TMX or PO file, each one that has no translation.

    `engine` and `fallback` are SPECs or `Translator`s, and `metric` chooses between them.
    `options` are the command's, such as `window=8` or `pool="memory.tmx"`. `output` also
    writes a file. `dry_run` gives the counts of requests and tokens, and sends nothing.
    """
    kinds = PromptOptions, EngineOptions, RouteOptions, ReferenceFreeOptions
    check_keywords(translate, options, *kinds)
    segments = as_input(sources, pair=pair, documents=documents)
    segments = replace(segments, encoding=encoding or segments.encoding)
    run = Run(segments, engine, metric, skip_check=skip_check, **options)
    if format and output is None:
        raise InputError("format has no effect here: it is for the file that output names.")
    destination, form = translation_output(run, output, format)
    if dry_run:
        return run.plan()
    translations = Translations()

    def kept() -> Iterator[tuple[Segment, Translation]]:
        for segment, translation in run.stream(progress):
            translations.append(translation)
            yield segment, translation

    if output is None:
        deque(kept(), maxlen=0)
    else:
        for message in write_output(run, kept(), destination, form):
            log.warning("%s", message)
    translations.usage = run.usage
    if marked := [n for n, one in enumerate(translations) if one.text is not None and one.notes]:
        first = " ".join(translations[marked[0]].notes)
        message = "%d of the translations need review; see their notes. Segment %d: %s"
        log.warning(message, len(marked), marked[0], first)
    return translations
