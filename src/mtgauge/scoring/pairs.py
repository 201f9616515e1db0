"""Which language pair a text is in, and which of a policy's pairs covers it."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import AssumedPair, Pair, agree, same_language
from mtgauge.core.segments import Segment

LEAST_TEXTS = 3
"""With fewer, nothing shows which of them is the odd one."""

log = logging.getLogger(__name__)


def pair_of_text(segments: Sequence[Segment], may_mix: bool = True) -> Pair | None:
    """Return the pair that most of them read as, where that is clear, and say so.

    References tell the target language better than the translations under test do. `may_mix` says
    that the input may rightly hold several pairs, as a table may.
    """
    if len(segments) < LEAST_TEXTS:
        return None
    sources, translations = _sides(segments)
    references = [text for segment in segments for text in segment.references[:1]]
    source = _language_of(sources)
    target = source and (_language_of(references) or _language_of(translations))
    # One language on both sides may mean that the translations are copies, which must be flagged.
    if not source or not target or agree(source, target):
        return None
    pair = AssumedPair(source, target)
    if may_mix and _is_mixed(segments, pair):
        log.warning(
            "The text reads as %s and other pairs, so no translation's language is checked. "
            "Name the pair with %s, or each row's in an lp column.",
            *(pair, option("pair")),
        )
        return None
    log.info(
        "No language pair is named, and the text reads as %s. %s names another.",
        *(pair, option("pair")),
    )
    return pair


def _is_mixed(segments: Sequence[Segment], pair: Pair) -> bool:
    """Tell whether over a tenth are in other pairs. Untranslated text does not count as one."""
    from mtgauge.core.identify import is_language

    sides = ((s.source, s.references[0] if s.references else s.translation) for s in segments)
    strays = sum(
        is_language(text, pair.target) is False
        and any(is_language(side, pair.source) is False for side in (source, text))
        for source, text in sides
    )
    return strays >= LEAST_TEXTS and 10 * strays > len(segments)


def _language_of(texts: Sequence[str]) -> str | None:
    """Return the language that two thirds of the texts which are long enough read as."""
    from mtgauge.core.identify import is_language, likeliest

    likely = {text: tag for text in texts if (tag := likeliest(text))}
    if len(likely) < LEAST_TEXTS:
        return None
    ((tag, votes),) = Counter(likely.values()).most_common(1)
    fitting = sum(guess == tag or bool(is_language(text, tag)) for text, guess in likely.items())
    return tag if 2 * votes > len(likely) and 3 * fitting >= 2 * len(likely) else None


def pair_for_text(segments: Sequence[Segment], known: Collection[Pair | None]) -> Pair | None:
    """Return the one of a policy's pairs that text with no named pair can be in."""
    if None in known:
        return None
    fitting = [pair for pair in known if pair and not _contradicts(segments, pair)]
    if len(fitting) != 1:
        fault = "could be in more than one" if fitting else "reads as another pair"
        raise InputError(
            f"The policy is for {_listed(known)}, and the text {fault}. "
            f"Name its languages with {option('pair')}."
        )
    log.info("No language pair is named, so the policy's %s is assumed.", fitting[0])
    return fitting[0]


def covering(pair: Pair, known: Collection[Pair | None]) -> Pair:
    """Return the one of a policy's pairs that holds for `pair`: en-de for en-US:de-CH."""
    if pair in known:
        return pair
    fitting = [other for other in known if other and _covers(other, pair)]
    if len(fitting) > 1:
        raise InputError(f"{pair} could be any of the policy's {_listed(fitting)}. Say which.")
    if not fitting:
        raise InputError(
            f"The policy is for {_listed(known)}, not for {pair}. "
            f"Calibrate on a sample of {pair}, and name the pair with {option('pair')}."
        )
    return fitting[0]


def _covers(known: Pair, pair: Pair) -> bool:
    """The source's region does not matter: what holds for en-US sources holds for en-GB ones."""
    same_source = same_language(known.source, pair.source, script=True)
    return same_source and agree(known.target, pair.target)


def _contradicts(segments: Sequence[Segment], pair: Pair) -> bool:
    """Tell whether the text is in another pair. A few odd segments are for the checks to flag."""
    from mtgauge.core.identify import is_language

    for texts, tag in zip(_sides(segments), pair, strict=True):
        verdicts = Counter(is_language(text, tag) for text in texts)
        if verdicts[False] > max(2, verdicts[True]):
            return True
    return False


def _sides(segments: Sequence[Segment]) -> tuple[list[str], list[str]]:
    return [s.source for s in segments], [s.translation for s in segments]


def _listed(pairs: Iterable[Pair | None]) -> str:
    return ", ".join(str(pair or "text in unnamed languages") for pair in pairs) or "no pair"
