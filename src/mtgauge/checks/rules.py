"""The checks that run on every segment."""

from collections.abc import Callable, Collection, Iterable
from typing import get_args

from mtgauge.checks import failures, language, loops, numbers, placeholders, urls
from mtgauge.checks.glossary import read_glossary
from mtgauge.checks.options import CheckOptions, Optional
from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.segments import Flag, Role, Segment

Check = Callable[[Segment], Flag | None]

CHECKS_VERSION = 2
"""Part of the signature: raise it with any change to what a check finds."""
DETAILS: dict[Optional, list[Check]] = {
    "number": [numbers.numbers],
    "placeholder": [placeholders.fields],
    "tag": [placeholders.tags, placeholders.inline_codes],
    "url": [urls.urls],
}


class Checks:
    def __init__(self, options: CheckOptions) -> None:
        skipped = (
            {options.skip_check} if isinstance(options.skip_check, str) else {*options.skip_check}
        )
        if unknown := skipped - set(get_args(Optional)):
            raise InputError(f"Cannot skip {unknown.pop()!r}. Name one of {', '.join(DETAILS)}.")
        self._details = [
            c for name, checks in DETAILS.items() if name not in skipped for c in checks
        ]
        path, encoding = options.glossary, options.glossary_encoding
        self._glossary = read_glossary(path, encoding=encoding) if path else None
        self.signature = f"checks:{CHECKS_VERSION}" + "".join(f"|no-{n}" for n in sorted(skipped))
        if self._glossary:
            self._details.append(self._glossary.check)
            self.signature += f"|glossary:{self._glossary.digest}"

    def for_input(self, segments: Input) -> Callable[[Segment], tuple[Flag, ...]]:
        """Refuses an input that the glossary does not fit."""
        if self._glossary:
            if "source" not in segments.roles:
                raise InputError(f"A glossary needs the sources, and {segments.name} has none.")
            for pair in {segment.pair for segment in segments if not segment.skipped}:
                self._glossary.index(pair)
        whole = standard_checks(segments.roles)
        every = [*whole, *self._details] if "source" in segments.roles else whole

        def flags(segment: Segment) -> tuple[Flag, ...]:
            # That an empty translation lacks the source's numbers as well is no news.
            blank = failures.is_blank(segment.translation) and not failures.is_blank(segment.source)
            return run_checks(whole if blank else every, segment)

        return flags


def standard_checks(roles: Collection[Role]) -> list[Check]:
    """Those on a translation as a whole that an input with these sides allows."""
    if "source" not in roles:
        return [failures.empty, language.wrong_language]
    return [
        failures.empty,
        failures.no_source,
        failures.copied,
        language.wrong_language,
        loops.repetition,
        failures.length,
    ]


def run_checks(checks: Iterable[Check], segment: Segment) -> tuple[Flag, ...]:
    return tuple(flag for check in checks if (flag := check(segment)))
