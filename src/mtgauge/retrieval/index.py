"""BM25 search (Robertson and Zaragoza, 2009) over arrays, in memory or mapped from disk."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from mtgauge.errors import MtgaugeError
from mtgauge.retrieval.terms import terms

FORMAT_VERSION = 1
SATURATION, LENGTH_WEIGHT = 1.2, 0.75
POSTINGS_READ = 100_000
"""Once a query's rarer terms have this many occurrences, its commoner ones add no candidates."""
CANDIDATES = 2_000


def _hashes(text: str) -> Iterable[int]:
    return map(crc32, map(str.encode, terms(text)))


@dataclass(frozen=True, eq=False)
class Index:
    """Term `hashes[t]` stands in the texts `rows[starts[t]:starts[t + 1]]`, with those `weights`.

    It holds no text: a search gives positions in the sequence that it was built from.
    """

    hashes: NDArray[np.uint32]
    starts: NDArray[np.int64]
    rows: NDArray[np.uint32]
    weights: NDArray[np.float32]

    @staticmethod
    def build(texts: Iterable[str]) -> "Index":
        """Reads `texts` once, and keeps 8 bytes for each distinct word of each."""
        found, ends = array("I"), array("q", [0])
        for text in texts:
            found.extend(_hashes(text))
            ends.append(len(found))
        lengths = np.diff(ends)
        keys = np.frombuffer(found, np.uint32).astype(np.uint64) << np.uint64(32)
        keys |= np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
        keys, counts = np.unique(keys, return_counts=True)
        rows = keys.astype(np.uint32)
        hashes, spread = np.unique((keys >> np.uint64(32)).astype(np.uint32), return_counts=True)
        del keys
        rarity = np.log1p((len(lengths) - spread + 0.5) / (spread + 0.5)).astype(np.float32)
        relative = lengths * len(lengths) / max(1, len(found))
        damping = (SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative)).astype(np.float32)
        weights = counts.astype(np.float32)
        weights *= np.repeat(rarity, spread) / (weights + damping[rows])
        return Index(hashes, np.concatenate([[0], np.cumsum(spread)]), rows, weights)

    def search(self, text: str, count: int) -> list[int]:
        """The positions of up to `count` texts that share a term with `text`, best first.

        Exact until the query's terms occur `POSTINGS_READ` times. Past that, the rarer terms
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
        """Maps the files, so it opens at once and reads only what searches touch."""
        try:
            return Index(*(np.asarray(np.load(_path(folder, f.name), "r")) for f in fields(Index)))
        except (OSError, ValueError, EOFError) as error:
            raise MtgaugeError(
                f"Cannot read the search index: {error}. Delete {folder} to have it rebuilt."
            ) from error


def _path(folder: Path, name: str) -> Path:
    return folder / f"index-{FORMAT_VERSION}-{name}.npy"
