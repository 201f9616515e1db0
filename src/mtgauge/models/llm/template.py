"""Prompts with placeholders, which users write for the judge and for a translator."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.formats.text import InputFile

PLACEHOLDER = re.compile(r"\{\{ *([A-Za-z][\w ]*?) *\}\}|\{([A-Za-z]\w*)\}")


SYNONYMS = {
    **dict.fromkeys(("src", "src_i", "source_seg"), "source"),
    **dict.fromkeys(("mt", "hyp", "hyp_i", "target_seg"), "translation"),
    **dict.fromkeys(("ref", "reference_seg"), "reference"),
    "source_lang": "source_language",
    "target_lang": "target_language",
}
"""Prompts that people bring from papers use these names."""


MOST_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Template:
    """A template is a prompt with placeholders, such as {source}, for a segment's texts."""

    text: str

    @staticmethod
    def read(path: PathLike) -> "Template":
        text = InputFile(path, None).text(MOST_CHARACTERS)
        return Template(re.sub(r"\r\n?", "\n", text).strip())

    def check_names(self, known: Sequence[str], path: PathLike) -> None:
        """Refuse a placeholder that is not `known`, which would else be sent as it is."""
        if unknown := sorted(self.names - set(known)):
            listed = ", ".join(f"{{{name}}}" for name in known)
            raise InputError(f"{path} holds {{{unknown[0]}}}, and a prompt may hold only {listed}.")

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for _, name in self._parts if name)

    def fill(self, values: Mapping[str, str]) -> str:
        """Fill the placeholders in one pass, so that braces in a value stay as they are."""
        return "".join(text + (values[name] if name else "") for text, name in self._parts)

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        """Each stretch of plain text, and the name of the placeholder after it."""
        placeholders = [*map(placeholder_name, PLACEHOLDER.finditer(self.text)), ""]
        return list(zip(PLACEHOLDER.split(self.text)[::3], placeholders, strict=True))


def placeholder_name(placeholder: re.Match[str]) -> str:
    written = (placeholder[1] or placeholder[2]).lower().replace(" ", "_")
    return SYNONYMS.get(written, written)
