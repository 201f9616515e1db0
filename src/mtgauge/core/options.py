"""Dataclasses of options: checking their values, and making them from Python keywords."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from inspect import signature
from numbers import Real
from typing import Any, TypeVar, get_args

from mtgauge.core.errors import InputError, option

Options = TypeVar("Options")
INPUT_FILE = {"input": "file"}
"""The metadata of a field whose value is the path of a file to read."""


def check_keywords(function: Callable[..., Any], options: Iterable[str], *kinds: Any) -> None:
    """Refuse a keyword that is a field of none of the dataclasses, and name the nearest."""
    known = [field.name for kind in kinds for field in fields(kind)]
    for name in (name for name in options if name not in known):
        near = get_close_matches(name, [*signature(function).parameters, *known], 1)
        guess = f" Did you mean '{near[0]}'?" if near else ""
        raise InputError(f"mtgauge.{function.__name__} has no option '{name}'.{guess}")


def take(kind: type[Options], options: dict[str, Any]) -> Options:
    """Make a dataclass of options from its keywords, which are removed from `options`."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: options.pop(name) for name in names if name in options})


def changed(*options: Any) -> dict[str, Any]:
    """Return the fields of these dataclasses that do not have their default value."""
    return {
        field.name: value
        for one in options
        for field in fields(one)
        if (value := getattr(one, field.name)) != field.default
    }


def named_files(*options: Any) -> list[str]:
    """Return the files that these dataclasses tell a run to read, which no output may replace."""
    marked = ((one, f.name) for one in options for f in fields(one) if f.metadata == INPUT_FILE)
    return [path for one, name in marked if (path := getattr(one, name))]


def make_lists(options: object, *names: str) -> None:
    """Let a single value stand for a list of one, in these fields of a frozen dataclass."""
    for name in names:
        if not isinstance(value := getattr(options, name), list | tuple | set):
            object.__setattr__(options, name, (value,))


def check_ranges(options: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Refuse an option that is given and lies outside its range."""
    for name, (least, most) in ranges.items():
        value = getattr(options, name)
        if value is not None and not (isinstance(value, Real) and least <= float(value) <= most):
            raise InputError(f"{option(name)} must be from {least:,} to {most:,}, not {value!r}.")


def check_choices(options: object, **literals: Any) -> None:
    """Refuse an option that is given and is none of the values of its `Literal`."""
    for name, literal in literals.items():
        if (value := getattr(options, name)) not in (*get_args(literal), None):
            choices = ", ".join(get_args(literal))
            raise InputError(f"{option(name)} must be one of {choices}, not {value!r}.")
