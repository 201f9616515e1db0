"""Xcode's string catalogs, which hold every language in one JSON file."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Self

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, best_tags, standard_tag
from mtgauge.formats.bilingual.units import Unit, file_pair
from mtgauge.formats.inputs import Input
from mtgauge.formats.registry import FORMATS
from mtgauge.formats.resources.json import JsonTree
from mtgauge.formats.resources.messages import (
    Change,
    Counts,
    Entry,
    Key,
    Match,
    Resource,
    Variant,
    Variants,
)
from mtgauge.formats.resources.pairing import Pairing
from mtgauge.formats.resources.trees import Leaf, Node, leaves
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile

VALUE = ("stringUnit", "value")
KINDS = ("plural", "device", "width")
"""What a string may vary by."""


def read(file: InputFile, needs: Needs) -> Input:
    return _pairing(file, needs).read(FORMATS["xcstrings"], needs)


def pieces(file: InputFile, needs: Needs) -> Iterator[bytes | Unit]:
    yield _pairing(file, needs)


def languages(file: InputFile) -> tuple[str | None, list[str]]:
    """Return the source language, and the others."""
    catalog = file.parsed(Catalog)
    return catalog.tag, catalog.targets


def _pairing(file: InputFile, needs: Needs) -> Pairing:
    catalog, asked = file.parsed(Catalog), needs.options.languages
    tags = best_tags(asked.target, catalog.targets) if asked else catalog.targets
    if len(tags) > 1:
        raise InputError(
            f"{file.name} has more than one target language: {', '.join(tags[:50])}. "
            f"Choose one, as in {option('pair', str(Pair(catalog.tag, tags[0])))}."
        )
    tag = tags[0] if tags else asked.target if asked else ""
    pair = file_pair(file.name, catalog.tag, tag, asked)
    return Pairing(catalog, catalog.in_language(tag), pair, needs.options.fuzzy)


class Catalog(JsonTree):
    """The file, with the messages of one of its languages: at first, those of the source."""

    syntax, free_variants, has_states = "apple", True, True
    # The forms of a plural are stated here, and need no guessing.
    label, is_plural = Resource.label, Resource.is_plural

    def parse(self) -> Iterable[Entry[Leaf]]:
        self.parse_tree()
        strings, self.tag = self.root.at("strings"), self.root.text_at("sourceLanguage")
        if not strings or not self.tag:
            raise InputError(f"{self.name} lacks 'sourceLanguage' or 'strings'.")
        self._strings = strings.children or {}
        held = (string.at("localizations") for string in self._strings.values())
        tags = {str(tag): None for node in held if node for tag in node.children or ()}
        self.tag = next((tag for tag in tags if tag.lower() == self.tag.lower()), self.tag)
        if self.tag not in tags:
            self._check_source_language()
        self.targets = [tag for tag in tags if tag != self.tag]
        return self._entries()

    def _check_source_language(self) -> None:
        """Refuse a wrong tag, under which each key would pass for its string's source."""
        # Xcode gives this state to a string whose source is not its key.
        states = (string.text_at("extractionState") for string in self._strings.values())
        if not standard_tag(self.tag) or "extracted_with_value" in states:
            raise self.fault(
                (self.root.at("sourceLanguage") or self.root).head,
                f"has the sourceLanguage {self.tag[:40]!r}, in which no string has a text. "
                "Correct it.",
            )

    def in_language(self, tag: str) -> Self:
        other = copy(self)
        other.tag, other.source, other.repeated = tag, self, []
        other.index(other._entries())
        return other

    def reread(self, file: InputFile) -> Self:
        return type(self)(file).in_language(self.tag)

    def _entries(self) -> Iterator[Entry[Leaf]]:
        for key, string in self._strings.items():
            path = ("strings", key, "localizations", self.tag)
            flag, note = string.at("shouldTranslate"), string.text_at("comment")
            # Xcode calls a string stale once the code no longer uses it.
            locked = string.text_at("extractionState") == "stale" or bool(
                flag and self.text.startswith("false", flag.start)
            )
            held = string.at(*path[2:]) or Node(0, 0, 0)
            values = [(steps, node) for steps, node, _ in leaves(held, ()) if steps[-2:] == VALUE]
            for steps, node in values:
                state = held.text_at(*steps[:-1], "state")
                yield Entry(
                    (key,),
                    node.text or "",
                    self.line_at(node.head),
                    ((*path, *steps), node),
                    tuple(str(step) for step in steps[:-2] if step != "variations"),
                    note,
                    locked=locked or self._differs_in_parts(string),
                    fuzzy=bool(self.source) and state in ("needs_review", "new"),
                )
            if not values and not self.source:  # The key is the source's text.
                place = ((*path, *VALUE), string)
                yield Entry(
                    (key,), str(key), self.line_at(string.head), place, (), note, (), locked
                )

    def _differs_in_parts(self, string: Node) -> bool:
        """Say whether a translation has other substitutions, so that no part matches a source's."""
        tags = (self.tag, self.source.tag if self.source else self.tag)
        nodes = (string.at("localizations", tag, "substitutions") for tag in tags)
        target, source = (set(node.children or ()) if node else set() for node in nodes)
        return target != source

    def variants(
        self, sources: Variants[Leaf], targets: Variants[Leaf], language: str | None
    ) -> dict[Variant, Counts | None]:
        return Resource.variants(self, sources, targets, language)

    def path_for(self, match: Match) -> Key:
        if match.target:
            return tuple(match.target.place[0])
        steps: list[str] = []
        for kind, name in zip(match.variant[::2], match.variant[1::2], strict=False):
            steps += ["variations", kind, name] if kind in KINDS else [kind, name]
        return ("strings", *match.source.key, "localizations", self.tag, *steps, *VALUE)

    def values(self, change: Change) -> Iterator[tuple[Key, str]]:
        path = self.path_for(change.match)
        if path[4] == "substitutions" and not self.root.at(*path[:6]):
            for name in ("argNum", "formatSpecifier"):
                if node := self.root.at(*change.match.source.place[0][:6], name):
                    yield (*path[:6], name), self.text[node.start : node.end]
        yield (*path[:-1], "state"), '"translated"' if change.approved else '"needs_review"'
        yield path, change.value
