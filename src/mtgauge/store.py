"""One SQLite file that holds finished work, so that running a command again resumes it."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mtgauge.errors import MtgaugeError
from mtgauge.files import cache_folder
from mtgauge.segments import chunked

FORMAT_VERSION = 1


def key_of(*request: Any) -> bytes:
    """The key of a request: the hash of all its parts, which are JSON values."""
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).digest()


class Store:
    """JSON values by key. Threads and processes may share it; each `put` is one transaction."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or cache_folder() / "store.sqlite"
        self._lock = threading.Lock()
        from filelock import FileLock

        # Switching a new file to WAL does not wait for other connections, so openings take turns.
        with self._guarded(), FileLock(f"{self.path}.lock"):
            self._database = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise MtgaugeError(f"{self.path} was written by a newer mtgauge. Upgrade it.")
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value TEXT NOT NULL);"
                f"PRAGMA user_version = {FORMAT_VERSION};"
            )

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """The stored values of those keys that have one."""
        found: dict[bytes, Any] = {}
        with self._guarded():
            for chunk in chunked(keys, 500):
                marks = ",".join("?" * len(chunk))
                query = f"SELECT key, value FROM entries WHERE key IN ({marks})"
                for key, value in self._database.execute(query, chunk):
                    found[key] = json.loads(value)
        return found

    def put(self, entries: Mapping[bytes, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in entries.items()]
        with self._guarded(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    def close(self) -> None:
        with self._guarded():
            self._database.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise MtgaugeError(
                f"Cannot use the cache {self.path}: {error}. "
                "Point MTGAUGE_CACHE at another folder, or pass --no-cache."
            ) from error
