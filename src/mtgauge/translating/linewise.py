"""Makes a translator of an engine that knows only lines of plain text, such as a program.

Such an engine takes no instructions, so line breaks are kept from it, and a text whose placeholders
it loses is sent again in a safer form.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

from mtgauge.checks.placeholders import find_placeholders, placeholders
from mtgauge.core.errors import InputError, MtgaugeError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import chunked
from mtgauge.translating.protocol import Source, Translation

LETTER = re.compile(r"[^\W\d_]")
LINE_BREAK = re.compile(r"(?<!\s)\s*?[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]\s*")


class Attempt(NamedTuple):
    """The lines to send for one text, and the function that joins the answers into its translation.

    `join` returns None if the answers do not fit.
    """

    lines: list[str]
    join: Callable[[Sequence[str]], str | None]


def as_it_is(text: str) -> Attempt:
    """Send each line of the text unchanged."""
    return _around(text, [match.span() for match in LINE_BREAK.finditer(text)], bool)


def masked(text: str) -> Attempt:
    """Send a number for each placeholder, which engines copy and put where a noun would go."""
    numbers = (str(n) for n in count(7301) if str(n) not in text)
    masked_text, end = "", 0
    masks: dict[str, str] = {}
    for start, stop in _placeholders(text):
        # A number must stand apart from a word, and the space that parts them goes again later.
        left = " " if text[:start][-1:].isalnum() else ""
        right = " " if text[stop : stop + 1].isalnum() else ""
        number = next(numbers)
        masked_text += f"{text[end:start]}{left}{number}{right}"
        masks[f"{left and ' ?'}{number}{right and ' ?'}"], end = text[start:stop], stop
    inner = as_it_is(masked_text + text[end:])
    pattern = re.compile(rf"(?= ?\d)(?:{'|'.join(masks) or '(?!)'})")
    originals = {mask.strip(" ?"): original for mask, original in masks.items()}

    def join(answers: Sequence[str]) -> str | None:
        joined = inner.join(answers) or ""
        if sorted(map(str.strip, pattern.findall(joined))) != sorted(originals):
            return None
        return pattern.sub(lambda match: originals[match[0].strip()], joined)

    return Attempt(inner.lines, join)


def in_pieces(text: str) -> Attempt:
    """Send only the text between placeholders, which is less fluent but can lose none."""
    breaks = [match.span() for match in LINE_BREAK.finditer(text)]
    return _around(text, sorted(_placeholders(text) + breaks), LETTER.search)


def _placeholders(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each placeholder. Those that touch count as one."""
    spans: list[tuple[int, int]] = []
    for placeholder in find_placeholders(text):
        if spans and placeholder.start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(placeholder.end, spans[-1][1]))
        else:
            spans.append((placeholder.start, placeholder.end))
    return spans


def _around(text: str, kept: list[tuple[int, int]], is_text: Callable[[str], object]) -> Attempt:
    """Send each piece between the `kept` spans that `is_text` accepts, and leave the rest."""
    fixed, lines, done, start = [], [], 0, 0
    for stop, after in [*kept, (len(text), len(text))]:
        if is_text(line := text[start:stop].strip()):
            first = text.index(line, start)
            fixed.append(text[done:first])
            lines.append(line)
            done = first + len(line)
        start = max(start, after)
    return Attempt(lines, lambda answers: "".join(map(str.__add__, fixed, answers)) + text[done:])


class LineEngine(Protocol):
    chunk_size: int
    """How many segments it likes to get at once."""

    def translate_lines(self, lines: Sequence[str], pair: Pair) -> list[str | None]:
        """Return one answer a line, or None where there is no whole one."""


class Linewise:
    """A translator that sends each text as it is, then masked, then in pieces, until none of its
    placeholders is lost."""

    def __init__(self, name: str, engine: LineEngine) -> None:
        self._name, self._engine = name, engine

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        for chunk in chunked(sources, self._engine.chunk_size):
            results: dict[int, Translation] = {}
            for pair in dict.fromkeys(source.pair for source in chunk):
                todo = [source for source in chunk if source.pair == pair]
                for prepare in (as_it_is, masked, in_pieces):
                    todo = self._attempt(todo, prepare, results) if todo else []
            yield from (results[source.number] for source in chunk)
            chunk.clear()  # Its segments would otherwise stay in memory while the next is read.

    def _attempt(
        self,
        sources: list[Source],
        prepare: Callable[[str], Attempt],
        results: dict[int, Translation],
    ) -> list[Source]:
        """Put each source's result in `results`, and give back those that lost a placeholder."""
        attempts = [prepare(source.text) for source in sources]
        lines = [line for attempt in attempts for line in attempt.lines]
        answers = iter(self._engine.translate_lines(lines, sources[0].pair) if lines else ())
        again = []
        for source, attempt in zip(sources, attempts, strict=True):
            parts = [next(answers) or "" for _ in attempt.lines]
            text = attempt.join(parts) if all(parts) else None
            lost = _lost(source, text or "")
            if text and not lost:
                results[source.number] = Translation(text, self._name)
                continue
            reason = lost if text and lost else "The engine gave no whole translation."
            results[source.number] = Translation(None, self._name, reason)
            if lost:
                again.append(source)
        return again


def _lost(source: Source, text: str) -> str | None:
    """Say how the text fails to keep the source's placeholders, or return None.

    This is stricter than the check of a person's work, which lets `<B>` stand for `<b>`.
    """
    if flag := placeholders(source.with_translation(text)):
        return flag.detail
    before, after = (sorted(p.text for p in find_placeholders(t)) for t in (source.text, text))
    return None if before == after else "The engine changed a placeholder."


class Command:
    """The engine `command:PROGRAM`, which reads a line and writes a line, as Apertium and Moses do.

    The words of `command` are split as a shell would split them, but no shell runs. Nothing is
    stored, since a program's rules and models can change unseen.
    """

    chunk_size = 100_000
    """It is large, since a decoder may take minutes to start."""

    def __init__(self, command: str, blank_lines: bool | None = None) -> None:
        try:
            self._words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise InputError(f"Cannot read the command '{command}': {error}.") from error
        self.program = os.path.expanduser(self._words[0])  # noqa: PTH111 - Path drops a "./".
        if not shutil.which(self.program):
            raise InputError(f"'{self.program}' is not a program on PATH, or may not be run.")
        # Apertium takes a single line break for a space: "the red\nhouse" is "la casa\nroja".
        apertium = any(Path(word).name == "apertium" for word in self._words)
        self._step = 2 if (apertium if blank_lines is None else blank_lines) else 1

    def translate_lines(self, lines: Sequence[str], pair: Pair) -> list[str | None]:
        sent = "".join(line + "\n" * self._step for line in lines).encode()
        ran = subprocess.run([self.program, *self._words[1:]], input=sent, capture_output=True)
        if ran.returncode:
            said = (ran.stderr or ran.stdout)[-300:].decode(errors="replace").strip()
            raise MtgaugeError(f"{self.program} ended with status {ran.returncode}. {said}".strip())
        try:
            answers = [line.decode("utf-8-sig") for line in ran.stdout.splitlines()]
        except UnicodeDecodeError as error:
            raise MtgaugeError(f"{self.program} wrote text that is not UTF-8.") from error
        expected = len(lines) * self._step
        between = answers[1 : expected : self._step] if self._step > 1 else []
        has_stray_text = any(map(str.strip, answers[expected:] + between))
        if len(answers) <= expected - self._step or has_stray_text:
            raise MtgaugeError(
                f"{self.program} wrote {len(answers):,} lines for {expected:,}, or moved text "
                "between them. It must write one line for each that it reads, and all else to "
                "stderr."
            )
        return [answer.strip() or None for answer in answers[: expected : self._step]]
