"""Work that is done once and kept: a folder in the cache, or values in the store."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from mtgauge.store import Store, key_of

T = TypeVar("T", bound=Hashable)
MANIFEST = "manifest.json"


def prepared_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """`folder`, which `fill` makes on first use, and again if one of its files has changed.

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


def _is_intact(folder: Path) -> bool:
    """A file is read only if its size or time differs from the manifest's, as after a copy."""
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


def remembered(
    store: Store | None,
    kind: Any,
    items: Sequence[T],
    compute: Callable[[list[T]], Sequence[Any]],
    failed: Callable[[Any], bool] = lambda value: value is None,
) -> list[Any]:
    """A JSON value for each item. `compute` gets each one that the store lacks, once.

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
