"""Tells which language a text is in, with py3langid. Its model loads on first use."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from mtgauge.core.cache import cached_folder
from mtgauge.core.files import cache_folder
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
MODEL_PARTS = {
    "nb_ptc": "float32",  # It ships in float16, which NumPy would convert again for each text.
    "nb_pc": "float32",
    "nb_classes": "str",
    "tk_nextmove": "uint32",
    "tk_output": "int32",
    "tk_row": "uint32",
}
"""The arrays that make up an identifier, with their types."""


def likeliest(text: str) -> str | None:
    """Return the language that `text` reads as, or None if it has too little prose."""
    return likeliest_of_prose(" ".join(prose_words(text)))


def is_language(text: str, tag: str) -> bool | None:
    """Say whether `text` reads as the tag's language, or return None if that cannot be told."""
    return reads_as(" ".join(prose_words(text)), tag)


@lru_cache(maxsize=2048)
def likeliest_of_prose(prose: str) -> str | None:
    """Do as `likeliest`, for text that holds only words."""
    if len(prose.encode()) < LEAST_BYTES:
        return None
    return _foreseen.get(prose) or str(_identifier().classify(prose[:MOST_READ])[0])


_foreseen: dict[str, str] = {}


def foresee(proses: Iterable[str]) -> None:
    """Identify many texts at once, several times as fast, for `likeliest_of_prose` to look up."""
    global _foreseen
    texts = [prose for prose in dict.fromkeys(proses) if len(prose.encode()) >= LEAST_BYTES]
    _foreseen = dict(zip(texts, _classify_all(texts), strict=True)) if texts[1:] else {}


def _classify_all(texts: list[str]) -> Iterator[str]:
    """Yield what py3langid's `classify` would, which walks an automaton a byte at a time.

    Its state depends only on the last `LONGEST_FEATURE` bytes, so here all bytes step together.
    """
    import numpy as np

    model = _identifier()
    moves, rows, outputs = map(np.asarray, (model.tk_nextmove, model.tk_row, model.tk_output))
    cut = (text[:MOST_READ] for text in texts)
    encoded = [unicodedata.normalize("NFC", t.lower() if t.isupper() else t).encode() for t in cut]
    # UTF-8 never has this byte, so it ends a text and leads back to the first state.
    data = np.frombuffer(b"\xff".join(encoded), np.uint8)
    states = np.zeros(len(data) + 1, np.uint32)
    for _ in range(LONGEST_FEATURE):
        states[1:] = moves[(rows[states[:-1]].astype(np.uint32) << 8) + data]
    features, width = outputs[states[1:]], len(model.nb_ptc)
    owners = np.cumsum(data == 0xFF)
    pairs, counts = np.unique((owners * width + features)[features >= 0], return_counts=True)
    features, weights = pairs % width, np.log1p(counts.astype(np.float32))
    bounds = np.searchsorted(pairs, np.arange(len(texts) + 1) * width).tolist()
    for start, end in pairwise(bounds):
        odds = weights[start:end] @ model.nb_ptc.take(features[start:end], 0) + model.nb_pc
        yield model.nb_classes[odds.argmax() if end > start else 0]


def reads_as(prose: str, tag: str, suspect: str | None = None) -> bool | None:
    """Do as `is_language`, for text that holds only words.

    It takes less evidence to say that the text is in the `suspect` language than in another.
    """
    if (best := likeliest_of_prose(prose)) in (None, "zxx"):  # That tag means "no language".
        return None
    language = language_of(tag)
    family = next((family for family in FAMILIES if language in family), {language})
    if best in family:
        return True
    prose = prose[:MOST_READ]
    odds = dict(_identifier().rank(prose))
    if not (family_odds := [odds[member] for member in family if member in odds]):
        return None  # The identifier does not know the language.
    needed = LEAD * math.sqrt(len(prose.encode()))
    if best != suspect:
        if best != "en" and not _knows_script(tag):
            return None
        words = max(2, len(prose.split()), len(UNSPACED.findall(prose)) // 2)
        needed += FEW_WORDS_LEAD * (3 / words) ** 2
    return bool(odds[best] - max(family_odds) < needed)


def _knows_script(tag: str) -> bool:
    """The identifier knows a language in its usual script, and a few languages in two."""
    language = language_of(tag)
    return language in ("sr", "uz", "zh") or script_of(tag) == script_of(language)


@cache
def _identifier() -> Any:
    """Map an unpacked copy of the model, since unpacking takes half a second on each run."""
    import numpy as np
    import py3langid
    from py3langid.langid import LanguageIdentifier

    try:
        name = f"py3langid-{py3langid.__version__}"
        folder = cached_folder(cache_folder() / "runtimes" / name, _unpack)
    except OSError:  # The cache is read-only or full.
        return _packed_identifier()
    weights, priors, languages, moves, outputs, rows = (
        np.asarray(np.load(folder / f"{part}.npy", mmap_mode="r")) for part in MODEL_PARTS
    )
    # The text is walked a byte at a time, and a memory view is the quicker to index.
    return LanguageIdentifier(
        weights, priors, languages.tolist(), moves.data, outputs.data, tk_row=rows.data
    )


def _packed_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def _unpack(folder: Path) -> None:
    import numpy as np

    identifier = _packed_identifier()
    for part, dtype in MODEL_PARTS.items():
        np.save(folder / f"{part}.npy", np.asarray(getattr(identifier, part), dtype))
