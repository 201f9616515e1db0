"""An input file that can be read more than once, as bytes or as lines of text."""

import codecs
import gzip
import io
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
from mtgauge.files import PathLike

MAX_LINE = 10_000_000
ARCHIVES = (".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".sdlppx", ".mqxlz")


class InputFile:
    """A path, or `-` for standard input. A gzipped file is unpacked as it is read.

    Input is checked whole before anything is written, so a pipe is first saved to a temporary file.
    """

    def __init__(self, path: PathLike, encoding: str | None = None) -> None:
        self.name = "standard input" if path == "-" else str(path)
        self.suffix = Path(str(path).lower().removesuffix(".gz")).suffix
        self.path = Path(path)
        self._encoding = webencodings.lookup(encoding or "utf-8")
        if self._encoding is None:
            raise InputError(f"'{encoding}' is not a known encoding. Try cp1252, gbk or shift_jis.")
        if path != "-" and (self.path.is_dir() or not self.path.exists()):
            fault = "is a folder, not a file" if self.path.is_dir() else "does not exist"
            raise InputError(f"{self.name} {fault}.")
        if self.suffix in ARCHIVES:
            raise InputError(f"{self.name} is packed. Unpack it first: only gzip is read as it is.")
        if path == "-" or not self.path.is_file():
            with (
                nullcontext(sys.stdin.buffer) if path == "-" else self.path.open("rb") as pipe,
                tempfile.NamedTemporaryFile(delete=False) as copy,
            ):
                self.path = Path(copy.name)
                weakref.finalize(self, self.path.unlink)
                shutil.copyfileobj(pipe, copy)
        # One option serves all of a command's files, and only some of them may need it.
        if encoding and self._is_beyond_ascii_utf8():
            encoding, self._encoding = None, webencodings.UTF8
        self.encoding: str | None = self._encoding.codec_info.name if encoding else None

    def _is_beyond_ascii_utf8(self) -> bool:
        try:
            return not min(
                map(str.isascii, codecs.iterdecode(self.blocks(), "utf-8")), default=True
            )
        except UnicodeDecodeError:
            return False

    def open(self) -> IO[bytes] | gzip.GzipFile:
        with self.path.open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
        return gzip.open(self.path) if packed else self.path.open("rb")

    def head(self) -> bytes:
        """The first bytes, which tell the kind of file."""
        return next(self.blocks(), b"")

    def blocks(self) -> Iterator[bytes]:
        try:
            with self.open() as file:
                yield from iter(partial(file.read, 1 << 16), b"")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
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
