"""The errors that mtgauge raises on purpose. Each says what is wrong, where, and what to do."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_args


class MtgaugeError(Exception):
    """A fault that the user can put right. The command line prints it and exits with 2."""


class InputError(MtgaugeError, ValueError):
    """A file, a value or a combination of options cannot be used."""


class ModelError(MtgaugeError):
    """A model cannot be found, downloaded or loaded."""


def check_ranges(options: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Refuse an option that is given and lies outside its range."""
    for name, (least, most) in ranges.items():
        if (value := getattr(options, name)) is not None and not least <= value <= most:
            raise InputError(f"{_flag(name)} must be from {least:,} to {most:,}, not {value}.")


def check_choices(options: object, **literals: Any) -> None:
    """Refuse an option that is given and is none of the values of its `Literal`."""
    for name, literal in literals.items():
        if (value := getattr(options, name)) not in (*get_args(literal), None):
            choices = ", ".join(get_args(literal))
            raise InputError(f"{_flag(name)} must be one of {choices}, not {value!r}.")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MtgaugeError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'In the mtgauge folder, run: pip install ".[{extra}]"'
        ) from error
