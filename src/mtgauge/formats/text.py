"""An input file that can be read more than once, as bytes or as lines of text."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO

import webencodings

from mtgauge.errors import InputError
from mtgauge.files import PathLike, Snapshot, is_packed, naming_faults

MAX_LINE = 10_000_000
ARCHIVES = (".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".sdlppx", ".mqxlz")


class InputFile:
    """A path, or `-` for standard input. A gzipped file is unpacked as it is read.

    Input is checked whole before anything is written, so a pipe is first saved to a temporary file.
    """

    def __init__(self, path: PathLike, encoding: str | None = None) -> None:
        self.name = "standard input" if path == "-" else str(path)
        self.suffix = Path(str(path).lower().removesuffix(".gz")).suffix
        self.path, self.snapshot = Path(path).absolute(), Snapshot.of(path)
        self._encoding = webencodings.lookup(encoding or "utf-8")
        if self._encoding is None:
            raise InputError(f"'{encoding}' is not a known encoding. Try cp1252, gbk or shift_jis.")
        if path != "-" and (self.path.is_dir() or not self.path.exists()):
            fault = "is a folder, not a file" if self.path.is_dir() else "does not exist"
            raise InputError(f"{self.name} {fault}.")
        if self.suffix in ARCHIVES:
            raise InputError(f"{self.name} is packed. Unpack it first: only gzip is read as it is.")
        self._is_copy = path == "-" or not self.path.is_file()
        if self._is_copy:
            with nullcontext(sys.stdin.buffer) if path == "-" else self.path.open("rb") as pipe:
                self.path = self._saved(pipe)
        self.encoding: str | None = self._encoding.codec_info.name if encoding else None

    def _saved(self, pipe: IO[bytes]) -> Path:
        """Copy the pipe to a file that lasts as long as this object."""
        descriptor, name = tempfile.mkstemp(prefix="mtgauge-")
        if (path := Path(f"/proc/self/fd/{descriptor}")).exists():
            Path(name).unlink()  # A file with no name cannot be left behind, even by a kill.
            weakref.finalize(self, os.close, descriptor)
        else:
            os.close(descriptor)
            weakref.finalize(self, (path := Path(name)).unlink)
        label = f"the copy of {self.name} in {Path(name).parent}"
        with naming_faults(label), path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        return path

    def check_unchanged(self) -> None:
        """Stop the run if the file is no longer the one that was opened."""
        if not self._is_copy:
            self.snapshot.check(self.name)

    def open(self) -> IO[bytes] | gzip.GzipFile:
        self.check_unchanged()
        return gzip.open(self.path) if is_packed(self.path) else self.path.open("rb")

    def head(self) -> bytes:
        """The first bytes, which tell the kind of file."""
        return next(self.blocks(), b"")

    def blocks(self) -> Iterator[bytes]:
        try:
            with self.open() as file:
                for block in iter(partial(file.read, 1 << 16), b""):
                    self.check_unchanged()
                    yield block
            self.check_unchanged()
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.check_unchanged()
            raise InputError(f"{self.name} is a damaged gzip file: {error}.") from error

    def text(self, most: int) -> str:
        """The whole of a file that may hold `most` characters."""
        whole = io.StringIO(newline="")
        for line in self.lines():
            whole.write(line)
            if whole.tell() > most:
                raise InputError(f"{self.name} is longer than {most:,} characters.")
        return whole.getvalue()

    def lines(self) -> Iterator[str]:
        """Each line with its ending. Only CR and LF end a line, not U+2028 or a form feed."""
        count, rest = 0, ""
        try:
            for text in webencodings.iter_decode(self.blocks(), self._encoding, "strict")[0]:
                if "\n" in text or "\r" in text or rest.endswith(("\n", "\r")):
                    *lines, rest = io.StringIO(rest + text, newline="").readlines()
                else:
                    lines, rest = [], rest + text
                count += len(lines)
                yield from lines
                if len(rest) > MAX_LINE:
                    raise InputError(
                        f"{self.name} line {count + 1} is longer than {MAX_LINE:,} characters."
                    )
        except UnicodeDecodeError as error:
            count += rest.endswith("\n") + error.object[: error.start].count(b"\n")
            raise InputError(
                f"{self.name} line {count + 1} is not {error.encoding.upper()} text. "
                "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
            ) from error
        if rest:
            yield rest
