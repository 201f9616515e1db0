"""Web and mail addresses, which a translation must keep to the letter."""

import re

from mtgauge.checks.differences import difference
from mtgauge.segments import Flag, Segment

# Only ASCII, and letters with a case: Chinese and Thai put no space after an address.
_LETTER = r"A-Za-z0-9\u00c0-\u024f\u0400-\u04ff"
ADDRESS = re.compile(
    rf"(?:(?:https?|ftp)://|(?<![{_LETTER}.])www\.)[{_LETTER}\-._~:/?#@!$&*+,;=%()]+"
    r"|(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,6}\.[A-Za-z]{2,24}",
    re.ASCII,
)
SKETCH = re.compile(r"\w+://(?!localhost)[^\W\d]+$")
"""In http://host, the word stands for an address, and is translated."""
TRANSLATORS = re.compile("translation|i18n|l10n")
"""GNU programs ask each translator to add where to report errors in the translation."""
HOST = re.compile(r"(?:\w+://)?[^/?#]*")


def find_addresses(text: str) -> list[tuple[int, int]]:
    """Where each stands, without the punctuation of the sentence around it."""
    if "@" not in text and "://" not in text and "www." not in text:
        return []
    places = []
    for found in ADDRESS.finditer(text):
        address = found[0].rstrip(".,;:!?*" + ")" * ("(" not in found[0]))
        if address.endswith(")") and address.count(")") > address.count("("):
            address = address[:-1]
        places.append((found.start(), found.start() + len(address)))
    return places


def _addresses(text: str) -> dict[str, str]:
    """By what counts of each: the case of a host and a last slash do not."""
    found = (text[start:end] for start, end in find_addresses(text))
    written = (address for address in found if not SKETCH.match(address))
    return {
        HOST.sub(lambda host: host[0].lower(), a.replace("&amp;", "&"), count=1).rstrip("/"): a
        for a in written
    }


def urls(segment: Segment) -> Flag | None:
    source, translation = _addresses(segment.source), _addresses(segment.translation)
    # Some languages hang an ending on an address: example.com-on, example.com:sta.
    kept = {re.sub(r"(?<=[a-z]{2})[-:][^\W\d]{1,5}$", "", key): key for key in translation}
    lost = [a for key, a in source.items() if key not in translation and key not in kept]
    added = [
        translation[key] for bare, key in kept.items() if key not in source and bare not in source
    ]
    if not lost:
        added = [address for address in added if not TRANSLATORS.search(address)]
    return difference("url", lost, added)
