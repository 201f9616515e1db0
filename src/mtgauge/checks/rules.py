"""The checks that run on every segment."""

from collections.abc import Callable, Collection, Iterable
from typing import get_args

from mtgauge.checks import braces, failures, language, markup, numbers, placeholders
from mtgauge.checks.glossary import read_glossary
from mtgauge.checks.options import CheckOptions, Optional
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Flag, Role, Segment
from mtgauge.formats.inputs import Input

Check = Callable[[Segment], Flag | None]

CHECKS_VERSION = 3
"""Part of the signature: raise it with any change to what a check finds."""
CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}
"""GNOME's and KDE's prompts for the translators' own names, which nobody is to translate."""
DETAILS: dict[Optional, list[Check]] = {
    "number": [numbers.numbers],
    "placeholder": [placeholders.fields],
    "tag": [placeholders.tags, placeholders.inline_codes],
    "url": [markup.urls],
    "plural": [braces.plural_forms],
    "max-length": [failures.max_length],
}


class Checks:
    def __init__(self, options: CheckOptions) -> None:
        self._skipped = skipped = options.skipped
        if unknown := sorted(skipped - set(get_args(Optional))):
            names = ", ".join(get_args(Optional))
            raise InputError(f"Cannot skip {unknown[0]!r}. Name one of {names}.")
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
        whole = standard_checks(segments.roles, self._skipped)
        details = self._details if "source" in segments.roles else []

        def flags(segment: Segment) -> tuple[Flag, ...]:
            if segment.source in CREDITS:
                return ()
            # That an empty translation lacks the source's numbers as well is no news.
            blank = failures.is_blank(segment.translation) and not failures.is_blank(segment.source)
            # The score's rules have run some of these already.
            found = [*map(segment.checked, whole)]
            if not blank:
                found += [check(segment) for check in details]
            # One check may raise flags of several names, as that of length does.
            return tuple(flag for flag in found if flag and flag.name not in self._skipped)

        return flags


def standard_checks(roles: Collection[Role], skipped: Collection[str] = ()) -> list[Check]:
    """The checks of a translation as a whole that an input with these sides allows."""
    checks: dict[str, Check] = {
        "empty": failures.empty,
        "no-source": failures.no_source,
        "copied": failures.copied,
        "wrong-language": language.wrong_language,
        "repetition": failures.repetition,
        "length": failures.length,
    }
    names = checks if "source" in roles else ("empty", "wrong-language")
    return [checks[name] for name in names if name not in skipped]


def run_checks(checks: Iterable[Check], segment: Segment) -> tuple[Flag, ...]:
    return tuple(flag for check in checks if (flag := check(segment)))
