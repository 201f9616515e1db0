"""Where mtgauge keeps things, and how a file appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mtgauge.errors import InputError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """The folder of stored scores, replies and runtime models. `MTGAUGE_CACHE` moves it."""
    import platformdirs

    folder = Path(os.environ.get("MTGAUGE_CACHE") or platformdirs.user_cache_dir("mtgauge"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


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
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name[-100:]}")
    draft.touch(mode=target.stat().st_mode if target.exists() else 0o666)
    try:
        yield draft
        with draft.open("ab") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
