"""A prompt with places for a segment's texts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.text import InputFile

PLACE = re.compile(r"\{\{ *([A-Za-z][\w ]*?) *\}\}|\{([A-Za-z]\w*)\}")
NAMES = (
    *("source", "translation", "reference", "references"),
    *("source_language", "target_language", "examples", "steps"),
)
OTHER_NAMES = {
    **dict.fromkeys(("src", "src_i", "source_seg"), "source"),
    **dict.fromkeys(("mt", "hyp", "hyp_i", "target_seg"), "translation"),
    **dict.fromkeys(("ref", "reference_seg"), "reference"),
    "source_lang": "source_language",
    "target_lang": "target_language",
}
"""Those of the prompts that people bring from papers."""
MOST_CHARACTERS = 1_000_000


def _name(place: re.Match[str]) -> str:
    written = (place[1] or place[2]).lower().replace(" ", "_")
    return OTHER_NAMES.get(written, written)


@dataclass(frozen=True)
class Template:
    text: str

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for _, name in self._parts if name)

    def fill(self, values: Mapping[str, str]) -> str:
        """In one pass, so that braces in a value stay as they are."""
        return "".join(text + (values[name] if name else "") for text, name in self._parts)

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        """Each stretch of plain text, and the name of the place after it."""
        places = [*map(_name, PLACE.finditer(self.text)), ""]
        return list(zip(PLACE.split(self.text)[::3], places, strict=True))


def read_template(path: PathLike) -> Template:
    text = InputFile(path, None).text(MOST_CHARACTERS)
    template = Template(re.sub(r"\r\n?", "\n", text).strip())
    if unknown := sorted(template.names - set(NAMES)):
        known = ", ".join(f"{{{name}}}" for name in NAMES)
        raise InputError(f"{path} holds {{{unknown[0]}}}, and a prompt may hold only {known}.")
    if "translation" not in template.names or not template.names & {"source", "reference"}:
        raise InputError(f"{path} must hold {{translation}}, and {{source}} or {{reference}}.")
    return template
