"""Messages in JSON: nested or flat, i18next, Flutter's ARB, web extensions and FormatJS."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from mtgauge.core.errors import InputError
from mtgauge.core.languages import standard_tag
from mtgauge.formats.bilingual.content import Limit, limit_of
from mtgauge.formats.resources.messages import Change, Edit, Entry, Key, Match
from mtgauge.formats.resources.trees import MAX_DEPTH, Branches, Graft, Leaf, Node, Tree, leaves

STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
VALUE = re.compile(rf"[\s,]*+(?:({STRING})\s*+:\s*+)?({STRING}|[\[\]{{}}]|[^\s,\]}}]++)")
"""In a text that is known to be JSON: the next value or bracket, with its key."""
COMMENT = re.compile(rf'({STRING}|".*)|//[^\r\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
FIELDS = ("message", "defaultMessage", "string")
"""Where a message that is an object has its text: in web extensions, FormatJS and Transifex."""
NOTES = ("description", "developer_comment", "context")
LIMITS = ("character_limit", "maxLength", "x-max-length")
METADATA = {*FIELDS, *NOTES, *LIMITS, "placeholders", "hash", "id", "file", "start", "end"}


class JsonTree(Tree):
    """Any JSON object. Comments are allowed, as browsers allow them."""

    def parse_tree(self) -> None:
        text = self._without_comments()
        self.root = top = Node(0, 0, 0, children={}, is_list=True)
        members: dict[str | int, Node] = {}
        parents: list[tuple[Node, dict[str | int, Node]]] = []
        for match in VALUE.finditer(text.rstrip()):
            key, value = match.groups()
            start, end = match.span(2)
            if value in "]}":
                top.end = end
                top, members = parents.pop()
                continue
            node = Node(start, end, match.start(1) if key else start)
            step = self._string(key, start) if key else len(members)
            if step in members:
                self.repeated.append((str(step), self.line_at(node.head)))
            members[step] = node
            if value[0] == '"':
                node.text = self._string(value, start)
            elif value in "[{":
                parents.append((top, members))
                if len(parents) > MAX_DEPTH:
                    raise self.fault(start, f"is nested more than {MAX_DEPTH} deep.")
                top, members = node, {}
                node.children, node.is_list = members, value == "["
            else:
                node.is_null = value == "null"
        self.root = members[0]
        if self.root.children is None or self.root.is_list:
            raise InputError(f"{self.name} must be one JSON object, with a key for each message.")

    def _without_comments(self) -> str:
        """Return the text with spaces for its comments, once the standard parser has passed it."""
        text = self.text
        with suppress(ValueError, RecursionError):  # Most files have neither comments nor faults.
            json.loads(text, parse_int=str)
            return text
        if "//" in text or "/*" in text:
            text = COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)
        try:
            json.loads(text, parse_int=str)
        except json.JSONDecodeError as error:
            fault = error.msg.removesuffix(" at").removesuffix(" starting")
            if text[: error.pos].rstrip().endswith(",") and text.startswith(("}", "]"), error.pos):
                fault = "a comma stands before the closing bracket"
            raise self.fault(error.pos, f"is not valid JSON: {fault}.") from error
        except RecursionError as error:
            raise InputError(f"{self.name} is nested more than {MAX_DEPTH} deep.") from error
        return text

    def _string(self, spelled: str, offset: int) -> str:
        if "\\" not in spelled:
            return spelled[1:-1]
        return self.join_surrogates(json.loads(spelled), offset)

    @cached_property
    def _is_ascii(self) -> bool:
        """Whether the file escapes all other characters, or its encoding may lack them."""
        escapes = self.text.isascii() and re.search(r"\\u(?!00[0-7])", self.text)
        return bool(escapes) or not self.declared.encoding.startswith("utf")

    @cached_property
    def _layout(self) -> tuple[str | None, str]:
        """One step of indentation, or None in a file of one line, and what follows a key."""
        first = next(iter((self.root.children or {}).values()), None)
        if first is None:
            return self.source._layout if isinstance(self.source, JsonTree) else ("  ", ": ")
        colon = self.text[self.text.rindex('"', first.head, first.start) + 1 : first.start]
        return self._margin(first), colon if len(colon) < 4 else ": "

    def _margin(self, node: Node) -> str | None:
        """Return the indentation of a member that begins its line."""
        before = self.text[max(self.line_start(node.head), node.head - 400) : node.head]
        return None if before.strip() else before

    def quoted(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=self._is_ascii)

    def grafted(self, graft: Graft) -> Edit:
        parent, after = graft.parent, graft.after
        if after:
            members = self._members(graft.branches, self._margin(after))
            return after.end, after.end, "," + members
        margin = None if self._layout[0] is None else self.indent_of(parent.head)
        whole = self._branches(graft.branches, margin)
        if parent.is_null or not self.text[parent.start + 1 : parent.end - 1].strip():
            return parent.start, parent.end, whole
        return parent.start + 1, parent.start + 1, whole[1:-1]  # It holds only a comment.

    def _members(self, branches: Branches, margin: str | None) -> str:
        colon = self._layout[1]
        gap = colon.rpartition(":")[2] if margin is None else self.newline + margin
        return ",".join(
            gap
            + (f"{self.quoted(key)}{colon}" if isinstance(key, str) else "")
            + (value if isinstance(value, str) else self._branches(value, margin))
            for key, value in branches.items()
        )

    def _branches(self, branches: Branches, margin: str | None) -> str:
        start, end = "[]" if isinstance(next(iter(branches)), int) else "{}"
        if margin is None:
            return start + self._members(branches, None).lstrip() + end
        members = self._members(branches, margin + (self._layout[0] or "  "))
        return start + members + self.newline + margin + end

    def copied(self, node: Node | None, path: Key) -> Iterator[tuple[Key, str]]:
        """Yield the values of one of this file's nodes, for another file to have at `path`."""
        for below, leaf, _ in leaves(node, path) if node else ():
            yield below, self.text[leaf.start : leaf.end]


class Messages(JsonTree):
    field: str | None = None
    """The member that has a message's text, where messages are objects."""

    def parse(self) -> Iterable[Entry[Leaf]]:
        self.parse_tree()
        members = self.root.children or {}
        if self.source:
            self.syntax, self.field = self.source.syntax, self.source.field
        elif self.suffix == ".arb" or "@@locale" in members:
            self.syntax = "arb"
        else:
            self.field = _text_field(members.values())
            self.syntax = "webext" if self.field == "message" else "json"
        if self.syntax == "arb":
            self.language = standard_tag(self.root.text_at("@@locale"))
            texts = ((key, node) for key, node in members.items() if not str(key).startswith("@"))
            return (self._entry((key,), node, members.get(f"@{key}")) for key, node in texts)
        if self.field:
            return filter(None, (self._object_entry(key, node) for key, node in members.items()))
        # Keys such as @metadata and $schema are the file's own.
        return (e for e in self.entries() if e.key[0] not in ("@metadata", "$schema", "_comment"))

    def _object_entry(self, key: str | int, node: Node) -> Entry[Leaf] | None:
        for name in FIELDS:
            if text := node.at(name):
                return self._entry((key, name), text, node)
        return self._entry((key,), node, None) if node.children is None else None

    def _entry(self, path: Key, node: Node, about: Node | None) -> Entry[Leaf]:
        note, limits = "", list[Limit]()
        if about:
            note = "\n".join(filter(None, map(about.text_at, NOTES)))
            sizes = (self.text[n.start : n.end].strip('"') for n in map(about.at, LIMITS) if n)
            limits = [limit for size in sizes for limit in limit_of(size)]
        return Entry(
            path[:1],
            node.text or "",
            self.line_at(node.head),
            (path, node),
            note=note,
            locked=node.text is None and not node.is_null,
            limits=tuple(limits),
        )

    @cached_property
    def _has_objects(self) -> bool:
        """Whether new messages are objects. FormatJS's translations are often bare strings."""
        members = (self.root.children or {}).values()
        return bool(self.field) and not any(node.text is not None for node in members)

    def defect(self, match: Match) -> str:
        if self.syntax == "webext" and self.source and match.target and "$" in match.target.text:
            key, used = match.source.key[0], match.target.text.lower()
            lacking = self.source._placeholders(key) - self._placeholders(key)
            if names := sorted(name for name in lacking if f"${name}$" in used):
                return f"Its placeholders lack {names[0]}, so a browser refuses the extension."
        return super().defect(match)

    def _placeholders(self, key: str | int) -> set[str]:
        node = self.root.at(key, "placeholders")
        return {str(name).lower() for name in (node and node.children) or ()}

    def label(self, match: Match) -> str:
        return str(match.source.key[0]) if self.field else super().label(match)

    def path_for(self, match: Match) -> Key:
        path = super().path_for(match)
        return (*path, str(self.field)) if self._has_objects and not match.target else path

    def values(self, change: Change) -> Iterator[tuple[Key, str]]:
        yield from super().values(change)
        path = (change.match.source.key[0], "placeholders")
        # A browser refuses an extension whose message uses a placeholder that it does not define.
        if self.source and self._has_objects and not self.root.at(*path):
            yield from self.source.copied(self.source.root.at(*path), path)

    def blank(self, language: str | None) -> str:
        if self.syntax == "arb" and language:
            members: Branches = {"@@locale": self.quoted(language.replace("-", "_"))}
        elif self.prefix and language:
            members = {language: "{}"}
        else:
            return "{}" + self.newline
        return self._branches(members, None if self._layout[0] is None else "") + self.newline


def _text_field(members: Iterable[Node]) -> str | None:
    """Return the member that has each message's text, if every message is an object with one."""
    fields = set(FIELDS)
    for node in members:
        names = (node.children or {}).keys()
        fields &= {name for name in FIELDS if (text := node.at(name)) and text.text is not None}
        if not fields or not names <= METADATA:
            return None
    return min(fields) if len(fields) == 1 else None
