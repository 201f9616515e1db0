"""The languages that a file names, and those that the user asks for."""

from collections.abc import Iterable
from functools import lru_cache

from mtgauge.errors import InputError
from mtgauge.languages import Pair, standard_tag


@lru_cache(maxsize=1024)
def agree(one: str, other: str) -> bool:
    """Whether two tags can mean the same, as en and en-GB or zh-CN and zh-Hans can."""
    import langcodes

    if not (standard_tag(one) and standard_tag(other)):
        return one == other
    a, b = langcodes.get(one), langcodes.get(other)
    if a.language != b.language or (a.territory and b.territory and a.territory != b.territory):
        return False
    bare = not (a.script or a.territory) or not (b.script or b.territory)
    return bare or a.maximize().script == b.maximize().script


def best_tags(wanted: str, tags: Iterable[str]) -> list[str]:
    """The tag itself if it is there, or else those that agree with it."""
    distinct = list(dict.fromkeys(tags))
    return [wanted] if wanted in distinct else [tag for tag in distinct if agree(wanted, tag)]


@lru_cache(maxsize=1024)
def file_pair(name: str, source: str | None, target: str | None, asked: Pair | None) -> Pair | None:
    """The file's own languages. The user's fill in what it lacks, and may not contradict it."""
    source, target = standard_tag(source or ""), standard_tag(target or "")
    if source == target:
        target = None  # A template, as some tools export it.
    if asked is None:
        return Pair(source, target) if source and target else None
    pair = Pair(source or asked.source, target or asked.target)
    if not all(map(agree, pair, asked)):
        raise InputError(
            f"{name} says that it is {pair}, not {asked}. Leave out -l, or correct the file."
        )
    return pair
