"""An input file that can be read more than once, as bytes or as lines of text."""

import codecs
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import IO

import webencodings

from mtgauge.core.errors import InputError
from mtgauge.core.files import OPEN_FILES, Output, PathLike, Snapshot, is_packed, naming_faults

MAX_LINE = 10_000_000
ARCHIVES = (".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".sdlppx", ".mqxlz")
MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
CONVERT = "Convert it to XLIFF, as Okapi's Tikal does, or save its text in a table."
FORMATS = "Give a table, XLIFF, TMX or PO."
PICTURE = rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0{4}|RIFF....WEBP|\0...ftyp[ah]"
NOT_TEXT = {
    PICTURE: f"a picture, not text. {FORMATS}",
    rb"%PDF-\d": f"a PDF document. {CONVERT}",
    rb"\{\\rtf1": f"an RTF document. {CONVERT}",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook, a document or an archive, and not lines of text.",
    rb"\xde\x12\x04\x95|\x95\x04\x12\xde": "a compiled catalogue. Give its .po file.",
}
"""How files that are given by mistake begin, and what to say of each."""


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
        if (path := OPEN_FILES / str(descriptor)).exists():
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

    def check_is_text(self) -> None:
        """Refuse a picture or the like, for which naming an encoding would be no help."""
        head = self.head()
        for beginning, said in NOT_TEXT.items():
            if re.match(beginning, head, re.DOTALL):
                raise InputError(f"{self.name} is {said}")

    @property
    def has_mark(self) -> bool:
        """Whether it begins with a byte-order mark."""
        return self.head().startswith(MARKS)

    @cached_property
    def codec(self) -> codecs.CodecInfo:
        """The one that `lines` decodes with."""
        codec: codecs.CodecInfo = webencodings.decode(self.head()[:3], self._encoding)[1].codec_info
        return codec

    def write_again(self, lines: Iterable[str], output: Output) -> None:
        """Write text in this file's own encoding, with its byte-order mark if it had one."""
        encode = self.codec.incrementalencoder().encode
        with output.binary() as binary:
            try:
                binary.write(encode("\ufeff" if self.has_mark else ""))
                binary.writelines(map(encode, lines))
                binary.write(encode("", True))
            except UnicodeEncodeError as error:
                raise InputError(
                    f"{self.name} is in {self.codec.name}, which cannot hold "
                    f"{error.object[error.start : error.end][:20]!r}. Name another file to write."
                ) from error

    def text(self, most: int) -> str:
        """The whole of a file that may hold `most` characters."""
        whole = io.StringIO(newline="")
        for line in self.lines():
            whole.write(line)
            if whole.tell() > most:
                raise InputError(f"{self.name} is longer than {most:,} characters.")
        return whole.getvalue()

    def lines(self, is_table: bool = False) -> Iterator[str]:
        """Each line with its ending. U+2028 or a form feed ends none.

        A CR by itself ends a line only in a file that has no LF, as old Macs wrote them. In a
        table, whose cells may hold an LF, it does so if it ends the first line.
        """
        endings = self._endings
        # A table's first row may have a stray CR too, but the other rows then have none.
        ends_rows = is_table and endings.startswith("\r") and endings.count("\r") > 1
        return self._split("" if ends_rows or "\n" not in endings else "\n")

    @cached_property
    def _endings(self) -> str:
        """The last character of each line, down to the tenth LF or through a long stretch."""
        self.check_is_text()
        endings, line_feeds, read = [], 0, 0
        for line in self._split(""):
            endings.append(line[-1])
            line_feeds, read = line_feeds + line.endswith("\n"), read + len(line)
            if line_feeds == 10 or read > MAX_LINE:
                break
        return "".join(endings)

    def _split(self, newline: str) -> Iterator[str]:
        """`newline` is as for `open`: an LF, or nothing for a CR too."""
        count, rest = 0, ""
        try:
            for text in webencodings.iter_decode(self.blocks(), self._encoding, "strict")[0]:
                if "\n" in text or "\r" in text or rest.endswith(("\n", "\r")):
                    *lines, rest = io.StringIO(rest + text, newline=newline).readlines()
                else:
                    lines, rest = [], rest + text
                count += len(lines)
                yield from lines
                if len(rest) > MAX_LINE:
                    raise InputError(
                        f"{self.name} line {count + 1} is longer than {MAX_LINE:,} characters."
                    )
        except UnicodeDecodeError as error:
            if self.codec.name == "utf-8" and b"\0\0" in error.object:
                raise InputError(f"{self.name} is not text. {FORMATS}") from error
            count += rest.endswith("\n") + error.object[: error.start].count(b"\n")
            raise InputError(
                f"{self.name} line {count + 1} is not {self.codec.name.upper()} text. "
                "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
            ) from error
        if rest:
            yield rest


# Files that name their own encoding, as XML and PO do, and that go back out in the same one.


NOT_FOR_FILES = ("utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode")
"""Python knows these, but they can decode to what is not text."""


def opening(file: InputFile) -> str:
    """The first characters, read well enough to find a declaration in them."""
    text: str = webencodings.decode(file.head(), "utf-8")[0]
    return text


class Declared:
    """A byte-order mark counts first, then the encoding that the user gave, then the file's word.

    The text passes through as UTF-8, whatever it is stored in.
    """

    def __init__(self, file: InputFile, declared: str | None) -> None:
        self.file = file
        name = file.encoding or declared or "utf-8"
        try:
            # Not by its web name: the web reads ISO-8859-1 and ASCII as Windows-1252.
            codec = codecs.lookup(name)
            if codec.name in NOT_FOR_FILES:
                raise LookupError(name)
            readable = "<".encode(name) == b"<"
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{file.name} declares the unknown encoding '{name}'. Name another with --encoding."
            ) from error
        # A declaration that could be read without a mark is not in UTF-16, whatever it says.
        usable = codec if readable or name != declared else codecs.lookup("utf-8")
        self._fallback = webencodings.Encoding(usable.name, usable)
        self._codec = webencodings.decode(file.head()[:3], self._fallback)[1].codec_info
        self._marked = file.head().startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))

    def blocks(self) -> Iterator[bytes]:
        line = 1
        try:
            for text in webencodings.iter_decode(self.file.blocks(), self._fallback, "strict")[0]:
                yield text.encode()
                line += text.count("\n")
        except UnicodeDecodeError as error:
            line += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{self.file.name} line {line} is not {self._codec.name.upper()} text. "
                "Name its encoding, as in --encoding cp1252."
            ) from error

    def encoded(self, blocks: Iterable[bytes], errors: str) -> Iterator[bytes]:
        """UTF-8 in the file's own encoding, with its mark if it had one."""
        if self._marked:
            yield "\ufeff".encode(self._codec.name)
        if self._codec.name == "utf-8":
            yield from blocks
        else:
            yield from codecs.iterencode(codecs.iterdecode(blocks, "utf-8"), self.encoding, errors)

    @property
    def encoding(self) -> str:
        return str(self._codec.name)
