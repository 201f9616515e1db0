"""Groups segments into documents, and joins them into longer texts."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from mtgauge.core.segments import MAX_CHARACTERS, Segment

LEAST_WINDOW = 2


def members(ids: Iterable[Hashable]) -> list[list[int]]:
    """Return the indices of each document's segments. A segment with no id is its own document."""
    groups: dict[Hashable, list[int]] = {}
    for index, name in enumerate(ids):
        groups.setdefault((None, index) if name in (None, "") else name, []).append(index)
    return list(groups.values())


def join(lines: Iterable[str]) -> str:
    """Join the lines that are not blank with single spaces."""
    return " ".join(filter(None, map(str.strip, lines)))


def join_references(references: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """Join the segments' first references, then their second ones, and so on.

    A segment with fewer references than the rest lends its first, so that each is whole.
    """
    listed = list(filter(None, references))
    most = max(map(len, listed), default=0)
    return tuple(join(each[n if n < len(each) else 0] for each in listed) for n in range(most))


def join_segments(segments: Sequence[Segment]) -> Segment:
    """Join the segments of one document into a window, side by side."""
    first = segments[0]
    return Segment(
        join(segment.source for segment in segments),
        join(segment.translation for segment in segments),
        join_references(segment.references for segment in segments),
        first.pair,
        first.document,
        place=f"The window that starts at {first.place or 'a segment'}",
    )


def windows(
    document: Sequence[Segment], size: int, fits: Callable[[Segment], bool]
) -> Iterator[Segment]:
    """Yield every run of `size` segments, joined, as in Doc-COMETkiwi (Hendy et al., 2023).

    A run loses its last segments until it `fits`. A short document is one window.
    No run cuts between sentences that the translation has merged into one line.
    """
    document = _aligned(document, fits)
    if len(document) <= size:
        yield join_segments(document)
        return
    for start in range(len(document) - size + 1):
        length = size
        while not fits(window := join_segments(document[start : start + length])):
            if length <= LEAST_WINDOW:
                break
            length -= 1
        yield window


def _aligned(document: Sequence[Segment], fits: Callable[[Segment], bool]) -> list[Segment]:
    """Join each segment that has a blank translation to the one that may hold its text.

    That is the one before it, as a rule. Blank lines at the end are often only padding, which
    says nothing of where sentences were merged, so the document then stays whole if it fits.
    """
    if len(document) > 1 and _is_gap(document[-1]):
        sides = ([s.source, s.translation, *s.references] for s in document)
        if sum(max(map(len, texts)) + 1 for texts in sides) <= MAX_CHARACTERS and fits(
            whole := join_segments(document)
        ):
            return [whole]
    groups: list[list[Segment]] = []
    for segment in document:
        if groups and (_is_gap(segment) or all(map(_is_gap, groups[-1]))):
            groups[-1].append(segment)
        else:
            groups.append([segment])
    return [group[0] if len(group) == 1 else join_segments(group) for group in groups]


def _is_gap(segment: Segment) -> bool:
    """Say whether the segment has a source but no translation."""
    return bool(segment.source.strip()) and not segment.translation.strip()
