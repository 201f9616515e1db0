"""The sentence that says what a translation lost and what it gained."""

from collections.abc import Collection, Iterable

from mtgauge.segments import Flag

SHOWN, LONGEST = 5, 80


def listed(items: Iterable[str]) -> str:
    distinct = [" ".join(item.split()) for item in dict.fromkeys(items)]
    shown = ", ".join(item[:LONGEST] + "…" * (len(item) > LONGEST) for item in distinct[:SHOWN])
    return shown + f" and {len(distinct) - SHOWN} more" * (len(distinct) > SHOWN)


def difference(name: str, lost: Collection[str], added: Collection[str]) -> Flag | None:
    if not lost and not added:
        return None
    lacks, has = listed(lost), listed(added)
    if lacks and has:
        return Flag(name, f"The translation has {has} where the source has {lacks}.")
    if lacks:
        return Flag(name, f"The translation lacks {lacks}.")
    return Flag(name, f"The translation adds {has}.")
