"""Where mtgauge keeps things, and `Output`, through which all of a user's files are written."""

import codecs
import errno
import glob
import gzip
import io
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO, cast

from mtgauge.core.errors import InputError

PathLike = str | os.PathLike[str]

STANDARD_INPUT = Path("/dev/stdin")
OPEN_FILES = Path("/proc/self/fd")
DESCRIPTOR = re.compile(r"/(?:dev|proc/\d+(?:/task/\d+)?)/fd/(\d+)")
TERMINAL_CONTROLS = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
WRITE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF)
FOLDER_LOCK_SECONDS = 2
RUN_FOLDER, SUCCESS = "_mtgauge", "_SUCCESS"
"""In a folder of shards: where the run keeps its state, and the mark that it has finished."""


def cache_folder() -> Path:
    """The folder of stored scores, replies and runtime models. `MTGAUGE_CACHE` moves it."""
    import platformdirs

    folder = Path(os.environ.get("MTGAUGE_CACHE") or platformdirs.user_cache_dir("mtgauge"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def suffix_of(path: PathLike) -> str:
    """Return the suffix that tells a file's format: in lower case, and without any `.gz`."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


def check_finished(folder: Path) -> None:
    """Refuse a folder of shards that its run has not finished."""
    if (folder / RUN_FOLDER).is_dir() and not (folder / SUCCESS).exists():
        raise InputError(f"{folder} is unfinished. Run the command that made it again.")


@dataclass(frozen=True)
class Snapshot:
    """A file's size and time of change at one moment, which tell whether it has changed since."""

    path: Path
    state: tuple[int, int] | None
    """None where the path names no regular file."""

    @staticmethod
    def of(path: PathLike) -> "Snapshot":
        file = STANDARD_INPUT if path == "-" else Path(path).absolute()
        return Snapshot(file, _state(file))

    def is_of(self, path: PathLike | None) -> bool:
        """Whether the path is this file, under any name."""
        if path is None or path == "-":
            return False
        if _state(self.path) and _state(path):
            return self.path.samefile(path)
        return self.state is not None and self.path.resolve() == Path(path).resolve()

    def check(self, name: PathLike | None = None) -> None:
        """Stop the run if the file has changed. `name` is what the message calls it."""
        if _state(self.path) != self.state:
            raise InputError(
                f"{name or self.path} changed during the run, and is left as it is now. "
                "Run again to use the new version."
            )


def _state(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):  # Some options take either a path or a column's name.
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


class Output:
    """Where a run's results go: a file, or standard output for None and `-`.

    Making one refuses a path that is one of the `inputs`. The exception is `updates`: the input,
    as it was read, whose whole content the caller writes again if the output is `in_place`.

    A file appears whole or not at all, with the mode, owner and group of the one it replaces, and
    only if no input has changed meanwhile. A terminal is sent no control characters.
    """

    def __init__(
        self,
        path: PathLike | None,
        inputs: Iterable[PathLike | None] = (),
        updates: Snapshot | None = None,
    ) -> None:
        self.path = None if path is None or path == "-" else Path(path)
        self.name = "standard output" if self.path is None else str(path)
        self._inputs: list[Snapshot] = []
        self._descriptor = _descriptor(self.path) if self.path else None
        self.in_place = bool(updates and self._descriptor is None and updates.is_of(path))
        self.guard([*inputs, updates.path] if updates and not self.in_place else inputs)
        if updates and self.in_place:
            updates.check(self.name)
            self._inputs.append(Snapshot(Path(self.name).absolute(), updates.state))
        if self.path and self._descriptor is None:
            _check_target(self.path)

    def guard(self, inputs: Iterable[PathLike | None]) -> None:
        """Take note of more inputs, such as those that were found in a folder."""
        snapshots = [Snapshot.of(one) for one in inputs if one]
        if any(one.is_of(self.path or "/dev/stdout") for one in snapshots):
            raise InputError(
                f"{self.name} is one of the inputs, and would be overwritten. Name another file."
            )
        self._inputs += snapshots

    @contextmanager
    def text(self, styled: bool = False) -> Iterator[TextIO]:
        """Yield a stream of UTF-8 text.

        `styled` lets the caller's own colours through to a terminal. The caller must then have
        taken the control characters out of the user's text.
        """
        if self.path is None and (styled or not sys.stdout.isatty()):
            with naming_faults(self.name):
                yield sys.stdout
                sys.stdout.flush()
            return
        with (
            self.binary(styled) as binary,
            io.TextIOWrapper(binary, "utf-8", newline="", line_buffering=binary.isatty()) as text,
        ):
            yield text

    @contextmanager
    def binary(self, styled: bool = False) -> Iterator[IO[bytes]]:
        """Yield a stream of bytes. It is packed if the name ends in `.gz`, or if it goes over a
        packed input."""
        packed = is_packed(Path(self.name)) if self.in_place else self.name.lower().endswith(".gz")
        with naming_faults(self.name), ExitStack() as stack:
            file: IO[bytes]
            if self.path is None:
                file = sys.stdout.buffer
                stack.callback(file.flush)
            elif self._descriptor is not None:
                # Opening /dev/stdout by its name would empty the file that `>>` appends to.
                file = stack.enter_context(os.fdopen(os.dup(self._descriptor), "wb"))
            else:
                draft = stack.enter_context(whole_file(self.path, self._check_inputs))
                file = stack.enter_context(draft.open("wb"))
            if self.path is None or self._descriptor is not None or file.isatty():
                stream = _Stream(file, escaping=file.isatty() and not styled)
                file = stack.enter_context(cast(IO[bytes], stream))
            if packed:
                file = stack.enter_context(cast(IO[bytes], gzip.GzipFile("", "wb", 6, file)))
            yield file

    def _check_inputs(self) -> None:
        for snapshot in self._inputs:
            if snapshot.state is not None:
                snapshot.check()


class _Stream(io.RawIOBase):
    """A stream that is not ours to close or to seek in, and that may be a terminal.

    With `escaping`, each control character is spelled out as JSON spells it, so that a reply or a
    cell cannot move the cursor, set the title or fill the clipboard.
    """

    def __init__(self, file: IO[bytes], escaping: bool) -> None:
        self._file = file
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace") if escaping else None

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._file.isatty()

    def write(self, data: Any) -> int:
        if self._decoder is None:
            return self._file.write(data)
        text = self._decoder.decode(bytes(data))
        self._file.write(TERMINAL_CONTROLS.sub(lambda c: f"\\u{ord(c[0]):04x}", text).encode())
        self._file.flush()
        return len(data)


def is_packed(path: Path) -> bool:
    """Whether the file is gzipped, whatever its name says."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def naming_faults(name: PathLike) -> Iterator[None]:
    """Add the file's name to a failed write, such as on a full disk, for which Python has none."""
    try:
        yield
    except OSError as error:
        if error.errno not in WRITE_FAULTS or error.filename is not None:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(name)) from error


def _descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(40):  # Linux follows no more links than this.
        path = path.parent.resolve() / path.name
        if match := DESCRIPTOR.fullmatch(str(path)):
            return int(match[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _check_target(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if path.exists():
        if not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Name another file.")
    elif not (folder := Path(os.path.realpath(path)).parent).is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist.")


@contextmanager
def whole_file(path: PathLike, check: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """Yield a draft to write to. It replaces `path` only if the block ends without an error, and
    `check` then raises none. Results for a user go through `Output`, which guards the inputs."""
    _check_target(target := Path(path))
    if target.exists() and not target.is_file():
        yield target  # A device or a pipe can be written to, but not replaced.
        return
    target = Path(os.path.realpath(target))
    ending = target.name[-60:]
    draft = named = target.with_name(f".draft-{os.urandom(4).hex()}.{ending}")
    try:
        with naming_faults(path), ExitStack() as stack:
            with _folder_lock(target.parent):
                _clear_drafts(target.parent, ending)
                descriptor, draft = _new_draft(named, 0o600 if target.exists() else 0o666)
                held = stack.enter_context(os.fdopen(descriptor, "wb"))
                _lock(descriptor)
            _copy_access(target, draft)  # A refusal should come before the work.
            yield draft
            os.fsync(descriptor)
            if sys.platform == "win32":
                held.close()  # Windows cannot rename an open file.
            # Of two runs that update one file, the second must see that the first has changed it.
            with _folder_lock(target.parent):
                _copy_access(target, draft)
                check()
                if draft != named:  # Python follows the link only if it is given a `dir_fd`.
                    os.link(draft, named, src_dir_fd=descriptor)
                named.replace(target)
    except OSError as error:
        if error.filename in (str(draft), str(named)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            named.unlink()


def _new_draft(named: Path, mode: int) -> tuple[int, Path]:
    """Make an empty file beside `named`, and return its descriptor and a path that opens it.

    Where the file system allows, it has no name yet, so that not even a kill leaves it behind.
    """
    if sys.platform == "linux" and OPEN_FILES.is_dir():
        with suppress(OSError):
            descriptor = os.open(named.parent, os.O_TMPFILE | os.O_WRONLY, mode)
            return descriptor, OPEN_FILES / str(descriptor)
    return os.open(named, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode), named


def _clear_drafts(folder: Path, ending: str) -> None:
    """Delete what killed runs left. The draft of a run that is still alive is locked."""
    for draft in folder.glob(f".draft-????????.{glob.escape(ending)}"):
        with suppress(OSError), draft.open("ab") as file:
            if _lock(file.fileno()):
                draft.unlink()


def _copy_access(target: Path, draft: Path) -> None:
    """Give the draft the owner, group, mode and access lists of the file that it will replace."""
    if not target.exists():
        return
    old, new = target.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError as error:
            raise InputError(
                f"{target} belongs to another user or group, and would lose its owner if it were "
                "replaced. Name another file."
            ) from error
    with suppress(PermissionError):  # FAT and some network drives have one mode for all files.
        shutil.copystat(target, draft)
    os.utime(draft)


@contextmanager
def _folder_lock(folder: Path) -> Iterator[None]:
    """Keep other runs out for a moment. The wait is short, since a lock that lasts is not a run's:
    `flock FOLDER mtgauge ...` holds one throughout."""
    with ExitStack() as stack:
        with suppress(OSError):  # Windows cannot open a folder.
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            deadline = time.monotonic() + FOLDER_LOCK_SECONDS
            while _lock(descriptor) is False and time.monotonic() < deadline:
                time.sleep(0.005)
        yield


def _lock(descriptor: int) -> bool | None:
    """Take a lock that ends with the process. The result is False where another process has it,
    and None where the file system has no locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if isinstance(error, BlockingIOError) else None
    return True
