"""An input file that can be read more than once: as bytes, as lines, or as it declares itself."""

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
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import IO, AnyStr, TypeVar, cast

import webencodings

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import (
    OPEN_FILES,
    Output,
    PathLike,
    Snapshot,
    is_packed,
    naming_faults,
    suffix_of,
)

T = TypeVar("T")

BLOCK = 1 << 16
MAX_LINE = 10_000_000
ARCHIVES = (".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".sdlppx", ".mqxlz")
MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
CONVERT = "Convert it to XLIFF, as Okapi's Tikal does, or save its text in a table."
INSTEAD = "Give a table, XLIFF, TMX or PO."
PICTURE = rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0{4}|RIFF....WEBP|\0...ftyp[ah]"
NOT_TEXT = {
    PICTURE: f"a picture, not text. {INSTEAD}",
    rb"%PDF-\d": f"a PDF document. {CONVERT}",
    rb"\{\\rtf1": f"an RTF document. {CONVERT}",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook, a document or an archive, and not lines of text.",
    rb"\xde\x12\x04\x95|\x95\x04\x12\xde": "a compiled catalogue. Give its .po file.",
    rb"bplist0": "a compiled property list. Give the file that it was built from.",
}
"""How files that are given by mistake begin, and what to say of each."""
NOT_FOR_FILES = ("utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode")
"""Python knows these encodings, but they can decode to what is not text."""
ROOT = re.compile(
    r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)\s*)*+<(?:[\w.-]+:)?([\w.-]+)",
    re.DOTALL,
)


class InputFile:
    """A path, or `-` for standard input. A gzipped file is unpacked as it is read.

    Input is checked whole before anything is written, so a pipe is first saved to a temporary file.
    `content` takes the place of what is at the path, as an earlier version of the file does.
    """

    def __init__(
        self, path: PathLike, encoding: str | None = None, content: bytes | None = None
    ) -> None:
        self.name = "standard input" if path == "-" else str(path)
        self.suffix = suffix_of(path)
        self._parsed: dict[object, object] = {}
        self.path, self.snapshot = Path(path).absolute(), Snapshot.of(path)
        self._encoding = webencodings.lookup(encoding or "utf-8")
        if self._encoding is None:
            raise InputError(f"'{encoding}' is not a known encoding. Try cp1252, gbk or shift_jis.")
        if path != "-" and content is None and (self.path.is_dir() or not self.path.exists()):
            fault = "is a folder, not a file" if self.path.is_dir() else "does not exist"
            raise InputError(f"{self.name} {fault}.")
        if self.suffix in ARCHIVES:
            raise InputError(f"{self.name} is packed. Unpack it first: only gzip is read as it is.")
        self._is_copy = content is not None or path == "-" or not self.path.is_file()
        if content is not None:
            self.path = self._saved(io.BytesIO(content))
        elif self._is_copy:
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

    @cached_property
    def head(self) -> bytes:
        """The first bytes, which tell the kind of file."""
        return next(self.blocks(), b"")

    @cached_property
    def opening(self) -> str:
        """The first characters, read well enough to find a declaration in them."""
        text: str = webencodings.decode(self.head, "utf-8")[0]
        return text

    @cached_property
    def root(self) -> str | None:
        """The first element's name without its prefix, or None if the file is not XML."""
        return match[1] if (match := ROOT.match(self.opening)) else None

    def parsed(self, parse: "Callable[[InputFile], T]") -> T:
        """Return what `parse` makes of the whole file. It runs once, however often it is asked."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return cast(T, self._parsed[parse])

    def first_line(self) -> str:
        """Return the first line that is not blank, without the white space around it."""
        return next(filter(None, map(str.strip, self.lines())), "")

    def blocks(self) -> Iterator[bytes]:
        try:
            with self.open() as file:
                for block in iter(partial(file.read, BLOCK), b""):
                    self.check_unchanged()
                    yield block
            self.check_unchanged()
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.check_unchanged()
            raise InputError(f"{self.name} is a damaged gzip file: {error}.") from error

    def check_is_text(self) -> None:
        """Refuse a picture or the like, for which naming an encoding would be no help."""
        for beginning, said in NOT_TEXT.items():
            if re.match(beginning, self.head, re.DOTALL):
                raise InputError(f"{self.name} is {said}")

    @property
    def has_mark(self) -> bool:
        """Whether it begins with a byte-order mark."""
        return self.head.startswith(MARKS)

    @cached_property
    def codec(self) -> codecs.CodecInfo:
        """The codec that `lines` decodes with."""
        return self.codec_for(self._encoding)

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
        """Return the whole of a file that may hold `most` characters."""
        whole = io.StringIO(newline="")
        for line in self.lines():
            whole.write(line)
            if whole.tell() > most:
                raise InputError(f"{self.name} is longer than {most:,} characters.")
        return whole.getvalue()

    def lines(self, is_table: bool = False) -> Iterator[str]:
        """Yield each line with its ending. U+2028 or a form feed ends none.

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
        """Yield the lines. `newline` is as for `open`: an LF, or nothing for a CR too."""
        count, rest = 0, ""
        for text in self.decoded(self._encoding):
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
        if rest:
            yield rest

    def decoded(self, encoding: webencodings.Encoding) -> Iterator[str]:
        """Yield the text in pieces. A byte-order mark overrules `encoding`."""
        line, codec = 1, self.codec_for(encoding).name
        try:
            for text in webencodings.iter_decode(self.blocks(), encoding, "strict")[0]:
                yield text
                line += text.count("\n")
        except UnicodeDecodeError as error:
            if codec == "utf-8" and b"\0\0" in error.object:
                raise InputError(f"{self.name} is not text. {INSTEAD}") from error
            line += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{self.name} line {line} is not {codec.upper()} text. "
                f"Save it as UTF-8, or name its encoding, as in {option('encoding', 'cp1252')}."
            ) from error

    def codec_for(self, encoding: webencodings.Encoding) -> codecs.CodecInfo:
        """Return the codec that the byte-order mark names, or else that of `encoding`."""
        codec: codecs.CodecInfo = webencodings.decode(self.head[:3], encoding)[1].codec_info
        return codec


class DeclaredText:
    """A file that names its own encoding, as XML and PO do, and is written back in the same one.

    A byte-order mark counts first, then the encoding that the user gave, then the file's word. The
    text passes through as UTF-8, whatever it is stored in.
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
                f"{file.name} declares the unknown encoding '{name}'. "
                f"Name another with {option('encoding')}."
            ) from error
        # A declaration that could be read without a mark is not in UTF-16, whatever it says.
        usable = codec if readable or name != declared else codecs.lookup("utf-8")
        self._unmarked = webencodings.Encoding(usable.name, usable)
        self.encoding = file.codec_for(self._unmarked).name

    def blocks(self) -> Iterator[bytes]:
        for index, text in enumerate(self.file.decoded(self._unmarked)):
            if not index and "\0" in text[:200]:
                raise InputError(
                    f"{self.file.name} seems to be UTF-16 with no byte-order mark. "
                    f"Name its encoding: {option('encoding', 'utf-16le')}, or utf-16be."
                )
            yield text.encode()

    def encoded(self, blocks: Iterable[bytes], errors: str) -> Iterator[bytes]:
        """Turn UTF-8 into the file's own encoding, with its mark if it had one."""
        if self.file.has_mark:
            yield "\ufeff".encode(self.encoding)
        if self.encoding == "utf-8":
            yield from blocks
        else:
            yield from codecs.iterencode(codecs.iterdecode(blocks, "utf-8"), self.encoding, errors)


def spliced(text: AnyStr, edits: Iterable[tuple[int, int, AnyStr]], at: int = 0) -> AnyStr:
    """Return the text from `at` on, with each edit's stretch replaced by its new text.

    Edits must not overlap. Those at one place keep their order.
    """
    pieces: list[AnyStr] = []
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[at:start], new]
        at = end
    pieces.append(text[at:])
    return text[:0].join(pieces)
