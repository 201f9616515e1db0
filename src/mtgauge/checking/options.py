"""The options of `check`. This module loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import SKIPPABLE

FILE_CHECKS = ("missing", "unfinished", "left-over", "keyed")
"""These say what state a message is in, where the rules say what is wrong with its text."""

if TYPE_CHECKING:
    Skippable = str
else:  # The command line reads its choices from this type.
    Skippable = Literal[(*SKIPPABLE, *FILE_CHECKS)]


@dataclass(frozen=True, kw_only=True)
class ProjectOptions(CheckOptions):
    """What a caller may say in place of the project's settings, or in addition to them."""

    skip_check: Sequence[Skippable] = ()
    """A check to leave out, besides those that the settings name."""
    config: str | None = None
    """The file of settings. The nearest mtgauge.toml or pyproject.toml unless given."""
    source_language: str | None = None
    """The language that the project is written in. English unless given."""
    encoding: str | None = None
    """The encoding of the files that do not declare theirs. UTF-8 unless given."""
