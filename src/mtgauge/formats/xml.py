"""XML as a stream of elements that know their own bytes. No DTD or external entity is ever loaded.

It is built on expat, which tells where each tag stands: a file can so be written back with nothing
changed but what was edited.
"""

import html
import re
from collections.abc import Collection, Iterator
from typing import NoReturn, cast
from xml.etree import ElementTree
from xml.parsers import expat

from mtgauge.core.errors import InputError
from mtgauge.formats.text import DeclaredText, InputFile, spliced

MAX_DEPTH = 100
MAX_ELEMENT = 20_000_000
"""The bytes of one tag, comment or element that is held whole."""
MAX_ENTITY = 100

XML = "http://www.w3.org/XML/1998/namespace}"
START_TAG = re.compile(rb"""<([^\s/>]+)(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
DECLARATION = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Element(ElementTree.Element):
    """Names in the root's namespace are bare. Others, and prefixed attributes, read `URI}name`."""

    __slots__ = ("ancestors", "close", "line", "raw", "start")
    line: int
    start: int
    """Where its start tag begins in the file, as UTF-8."""
    close: int
    """Where its end tag begins, if it has one."""
    raw: bytes
    """An element that `scan` yields has its bytes: all, or those of its start tag."""
    ancestors: tuple["Element", ...]
    """An element that `scan` yields has its ancestors from the root down, with no content."""

    def children(self, tag: str | None = None) -> list["Element"]:
        return [cast(Element, child) for child in self if tag is None or child.tag == tag]

    def child(self, tag: str) -> "Element | None":
        return next(iter(self.children(tag)), None)


def xml_text(file: InputFile) -> DeclaredText:
    match = DECLARATION.match(file.opening)
    return DeclaredText(file, match[1] if match else None)


def elements(file: InputFile, *tags: str) -> Iterator[Element]:
    """Yield each outermost element with one of these tags, with one in memory at a time."""
    pieces = scan(xml_text(file), tags)
    return (piece for piece in pieces if isinstance(piece, Element) and piece.tag in tags)


def scan(text: DeclaredText, whole: Collection[str]) -> Iterator[bytes | Element]:
    """Yield the file in pieces: the elements named in `whole`, the start tags of those outside
    them, and the bytes between. Joined, the bytes and each element's `raw` are the file."""
    scanner = _Scanner(text.file.name, whole)
    for block in text.blocks():
        yield from scanner.feed(block)
    yield from scanner.feed(b"", last=True)


class _Scanner:
    def __init__(self, name: str, whole: Collection[str]) -> None:
        self._name, self._whole = name, whole
        self._parser = parser = expat.ParserCreate("utf-8", "}")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = (
            self._start_outside,
            self._end_outside,
        )
        parser.EntityDeclHandler, parser.SkippedEntityHandler = self._declared, self._skipped
        parser.AttlistDeclHandler = self._default
        self._namespace = ""
        self._open: list[Element] = []
        self._builder = ElementTree.TreeBuilder()
        self._unit: Element | None = None
        self._depth = 0
        self._buffer = bytearray()
        self._given = 0
        """Where in the file the buffer begins: all before it has been yielded."""
        self._ready: list[bytes | Element] = []

    def feed(self, block: bytes, last: bool = False) -> list[bytes | Element]:
        self._buffer += block
        try:
            self._parser.Parse(block, last)
        except expat.ExpatError as error:
            cut_short = last and self._open
            fault = "the file is cut short" if cut_short else expat.ErrorString(error.code)
            raise InputError(
                f"{self._name} line {error.lineno}, column {error.offset + 1} is not well-formed "
                f"XML: {fault}. Correct it, or export the file again."
            ) from error
        if self._unit is None:
            done = self._given + len(self._buffer) if last else self._parser.CurrentByteIndex
            self._ready.append(self._take(max(done, self._given)))
        self._check_size(len(self._buffer))
        ready, self._ready = self._ready, []
        return ready

    def _check_size(self, size: int) -> None:
        if size > MAX_ELEMENT:
            self._refuse(f"an element is larger than {MAX_ELEMENT // 10**6} MB. Split it")

    def _take(self, end: int) -> bytes:
        taken = bytes(self._buffer[: end - self._given])
        del self._buffer[: end - self._given]
        self._given = end
        return taken

    def _start_tag(self) -> bytes:
        """Return the start tag of the element at the head of the buffer."""
        return bytes(cast(re.Match[bytes], START_TAG.match(self._buffer))[0])

    def _start_outside(self, name: str, attributes: dict[str, str]) -> None:
        parser = self._parser
        if not self._open:
            self._namespace = name[: name.rfind("}") + 1]
        self._ready.append(self._take(parser.CurrentByteIndex))
        self._builder = ElementTree.TreeBuilder(Element)
        element = self._start(name, attributes)
        element.ancestors = tuple(self._open)
        if element.tag in self._whole:
            self._unit = element
            parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
            parser.CharacterDataHandler = self._builder.data
        else:
            element.raw = self._take(self._given + len(self._start_tag()))
            self._open.append(element)
            self._ready.append(element)

    def _end_outside(self, name: str) -> None:
        self._depth -= 1
        self._open.pop()

    def _start(self, name: str, attributes: dict[str, str]) -> Element:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self._refuse(f"elements are nested more than {MAX_DEPTH} deep. Export the file again")
        element: Element = self._builder.start(name.removeprefix(self._namespace), attributes)  # type: ignore[assignment]
        element.start, element.line = self._parser.CurrentByteIndex, self._parser.CurrentLineNumber
        return element

    def _end(self, name: str) -> None:
        self._depth -= 1
        parser = self._parser
        element: Element = self._builder.end(name)  # type: ignore[assignment]
        element.close = parser.CurrentByteIndex
        if element is self._unit:
            size = len(tag := self._start_tag())
            if not tag.endswith(b"/>"):
                size = self._buffer.index(b">", element.close - self._given) + 1
            self._check_size(size)
            element.raw = self._take(self._given + size)
            self._ready.append(element)
            self._unit = parser.CharacterDataHandler = None
            parser.StartElementHandler = self._start_outside
            parser.EndElementHandler = self._end_outside

    def _declared(self, name: str, parameter: bool, value: str | None, *_: object) -> None:
        if parameter or value is None or len(value) > MAX_ENTITY or "<" in value or "&" in value:
            self._refuse(
                f"the entity '{name}' is external, nested or over {MAX_ENTITY} characters long, "
                "and is not loaded. Write its text in its place"
            )

    def _default(self, tag: str, name: str, kind: object, value: str | None, *_: object) -> None:
        if value and len(value) > MAX_ENTITY:
            self._refuse(f"the default of '{name}' is over {MAX_ENTITY} characters long. Remove it")

    def _skipped(self, name: str, parameter: bool) -> None:
        self._refuse(f"the entity '{name}' is not defined in the file. Write its text in its place")

    def _refuse(self, fault: str) -> NoReturn:
        raise InputError(f"{self._name} line {self._parser.CurrentLineNumber}: {fault}.")


def as_xml(text: str) -> bytes:
    """Return text as character data. What XML cannot hold becomes a space."""
    return html.escape(NOT_XML.sub(" ", text), quote=False).replace("\r", "&#13;").encode()


def _quoted(value: str) -> bytes:
    return b'"%s"' % as_xml(value).replace(b'"', b"&quot;").replace(b"'", b"&apos;")


class Editor:
    """Changes an element that `scan` gave, or those within it, and leaves every other byte alone.

    Edits must not overlap.
    """

    def __init__(self, root: Element) -> None:
        self._root, self._raw = root, root.raw
        self._edits: list[tuple[int, int, bytes]] = []

    def _tag(self, element: Element) -> re.Match[bytes]:
        return cast(re.Match[bytes], START_TAG.match(self._raw, element.start - self._root.start))

    def start_tag(self, element: Element) -> bytes:
        return self._tag(element)[0]

    def bounds(self, element: Element) -> tuple[int, int, int, int]:
        """Return where its start tag begins and ends, and where its end tag does."""
        tag = self._tag(element)
        if tag[0].endswith(b"/>"):
            return tag.start(), tag.end(), tag.end(), tag.end()
        close = element.close - self._root.start
        return tag.start(), tag.end(), close, self._raw.index(b">", close) + 1

    def parts(self, element: Element) -> tuple[bytes, bytes, bytes]:
        """Return its start tag, its content and its end tag, as written."""
        start, inner, close, end = self.bounds(element)
        return self._raw[start:inner], self._raw[inner:close], self._raw[close:end]

    def indent(self, element: Element) -> bytes:
        """Return the line break and the spaces before it."""
        start = element.start - self._root.start
        before = self._raw[max(0, start - 200) : start]
        return before[len(before.rstrip(b" \t").removesuffix(b"\n").removesuffix(b"\r")) :]

    def new(self, tag: str, attributes: dict[str, str], content: bytes) -> bytes:
        """Return a new element with the namespace prefix of the root."""
        root_name = self._tag(self._root)[1]
        name = root_name[: root_name.find(b":") + 1] + tag.encode()
        listed = b"".join(b" %s=%s" % (k.encode(), _quoted(v)) for k, v in attributes.items())
        return b"<%s%s>%s</%s>" % (name, listed, content, name)

    def set(self, element: Element, name: str, value: str) -> None:
        """Set an attribute. `:name` stands for one with any prefix, and is never added."""
        tag = self._tag(element)
        end = tag.end(1)
        for match in ATTRIBUTE.finditer(self._raw, end, tag.end()):
            written, end = match[1].decode(), match.end()
            if written == name or (name.startswith(":") and written.endswith(name)):
                self._edits.append((match.start(2) + 1, end - 1, _quoted(value)[1:-1]))
                return
        if not name.startswith(":"):
            self._edits.append((end, end, b" %s=%s" % (name.encode(), _quoted(value))))

    def unset(self, element: Element, name: str) -> None:
        tag = self._tag(element)
        for match in ATTRIBUTE.finditer(self._raw, tag.end(1), tag.end()):
            if match[1].decode() == name:
                self._edits.append((*match.span(), b""))

    def fill(self, element: Element, content: bytes) -> None:
        _, inner, close, end = self.bounds(element)
        if inner == end:
            self._edits.append((end - 2, end, b">%s</%s>" % (content, self._tag(element)[1])))
        else:
            self._edits.append((inner, close, content))

    def remove(self, element: Element) -> None:
        """Take it out with its indent: the reverse of `before` and `after`."""
        start, _, _, end = self.bounds(element)
        self._edits.append((start - len(self.indent(element)), end, b""))

    def before(self, sibling: Element, new: list[bytes]) -> None:
        indent = self.indent(sibling)
        start = self.bounds(sibling)[0] - len(indent)
        self._edits.append((start, start, b"".join(indent + element for element in new)))

    def after(self, sibling: Element, new: list[bytes]) -> None:
        indent, end = self.indent(sibling), self.bounds(sibling)[3]
        self._edits.append((end, end, b"".join(indent + element for element in new)))

    def result(self, within: Element | None = None) -> bytes:
        """Return the edited root, or the content of the one element that holds every edit."""
        start, end = (0, len(self._raw)) if within is None else self.bounds(within)[1:3]
        return spliced(self._raw[:end], self._edits, start)
