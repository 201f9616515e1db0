"""What JSON and YAML share: messages at the leaves of a tree, and branches that are added to it."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mtgauge.core.languages import same_language
from mtgauge.formats.bilingual.content import Code
from mtgauge.formats.bilingual.plurals import needs_count, numbered_forms
from mtgauge.formats.layouts import known_language, language_in
from mtgauge.formats.resources.messages import (
    CATEGORIES,
    Change,
    Counts,
    Edit,
    Entry,
    Key,
    Match,
    Resource,
    Unwritable,
    Variant,
    Variants,
    plain,
)
from mtgauge.formats.text import spliced

MAX_DEPTH = 100
SUFFIXES = {*CATEGORIES, "plural", *"012345"}
"""i18next ends a plural form's key in its category, and once did in `_plural` or its number."""
COUNT = re.compile(r"[{%]\s*count\b")


@dataclass(slots=True)
class Node:
    """A value, with the stretch of the file that it takes."""

    start: int
    end: int
    head: int
    """Where its key begins, or the value itself in a list."""
    text: str | None = None
    """None for what is no string."""
    children: "dict[str | int, Node] | None" = None
    is_list: bool = False
    is_null: bool = False
    is_copy: bool = False
    """Whether it is a YAML alias, whose children stand elsewhere."""

    def at(self, *steps: str | int) -> "Node | None":
        node: Node | None = self
        for step in steps:
            node = node.children.get(step) if node and node.children else None
        return node

    def text_at(self, *steps: str | int) -> str:
        return (node.text or "") if (node := self.at(*steps)) else ""


Branches = dict[str | int, "str | Branches"]
"""New members by their keys. A leaf is spelled already, and numbers are the keys of a list."""
Leaf = tuple[Key, Node]
"""A value's path from the file's top, and the value."""


@dataclass
class Graft:
    """New members for a node, and the member that they follow."""

    path: Key
    parent: Node
    after: Node | None
    branches: Branches = field(default_factory=dict)


class Tree(Resource[Leaf]):
    root: Node
    prefix: Key = ()
    """The path above every message: a language, as Rails has it."""

    @abstractmethod
    def quoted(self, text: str) -> str:
        """Return a string as the format spells it."""

    @abstractmethod
    def grafted(self, graft: Graft) -> Edit:
        """Return the edit that adds a graft's members."""

    def replaced(self, node: Node, value: str) -> Edit:
        return node.start, node.end, value

    def note_of(self, path: Key, node: Node) -> str:
        return ""

    def entries(self) -> Iterator[Entry[Leaf]]:
        """Yield an entry for each string, and an empty one for each other leaf."""
        top = self._below_language()
        for path, node, is_copy in leaves(top, self.prefix):
            key, variant = _split(path[len(self.prefix) :])
            text = node.text or ""
            # Where the English text is its own key, tools leave the source's value empty.
            if node.text == "" and not self.source and " " in str(key[-1]):
                text = str(key[-1])
            is_text = node.text is not None or node.is_null
            line, note = self.line_at(node.head), self.note_of(path, node)
            yield Entry(key, text, line, (path, node), variant, note, (), is_copy or not is_text)

    def defect(self, match: Match) -> str:
        """A file that began as a copy of its source may still name the source's language."""
        if self.source and self.language and self.language == self.source.language and match.target:
            is_first = match.target.key == next(iter(self.messages))
            named = language_in(self.name, self.source.name) if is_first else None
            if named and not same_language(named, self.language):
                return f"The file is named for {named}, but says that it is in {self.language}."
        return ""

    def _below_language(self) -> Node:
        if len(self.root.children or ()) != 1 or (self.source and not self.source.prefix):
            return self.root
        ((name, node),) = (self.root.children or {}).items()
        tag, named = known_language(str(name)), language_in(self.name)
        if not tag or not (node.children is not None or node.is_null):
            return self.root
        if not (self.source or (same_language(tag, named) if named else len(tag) != 3)):
            return self.root
        self.prefix, self.language = (name,), tag
        return node

    def label(self, match: Match) -> str:
        return ".".join(map(str, self.path_for(match)[len(self.prefix) :]))

    def path_for(self, match: Match) -> Key:
        """Return where a match's translation stands, or is to stand."""
        if match.target:
            return tuple(match.target.place[0])
        key = match.source.key
        if not match.variant:
            return (*self.prefix, *key)
        sibling = next((e for e in self.messages.get(key, {}).values() if e.variant), match.source)
        if sibling.place[0][-1] in CATEGORIES:
            return (*self.prefix, *key, *match.variant)
        return (*self.prefix, *key[:-1], f"{key[-1]}_{match.variant[0]}")

    def is_plural(self, variants: Variants[Leaf]) -> bool:
        """Tell a plural from keys that only look like its forms: `has_one`, `colour.other`."""
        if not (general := variants.get(("other",)) or variants.get(("few",))):
            return False
        return ("one",) in variants or bool(COUNT.search(general.text))

    def variants(
        self, sources: Variants[Leaf], targets: Variants[Leaf], language: str | None
    ) -> dict[Variant, Counts | None]:
        if not _is_numbered(sources):
            return super().variants(sources, targets, language)
        served = numbered_forms(language) if language else {}
        forms: dict[Variant, Counts | None] = {(): (1,), ("plural",): ()}
        if len(served) == 2:
            forms = {(): served[0], ("plural",): served[1]}
        numbered: dict[Variant, Counts | None] = {(str(n),): served[n] for n in sorted(served)}
        needed = numbered if len(served) not in (0, 2) else forms
        if len(served) == 1 and targets:
            needed = {}  # Any one key serves a language that has one form.
        return {variant: (forms | numbered).get(variant, ()) for variant in [*needed, *targets]}

    def source_for(
        self, sources: Variants[Leaf], variant: Variant, counts: Counts | None
    ) -> tuple[Entry[Leaf], str | None]:
        if not _is_numbered(sources):
            return super().source_for(sources, variant, counts)
        one, many = sources[()], sources["plural",]
        is_one = counts and 1 in counts and not needs_count(one.text, many.text, counts)
        return one if is_one else many, many.text

    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        path = self.path_for(match)
        known, node = self._deepest(path)
        is_list = len(known) < len(path) and isinstance(path[len(known)], int)
        fits = node.children is None if known == path else node.children is not None
        if node.is_copy or not (node.is_null or (fits and node.is_list == is_list)):
            where = ".".join(map(str, known))
            raise Unwritable(f"has no place, as {self.name} holds something else at '{where}'")
        return self.quoted(plain(parts))

    def verbatim(self, entry: Entry[Leaf]) -> str:
        node = entry.place[1]
        if node.text is not None:
            return self.quoted(node.text)
        return self.text[node.start : node.end] or "null"

    def values(self, change: Change) -> Iterable[tuple[Key, str]]:
        """Return the paths that a change sets, each with its spelled value."""
        return [(self.path_for(change.match), change.value)]

    def rewritten(self, changes: Sequence[Change]) -> str:
        edits, grafts = [], dict[tuple[Key, int], Graft]()
        begun: dict[Key, Graft] = {}
        for change in changes:
            earlier = change.after.place[0] if change.after else ()
            for path, value in self.values(change):
                known, node = self._deepest(path)
                if known == path:
                    edits.append(self.replaced(node, value))
                    continue
                if (graft := begun.get(path[: len(known) + 1])) is None:
                    after = _member_before(node, known, earlier)
                    graft = grafts.setdefault((known, id(after)), Graft(known, node, after))
                    begun[path[: len(known) + 1]] = graft
                branches: Any = graft.branches
                for step in path[len(known) : -1]:
                    branches = branches.setdefault(step, {})
                branches[path[-1]] = value
        # Where a node and its parent end together, the node's new members come first.
        deepest_first = sorted(grafts.values(), key=lambda graft: -len(graft.path))
        return spliced(self.text, [*edits, *map(self.grafted, deepest_first)])

    def _deepest(self, path: Key) -> Leaf:
        """Return as much of a path as the file has, with the node that it leads to."""
        node = self.root
        for depth, step in enumerate(path):
            if node.is_copy or (child := node.at(step)) is None:
                return path[:depth], node
            node = child
        return path, node

    def indent_of(self, offset: int) -> str:
        """Return the white space that begins the line at `offset`."""
        before = self.text[self.line_start(offset) : offset]
        return before[: len(before) - len(before.lstrip())]


def leaves(node: Node, path: Key, is_copy: bool = False) -> Iterator[tuple[Key, Node, bool]]:
    """Yield each value below a node that has no members, with its path and whether it is a copy."""
    for step, child in (node.children or {}).items():
        if child.children is None:
            yield (*path, step), child, is_copy or child.is_copy
        else:
            yield from leaves(child, (*path, step), is_copy or child.is_copy)


def _split(path: Key) -> tuple[Key, Variant]:
    """Take from a path's end what may name a plural form."""
    if isinstance(last := path[-1], str):
        name, _, suffix = last.rpartition("_")
        if name and suffix in SUFFIXES:
            return (*path[:-1], name), (suffix,)
        if last in CATEGORIES and len(path) > 1:
            return path[:-1], (last,)
    return path, ()


def _is_numbered(sources: Variants[Leaf]) -> bool:
    return ("plural",) in sources and () in sources and not sources.keys() - {(), ("plural",)}


def _member_before(parent: Node, path: Key, earlier: Key) -> Node | None:
    """Return the member of `parent` that holds the `earlier` path, or else its last one."""
    members = (parent.children or {}).values()
    if not parent.is_list and len(earlier) > len(path) and earlier[: len(path)] == path:
        member = parent.at(earlier[len(path)])
        if member and member.head >= parent.start:
            return member
    return next((member for member in reversed(members) if member.head >= parent.start), None)
