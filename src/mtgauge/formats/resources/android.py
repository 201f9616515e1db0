"""Android's string resources: strings, plurals and arrays."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePath

from mtgauge.core.languages import standard_tag
from mtgauge.formats.bilingual.content import Code, limit_of, weblate_flags
from mtgauge.formats.resources.elements import DECLARATION, Elements, XmlResource
from mtgauge.formats.resources.messages import Change, Entry, Key, Match, Unwritable, plain
from mtgauge.formats.xml import Editor, Element, as_xml

TOOLS = "http://schemas.android.com/tools}"
PROTECTED = "urn:oasis:names:tc:xliff:document:1.2}g"
REFERENCE = re.compile(r"\s*(?:@(?:\*?[\w.]+:)?\w+/[\w.]+|@null|\?(?:[\w.]+:)?[\w/.]+)\s*")
TOKEN = re.compile(r'\\u([0-9a-fA-F]{4})|\\(.?)|(")|([ \t\r\n]+)|[^\\" \t\r\n]+', re.DOTALL)
SPECIAL = re.compile(r'[\\"\t\r\n]|  |^ | $')
SHIELDED = re.compile(r'\\.|"(?:[^"\\]|\\.)*+"?', re.DOTALL)
ESCAPES = {"n": "\n", "t": "\t"}
ESCAPED = str.maketrans({"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"})
PREFIX = re.compile(rb"</?([\w.-]+):")


class Messages(XmlResource):
    syntax = "android"

    def parse(self) -> Iterator[Entry[Elements]]:
        self.parse_root("resources")
        self.language = standard_tag(self.root.get(f"{TOOLS}locale", ""))
        self._holders: dict[Key, Element] = {}
        self._is_locked = PurePath(self.name).name.startswith("donottranslate") or (
            self.root.get("translatable") == "false"
        )
        for holder in self.root.children():
            if holder.tag not in ("string", "plurals", "string-array"):
                continue
            # Each kind has its own names, and a string may differ by product.
            product = holder.get("product", "default")
            name = holder.get("name", "") + ("" if product == "default" else f"@{product}")
            key: Key = (holder.tag, name)
            self._holders[key] = holder
            note = self.comment_before(holder)
            if holder.tag == "string":
                yield self._entry(key, holder, holder, note)
                continue
            for index, item in enumerate(holder.children("item")):
                notes = "\n".join(filter(None, [note, self.comment_before(item)]))
                if holder.tag == "plurals":
                    yield self._entry(key, holder, item, notes, item.get("quantity", ""))
                else:
                    yield self._entry((*key, index), holder, item, notes)

    def _entry(
        self, key: Key, holder: Element, item: Element, note: str, *variant: str
    ) -> Entry[Elements]:
        text, parts = item.text or "", list[str | Code]()
        is_reference = not len(item) and text[:1] in "@? \n" and bool(REFERENCE.fullmatch(text))
        if len(item) or SPECIAL.search(text):
            parts = self._read(list(self._parts(item)), item)
            text = plain(parts)
        size = holder.get("maxLength")
        marks = weblate_flags(holder) if len(holder.attrib) > 1 else ()
        return Entry(
            key,
            text,
            item.line,
            (holder, item),
            variant,
            note,
            marks,
            self._is_locked or is_reference or holder.get("translatable") == "false",
            parts if len(item) else (),
            limits=limit_of(size) if size else (),
        )

    def _read(
        self, parts: list[str | Code], element: Element, strip: bool = True
    ) -> list[str | Code]:
        return [
            self.join_surrogates(part, line=element.line) if isinstance(part, str) else part
            for part in _unescaped(parts, strip)
        ]

    def _parts(self, parent: Element) -> Iterator[str | Code]:
        yield parent.text or ""
        for element in parent.children():
            start, content, end = self.reader.parts(element)
            name = element.tag.rpartition("}")[2]
            if element.tag == PROTECTED:
                text = plain(self._read(["".join(element.itertext())], element, strip=False))
                yield Code("alone", "", "", "", start + content + end, text=text)
            elif end:
                yield Code("start", name, "", f"<{name}>", start, encloses=True)
                yield from self._parts(element)
                yield Code("end", name, "", f"</{name}>", end, encloses=True)
            else:
                yield Code("alone", name, "", f"<{name}/>", start)
            yield element.tail or ""

    def label(self, match: Match) -> str:
        _, name, *index = match.source.key
        return str(name) + "".join(f"[{step}]" for step in (*index, *match.variant))

    def defect(self, match: Match) -> str:
        key = match.source.key
        if match.target:
            if self.repeated and self.label(match) in self._repeated_labels:
                return "The name is defined twice, which stops Android's build."
            # Compose Multiplatform has the same files, with no escapes.
            if _has_bare_apostrophe(match.target) and "composeResources" not in self.name:
                return "An apostrophe with no backslash stops Android's build. Write it as \\'."
        elif key[:2] in self._holders:
            if key[0] == "string-array":
                return f"The array in {self.name} lacks this item, so the app fails on its index."
            if match.plural is not None and ("other",) not in self.messages.get(key, {}):
                return f"{self.name} has neither this form nor `other`, so the app fails on it."
        return ""

    @cached_property
    def _repeated_labels(self) -> set[str]:
        return {label for label, _ in self.repeated}

    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        spelled = "".join(self._part(part) for part in parts if part)
        # Android drops the spaces at the ends, makes one of several, and follows @ and ?.
        spelled = re.sub(r"^ | $|(?<= ) (?![^<]*>)", r"\\u0020", spelled)
        return f"\\{spelled}" if spelled.startswith(("@", "?")) else spelled

    def _part(self, part: str | Code) -> str:
        if isinstance(part, str):
            return as_xml(part.translate(ESCAPED)).decode()
        prefix = PREFIX.match(part.raw)
        if prefix and b"xmlns:%s" % prefix[1] not in self.reader.start_tag(self.root) + part.raw:
            if not part.text:
                raise Unwritable(f"needs the namespace '{prefix[1].decode()}' in {self.name}")
            return self._part(part.text)
        return part.raw.decode()

    def verbatim(self, entry: Entry[Elements]) -> str:
        return self.reader.parts(entry.place[1])[1].decode()

    def rewritten(self, changes: Sequence[Change]) -> str:
        editor, new = Editor(self.root), defaultdict[Key, list[Change]](list)
        for change in changes:
            if change.match.target:
                editor.fill(change.match.target.place[1], change.value.encode())
            else:
                new[change.match.source.key[:2]].append(change)
        added = defaultdict[Element | None, list[bytes]](list)
        for key, group in new.items():
            first, source = group[0], group[0].match.source.place[0]
            items = [
                editor.new("item", dict.fromkeys(["quantity"], v[0]) if v else {}, text.encode())
                for v, text in ((change.match.variant, change.value) for change in group)
            ]
            if (holder := self._holders.get(key)) is not None:
                self.add(editor, holder, None, items)
                continue
            names = ("name", "product", "formatted")
            attributes = {name: source.attrib[name] for name in names if name in source.attrib}
            content = first.value.encode() if source.tag == "string" else self.nested(items, 1)
            after = first.after.place[0] if first.after else None
            added[after].append(editor.new(source.tag, attributes, content))
        for after, elements in added.items():
            self.add(editor, self.root, after, elements)
        return self.whole(editor.result())

    def blank(self, language: str | None) -> str:
        names = re.findall(
            r"""\sxmlns:\w+=["'][^"']*["']""", self.reader.start_tag(self.root).decode()
        )
        root = " ".join(["resources", *map(str.strip, names)])
        lines = [DECLARATION, f"<{root}>", "</resources>", ""]
        return self.newline.join(lines)


def _has_bare_apostrophe(entry: Entry[Elements]) -> bool:
    return "'" in entry.text and "'" in SHIELDED.sub("", "".join(entry.place[1].itertext()))


def _unescaped(parts: list[str | Code], strip: bool) -> list[str | Code]:
    """Apply Android's rules: backslashes escape, and only quotation marks keep white space."""
    result: list[str | Code] = []
    is_quoted, after_space = False, strip
    for part in parts:
        if isinstance(part, Code):
            result.append(part)
            after_space = after_space and not part.text
            continue
        pieces = []
        for token in TOKEN.finditer(part):
            code, escaped, quote, space = token.groups()
            if quote:
                is_quoted = not is_quoted
            elif space and not is_quoted:
                pieces.append("" if after_space else " ")
            elif escaped is not None:
                pieces.append(ESCAPES.get(escaped, escaped))
            else:
                pieces.append(chr(int(code, 16)) if code else token[0])
            after_space = bool(space) and not is_quoted
        result.append("".join(pieces))
    if strip and after_space and isinstance(result[-1], str):
        result[-1] = result[-1].removesuffix(" ")
    return result
