"""Work that is done once and kept: a folder in the cache, or values in the store."""

import os
import shutil
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from mtgauge.store import Store, key_of

T = TypeVar("T", bound=Hashable)


def prepared_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """`folder`, which `fill` makes on first use.

    It gets its name only once it is whole, and the lock dies with its process, so neither a
    second process nor a killed one can leave half of it in use.
    """
    if folder.is_dir():
        return folder
    from filelock import FileLock

    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                fill(draft)
                for path in draft.iterdir():
                    with path.open("ab") as file:
                        os.fsync(file.fileno())
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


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
