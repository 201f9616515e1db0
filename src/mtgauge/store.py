"""One SQLite file that holds finished work, so that running a command again resumes it."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from mtgauge.errors import MtgaugeError
from mtgauge.files import cache_folder
from mtgauge.segments import chunked

FORMAT_VERSION = 1


def key_of(*request: Any) -> bytes:
    """The key of a request: the hash of all its parts, which are JSON values."""
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).digest()


class Store:
    """JSON values by key. Threads and processes may share it; each `put` is one transaction.

    The file is opened when a value is first stored or looked up. Only its owner can read it,
    as it holds users' text.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        _stores.add(self)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """The stored values of those keys that have one. A damaged value counts as none."""
        found: dict[bytes, Any] = {}
        for chunk in chunked(keys, 500):
            marks = ",".join("?" * len(chunk))
            query = f"SELECT key, CAST(value AS BLOB) FROM entries WHERE key IN ({marks})"
            with self._opened() as database:
                rows = database.execute(query, chunk).fetchall()
            for key, value in rows:
                try:
                    found[key] = json.loads(value.decode())
                except (ValueError, RecursionError):
                    continue
        return found

    def put(self, entries: Mapping[bytes, Any]) -> None:
        if rows := [(key, json.dumps(value)) for key, value in entries.items()]:
            with self._opened() as database, database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    def close(self) -> None:
        if self._database:
            with self._opened() as database:
                database.close()
                self._database = None

    def _after_fork(self) -> None:
        """SQLite forbids using, or even closing, a connection that a parent process opened."""
        _inherited.append(self._database)
        self._lock, self._database = threading.Lock(), None

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._path = self._path or cache_folder() / "store.sqlite"
                self._database = self._database or _connect(self._path)
                yield self._database
            except (sqlite3.Error, OSError) as error:
                raise MtgaugeError(
                    f"Cannot use the cache {self._path or 'folder'}: {error}. "
                    "Point MTGAUGE_CACHE at another folder, or pass --no-cache."
                ) from error


_stores: WeakSet[Store] = WeakSet()
_inherited: list[sqlite3.Connection | None] = []


def _reopen_in_child() -> None:
    for store in _stores:
        store._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reopen_in_child)


def _connect(path: Path) -> sqlite3.Connection:
    from filelock import FileLock

    # Switching a new file to WAL does not wait for other connections, so openings take turns.
    with FileLock(f"{path}.lock"):
        # Closing a file drops all of the process's locks on it, so only a new one is opened here.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        # SQLite gives new side files the mode of the database.
        for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
            with suppress(OSError):  # It may be absent, or on a file system without modes.
                file.chmod(file.stat().st_mode & 0o700)
        database = sqlite3.connect(path, timeout=60, check_same_thread=False)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise MtgaugeError(f"{path} was written by a newer mtgauge. Upgrade it.")
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value TEXT NOT NULL);"
            f"PRAGMA user_version = {FORMAT_VERSION};"
        )
    return database
