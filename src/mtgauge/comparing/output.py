"""How the results of `compare` and `correlate` become text and files."""

import json
from collections.abc import Sequence

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike, suffix_of

FORMATS = ("table", "markdown", "latex", "json", "html")
SUFFIXES = {".html": "html", ".htm": "html", ".json": "json", ".md": "markdown", ".tex": "latex"}


class Writable:
    """A result that is JSON as it stands. A subclass gives `_laid_out` for the other formats."""

    files: Sequence[PathLike] = ()
    """The inputs, which `save` will not replace."""
    warnings: Sequence[str] = ()

    def text(self, format: str = "markdown") -> str:
        """Return the result as a plain table, or as markdown, latex, json or html."""
        if format not in FORMATS:
            raise InputError(f"The format must be one of {', '.join(FORMATS)}, not {format!r}.")
        if format == "json":
            return json.dumps(self, indent=2, ensure_ascii=False) + "\n"
        return self._laid_out(format)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write the result in `format`, or else in that of the extension, such as .tex."""
        text = self.text(format or format_of(path))
        with Output(path, self.files).text() as out:
            out.write(text)

    def _laid_out(self, format: str) -> str:
        raise NotImplementedError


def format_of(path: PathLike) -> str:
    suffix = suffix_of(path)
    if suffix not in SUFFIXES:
        raise InputError(
            f"{path} names no known format. End it in {', '.join(SUFFIXES)}, "
            f"or pass {option('format')}."
        )
    return SUFFIXES[suffix]
