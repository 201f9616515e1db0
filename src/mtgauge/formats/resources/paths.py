"""The languages that the names of an app's files and folders give."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import PurePath

from mtgauge.core.files import PathLike
from mtgauge.core.languages import language_of, standard_tag

TAG = r"[a-z]{2,3}(?:[-_+][A-Za-z]{4})?(?:[-_+](?:[A-Za-z]{2}|\d{3}))?(?:@[a-z]+)?"
WHOLE_NAME = re.compile(TAG)
NAME_END = re.compile(rf"(?<![^._-])(?=({TAG})$)")
ANDROID = re.compile(r"values-(?:b\+([\w+]+)|([a-z]{2,3})(?:-r([A-Z]{2}))?)(?:-.*)?")
FOLDERS = 3
"""How far above a file its language's folder may be."""


def language_in(path: PathLike, other: PathLike | None = None) -> str | None:
    """Return the language of `de.json`, `app_pt_BR.arb`, `values-de/…` or `locales/de/…`.

    What the path shares with the `other` language's is no language, as `id` in `de/id.json`.
    """
    shared = set() if other is None else set(_languages(other))
    return next((tag for tag in _languages(path) if tag not in shared), None)


def _languages(path: PathLike) -> Iterator[str]:
    file = PurePath(str(path).removesuffix(".gz"))
    if android := ANDROID.fullmatch(file.parent.name):
        names = ["-".join(filter(None, android.groups()))]
    elif file.parent.suffix == ".lproj":
        names = [file.parent.stem]
    else:
        names = [match[1] for match in NAME_END.finditer(file.stem)]
        names += filter(WHOLE_NAME.fullmatch, reversed(file.parent.parts[-FOLDERS:]))
    return filter(None, map(known_language, names))


@lru_cache(maxsize=1024)
def known_language(name: str) -> str | None:
    """Return a name's standard tag, if CLDR has its language. Most short words are some code."""
    tag = standard_tag(name.replace("+", "-")) if WHOLE_NAME.fullmatch(name) else None
    if not tag or language_of(tag) not in _locales():
        return None
    # An old code such as iw counts, but not an old one of three letters: src is one for Sardinian.
    return tag if tag[:3] == name[:3] or not name[2:3].isalpha() else None


@cache
def _locales() -> frozenset[str]:
    """Babel's own `exists` goes through all of these for each name that is none of them."""
    from babel import localedata

    return frozenset(localedata.locale_identifiers())
