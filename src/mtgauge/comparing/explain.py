"""Why a system is worse: its flags, its traits, and in sentences what stands out."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import checks_for, run_checks
from mtgauge.comparing.tables import Tallies, baseline_table
from mtgauge.core.errors import counted, option
from mtgauge.core.segments import Flag, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.systems import Corpus
from mtgauge.report.explanation import Explanation, Finding, Flags, flag_counts
from mtgauge.report.tables import Table, number
from mtgauge.stats.options import SignificanceOptions

if TYPE_CHECKING:
    from mtgauge.comparing.traits import Traits

NOTABLE_SHARE = 0.01
"""A fault is worth a sentence when it touches this share of the segments, and `NOTABLE_COUNT`."""
NOTABLE_COUNT = 3
NOTABLE_PENALTY = 0.95

log = logging.getLogger(__name__)


def explain(
    corpus: Corpus,
    tallies: Tallies,
    table: Table,
    flags: Mapping[str, Flags],
    traits: "Traits",
    testing: SignificanceOptions,
) -> Explanation:
    """`table` has the scores of the whole corpus, which came from its `tallies`."""
    recurring = {system: _recurring(corpus, lines) for system, lines in corpus.systems.items()}
    suspect = np.array(
        [
            [bool(raised) or line == recurring[system] for raised, line in zip(*sides, strict=True)]
            for system, *sides in zip(flags, flags.values(), corpus.systems.values(), strict=True)
        ]
    )
    findings = {
        system: [
            *_on_flags(corpus.systems[system], recurring[system], flags[system]),
            *_on_brevity(table, system),
            *_on_the_rest(tallies, table, index, suspect),
        ]
        for index, system in enumerate(corpus.systems)
    }
    tested = baseline_table(corpus, traits.tallies, testing) if traits.tallies else None
    values = {trait: tally.segment_scores() for trait, tally in traits.tallies.items()}
    return Explanation(table, flags, findings, tested, values, traits.unaligned)


def flags_of(corpus: Corpus, options: CheckOptions) -> dict[str, Flags]:
    """Return each system's flags, segment by segment."""
    from mtgauge.checks.run import Checks

    rows = range(len(corpus))
    segments = Input(
        "the input",
        len(corpus) * len(corpus.systems),
        (),
        corpus.roles,
        lambda: (corpus.segment(system, row) for system in corpus.systems for row in rows),
    )
    find = Checks(options).for_input(segments)
    known: dict[Segment, tuple[Flag, ...]] = {}  # Systems often agree.
    flags = []
    for segment in segments:
        if segment not in known:
            known[segment] = find(segment)
            if not corpus.sources:
                known[segment] += _by_reference(segment, options, "too-short", "repetition")
        flags.append(known[segment])
    size = len(corpus)
    return {system: flags[n * size : (n + 1) * size] for n, system in enumerate(corpus.systems)}


def _by_reference(segment: Segment, options: CheckOptions, *names: str) -> tuple[Flag, ...]:
    """Run the checks that raise these flags with the reference in the source's place."""
    reference = next(filter(str.strip, segment.references), None)
    if reference is None:
        return ()
    flags = run_checks(checks_for(*names), Segment(reference, segment.translation))
    return tuple(
        replace(flag, detail=flag.detail.replace("source", "reference"))
        for flag in flags
        if flag.name not in options.skipped
    )


def warn_of_failures(corpus: Corpus, options: CheckOptions) -> None:
    """Name the systems with many translations that are empty, or far too short or long.

    It must cost little beside BLEU, so only lines of an odd length are checked.
    """
    others = [max(listed, key=len, default="") for listed in corpus.references] or corpus.sources
    if not others or "translation" not in corpus.roles:
        return
    usual = np.fromiter(map(len, others), int)
    for system, lines in corpus.systems.items():
        sizes = np.fromiter(map(len, lines), int)
        odd = np.flatnonzero((sizes < 0.6 * usual) | (sizes > 2 * usual)).tolist()
        if not _is_notable(len(odd), len(corpus)):
            continue
        segments = (Segment(others[row], lines[row]) for row in odd)
        flags = (
            flag for one in segments for flag in run_checks(checks_for("empty", "too-short"), one)
        )
        counts = Counter(flag.name for flag in flags if flag.name not in options.skipped)
        if _is_notable(counts.total(), len(corpus)):
            log.warning(
                "Of the %s of %s%s, at least %s. %s says more.",
                *(
                    counted(len(corpus), "segment"),
                    system,
                    f" in {corpus.pair}" if corpus.pair else "",
                ),
                " and ".join(f"{count:,} are {name}" for name, count in counts.most_common()),
                option("explain", True),
            )


def _is_notable(count: int, of: int) -> bool:
    return count >= max(NOTABLE_COUNT, NOTABLE_SHARE * of)


def _recurring(corpus: Corpus, lines: Sequence[str]) -> str | None:
    """Return the text that a system gives for many different inputs, as a refusal or a label."""
    inputs = corpus.sources or corpus.references
    distinct = dict.fromkeys(zip(inputs, lines, strict=False))
    counts = Counter(line for _, line in distinct if line.strip())
    return next((line for line, n in counts.most_common(1) if _is_notable(n, len(lines))), None)


def _on_flags(lines: Sequence[str], recurring: str | None, flags: Flags) -> Iterator[Finding]:
    if recurring is not None:
        shown = recurring if len(recurring) <= 60 else f"{recurring[:60]}…"
        text = f'{lines.count(recurring):,} of its {len(lines):,} translations are just "{shown}".'
        yield Finding(text, f"same:{lines.index(recurring)}")
    for name, count in flag_counts(flags).most_common(1):
        if _is_notable(count, len(lines)):
            text = f"Its commonest flag is {name}, on {count / len(lines):.1%} of the segments."
            yield Finding(text, f"flag:{name}")


def _on_brevity(table: Table, system: str) -> Iterator[Finding]:
    for name, cell in table.cells[system].items():
        if cell.score and (penalty := cell.details.get("brevity_penalty", 1)) < NOTABLE_PENALTY:
            text = (
                f"It is {1 - cell.details['length_ratio']:.0%} shorter than the reference, and the "
                f"brevity penalty takes {cell.score / penalty - cell.score:.1f} points of {name}."
            )
            yield Finding(text, order="short")
            return


def _on_the_rest(
    tallies: Tallies, table: Table, index: int, suspect: np.ndarray
) -> Iterator[Finding]:
    """Say how much of a system's loss to the baseline is left on the segments that pass."""
    metric = next((metric for metric in tallies if "document" not in metric.needs), None)
    excess = int(suspect[index].sum() - suspect[0].sum())
    if metric is None or not _is_notable(excess, suspect.shape[1]):
        return
    difference = list(table.cells.values())[index][metric.name].difference
    tally, passing = tallies[metric], ~suspect[[0, index]].any(axis=0)
    is_worse = difference and (difference < 0) == metric.higher_is_better
    if is_worse and tally.counted[passing].any():
        baseline, score = tally.formula(tally.statistics[[0, index]][:, passing].sum(axis=1))
        yield Finding(
            f"It differs from the baseline by {number(difference, metric, '+')} {metric.name}, and "
            f"by {number(score - baseline, metric, '+')} on the "
            f"{counted(int(passing.sum()), 'segment')} where neither has such a fault or a flag.",
            order="loss",
        )
