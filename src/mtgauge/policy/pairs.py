"""Which language pair a text is in, and which of a policy's pairs covers it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import langcodes

from mtgauge.checks.language import is_language, likeliest
from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.languages import Pair, language_of
from mtgauge.segments import Segment

LOOKED_AT = 100


def unnamed(segments: Iterable[Segment]) -> list[Segment]:
    """The first segments that come with no language pair."""
    return list(islice((s for s in segments if not s.pair and not s.skipped), LOOKED_AT))


def assuming(segments: Input, pair: Pair | None) -> Input:
    """The same input, with `pair` wherever it names none."""

    def read() -> Iterator[Segment]:
        return (segment if segment.pair else replace(segment, pair=pair) for segment in segments)

    return replace(segments, read=read) if pair else segments


def pair_of_text(segments: Sequence[Segment]) -> Pair | None:
    """The pair that most of them read as, where that is clear."""
    tags = []
    for texts in _sides(segments):
        votes = Counter(filter(None, map(likeliest, texts)))
        for tag, count in votes.most_common(1):
            tags += [tag] * (count >= max(10, 0.7 * votes.total()))
    return Pair(*tags) if len(tags) == 2 else None


def pair_for_text(segments: Sequence[Segment], known: Collection[Pair | None]) -> Pair | None:
    """The one of a policy's pairs that text with no named pair can be in."""
    if None in known:
        return None
    fitting = [pair for pair in known if pair and not _belies(segments, pair)]
    if len(fitting) != 1:
        fault = "could be in more than one" if fitting else "reads as another pair"
        raise InputError(
            f"The policy is for {_listed(known)}, and the text {fault}. Name its languages with -l."
        )
    return fitting[0]


def covering(pair: Pair, known: Collection[Pair | None]) -> Pair:
    """The one of a policy's pairs that holds for `pair`: en-de for en-US:de-CH."""
    if pair in known:
        return pair
    fitting = [other for other in known if other and _agree(pair, other)]
    if len(fitting) > 1:
        raise InputError(f"{pair} could be any of the policy's {_listed(fitting)}. Say which.")
    if not fitting:
        raise InputError(
            f"The policy is for {_listed(known)}, not for {pair}. "
            f"Calibrate on a sample of {pair}, and name the pair with -l."
        )
    return fitting[0]


def _agree(one: Pair, other: Pair) -> bool:
    """The same languages and scripts, and no two regions for the target, as pt-BR and pt-PT."""
    for first, second in zip(one, other, strict=True):
        scripts = {langcodes.get(tag).maximize().script for tag in (first, second)}
        if language_of(first) != language_of(second) or len(scripts) > 1:
            return False
    return len({langcodes.get(pair.target).territory for pair in (one, other)} - {None}) < 2


def _belies(segments: Sequence[Segment], pair: Pair) -> bool:
    """A few segments in another language are for the checks to flag."""
    for texts, tag in zip(_sides(segments), pair, strict=True):
        verdicts = Counter(is_language(text, tag) for text in texts)
        if verdicts[False] > max(2, verdicts[True]):
            return True
    return False


def _sides(segments: Sequence[Segment]) -> tuple[list[str], list[str]]:
    return [s.source for s in segments], [s.translation for s in segments]


def _listed(pairs: Iterable[Pair | None]) -> str:
    return ", ".join(str(pair or "text in unnamed languages") for pair in pairs) or "no pair"
