"""Runs the checks that the options ask for and that an input allows."""

from collections.abc import Callable, Iterable, Sequence

from mtgauge.checks.consistency import Consistency
from mtgauge.checks.custom import CustomRules
from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import CHECKS_VERSION, SKIPPABLE, checks_without, foresee
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import is_blank
from mtgauge.formats.bilingual.content import CREDITS, UnitSegment
from mtgauge.formats.inputs import Input

WEBLATE_NAMES = {
    "copied": "same",
    "placeholder": """placeholders c-format python-format python-brace-format php-format java-format
        java-printf-format javascript-format c-sharp-format qt-format qt-plural-format ruby-format
        i18next-interpolation vue-format icu-message-format percent-placeholders laravel-format""",
    "tag": "xml-tags xml-invalid safe-html begin-newline end-newline",
    "plural": "plurals",
    "markdown": "md-link md-reflink md-syntax",
    "role": "rst-references rst-syntax",
    "glossary": "check-glossary",
    "space": "begin-space end-space double-space begin-newline end-newline",
    "end-punctuation": "end-stop end-colon end-question end-exclamation end-ellipsis",
    "doubled-word": "duplicate",
}
"""Weblate has these names for what each of our flags finds, and `ignore-NAME` turns one off."""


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

    def foresee(self, segments: Sequence[Segment]) -> None:
        """Check the next segments all at once, which is quicker. It changes no flag."""
        foresee(checks_without(self._skipped), segments)

    def for_input(
        self, segments: Input, earlier: Iterable[Segment] = ()
    ) -> Callable[[Segment], tuple[Flag, ...]]:
        """Return the function that gives a segment's flags, or refuse an input that the glossary
        does not fit.

        The function remembers what it has seen, to find one source with two translations. It holds
        the `earlier` segments as seen, without checking them.
        """
        rows = [c for c in checks_without(self._skipped) if segments.roles.issuperset(c.needs)]
        checks = [row.find for row in rows]
        on_blank = [row.find for row in rows if row.on_blank]
        # A segment remembers what a row found. These others belong to one run, and are not kept.
        others: list[Callable[[Segment], Flag | None]] = []
        if self.glossary:
            if "source" not in segments.roles:
                raise InputError(f"A glossary needs the sources, and {segments.name} has none.")
            for pair in segments.pairs:
                self.glossary.index(pair)
            others.append(self.glossary.check)
        if self._custom:
            others += [self._custom.kept_patterns, self._custom.forbidden_words]
        if "inconsistent" not in self._skipped:
            others.append(consistency := Consistency())
            for segment in earlier:
                consistency(segment)

        def find_flags(segment: Segment) -> tuple[Flag, ...]:
            if CREDITS.fullmatch(segment.source):
                return ()
            if is_blank(segment.translation) and not is_blank(segment.source):
                flags = segment.flagged_by(on_blank)
            else:
                flags = segment.flagged_by(checks)
                for check in others:
                    if flag := check(segment):
                        flags.append(flag)
            if not flags:
                return ()
            # A check with two flags still runs when only one of them is skipped.
            return tuple(
                flag
                for flag in flags
                if flag.name not in self._skipped and not is_ignored(segment, flag.name)
            )

        return find_flags


def is_ignored(segment: Segment, name: str) -> bool:
    """Say whether the segment's file turns a flag off for it, by our name or by Weblate's."""
    if not isinstance(segment, UnitSegment) or not segment.marks:
        return False
    names = [name, "all-checks", *WEBLATE_NAMES.get(name, "").split()]
    return any(f"ignore-{one}" in segment.marks for one in names)
