"""The run of `sample`: segments drawn at random for people to judge, with no score in sight."""

import heapq
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.languages import Pair
from mtgauge.core.tabular import Listing
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import parts_of
from mtgauge.formats.read import read_input
from mtgauge.formats.verdicts import MARK, Entry, Ids, is_verdicts, read_verdicts, write_workbook
from mtgauge.report.review import sample_page
from mtgauge.scoring.pairs import pair_of_text
from mtgauge.stats.risk import least_sample, usual_sample
from mtgauge.triaging.fit import CURVE
from mtgauge.triaging.options import SampleOptions
from mtgauge.triaging.policy import percent

log = logging.getLogger(__name__)


class Drawn(Listing[Entry]):
    """The sample, one language pair after another, and in random order within each.

    `available` counts the segments that each pair has, and `advice` says how many labels it takes.
    """

    def __init__(self, segments: Input, options: SampleOptions) -> None:
        self._name, self._files = segments.name, segments.files
        self.available: Counter[Pair | None] = Counter()
        # Each segment gets a random key and the highest keys win, so a larger sample of the same
        # files begins with the smaller one.
        keys = random.Random(options.seed)
        heaps: dict[Pair | None, list[tuple[float, int, Entry]]] = defaultdict(list)
        for number, entry in enumerate(_entries(segments)):
            self.available[pair := entry.segment.pair] += 1
            add = heapq.heappush if len(heaps[pair]) < options.n else heapq.heappushpop
            add(heaps[pair], (keys.random(), number, entry))
        if not heaps:
            raise InputError(f"{segments.name} has no translated segment to draw.")
        super().__init__(e for heap in heaps.values() for *_, e in sorted(heap, reverse=True))
        self.advice = _advice(options, min(map(len, heaps.values())))

    @property
    def counts(self) -> Counter[Pair | None]:
        """How many segments were drawn of each language pair."""
        return Counter(entry.segment.pair for entry in self)

    def records(self) -> Iterator[Mapping[str, Any]]:
        rows = (entry.row(drawn=True) for entry in self)
        return ({name: cell for name, cell in row.items() if name != MARK} for row in rows)

    def headline(self) -> str:
        return f"{len(self):,} segments of {self.available.total():,}, drawn at random"

    def save(self, path: PathLike) -> None:
        """Write a page or a workbook, as the path's suffix says. A workbook keeps its verdicts."""
        check_suffix(path)
        output = Output(path, self._files)
        if suffix_of(path) == ".xlsx":
            rows = [entry.row(drawn=True) for entry in self]
            _take_verdicts(path, rows)
            write_workbook(rows, output)
        else:
            with output.text() as out:
                out.write(sample_page(self, self._name))


def _take_verdicts(path: PathLike, rows: list[dict[str, str]]) -> None:
    """Fill in the work in the workbook that is to be replaced, or refuse if some would be lost."""
    if not (Path(path).is_file() and Path(path).stat().st_size):
        return
    try:
        table = read_input(path)
    except InputError as error:
        raise InputError(f"{path} may hold verdicts, and is not replaced. {error}") from error
    earlier = read_verdicts(table) if is_verdicts(table) else ()
    by_key = {(row["file"], row["id"], row["source"], row["translation"]): row for row in rows}
    for one in earlier:
        if row := by_key.get((one.file, one.id, one.source, one.translation)):
            row.update(verdict=one.verdict, edit=one.edit)
        elif one.verdict:
            raise InputError(
                f"{one.place} has a verdict on a segment that the new sample lacks, "
                "which would be lost. Name another file."
            )


def check_suffix(path: PathLike) -> None:
    if not str(path).lower().endswith((".html", ".xlsx")):
        raise InputError(f"A sample is a page or a workbook, so {path} must end in .html or .xlsx.")


def _entries(segments: Input) -> Iterator[Entry]:
    """Yield the segments that `triage` would score, each with the sources on either side of it."""
    for part in parts_of(segments):
        part = part.assuming(pair_of_text(part.sample))
        ids, before = Ids(part), ""
        for segment, following in pairwise(chain(part, [None])):
            assert segment is not None
            name = ids.next(segment)
            if not segment.skipped and (segment.source + segment.translation).strip():
                yield Entry(part.name, name, segment, before, following.source if following else "")
            before = segment.source


def _advice(options: SampleOptions, smallest: int) -> str:
    """Say what the wanted risk takes, and what the `smallest` of the pairs' samples may prove."""
    risk, confidence = options.risk, options.confidence
    usual = usual_sample(risk, confidence)
    advice = (
        f"To prove a risk of {percent(risk)} takes at least {least_sample(risk, confidence):,} "
        f"labels for each language pair, and then none may be bad. It takes about {usual:,} if "
        f"{100 * risk / 3:.2g}% of the best-scored quarter are bad."
    )
    if smallest >= usual:
        return advice
    reached = [r for r in CURVE if r > risk and usual_sample(r, confidence) <= smallest]
    outlook = f"a risk of {percent(reached[0])}" if reached else "no useful bound"
    return f"{advice} By the same rule, {smallest:,} labels support {outlook}."
