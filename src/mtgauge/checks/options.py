"""The options of the checks. This module loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from mtgauge.checks.rules import SKIPPABLE
from mtgauge.core.options import INPUT_FILE

if TYPE_CHECKING:
    Skippable = str
else:  # The command line reads its choices from this type.
    Skippable = Literal[SKIPPABLE]


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    glossary: str | None = field(default=None, metadata=INPUT_FILE)
    """Terms that must be translated as given: a table (TSV, CSV, xlsx) or a TBX file."""
    glossary_encoding: str | None = None
    """The glossary's encoding, where it is not UTF-8 and --encoding does not name it."""
    skip_check: Sequence[Skippable] = ()
    """A check to leave out, such as number where measures are converted."""

    @property
    def skipped(self) -> frozenset[str]:
        """The names in `skip_check`, which a caller may give as one string."""
        names = self.skip_check
        return frozenset([names] if isinstance(names, str) else names)
