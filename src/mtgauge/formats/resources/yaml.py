"""Messages in YAML, under their language as Rails has them, or with none as Symfony does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import yaml

from mtgauge.core.errors import InputError
from mtgauge.formats.resources.messages import Edit, Entry, Key, comment_above
from mtgauge.formats.resources.trees import MAX_DEPTH, Branches, Graft, Leaf, Node, Tree

LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
MAX_COPIES = 200_000
"""The most values that a file's aliases may stand for."""
NULLS = ("", "~", "null", "Null", "NULL")
NOT_TEXT = re.compile(r"true|false|True|False|[-+]?\d+(?:\.\d+)?|:[a-z_][\w.]*")
"""Plain values that are no text. `No` is one, as YAML 1.2 has it, and `:day` is Ruby's symbol."""
PROPERTIES = re.compile(r"(?:[&!]\S*+[ \t]*+)*+")
PLAIN_KEY = re.compile(r"(?!(?i:yes|no|on|off|true|false|null|y|n)$)[A-Za-z_][\w./-]*")


class Messages(Tree):
    syntax = "yaml"

    def parse(self) -> Iterable[Entry[Leaf]]:
        self._anchors: dict[str, tuple[Node, int]] = {}
        """Each anchor's node, and how many values that holds."""
        self._values = self._copies = 0
        self._flows: set[int] = set()
        """Where each collection in brackets begins."""
        self.root = Node(len(self.text), len(self.text), len(self.text), is_null=True)
        try:
            events = yaml.parse(self.text, LOADER)
            for event in events:
                if isinstance(event, yaml.NodeEvent):
                    node = self._node(event, events, 0)
                    if not (self.root.is_null or node.is_null):
                        raise self.fault(node.start, "begins a second YAML document. Keep one.")
                    self.root = node if self.root.is_null else self.root
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            fault = f"{self.name} line {line} is not valid YAML: {error.problem}."
            raise InputError(fault) from error
        except yaml.YAMLError as error:
            fault = str(error).partition("\n")[0]
            raise InputError(f"{self.name} is not valid YAML: {fault}.") from error
        if self.root.is_list or not (self.root.is_null or self.root.children is not None):
            raise InputError(f"{self.name} must be a YAML mapping, with a key for each message.")
        return self.entries()

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> Node:
        start, end, before = event.start_mark.index, event.end_mark.index, self._values
        if depth > MAX_DEPTH:
            raise self.fault(start, f"is nested more than {MAX_DEPTH} deep.")
        if isinstance(event, yaml.AliasEvent):
            return self._copy(str(event.anchor), start, end)
        node = Node(start, end, start)
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            if event.style in ("|", ">"):
                node.end = start + len(self.text[start:end].rstrip())
            node.is_null = not event.style and event.value in NULLS
            if not node.is_null and (event.style or not NOT_TEXT.fullmatch(event.value)):
                node.text = event.value
        else:
            self._collect(node, event, events, depth)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - before
        return node

    def _copy(self, anchor: str, start: int, end: int) -> Node:
        if anchor not in self._anchors:
            raise self.fault(start, f"is not valid YAML: *{anchor} has no anchor before it.")
        node, size = self._anchors[anchor]
        self._values, self._copies = self._values + size, self._copies + size
        if self._copies > MAX_COPIES:
            raise self.fault(start, f"makes aliases stand for over {MAX_COPIES:,} values.")
        return replace(node, start=start, end=end, head=start, is_copy=True)

    def _collect(self, node: Node, opening: Any, events: Iterator[Any], depth: int) -> None:
        members: dict[str | int, Node] = {}
        merged: dict[str | int, Node] = {}
        node.is_list = isinstance(opening, yaml.SequenceStartEvent)
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            child = self._node(event, events, depth + 1)
            step: str | int = len(members)
            if not node.is_list:
                if not isinstance(event, yaml.ScalarEvent):
                    raise self.fault(child.start, "has a key that is no text. Put it in quotes.")
                step, head = event.value, child.start
                child = self._node(next(events), events, depth + 1)
                child.head = head
            node.end = child.end
            if step == "<<":
                for one in (child.children or {}).values() if child.is_list else [child]:
                    merged = (one.children or {}) | merged
                continue
            if step in members:
                self.repeated.append((str(step), self.line_at(child.head)))
            members[step] = child
        if opening.flow_style:
            node.end = event.end_mark.index if event.end_mark else node.end
            self._flows.add(node.start)
        node.children = {k: replace(v, is_copy=True) for k, v in merged.items()} | members

    def note_of(self, path: Key, node: Node) -> str:
        if self.source or self.text[max(0, node.head - 400) : node.head].count("#") == 0:
            return ""
        return comment_above(self.text, self.line_start(node.head), "#")

    def quoted(self, text: str) -> str:
        is_unicode = self.declared.encoding.startswith("utf")
        dumped = yaml.dump(text, default_style='"', allow_unicode=is_unicode, width=2**30)
        return dumped.rstrip("\n")

    def replaced(self, node: Node, value: str) -> Edit:
        anchor = PROPERTIES.match(self.text, node.start, node.end)
        start = anchor.end() if anchor else node.start
        return start, node.end, value if self.text[start - 1] in " [" else f" {value}"

    def grafted(self, graft: Graft) -> Edit:
        parent, after = graft.parent, graft.after
        if parent.start in self._flows and not parent.is_null:
            members = self._flow(graft.branches, graft.path)[1:-1]
            at = after.end if after else parent.end - 1
            return at, at, f", {members}" if after else members
        if after:
            before = self.text[self.line_start(after.head) : after.head]
            column = max(0, before.rfind("-")) if parent.is_list else len(before)
        else:
            column = parent.head - self.line_start(parent.head) + 2 if graft.path else 0
        lines = "\n".join(self._block(graft.branches, graft.path, " " * column))
        if parent.is_null and parent.start < parent.end:
            start = len(self.text[: parent.start].rstrip(" "))
            return start, parent.end, f"\n{lines}".replace("\n", self.newline)
        return self.lines_after((after or parent).end, lines)

    def _block(self, branches: Branches, path: Key, margin: str) -> Iterator[str]:
        for step, value in branches.items():
            head = margin + ("-" if isinstance(step, int) else f"{self._key(path, step)}:")
            if isinstance(value, str):
                yield f"{head} {value}"
            else:
                yield head
                yield from self._block(value, (*path, step), margin + "  ")

    def _flow(self, branches: Branches, path: Key) -> str:
        members = ", ".join(
            (f"{self._key(path, step)}: " if isinstance(step, str) else "")
            + (value if isinstance(value, str) else self._flow(value, (*path, step)))
            for step, value in branches.items()
        )
        return f"[{members}]" if isinstance(next(iter(branches)), int) else f"{{{members}}}"

    def _key(self, path: Key, name: str) -> str:
        """Spell a key as the source does, since `404` and `"404"` are two keys to a program."""
        source, steps = self.source, (*path, name)[len(self.prefix) :]
        node = source and source.root.at(*source.prefix, *steps)
        is_plain = source and node and source.text.startswith(f"{name}:", node.head)
        return name if is_plain or PLAIN_KEY.fullmatch(name) else self.quoted(name)

    def blank(self, language: str | None) -> str:
        return f"{self._key((), language)}:{self.newline}" if self.prefix and language else ""
