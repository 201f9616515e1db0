"""Keeps what the checks take from the Unicode CLDR about a language in the cache.

Gathering it takes as long as checking a thousand segments.
"""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from mtgauge.core.cache import kept

GATHERED_BY = ("lexicon.py", "measures.py", "number_words.py")


def word_list(name: str, gather: Callable[[], Any]) -> Any:
    """Return the JSON value that `gather` does. `name` must tell it from every other list."""
    return kept(
        f"words-{_edition()}-{name}",
        gather,
        save=lambda value, folder: (folder / "words.json").write_text(json.dumps(value)),
        load=lambda folder: json.loads((folder / "words.json").read_bytes()),
    )


@cache
def _edition() -> str:
    """Return a digest of all that the lists are made from."""
    import babel

    code = [Path(__file__).with_name(name).read_bytes() for name in GATHERED_BY]
    return hashlib.sha256(b"".join([babel.__version__.encode(), *code])).hexdigest()[:12]
