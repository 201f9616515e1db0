"""Tells which language pair an input is in, where nobody has named it."""

import logging
from collections import Counter
from collections.abc import Sequence

from mtgauge.core.errors import option
from mtgauge.core.languages import AssumedPair, Pair, agree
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
    sources, translations = [s.source for s in segments], [s.translation for s in segments]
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
            pair,
            option("pair"),
        )
        return None
    log.info(
        "No language pair is named, and the text reads as %s. %s names another.",
        pair,
        option("pair"),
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
