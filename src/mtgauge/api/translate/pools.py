"""Any bilingual file as a pool of examples or as a memory."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from mtgauge.api.read import read
from mtgauge.checks.failures import is_blank
from mtgauge.checks.language import is_language
from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.columns import ColumnError
from mtgauge.formats.inputs import Input
from mtgauge.formats.localisation.segment import UnitSegment
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair, best_tags, language_of, standard_tag
from mtgauge.retrieval.pool import Entry, Example, Pool
from mtgauge.segments import Role

SOURCE: tuple[Role, ...] = ("source",)


class PoolFiles:
    """One bilingual file, or line-aligned sources, targets and document ids."""

    def __init__(self, paths: Sequence[PathLike], keep: bool, encoding: str | None = None) -> None:
        self._files, self._keep = [InputFile(path, encoding) for path in paths], keep
        self._encoding = encoding
        self._pools: dict[Pair, Pool] = {}

    def __call__(self, pair: Pair) -> Pool:
        if pair not in self._pools:
            digest = ""
            for file in self._files:
                with file.path.open("rb") as content:
                    digest += hashlib.file_digest(content, "sha256").hexdigest()
                digest += file.encoding or ""
            name = self._files[0].name
            self._pools[pair] = Pool(name, pair, digest, lambda: self._entries(pair), self._keep)
        return self._pools[pair]

    def _entries(self, pair: Pair) -> Iterator[Entry]:
        segments = self._read(pair)
        turned = _directions(segments, pair)
        sample = [example for example, _ in islice(_entries(segments, turned), 50)]
        forward, backward = (
            sum(False not in map(is_language, example, way) for example in sample)
            for way in (pair, pair[::-1])
        )
        if backward > 2 * forward + 1:
            raise InputError(
                f"{segments.name} reads as {Pair(*pair[::-1])}, not {pair}. Swap its two sides, "
                "or head its columns with their language tags."
            )
        return _entries(segments, turned)

    def _read(self, pair: Pair) -> Input:
        first, *others = (file.path for file in self._files)
        opened = partial(read, encoding=self._encoding)
        if others:
            return opened(source=first, translation=others[0], documents=(*others, None)[1])
        try:
            segments = opened(first, needs=SOURCE, pair=str(pair))
        except ColumnError as error:
            cells = next(self._files[0].lines(), "").split("\t")
            if len(cells) != 2 or _are_language_tags(cells, pair):
                raise self._no_sides(pair) from error
            # A parallel corpus usually has two columns and no header.
            return opened(first, header=False, source_column="1", translation_column="2")
        if not segments.roles & {"translation", "reference"}:
            raise self._no_sides(pair)
        # A reader lets a user's zh pick a column zh-TW, which is no reason to answer from it.
        tagged = [c for c in segments.columns if language_of(c) == language_of(pair.target)]
        if tagged and not segments.native and not best_tags(pair.target, tagged):
            raise InputError(f"{segments.name} holds {', '.join(tagged)}, not {pair.target}.")
        return segments

    def _no_sides(self, pair: Pair) -> InputError:
        return InputError(
            f"Cannot tell the sources and translations in {self._files[0].name}. Head their "
            f"columns source and target, or {pair.source} and {pair.target}."
        )


def _are_language_tags(cells: Sequence[str], pair: Pair) -> bool:
    """Whether a first row names its languages, as `en, fr` does and `Yes, Ja` does not."""
    tags = [cell.strip() for cell in cells]
    named = {language_of(tag) for tag in tags if not tag.istitle()}
    return all(map(standard_tag, tags)) and not named.isdisjoint(map(language_of, pair))


def _directions(segments: Input, pair: Pair) -> dict[Pair | None, bool]:
    """The file's directions that serve `pair`, each with whether it must be turned round.

    The target's region and script must agree. The source's need not, as its text is compared.
    """
    source = language_of(pair.source)
    stated = {segment.pair for segment in segments if segment.pair}
    forward = {own: own.target for own in stated if language_of(own.source) == source}
    backward = {own: own.source for own in stated if language_of(own.target) == source}
    best = best_tags(pair.target, [*forward.values(), *backward.values()])
    turned: dict[Pair | None, bool] = {own: True for own, tag in backward.items() if tag in best}
    return turned | {own: False for own, tag in forward.items() if tag in best} | {None: False}


def _entries(segments: Input, turned: dict[Pair | None, bool]) -> Iterator[Entry]:
    """A reference counts before a translation. One that waits for review is left out."""
    for segment in segments:
        target = next(iter(segment.references), segment.translation)
        sides = segment.source.strip(), target.strip()
        usable = segment.skipped in (None, "locked") and not any(map(is_blank, sides))
        waiting = isinstance(segment, UnitSegment) and segment.unseen == "waiting"
        if usable and not waiting and segment.pair in turned:
            yield Example(*(sides[::-1] if turned[segment.pair] else sides)), segment.document
