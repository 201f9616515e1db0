"""What every reader takes and gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mtgauge.core.files import Output, PathLike, Snapshot
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.core.segments import Result, Role, Segment

if TYPE_CHECKING:
    from mtgauge.formats.bilingual.content import Filling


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


@dataclass(frozen=True)
class Dialect:
    """How a text table is spelled."""

    delimiter: str = "\t"
    quoted: bool = True
    byte_order_mark: bool = False


@dataclass(frozen=True)
class Native:
    """The ways back into an XLIFF, TMX or PO file. Each gives the bytes of the new file."""

    form: str
    annotate: Callable[[Iterable[Result]], Iterator[bytes]]
    """Takes one result for each of the input's segments."""
    untranslated: "Input"
    """The segments to translate, with `<g1>…</g1>` and `<x2/>` for their inline codes."""
    fill: Callable[[Iterable["Filling | str | None"], list[str]], Iterator[bytes]]
    """Takes a text or None for each of those, and a list for what it says of those it refuses."""


@dataclass(frozen=True)
class Input:
    """Segments that have been checked whole, and that each iteration reads afresh."""

    name: str
    count: int
    columns: tuple[str, ...]
    """The keys of the segments' `fields`."""
    roles: frozenset[Role]
    read: Callable[[], Iterator[Segment]]
    dialect: Dialect | None = None
    extend: Callable[[Iterable[Mapping[str, Any]], Sequence[str], Output], None] | None = None
    """Writes a text table or a workbook again, whole, with values added. It takes the values for
    each segment, and the keys of those that get a column."""
    native: Native | None = None
    batches: Callable[[], Iterator[Any]] | None = None
    """For Parquet: the same records as Arrow's batches, with their own types."""
    files: tuple[Path, ...] = ()
    """All that it was read from."""
    beside: tuple[Path, ...] = ()
    """Those of the files that no output may replace: all but a table or a localisation file that
    is the only one, and can take its results."""
    encoding: str | None = None
    """The one that the user named, which serves the files that go with it too."""
    form: str | None = None
    """For a table that can be written again with all that it holds: tsv, csv, jsonl, xlsx or
    parquet."""
    snapshot: Snapshot | None = None
    """The file that is not `beside`, as it was when it was read."""

    def with_files(self, *paths: PathLike | None) -> "Input":
        """The same input, with more files that no output may replace."""
        more = [Snapshot.of(path).path for path in paths if path]
        return replace(self, files=(*self.files, *more), beside=(*self.beside, *more))

    def __iter__(self) -> Iterator[Segment]:
        return self.read()

    def __len__(self) -> int:
        return self.count
