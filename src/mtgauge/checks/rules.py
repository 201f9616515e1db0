"""The table of checks. To add one, write its function and give it a row in `CHECKS`.

A row names its function as text, so that `--help` can list the flags without loading any check.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name

from mtgauge.core.segments import Flag, Role, Segment, check_all

CHECKS_VERSION = 3
"""It is part of the signature: raise it with any change to what a check finds."""


@dataclass(frozen=True)
class Check:
    """A rule for one segment. Calling it gives the rule's flag, or None if the segment passes."""

    function: str
    """It names a function from a segment to a flag or None, as `module:name` in this package."""
    flags: tuple[str, ...]
    """These are the names of the flags that the function may return."""
    needs: tuple[Role, ...] = ("source",)
    """The check runs only on an input that has these sides, as well as translations."""
    skippable: bool = True
    """It says whether `--skip-check` takes the names of its flags."""
    score_share: float = 1.0
    """A flagged segment keeps this share of a reference-free score. A factor, unlike a cap, keeps
    failures in order. At 0, no model is asked."""
    on_blank: bool = False
    """It says whether a blank translation is checked too. That one lacks a number is no news."""
    for_many: str | None = None
    """It names a function that runs the check on many segments, quicker than one by one."""

    def __call__(self, segment: Segment) -> Flag | None:
        """The segment remembers the result, so the function runs once, whoever asks."""
        return segment.checked(self.find)

    @cached_property
    def find(self) -> Callable[[Segment], Flag | None]:
        """The function itself, whose module is loaded on first use."""
        find: Callable[[Segment], Flag | None] = resolve_name(f"mtgauge.checks.{self.function}")
        return find


CHECKS = (
    Check("failures:empty", ("empty",), needs=(), skippable=False, score_share=0, on_blank=True),
    Check("failures:no_source", ("no-source",), skippable=False, score_share=0),
    Check("failures:copied", ("copied",), score_share=0.1),
    Check(
        "language:wrong_language",
        ("wrong-language",),
        needs=(),
        score_share=0.1,
        for_many="language:foresee_languages",
    ),
    Check("failures:repetition", ("repetition",), score_share=0.3),
    Check("failures:length", ("too-short", "too-long"), on_blank=True),
    Check("numbers:numbers", ("number",)),
    Check("placeholders:fields", ("placeholder",)),
    Check("placeholders:variables", ("placeholder",)),
    Check("markup:tags", ("tag",)),
    Check("markup:inline_codes", ("tag",)),
    Check("markup:urls", ("url",)),
    Check("icu:plural_forms", ("plural",)),
    Check("bars:bar_plurals", ("plural",)),
    Check("inline:markdown", ("markdown",)),
    Check("inline:roles", ("role",)),
    Check("inline:options", ("option",)),
    Check("mojibake:mojibake", ("mojibake",), needs=()),
    Check("failures:max_length", ("max-length",)),
    Check("failures:invalid", ("invalid",), on_blank=True),
    Check("style:access_key", ("access-key",)),
    Check("style:spaces", ("space",)),
    Check("style:end_punctuation", ("end-punctuation",)),
    Check("style:unpaired", ("unpaired",)),
    Check("style:doubled_word", ("doubled-word",)),
)
"""A segment's flags come in this order."""

SKIPPABLE = (
    *dict.fromkeys(name for check in CHECKS if check.skippable for name in check.flags),
    "inconsistent",  # It compares segments, and so has no row.
)
"""These are the names that `--skip-check` takes."""


def checks_for(*flags: str) -> list[Check]:
    """Return the checks that can raise any of these flags."""
    return [check for check in CHECKS if not set(flags).isdisjoint(check.flags)]


def checks_without(skipped: Collection[str]) -> list[Check]:
    """Return the checks that can still raise a flag when those in `skipped` are left out."""
    return [check for check in CHECKS if not set(check.flags) <= set(skipped)]


def foresee(checks: Iterable[Check], segments: Sequence[Segment]) -> None:
    """Run the checks ahead, for the segments to remember. One check on many segments is quicker
    than many checks on each in turn."""
    translated = [segment for segment in segments if segment.translation]
    with_source = [segment for segment in translated if segment.source]
    for check in checks:
        wanted = with_source if check.needs else translated
        if check.for_many:
            resolve_name(f"mtgauge.checks.{check.for_many}")(wanted)
        else:
            check_all(check.find, wanted)


def run_checks(
    checks: Iterable[Callable[[Segment], Flag | None]], segment: Segment
) -> tuple[Flag, ...]:
    """Return the flags that these checks raise on the segment, in their order."""
    return tuple([flag for check in checks if (flag := check(segment))])
