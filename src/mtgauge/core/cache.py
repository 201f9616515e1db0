"""Keeps finished work, so that running a command again resumes it: JSON values in one SQLite
file, and folders that are built once, such as converted models."""

import atexit
import functools
import hashlib
import json
import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from mtgauge.core.errors import MtgaugeError, option
from mtgauge.core.files import cache_folder
from mtgauge.core.segments import chunked

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SAMPLE_BYTES = 1 << 16

T = TypeVar("T", bound=Hashable)
V = TypeVar("V")


def key_of(*request: Any) -> bytes:
    """Return the key of a request: the hash of all its parts, which are JSON values."""
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).digest()


def sampled_digest(paths: Sequence[Path], prefix: str = "") -> str:
    """Return a short hash of the files' names and content. A large one is sampled in 256 places."""
    digest = hashlib.sha256(prefix.encode())
    for path in paths:
        size = path.stat().st_size
        digest.update(f"{path.name} {size}".encode())
        with path.open("rb") as file:
            for start in range(0, size, max(SAMPLE_BYTES, size // 256)):
                file.seek(start)
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:12]


def cached_values(
    store: "Store | None",
    kind: Any,
    items: Sequence[T],
    compute: Callable[[list[T]], Sequence[Any]],
    failed: Callable[[Any], bool] = lambda value: value is None,
) -> list[Any]:
    """Return a JSON value for each item. `compute` gets each one that the store lacks, once.

    `kind` fixes all else that a value depends on. A value that `failed` is not stored.
    """
    keys = {item: key_of(kind, item) for item in items}
    values = store.get(list(keys.values())) if store else {}
    if missing := [item for item, key in keys.items() if key not in values]:
        fresh = dict(zip(map(keys.__getitem__, missing), compute(missing), strict=True))
        if store:
            store.put({key: value for key, value in fresh.items() if not failed(value)})
        values |= fresh
    return [values[keys[item]] for item in items]


class Store:
    """A store holds JSON values by key. Threads and processes may share it.

    Each `put` is one transaction. The file is opened when a value is first stored or looked up.
    Only its owner can read it, as it holds users' text.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        _stores.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self._path,)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """Return the values of those keys that have one. A damaged value counts as none."""
        values: dict[bytes, Any] = {}
        for chunk in chunked(keys, 500):
            marks = ",".join("?" * len(chunk))
            query = f"SELECT key, CAST(value AS BLOB) FROM entries WHERE key IN ({marks})"
            with self._opened() as database:
                rows = database.execute(query, chunk).fetchall()
            for key, value in rows:
                try:
                    values[key] = json.loads(value.decode())
                except (ValueError, RecursionError):
                    continue
        return values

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
                    f"Point MTGAUGE_CACHE at another folder, or pass {option('cache', False)}."
                ) from error


_stores: WeakSet[Store] = WeakSet()
_inherited: list[sqlite3.Connection | None] = []


@atexit.register
def _close_stores() -> None:
    """Closing folds SQLite's log into the file, so that a copy of the file is whole."""
    for store in _stores:
        with suppress(MtgaugeError):
            store.close()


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


def cached_folder(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Return `folder`, which `fill` makes on first use, and again if a file in it has changed.

    It gets its name only once it is whole, and the lock dies with its process, so neither a
    second process nor a killed one can leave half of it in use.
    """
    if _is_intact(folder):
        return folder
    from filelock import FileLock

    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _is_intact(folder):
            draft = folder.with_suffix(".draft")
            for old in (draft, folder):
                shutil.rmtree(old, ignore_errors=True)
            draft.mkdir()
            try:
                fill(draft)
                files = {path.name: [_stamp(path), _digest(path)] for path in draft.iterdir()}
                (draft / MANIFEST).write_text(json.dumps(files))
                for path in draft.iterdir():
                    with path.open("ab") as file:
                        os.fsync(file.fileno())
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


def kept(
    name: str, make: Callable[[], V], save: Callable[[V, Path], object], load: Callable[[Path], V]
) -> V:
    """Return what `make` does, from a folder of the cache, unless that is read-only or full."""
    make = functools.cache(make)
    try:
        folder = cache_folder() / "runtimes" / name
        return load(cached_folder(folder, lambda draft: save(make(), draft)))
    except OSError:
        return make()


def _is_intact(folder: Path) -> bool:
    """Say whether the files match the manifest. One is read only if its size or time differs."""
    try:
        files = json.loads((folder / MANIFEST).read_bytes())
        return all(
            stamp == _stamp(folder / name) or digest == _digest(folder / name)
            for name, (stamp, digest) in files.items()
        )
    except (OSError, ValueError):
        return False


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
