""".NET's resources, RESX and RESW. Pictures and a form's other properties are no messages."""

from collections.abc import Iterator, Sequence
from typing import Any

from mtgauge.formats.bilingual.content import Code, weblate_flags
from mtgauge.formats.resources.elements import DECLARATION, Elements, XmlResource
from mtgauge.formats.resources.messages import Change, Entry, Match, has_numbered_fields, plain
from mtgauge.formats.xml import Editor, as_xml


class Messages(XmlResource):
    syntax = "resx"

    def parse(self) -> Iterator[Entry[Elements]]:
        self.parse_root("root")
        for data in self.root.children("data"):
            name, kind = data.get("name", ""), data.get("type", "System.String")
            if (
                name.startswith(">>")
                or data.get("mimetype")
                or kind.split(",")[0] != "System.String"
            ):
                continue
            value = next(iter(data.children("value")), data)
            note = (data.findtext("comment") or "").strip()
            text = "" if len(value) else value.text or ""
            yield Entry((name,), text, value.line, (data, value), (), note, weblate_flags(data))

    def formats(self, source: str) -> tuple[str, ...]:
        return ("csharp",) if has_numbered_fields(source) else ()

    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        return as_xml(plain(parts)).decode().replace("\n", self.newline)

    def rewritten(self, changes: Sequence[Change]) -> str:
        editor, added = Editor(self.root), dict[Any, list[bytes]]()
        for match, value, after, _ in changes:
            element = editor.new("value", {}, value.encode())
            if not match.target:
                attributes = {"name": str(match.source.key[0]), "xml:space": "preserve"}
                data = editor.new("data", attributes, self.nested([element], 1))
                added.setdefault(after and after.place[0], []).append(data)
            elif len(holder := match.target.place[1]):
                editor.before(holder[0], [element])
            else:
                editor.fill(holder, value.encode() if holder.tag == "value" else element)
        for sibling, elements in added.items():
            self.add(editor, self.root, sibling, elements)
        return self.whole(editor.result())

    def blank(self, language: str | None) -> str:
        """Keep the source's schema and headers, without which .NET reads no file."""
        editor = Editor(self.root)
        for element in self.root.children():
            if element.tag in ("data", "metadata", "assembly"):
                editor.remove(element)
        return self.newline.join([DECLARATION, editor.result().decode(), ""])
