"""The errors that mtgauge raises on purpose. Each says what is wrong, where, and what to do."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager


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
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"{flag} must be from {least:,} to {most:,}, not {value}.")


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
