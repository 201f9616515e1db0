"""A user's own prompt for translation, such as those of Hendy et al. (2023)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mtgauge.core.errors import InputError, option
from mtgauge.models.llm.template import PLACEHOLDER, Template, placeholder_name

OPEN, CLOSE = "each_example", "end"
OF_EXAMPLE = ("example_source", "example_translation")
NAMES = ("source", "source_language", "target_language", "style", "hints", OPEN, *OF_EXAMPLE, CLOSE)


@dataclass(frozen=True)
class UserPrompt:
    """The text of a request. What stands between {each_example} and {end} repeats."""

    path: str
    parts: Sequence[Template]
    """The parts alternate: one that stands once, one that repeats for each example, and so on."""

    @staticmethod
    def read(path: str) -> "UserPrompt | None":
        """Read a prompt, and refuse one that cannot work.

        The result is None for a judge's prompt, which is one that shows a {translation}.
        """
        template = Template.read(path)
        if "translation" in template.names:
            return None
        template.check_names(NAMES, path)
        prompt = UserPrompt(path, _parts(template.text, path))
        once = frozenset[str]().union(*(part.names for part in prompt.parts[::2]))
        if "source" not in once:
            raise InputError(f"{path} must hold {{source}}, outside the part for each example.")
        if stray := once.intersection(OF_EXAMPLE):
            raise InputError(
                f"{path} must have {{{min(stray)}}} between {{{OPEN}}} and {{{CLOSE}}}."
            )
        return prompt

    def check_options(self, shots: int, window: int, style: str | None) -> None:
        """Refuse an option that the prompt has no place for."""
        path, names = self.path, {name for part in self.parts for name in part.names}
        if shots and names.isdisjoint(OF_EXAMPLE):
            raise InputError(
                f"{path} has no place for examples. Add {{{OPEN}}}{{example_source}} => "
                f"{{example_translation}}{{{CLOSE}}} or the like."
            )
        if style and "style" not in names:
            raise InputError(f"{path} has no place for {option('style')}. Add {{style}} to it.")
        if window > 1 and self.separator:
            raise InputError(
                f"With {option('window')}, {{source}} is several lines, so it must end its "
                f"line in {path}."
            )

    @cached_property
    def separator(self) -> str:
        """What follows the source on its line, such as `=>`. A reply may repeat it."""
        *_, (text, start) = (
            (part.text, match.end())
            for part in self.parts[::2]
            for match in PLACEHOLDER.finditer(part.text)
            if placeholder_name(match) == "source"
        )
        return text[start:].partition("\n")[0].strip()

    def fill(self, values: Mapping[str, str], examples: Sequence[tuple[str, str]]) -> str:
        """Return the request's text. `examples` holds a source and a translation for each."""
        each = [{**values, **dict(zip(OF_EXAMPLE, pair, strict=True))} for pair in examples]
        texts = (
            "".join(map(part.fill, each if index % 2 else [values]))
            for index, part in enumerate(self.parts)
        )
        return "".join(texts).strip()


def _parts(text: str, path: str) -> list[Template]:
    """Cut the text at its marks. One that has a line to itself takes the line break with it."""
    marks = [m for m in PLACEHOLDER.finditer(text) if placeholder_name(m) in (OPEN, CLOSE)]
    if list(map(placeholder_name, marks)) != [OPEN, CLOSE] * (len(marks) // 2):
        raise InputError(f"In {path}, each {{{OPEN}}} needs one {{{CLOSE}}} after it.")
    parts, start = [], 0
    for mark in marks:
        parts.append(Template(text[start : mark.start()]))
        starts_line = mark.start() == 0 or text[mark.start() - 1] == "\n"
        start = mark.end() + (starts_line and text.startswith("\n", mark.end()))
    return [*parts, Template(text[start:])]
