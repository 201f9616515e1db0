"""The languages that a file names, and those that the user asks for."""

from functools import lru_cache

from mtgauge.errors import InputError
from mtgauge.languages import Pair, agree, standard_tag


@lru_cache(maxsize=1024)
def file_pair(name: str, source: str | None, target: str | None, asked: Pair | None) -> Pair | None:
    """The file's own languages. The user's fill in what it lacks, and may not contradict it."""
    source, target = standard_tag(source or ""), standard_tag(target or "")
    if source == target:
        target = None  # A template, as some tools export it.
    if asked is None:
        return Pair(source, target) if source and target else None
    pair = Pair(source or asked.source, target or asked.target)
    if not all(agree(own, tag, any_script=True) for own, tag in zip(pair, asked, strict=True)):
        raise InputError(
            f"{name} says that it is {pair}, not {asked}. Leave out -l, or correct the file."
        )
    return pair
