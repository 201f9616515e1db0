"""Tells which language a text is in, with py3langid. Its model loads on first use."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from mtgauge.core.cache import kept
from mtgauge.core.languages import language_of, script_of
from mtgauge.core.text import UNSPACED, prose_words

LEAST_BYTES = 20
"""Less prose than this says nothing reliable of its language."""
MOST_READ = 1000
"""Only this many characters of a text are read."""
LONGEST_FEATURE = 6
"""The identifier looks at runs of up to this many bytes."""
LEAD = 3.0
"""The evidence needed against a language, as log odds over the root of the text's bytes."""
FEW_WORDS_LEAD = 12.0
"""The further log odds needed for three words, in which one rare word can mislead that far.
It falls with the square of the number of words."""
FAMILIES = (
    {"bs", "hr", "sr", "sh", "cnr"},
    {"no", "nb", "nn", "da"},
    {"id", "ms"},
    {"zh", "yue", "wuu"},
    {"ar", "ary", "arz"},
    {"en", "pcm"},
    {"he", "hbo"},
    {"el", "grc"},
    {"hi", "bho", "mai", "mag"},
    {"tl", "fil"},
)
"""The languages of each set are too alike to tell apart in one sentence."""


class _Model(NamedTuple):
    """py3langid's naive Bayes classifier, and the automaton that finds its features in bytes."""

    weights: Any
    """It has a row for each feature, and a column for each of the `languages`."""
    priors: Any
    languages: Any
    """A language that is known in two scripts stands here twice."""
    moves: Any
    rows: Any
    """Each state's row of 256 `moves` starts here."""
    features: Any
    """Each state has found this feature, or -1."""


def likeliest(text: str) -> str | None:
    """Return the language that `text` reads as, or None if it has too little prose."""
    return likeliest_of_prose(" ".join(prose_words(text)))


def is_language(text: str, tag: str) -> bool | None:
    """Say whether `text` reads as the tag's language, or return None if that cannot be told."""
    return reads_as(" ".join(prose_words(text)), tag)


def likeliest_of_prose(prose: str) -> str | None:
    """Do as `likeliest`, for text that holds only words."""
    if len(prose.encode()) < LEAST_BYTES:
        return None
    return _languages()[int(_odds(prose).argmax())]


_foreseen: dict[str, Any] = {}


def foresee(proses: Iterable[str]) -> None:
    """Identify many texts at once, several times as fast, for the other functions to look up."""
    global _foreseen
    texts = [prose for prose in dict.fromkeys(proses) if len(prose.encode()) >= LEAST_BYTES]
    if texts:
        _foreseen = dict(zip(texts, _odds_of_all(texts), strict=True))


def _odds(prose: str) -> Any:
    """Return the log odds of each of the model's languages."""
    odds = _foreseen.get(prose)
    return _odds_of_one(prose[:MOST_READ]) if odds is None else odds


@lru_cache(maxsize=2048)
def _odds_of_one(prose: str) -> Any:
    return next(_odds_of_all([prose]))


def _odds_of_all(texts: list[str]) -> Iterator[Any]:
    """Yield the odds that py3langid would, which walks its automaton a byte at a time.

    The state depends only on the last `LONGEST_FEATURE` bytes, so here all bytes step together.
    """
    import numpy as np

    model = _model()
    cut = (text[:MOST_READ] for text in texts)
    encoded = [unicodedata.normalize("NFC", t.lower() if t.isupper() else t).encode() for t in cut]
    # UTF-8 never has this byte, so it ends a text and leads back to the first state.
    data = np.frombuffer(b"\xff".join(encoded), np.uint8)
    states = np.zeros(len(data) + 1, np.intp)
    for _ in range(LONGEST_FEATURE):
        states[1:] = model.moves.take(model.rows.take(states[:-1]) + data)
    features, width = model.features.take(states[1:]), len(model.weights)
    owners = np.cumsum(data == 0xFF)
    pairs, counts = np.unique((owners * width + features)[features >= 0], return_counts=True)
    features, weights = pairs % width, np.log1p(counts.astype(np.float32))
    bounds = np.searchsorted(pairs, np.arange(len(texts) + 1) * width).tolist()
    for start, end in pairwise(bounds):
        odds = weights[start:end].dot(model.weights.take(features[start:end], 0))
        yield odds + model.priors if end > start else odds


def reads_as(prose: str, tag: str, suspect: str | None = None) -> bool | None:
    """Do as `is_language`, for text that holds only words.

    It takes less evidence to say that the text is in the `suspect` language than in another.
    """
    if (best := likeliest_of_prose(prose)) in (None, "zxx"):  # That tag means "no language".
        return None
    family, columns = _family(language_of(tag))
    if best in family:
        return True
    if not columns:
        return None  # The identifier does not know the language.
    odds, prose = _odds(prose), prose[:MOST_READ]
    needed = LEAD * math.sqrt(len(prose.encode()))
    if best != suspect:
        if best != "en" and not _knows_script(tag):
            return None
        words = max(2, len(prose.split()), len(UNSPACED.findall(prose)) // 2)
        needed += FEW_WORDS_LEAD * (3 / words) ** 2
    return float(odds[odds.argmax()]) - max(float(odds[column]) for column in columns) < needed


@lru_cache(maxsize=512)
def _family(language: str) -> tuple[set[str], list[int]]:
    """Return the languages that pass for this one, and their places among the odds."""
    family = next((family for family in FAMILIES if language in family), {language})
    return family, [at for at, name in enumerate(_languages()) if name in family]


def _knows_script(tag: str) -> bool:
    """The identifier knows a language in its usual script, and a few languages in two."""
    language = language_of(tag)
    return language in ("sr", "uz", "zh") or script_of(tag) == script_of(language)


@cache
def _languages() -> list[str]:
    return list(map(str, _model().languages))


@cache
def _model() -> _Model:
    """Map an unpacked copy of the model, since unpacking takes half a second on each run."""
    import numpy as np
    import py3langid

    def save(model: _Model, folder: Path) -> None:
        for name, array in model._asdict().items():
            np.save(folder / f"{name}.npy", array)

    def load(folder: Path) -> _Model:
        arrays = (np.load(folder / f"{name}.npy", mmap_mode="r") for name in _Model._fields)
        return _Model(*map(np.asarray, arrays))

    return kept(f"identifier-{py3langid.__version__.replace('.', '-')}", _packed_model, save, load)


def _packed_model() -> _Model:
    import numpy as np
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    packed = LanguageIdentifier.from_model_file(MODEL_FILE)
    return _Model(
        np.asarray(packed.nb_ptc, np.float32),  # NumPy would convert float16 for each text.
        np.asarray(packed.nb_pc, np.float32),
        np.asarray(packed.nb_classes, str),
        np.asarray(packed.tk_nextmove, np.uint32),
        np.asarray(packed.tk_row, np.int64) << 8,
        np.asarray(packed.tk_output, np.int32),
    )
