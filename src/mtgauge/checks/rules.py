"""The checks that run on every segment."""

from collections.abc import Callable, Collection, Iterable

from mtgauge.checks import failures, language
from mtgauge.segments import Flag, Role, Segment

Check = Callable[[Segment], Flag | None]


def standard_checks(roles: Collection[Role]) -> list[Check]:
    """Those that an input with these sides allows."""
    if "source" not in roles:
        return [failures.empty, language.wrong_language]
    return [
        failures.empty,
        failures.no_source,
        failures.copied,
        language.wrong_language,
        failures.repetition,
        failures.length,
    ]


def run_checks(checks: Iterable[Check], segment: Segment) -> tuple[Flag, ...]:
    return tuple(flag for check in checks if (flag := check(segment)))
