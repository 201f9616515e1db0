"""A bilingual corpus on disk, with its search index: a pool of examples, or a memory."""

import logging
import random
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mtgauge.errors import InputError, MtgaugeError
from mtgauge.files import cache_folder
from mtgauge.languages import Pair
from mtgauge.prepared import prepared_folder
from mtgauge.retrieval.index import Index
from mtgauge.store import Store, key_of

FORMAT_VERSION = 2
TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE pairs (row INTEGER PRIMARY KEY, source TEXT, target TEXT);
    CREATE TABLE documents (row INTEGER PRIMARY KEY, start INTEGER, size INTEGER);
"""

log = logging.getLogger(__name__)


class Example(NamedTuple):
    source: str
    target: str


Entry = tuple[Example, str | None]
"""A pair, and the id of its document."""


class Pool:
    """`entries` is read once for each `digest` of its content. Memory holds none of the text."""

    def __init__(
        self,
        name: str,
        pair: Pair,
        digest: str,
        entries: Callable[[], Iterable[Entry]],
        keep: bool = True,
    ) -> None:
        self.name, self.pair, self._entries = name, pair, entries
        self._scratch = None if keep else tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        root = Path(self._scratch.name) if self._scratch else cache_folder() / "pools"
        root.mkdir(exist_ok=True)
        with suppress(
            OSError
        ):  # It holds users' text, in a folder that others may be able to read.
            root.chmod(0o700)
        key = key_of(digest, pair).hex()[:24]
        self.folder = prepared_folder(root / f"{key}-{FORMAT_VERSION}", self._fill)
        self._database = sqlite3.connect(self.folder / "pairs.sqlite", check_same_thread=False)
        self._index = Index.load(self.folder)

    @cached_property
    def store(self) -> Store:
        """For what is worked out about the pairs, which lasts as long as they do."""
        return Store(self.folder / "store.sqlite")

    def search(self, text: str, count: int) -> list[Example]:
        """Up to `count` distinct pairs whose sources share words with `text`, closest first."""
        return [self._pairs(row, 1)[0] for row in self._index.search(text, count)]

    def sample(self, count: int, seed: int) -> list[Example]:
        return [self._pairs(row, 1)[0] for row in self._draw("pairs", count, seed)]

    def sample_documents(self, count: int, seed: int) -> Iterator[list[Example]]:
        if not (rows := self._draw("documents", count, seed)):
            raise InputError(
                f"{self.name} has no document ids, which these examples are picked by. Give "
                "--pool a table with a doc_id column, or three files: sources, targets and ids."
            )
        query = "SELECT start, size FROM documents WHERE row = ?"
        return (self._pairs(*self._rows(query, row)[0]) for row in rows)

    def _draw(self, table: str, count: int, seed: int) -> list[int]:
        size = self._rows(f"SELECT coalesce(max(row) + 1, 0) FROM {table}")[0][0]
        return random.Random(seed).sample(range(size), min(count, size))

    def _pairs(self, start: int, size: int) -> list[Example]:
        query = "SELECT source, target FROM pairs WHERE row >= ? AND row < ?"
        return [Example(*row) for row in self._rows(query, start, start + size)]

    def _rows(self, query: str, *values: int) -> list[Any]:
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise MtgaugeError(
                f"Cannot read the kept pool: {error}. Delete {self.folder} to have it rebuilt."
            ) from error

    def _fill(self, folder: Path) -> None:
        log.info("Indexing %s.%s", self.name, "" if self._scratch else " This happens once.")
        documents: list[list[int]] = []
        with closing(sqlite3.connect(folder / "pairs.sqlite")) as database, database:
            database.executescript(TABLES)
            rows = _rows(self._entries(), documents)
            if database.executemany("INSERT INTO pairs VALUES (?, ?, ?)", rows).rowcount < 1:
                raise InputError(f"{self.name} holds no translated {self.pair} pair.")
            database.executemany("INSERT INTO documents VALUES (?, ?, ?)", documents)
            pairs = database.execute("SELECT source, target FROM pairs ORDER BY row")
            Index.build(_distinct_sources(pairs)).save(folder)


def _rows(entries: Iterable[Entry], documents: list[list[int]]) -> Iterator[tuple[int, str, str]]:
    """The rows of `pairs`. Those of `documents` are added to the list on the way."""
    last = None
    for row, (example, document) in enumerate(entries):
        if document is not None:
            if document != last:
                documents.append([len(documents), row, 0])
            documents[-1][2] += 1
        last = document
        yield (row, *example)


def _distinct_sources(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A pair that came before is indexed as empty, so no search finds it twice."""
    seen: set[int] = set()
    for pair in pairs:
        yield "" if (mark := hash(pair)) in seen else pair[0]
        seen.add(mark)
