"""JSON files that carry the version of their format, such as a policy or a model's description."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtgauge.core.errors import InputError, MtgaugeError
from mtgauge.core.files import PathLike, whole_file


@dataclass(frozen=True, kw_only=True)
class JsonFormat:
    """One kind of file. It is written in the latest version, and read in that or any earlier one.

    The fields that callers give and get are the file's content, without its name and version.
    """

    what: str
    """What messages call such a file: "a policy"."""
    remedy: str
    """A sentence that says what to do about a file that cannot be used."""
    version: int
    version_key: str = "version"
    name: str | None = None
    """The value of the key `format`, for the kinds of file that have one."""
    error: type[MtgaugeError] = InputError

    def dumps(self, fields: Mapping[str, Any]) -> str:
        header = {"format": self.name} if self.name else {}
        return json.dumps({**header, self.version_key: self.version, **fields}, indent=2) + "\n"

    def write(self, path: PathLike, fields: Mapping[str, Any]) -> None:
        """Write the file whole or not at all."""
        with whole_file(path) as draft:
            draft.write_text(self.dumps(fields), "utf-8")

    def loads(
        self, text: str | bytes, file: PathLike, parse_int: Callable[[str], Any] = int
    ) -> dict[str, Any]:
        """Return the fields in `text`, or refuse it. `file` is its name in a message."""
        try:
            fields = json.loads(text, parse_int=parse_int)
        except (ValueError, RecursionError) as error:
            raise self.error(
                f"{file} is not {self.what}, or is damaged. It is not valid JSON: {error}. "
                f"{self.remedy}"
            ) from error
        if not isinstance(fields, dict) or (self.name and fields.pop("format", None) != self.name):
            raise self.error(f"{file} is not {self.what}. {self.remedy}")
        version = fields.pop(self.version_key, None)
        if version in range(1, self.version + 1):
            return fields
        if isinstance(version, int | float) and version > self.version:
            raise self.error(
                f"{file} has format version {str(version).removesuffix('.0')[:20]}, which a newer "
                "mtgauge wrote. Upgrade mtgauge."
            )
        raise self.error(f"{file} is damaged: it has no valid format version. {self.remedy}")

    @contextmanager
    def reading(self, path: Path) -> Iterator[dict[str, Any]]:
        """Yield the fields of a file. If the block fails on a missing key or a wrong value, the
        file is reported as damaged."""
        try:
            yield self.loads(path.read_bytes(), path)
        except MtgaugeError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise self.error(f"{path} is damaged: {reason}. {self.remedy}") from error
