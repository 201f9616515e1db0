"""Files that name their own encoding, as XML and PO do, and that go back out in the same one."""

import codecs
from collections.abc import Iterable, Iterator

import webencodings

from mtgauge.errors import InputError
from mtgauge.formats.text import InputFile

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
