"""A bilingual corpus on disk, with BM25 search (Robertson and Zaragoza, 2009) in any script.

The index is ours rather than bm25s's because a search reads a bounded number of postings, so it
stays fast in a large pool. On one core of an AMD EPYC, `python -m benchmarks.bm25` gives these CPU
times against bm25s 0.3.18 on NumPy. The two agree on 99% of the best five matches, and need about
the same memory to index the larger pool (400 MB and 427 MB).

| Sentences               | Indexing: ours, bm25s | A search: ours, bm25s |
|-------------------------|-----------------------|-----------------------|
| 20,000                  | 0.09 s, 0.33 s        | 0.57 ms, 0.21 ms      |
| the same, 25 times over | 3.1 s, 9.3 s          | 1.7 ms, 4.8 ms        |
"""

import logging
import random
import re
import sqlite3
import tempfile
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from mtgauge.core.cache import Store, cached_folder, key_of
from mtgauge.core.errors import InputError, MtgaugeError, option
from mtgauge.core.files import cache_folder
from mtgauge.core.languages import Pair
from mtgauge.core.text import UNSPACED

FORMAT_VERSION = 2
TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE pairs (row INTEGER PRIMARY KEY, source TEXT, target TEXT);
    CREATE TABLE documents (row INTEGER PRIMARY KEY, start INTEGER, size INTEGER);
"""
INDEX_VERSION = 1
K1, B = 1.2, 0.75
"""These are BM25's saturation of a term's count, and its weight of a text's length."""
POSTINGS_READ = 100_000
"""Once a query's rarer terms have this many occurrences, its commoner ones add no candidates."""
CANDIDATES = 2_000
ASCII_WORD = re.compile(r"\w+", re.ASCII)
RUN = regex.compile(rf"(?V1)({UNSPACED.pattern}+)|([\w--{UNSPACED.pattern}]+)")

log = logging.getLogger(__name__)


class ExamplePair(NamedTuple):
    source: str
    target: str


PoolRow = tuple[ExamplePair, str | None]
"""A pair, and the id of its document."""


class Pool:
    """A pool is a bilingual corpus on disk, with an index of its sources.

    `entries` is read once for each `digest` of its content, and memory holds none of the text.
    Without `keep`, the files are temporary.
    """

    def __init__(
        self,
        name: str,
        pair: Pair,
        digest: str,
        entries: Callable[[], Iterable[PoolRow]],
        keep: bool = True,
    ) -> None:
        self.name, self.pair, self._entries = name, pair, entries
        self._scratch = None if keep else tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        root = Path(self._scratch.name) if self._scratch else cache_folder() / "pools"
        root.mkdir(exist_ok=True)
        # It holds users' text, in a folder that others may be able to read.
        with suppress(OSError):
            root.chmod(0o700)
        key = key_of(digest, pair).hex()[:24]
        self.folder = cached_folder(root / f"{key}-{FORMAT_VERSION}", self._fill)
        self._database = sqlite3.connect(self.folder / "pairs.sqlite", check_same_thread=False)
        self._index = Index.load(self.folder)

    @cached_property
    def store(self) -> Store:
        """This store holds what is computed about the pairs, and lasts as long as they do."""
        return Store(self.folder / "store.sqlite")

    def search(self, text: str, count: int) -> list[ExamplePair]:
        """Return up to `count` distinct pairs whose sources share words with `text`, best first."""
        return [self._pairs(row, 1)[0] for row in self._index.search(text, count)]

    def sample(self, count: int, seed: int) -> list[ExamplePair]:
        return [self._pairs(row, 1)[0] for row in self._draw("pairs", count, seed)]

    def sample_documents(self, count: int, seed: int) -> Iterator[list[ExamplePair]]:
        if not (rows := self._draw("documents", count, seed)):
            raise InputError(
                f"{self.name} has no document ids, which these examples are picked by. Give "
                f"{option('pool')} a table with a doc_id column, or three files: sources, targets "
                "and ids."
            )
        query = "SELECT start, size FROM documents WHERE row = ?"
        return (self._pairs(*self._rows(query, row)[0]) for row in rows)

    def _draw(self, table: str, count: int, seed: int) -> list[int]:
        size = self._rows(f"SELECT coalesce(max(row) + 1, 0) FROM {table}")[0][0]
        return random.Random(seed).sample(range(size), min(count, size))

    def _pairs(self, start: int, size: int) -> list[ExamplePair]:
        query = "SELECT source, target FROM pairs WHERE row >= ? AND row < ?"
        return [ExamplePair(*row) for row in self._rows(query, start, start + size)]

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


def _rows(entries: Iterable[PoolRow], documents: list[list[int]]) -> Iterator[tuple[int, str, str]]:
    """Yield the rows of the table `pairs`, and append those of `documents` on the way."""
    last = None
    for row, (example, document) in enumerate(entries):
        if document is not None:
            if document != last:
                documents.append([len(documents), row, 0])
            documents[-1][2] += 1
        last = document
        yield (row, *example)


def _distinct_sources(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield each source, or "" for a repeated pair, so that no search finds it twice."""
    seen: set[int] = set()
    for pair in pairs:
        yield "" if (mark := hash(pair)) in seen else pair[0]
        seen.add(mark)


@dataclass(frozen=True, eq=False)
class Index:
    """An index gives BM25 search over arrays, in memory or mapped from disk.

    Term `hashes[t]` stands in the texts `rows[starts[t]:starts[t + 1]]`, with those `weights`.
    It holds no text: a search gives positions in the sequence that it was built from.
    """

    hashes: NDArray[np.uint32]
    starts: NDArray[np.int64]
    rows: NDArray[np.uint32]
    weights: NDArray[np.float32]

    @staticmethod
    def build(texts: Iterable[str]) -> "Index":
        """Read `texts` once, and keep 8 bytes for each distinct word of each."""
        occurrences, ends = array("I"), array("q", [0])
        for text in texts:
            occurrences.extend(_hashes(text))
            ends.append(len(occurrences))
        lengths = np.diff(ends)
        keys = np.frombuffer(occurrences, np.uint32).astype(np.uint64) << np.uint64(32)
        keys |= np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
        keys, counts = np.unique(keys, return_counts=True)
        rows = keys.astype(np.uint32)
        hashes, frequencies = np.unique(
            (keys >> np.uint64(32)).astype(np.uint32), return_counts=True
        )
        del keys
        idf = np.log1p((len(lengths) - frequencies + 0.5) / (frequencies + 0.5)).astype(np.float32)
        relative = lengths * len(lengths) / max(1, len(occurrences))
        damping = (K1 * (1 - B + B * relative)).astype(np.float32)
        weights = counts.astype(np.float32)
        weights *= np.repeat(idf, frequencies) / (weights + damping[rows])
        return Index(hashes, np.concatenate([[0], np.cumsum(frequencies)]), rows, weights)

    def search(self, text: str, count: int) -> list[int]:
        """Return the positions of up to `count` texts that share a term with `text`, best first.

        It is exact until the query's terms occur `POSTINGS_READ` times. Past that, the rarer terms
        choose the candidates and all terms rank them, so the time hardly grows with the pool.
        """
        asked = np.unique(np.fromiter(_hashes(text), np.uint32))
        if not len(self.hashes):
            return []
        places = np.searchsorted(self.hashes, asked).clip(max=len(self.hashes) - 1)
        places = places[self.hashes[places] == asked]
        if not len(places):
            return []
        places = places[np.argsort(self.starts[places + 1] - self.starts[places], kind="stable")]
        spans = list(map(slice, self.starts[places], self.starts[places + 1]))
        sizes = np.cumsum([span.stop - span.start for span in spans])
        rare = max(1, int(np.searchsorted(sizes, POSTINGS_READ, "right")))

        rows, slots = np.unique(
            np.concatenate([self.rows[span] for span in spans[:rare]]), return_inverse=True
        )
        scores = np.bincount(slots, np.concatenate([self.weights[span] for span in spans[:rare]]))
        if len(rows) > (most := max(count, CANDIDATES)):
            best = np.flatnonzero(scores >= np.partition(scores, -most)[-most])
            rows, scores = rows[best], scores[best]
        for span in spans[rare:]:
            holders = self.rows[span]
            slots = np.searchsorted(holders, rows).clip(max=len(holders) - 1)
            scores += self.weights[span][slots] * (holders[slots] == rows)
        return list(map(int, rows[np.argsort(-scores, kind="stable")[:count]]))

    def save(self, folder: Path) -> None:
        for field in fields(self):
            np.save(_path(folder, field.name), getattr(self, field.name))

    @staticmethod
    def load(folder: Path) -> "Index":
        """Map the files, so that the index opens at once and reads only what searches touch."""
        try:
            return Index(*(np.asarray(np.load(_path(folder, f.name), "r")) for f in fields(Index)))
        except (OSError, ValueError, EOFError) as error:
            raise MtgaugeError(
                f"Cannot read the search index: {error}. Delete {folder} to have it rebuilt."
            ) from error


def _path(folder: Path, name: str) -> Path:
    return folder / f"index-{INDEX_VERSION}-{name}.npy"


def _hashes(text: str) -> Iterable[int]:
    return map(crc32, map(str.encode, terms(text)))


def terms(text: str) -> list[str]:
    """Return the words without case, or in unspaced scripts each character and each bigram.

    A text with no word, such as "...", is one term as a whole.
    """
    if text.isascii():
        return ASCII_WORD.findall(text.lower()) or text.split()[:1]
    result = []
    for unspaced, word in RUN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            result.append(word)
        else:
            result += [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    return result or text.split()[:1]


def wording(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing and punctuation."""
    return " ".join(terms(text))
