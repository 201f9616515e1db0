"""What Android's and .NET's resources share: entries that are elements of one XML root."""

from collections.abc import Sequence
from functools import cached_property

from mtgauge.core.errors import InputError
from mtgauge.formats.resources.messages import Resource
from mtgauge.formats.text import DeclaredText, InputFile
from mtgauge.formats.xml import Editor, Element, scan, xml_text

DECLARATION = '<?xml version="1.0" encoding="utf-8"?>'
Elements = tuple[Element, Element]
"""The root's child that holds an entry, and the element whose content is its text."""


class XmlResource(Resource[Elements]):
    def decoding(self, file: InputFile) -> DeclaredText:
        return xml_text(file)

    def parse_root(self, tag: str) -> None:
        if self.declared.file.root not in (tag, None):
            raise InputError(f"{self.name} begins with <{self.declared.file.root}>, not <{tag}>.")
        (self.root,) = (p for p in scan(self.declared, (tag,)) if isinstance(p, Element))
        self.reader = Editor(self.root)

    def comment_before(self, element: Element) -> str:
        """Return the comment that ends on the line above an element, and begins its own line."""
        raw, end = self.root.raw, element.start - self.root.start
        close = raw.rfind(b"-->", max(0, end - 100), end)
        if close < 0 or (gap := raw[close + 3 : end]).strip() or gap.count(b"\n") > 1:
            return ""
        start = raw.rfind(b"<!--", 0, close)
        if b"\n" in gap and raw[max(0, start - 100) : start].rpartition(b"\n")[2].strip():
            return ""
        return " ".join(raw[start + 4 : close].decode().split())

    @cached_property
    def step(self) -> bytes:
        """One step of indentation."""
        if children := self.root.children():
            return self.reader.indent(children[0]).lstrip(b"\r\n")
        return self.source.step if self.source else b"    "

    def nested(self, elements: Sequence[bytes], depth: int) -> bytes:
        """Return the content of an element at `depth` that has these children, one a line."""
        margin = self.newline.encode() + self.step * depth
        return b"".join(margin + self.step + element for element in elements) + margin

    def add(
        self, editor: Editor, parent: Element, after: Element | None, new: Sequence[bytes]
    ) -> None:
        """Add children to the root or to one of its children, by default at the end."""
        if children := parent.children():
            editor.after(children[-1] if after is None else after, list(new))
        else:
            content = editor.parts(parent)[1].rstrip()
            editor.fill(parent, content + self.nested(new, int(parent is not self.root)))

    def whole(self, root: bytes) -> str:
        """Return the file's text with another root."""
        data, start = self.text.encode(), self.root.start
        return (data[:start] + root + data[start + len(self.root.raw) :]).decode()
