"""`command:PROGRAM`: a line in, a line out, as Apertium and Moses work."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mtgauge.errors import InputError, MtgaugeError
from mtgauge.languages import Pair


class Command:
    """The words of `command` are split as a shell would, but no shell runs them.

    Nothing is stored: a program's rules and models can change unseen.
    """

    chunk_size = 100_000
    """Large, since a decoder may take minutes to start."""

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
        self._step = 1 + (apertium if blank_lines is None else blank_lines)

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
        due = len(lines) * self._step
        between = answers[1 : due : self._step] if self._step > 1 else []
        if len(answers) <= due - self._step or any(map(str.strip, answers[due:] + between)):
            raise MtgaugeError(
                f"{self.program} wrote {len(answers):,} lines for {due:,}, or moved text between "
                "them. It must write one line for each that it reads, and all else to stderr."
            )
        return [answer.strip() or None for answer in answers[: due : self._step]]
