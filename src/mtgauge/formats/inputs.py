"""What every reader takes, which is files and options, and what it gives, which is an `Input`."""

import os
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mtgauge.core.files import Output, PathLike, Snapshot
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.core.segments import Result, Role, Segment
from mtgauge.core.tabular import Tabular
from mtgauge.formats.registry import Format

SAMPLE_SIZE = 100
ASIAN_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3041-\U000323af]")
"""Takes in Thai, Lao, Tibetan, Myanmar, Khmer, Chinese, Japanese and Korean, and a little more."""


@dataclass(frozen=True, kw_only=True)
class Files:
    """Line-aligned files: line n of each belongs to segment n."""

    source: PathLike | None = None
    """Sources, one a line, or an app's source file. Any file may be gzipped, or - for stdin."""
    translation: Sequence[PathLike] = ()
    """Translations: one file a system."""
    reference: Sequence[PathLike] = ()
    """References: one file for each set."""
    documents: PathLike | None = None
    """Each line's document id."""

    def __post_init__(self) -> None:
        for name in ("translation", "reference"):  # One path stands for a list of one.
            if isinstance(path := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, name, [path])

    @property
    def paths(self) -> list[PathLike]:
        listed = (self.source, self.documents, *self.translation, *self.reference)
        return [path for path in listed if path is not None]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    pair: str | None = None
    """The language pair: en-de, or en-US:pt-BR. A table's `lp` column gives it row by row."""
    encoding: str | None = None
    """The encoding of every input that has no byte-order mark. UTF-8 unless given."""
    source_column: str | None = None
    """The column of sources, if not src, source or original."""
    translation_column: str | None = None
    """The column of translations, if not mt, translation or target."""
    reference_column: Sequence[str] = ()
    """The columns of references, if not ref or reference."""
    document_column: str | None = None
    """The column of document ids, if not doc_id or document."""
    header: bool = True
    """With --no-header, a table's columns are named 1, 2 and so on."""
    delimiter: str | None = None
    """What separates a table's cells. Found from the header unless given."""
    quoting: Literal["csv", "none"] | None = None
    """Whether quotation marks enclose cells or are text. Found from the file unless given."""
    sheet: str | None = None
    """The sheet of a workbook. The one that has the columns unless given."""
    fuzzy: bool = False
    """Score a PO file's fuzzy entries too, as where a tool marked its machine translations so."""

    @property
    def languages(self) -> Pair | None:
        return parse_pair(self.pair) if self.pair else None


NO_FILES, USUAL_READING = Files(), ReadOptions()


@dataclass(frozen=True)
class Dialect:
    """How a text table is spelled."""

    delimiter: str = "\t"
    quoted: bool = True
    byte_order_mark: bool = False


class Filling(NamedTuple):
    """A translation for an untranslated segment, with what its reviewer must know."""

    text: str
    notes: tuple[str, ...] = ()
    match: float | None = None
    """The rate of a memory's fuzzy match, from 0 to 100."""


class Revision(NamedTuple):
    """What is to become of a segment in its file."""

    segment: Segment | None
    """The segment with its new translation, or None if only its state changes."""
    approved: bool
    """Whether a reviewer vouches for it. Otherwise it is marked for review."""
    note: str = ""
    """One line that stays with the new translation, whatever scores it later."""
    refuse: Callable[[str], None] = lambda fault: None
    """A file that cannot take the text calls this, with the end of "the translation …"."""


class Original:
    """What a format keeps of a file, so that it can write the file again with all that it holds."""

    def with_cells(self, column: str, texts: Mapping[int, str]) -> "Original | None":
        """Return the table with new texts in a column, by their segments' indices."""
        return None


class TableFile(Original, ABC):
    @abstractmethod
    def extend(
        self, values: Iterable[Mapping[str, Any]], added: Sequence[str], output: Output
    ) -> None:
        """Write the table with each segment's `values`, whose keys in `added` get a column."""


class LocalisationFile(Original, ABC):
    untranslated: "Input"
    """The segments to translate, with `<g1>…</g1>` and `<x2/>` for their inline codes."""
    states: Counter[str | None]
    """How many segments are skipped for each reason, and how many for none."""

    @abstractmethod
    def annotate(self, results: Iterable[Result]) -> Iterator[bytes]:
        """Yield the file with one result for each of the input's segments."""

    @abstractmethod
    def fill(self, texts: Iterable[Filling | str | None], refused: list[str]) -> Iterator[bytes]:
        """Yield the file with a text, or None, for each segment of `untranslated`.

        A message goes into `refused` for each text that the file cannot take.
        """

    @abstractmethod
    def revise(self, revisions: Mapping[int, Revision]) -> Iterator[bytes]:
        """Yield the file with the revisions, by their segments' indices, and no other change."""

    @abstractmethod
    def filter(self, reasons: Iterable[str], dropped: bool) -> Iterator[bytes]:
        """Yield a memory's kept units as they are, or else its `dropped` ones with their reasons.

        Each segment has its reason for being dropped, which is empty if it is kept.
        """


class Survey:
    """What must be known of an input before any segment is scored. Skipped ones do not count.

    Readers gather it while they check a file, so that nobody needs another pass for it.
    """

    def __init__(self, segments: Iterable[Segment] = ()) -> None:
        self.reference_counts: dict[Pair | None, set[int]] = {}
        """For each language pair, the numbers of references that its segments have."""
        self.sample: list[Segment] = []
        """Some of those that name no pair, spread evenly: a table may hold pair after pair."""
        self.has_asian_references = False
        """Whether one that names no pair has a reference that may need a special tokenizer."""
        self.numeric_columns: set[str] = set()
        """Those of the columns that were asked for by name which hold no text but numbers."""
        self._unnamed, self._step = 0, 1
        for segment in segments:
            self.add(segment)

    def add(self, segment: Segment) -> None:
        if segment.skipped:
            return
        self.reference_counts.setdefault(segment.pair, set()).add(len(segment.references))
        if segment.pair:
            return
        if self._unnamed % self._step == 0:
            self.sample.append(segment)
            if len(self.sample) > SAMPLE_SIZE:
                self.sample, self._step = self.sample[::2], 2 * self._step
        self._unnamed += 1
        for text in segment.references:
            if not (self.has_asian_references or text.isascii()) and ASIAN_SCRIPT.search(text):
                self.has_asian_references = True

    @staticmethod
    def of_all(surveys: Iterable["Survey"]) -> "Survey":
        """Return the survey of several inputs together."""
        whole = Survey()
        for survey in surveys:
            for pair, counts in survey.reference_counts.items():
                whole.reference_counts.setdefault(pair, set()).update(counts)
            whole.sample += survey.sample
            whole.has_asian_references |= survey.has_asian_references
        whole.sample = whole.sample[:: 1 + len(whole.sample) // (SAMPLE_SIZE + 1)]
        return whole

    def assuming(self, pair: Pair) -> "Survey":
        survey = Survey()
        for named, counts in self.reference_counts.items():
            survey.reference_counts.setdefault(named or pair, set()).update(counts)
        return survey


@dataclass(frozen=True)
class Surveyed:
    """An input's `read`, with the survey of its segments. Replacing the one so drops the other."""

    read: Callable[[], Iterator[Segment]]
    survey: Survey

    def __call__(self) -> Iterator[Segment]:
        return self.read()


@dataclass(frozen=True, repr=False)
class Input(Tabular):
    """Segments that have been checked whole, and that each iteration reads afresh."""

    name: str
    count: int
    columns: tuple[str, ...]
    """The keys of the segments' `fields`."""
    roles: frozenset[Role]
    read: Callable[[], Iterator[Segment]]
    format: Format | None = None
    """None for line-aligned files, for several files and for lists."""
    original: Original | None = None
    """None where the input cannot be written again as it was."""
    dialect: Dialect | None = None
    encoding: str | None = None
    """The one that the user named, which serves the files that go with it too."""
    files: tuple[Path, ...] = ()
    """All that it was read from. No output may replace them, but for that of `snapshot`."""
    snapshot: Snapshot | None = None
    """The file that may take its own results, as it was when it was read."""
    with_target: "Callable[[PathLike], Input] | None" = None
    """Where the sources are a file of one language, this pairs them with another target file,
    which need not exist yet."""
    translation_column: str = "translation"
    """The field that holds the translation."""

    def __iter__(self) -> Iterator[Segment]:
        return self.read()

    def __len__(self) -> int:
        return self.count

    def records(self) -> Iterator[Mapping[str, Any]]:
        return (segment.fields for segment in self)

    def headline(self) -> str:
        return f"{self.count:,} segments of {self.name}, with {', '.join(self.columns)}"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the segments, and no open file."""
        return _held, (
            self.name,
            self.columns,
            self.roles,
            list(self),
            self.dialect,
            self.files,
            self.format,
        )

    def holding(self, segments: list[Segment]) -> "Input":
        """Return an input of just these segments, which can be written only as a new table."""
        return _held(
            self.name, self.columns, self.roles, segments, self.dialect, self.files, self.format
        )

    def in_memory(self) -> "Input":
        """Return the same input after one pass, for a job that goes over it many times."""
        return replace(self, read=Surveyed(list(self).__iter__, self.survey))

    @property
    def localisation(self) -> LocalisationFile | None:
        return self.original if isinstance(self.original, LocalisationFile) else None

    @cached_property
    def survey(self) -> Survey:
        return self.read.survey if isinstance(self.read, Surveyed) else Survey(self)

    @property
    def pairs(self) -> list[Pair | None]:
        """The language pairs of the segments that are not skipped, with None for unnamed ones."""
        return list(self.survey.reference_counts)

    @property
    def sample(self) -> list[Segment]:
        """Up to 100 of the segments that name no language pair, from all over the input."""
        return self.survey.sample

    def assuming(self, pair: Pair | None) -> "Input":
        """Return the same input, with `pair` wherever it names none."""

        def read() -> Iterator[Segment]:
            return (segment if segment.pair else replace(segment, pair=pair) for segment in self)

        return replace(self, read=Surveyed(read, self.survey.assuming(pair))) if pair else self

    def with_files(self, *paths: PathLike | None) -> "Input":
        """Return the same input, with more files that no output may replace."""
        return replace(self, files=(*self.files, *(Snapshot.of(p).path for p in paths if p)))


def _held(
    name: str,
    columns: tuple[str, ...],
    roles: frozenset[Role],
    segments: list[Segment],
    dialect: Dialect | None,
    files: tuple[Path, ...],
    format: Format | None,
) -> Input:
    read = segments.__iter__
    return Input(name, len(segments), columns, roles, read, format, dialect=dialect, files=files)
