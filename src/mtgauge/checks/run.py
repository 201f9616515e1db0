"""Runs the checks that the options ask for and that an input allows."""

from collections.abc import Callable, Iterable

from mtgauge.checks.custom import CustomRules
from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import CHECKS_VERSION, SKIPPABLE, checks_without, run_checks
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import is_blank
from mtgauge.formats.inputs import Input

CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}
"""GNOME and KDE ask for the translators' own names with these, which nobody is to translate."""


class Checks:
    """It holds one run's choice of checks and its glossary, which `signature` identifies."""

    def __init__(self, options: CheckOptions, custom: CustomRules | None = None) -> None:
        self._skipped = skipped = options.skipped
        if unknown := sorted(skipped.difference(SKIPPABLE)):
            raise InputError(f"Cannot skip {unknown[0]!r}. Name one of {', '.join(SKIPPABLE)}.")
        self.signature = f"checks:{CHECKS_VERSION}" + "".join(f"|no-{n}" for n in sorted(skipped))
        self.glossary = None
        if options.glossary:
            from mtgauge.checks.glossary import read_glossary

            self.glossary = read_glossary(options.glossary, encoding=options.glossary_encoding)
            self.signature += f"|glossary:{self.glossary.digest}"
        self._custom = custom
        if custom:
            self.signature += f"|custom:{custom.digest}"

    def for_input(
        self, segments: Input, earlier: Iterable[Segment] = ()
    ) -> Callable[[Segment], tuple[Flag, ...]]:
        """Return the function that gives a segment's flags, or refuse an input that the glossary
        does not fit.

        The function remembers what it has seen, to find one source with two translations. It holds
        the `earlier` segments as seen, without checking them.
        """
        rows = [c for c in checks_without(self._skipped) if segments.roles.issuperset(c.needs)]
        checks: list[Callable[[Segment], Flag | None]] = [*rows]
        on_blank = [check for check in rows if check.on_blank]
        if self.glossary:
            if "source" not in segments.roles:
                raise InputError(f"A glossary needs the sources, and {segments.name} has none.")
            for pair in segments.pairs:
                self.glossary.index(pair)
            checks.append(self.glossary.check)
        if self._custom:
            checks += [self._custom.kept_patterns, self._custom.forbidden_words]

        def find_flags(segment: Segment) -> tuple[Flag, ...]:
            if segment.source in CREDITS:
                return ()
            blank = is_blank(segment.translation) and not is_blank(segment.source)
            flags = run_checks(on_blank if blank else checks, segment)
            # A check with two flags still runs when only one of them is skipped.
            return flags and tuple(flag for flag in flags if flag.name not in self._skipped)

        return find_flags
