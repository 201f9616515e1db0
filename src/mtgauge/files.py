"""Where mtgauge keeps things, and how a file appears whole or not at all."""

import glob
import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mtgauge.errors import InputError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """The folder of stored scores, replies and runtime models. `MTGAUGE_CACHE` moves it."""
    import platformdirs

    folder = Path(os.environ.get("MTGAUGE_CACHE") or platformdirs.user_cache_dir("mtgauge"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def replaces(output: PathLike | None, inputs: Iterable[PathLike | None]) -> bool:
    """Whether the output is one of these files, under any name."""
    target, *others = (
        Path(path) if path and path != "-" and Path(path).is_file() else None
        for path in (output, *inputs)
    )
    return target is not None and any(map(target.samefile, filter(None, others)))


def protect(output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that would replace one of these files."""
    if replaces(output, inputs):
        raise InputError(
            f"{output} is one of the inputs, and would be overwritten. Name another file."
        )


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to; it replaces `path` only if the block ends without an error."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if target.exists() and not target.is_file():
        yield target  # A device or a pipe can be written to, but not replaced.
        return
    target = target.resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    ending = target.name[-60:]
    for other in target.parent.glob(f".draft-????????.{glob.escape(ending)}"):
        # A killed run's draft may be huge. One that is still being written is locked, or new.
        with suppress(OSError), other.open("rb") as left:
            if other.stat().st_size and _lock(left):
                other.unlink()
    draft = target.with_name(f".draft-{secrets.token_hex(4)}.{ending}")
    draft.touch(mode=target.stat().st_mode if target.exists() else 0o666)
    try:
        with draft.open("ab") as held:
            _lock(held)
            yield draft
            os.fsync(held.fileno())
            if sys.platform == "win32":
                held.close()  # Windows cannot rename an open file.
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _lock(file: BinaryIO) -> bool:
    """Take a lock that ends with the process. False where another has it, or there are none."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
