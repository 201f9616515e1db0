"""Changes to an element's own bytes, which leave every other byte as it was."""

import re
from typing import cast
from xml.sax.saxutils import escape

from mtgauge.formats.xml import START_TAG, Element

ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_xml(text: str) -> bytes:
    """Text as character data. What XML cannot hold becomes a space."""
    return escape(FORBIDDEN.sub(" ", text), {"\r": "&#13;"}).encode()


def _quoted(value: str) -> bytes:
    return b'"%s"' % as_xml(value).replace(b'"', b"&quot;").replace(b"'", b"&apos;")


class Editor:
    """For an element that `scan` gave, and those within it. Edits must not overlap."""

    def __init__(self, root: Element) -> None:
        self._root, self._raw = root, root.raw
        self._edits: list[tuple[int, int, bytes]] = []

    def _tag(self, element: Element) -> re.Match[bytes]:
        return cast(re.Match[bytes], START_TAG.match(self._raw, element.start - self._root.start))

    def bounds(self, element: Element) -> tuple[int, int, int, int]:
        """Where its start tag begins and ends, and where its end tag does."""
        tag = self._tag(element)
        if tag[0].endswith(b"/>"):
            return tag.start(), tag.end(), tag.end(), tag.end()
        close = element.close - self._root.start
        return tag.start(), tag.end(), close, self._raw.index(b">", close) + 1

    def parts(self, element: Element) -> tuple[bytes, bytes, bytes]:
        """Its start tag, its content and its end tag, as written."""
        start, inner, close, end = self.bounds(element)
        return self._raw[start:inner], self._raw[inner:close], self._raw[close:end]

    def indent(self, element: Element) -> bytes:
        """The line break and the spaces before it."""
        start = element.start - self._root.start
        before = self._raw[max(0, start - 200) : start]
        return before[len(before.rstrip(b" \t").removesuffix(b"\n").removesuffix(b"\r")) :]

    def new(self, tag: str, attributes: dict[str, str], content: bytes) -> bytes:
        """An element with the namespace prefix of the root."""
        own = self._tag(self._root)[1]
        name = own[: own.find(b":") + 1] + tag.encode()
        listed = b"".join(b" %s=%s" % (k.encode(), _quoted(v)) for k, v in attributes.items())
        return b"<%s%s>%s</%s>" % (name, listed, content, name)

    def set(self, element: Element, name: str, value: str) -> None:
        """`:name` stands for an attribute with any prefix, and is set only where it is present."""
        tag = self._tag(element)
        end = tag.end(1)
        for found in ATTRIBUTE.finditer(self._raw, end, tag.end()):
            written, end = found[1].decode(), found.end()
            if written == name or (name.startswith(":") and written.endswith(name)):
                self._edits.append((found.start(2) + 1, end - 1, _quoted(value)[1:-1]))
                return
        if not name.startswith(":"):
            self._edits.append((end, end, b" %s=%s" % (name.encode(), _quoted(value))))

    def fill(self, element: Element, content: bytes) -> None:
        _, inner, close, end = self.bounds(element)
        if inner == end:
            self._edits.append((end - 2, end, b">%s</%s>" % (content, self._tag(element)[1])))
        else:
            self._edits.append((inner, close, content))

    def remove(self, element: Element) -> None:
        """With its indent: the reverse of `before` and `after`."""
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
        """The edited bytes of the root, or the content of one element that holds every edit."""
        at, last = (0, len(self._raw)) if within is None else self.bounds(within)[1:3]
        pieces = []
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self._raw[at:start], new]
            at = end
        return b"".join([*pieces, self._raw[at:last]])
