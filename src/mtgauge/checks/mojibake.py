"""Finds text that was decoded with the wrong encoding."""

import re

from mtgauge.core.segments import Flag, Segment

ENCODINGS = ("latin-1", "cp1252", "cp1250", "cp1251")
LEADS = "Â-ôĂĹĐŃ√├РСГ"
"""The first byte of a character in UTF-8 turns into one of these."""
TRAILS = "".join(bytes(range(0x80, 0xC0)).decode(name, "ignore") for name in ENCODINGS)
SUSPECT = re.compile(f"[{LEADS}](?:[{TRAILS}]|(?<=[√├])[^ -~]|(?<=Ã) )")
"""It is quick and matches too much, so ftfy has the last word."""


def mojibake(segment: Segment) -> Flag | None:
    """Flag garbled characters, such as Ã© for é, that the source does not have."""
    source, translation = segment.source, segment.translation
    if translation.isascii():
        return None
    if "\ufffd" in translation and "\ufffd" not in source:
        return Flag("mojibake", "The translation has \ufffd, where a character was lost.")
    suspects = SUSPECT.findall(translation)
    if not suspects or all(suspect in source for suspect in suspects):
        return None
    from ftfy import fix_encoding

    if (mended := fix_encoding(translation)) == translation:
        return None
    words = zip(translation.split(" "), mended.split(" "), strict=False)
    garbled, meant = next((pair for pair in words if pair[0] != pair[1]), (translation, mended))
    detail = f"The translation has “{garbled[:40]}” for “{meant[:40]}”, from a wrong encoding."
    return Flag("mojibake", detail)
