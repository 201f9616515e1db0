"""Line-aligned text files: line n of each belongs to segment n."""

import logging
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

from mtgauge.core.documents import join, members
from mtgauge.core.errors import InputError, counted
from mtgauge.core.languages import Pair
from mtgauge.core.segments import MAX_CHARACTERS, Role, Segment
from mtgauge.core.tabular import unique
from mtgauge.formats.inputs import ASIAN_SCRIPT, SAMPLE_SIZE, Input, Survey, Surveyed
from mtgauge.formats.text import InputFile

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldLines:
    """Lines in memory stand in for a file whose documents have been cut or joined."""

    name: str
    texts: Sequence[str]

    def lines(self) -> Iterator[str]:
        return (f"{text}\n" for text in self.texts)


Lines = InputFile | HeldLines
_Row = tuple[int, tuple[str, ...]]
"""A line's number, and its text in each file."""


@dataclass(frozen=True)
class Aligned:
    """Files that `align` has checked, and that each have a line for each of `count` segments."""

    source: Lines | None
    translations: Sequence[Lines]
    references: Sequence[Lines]
    documents: Lines | None
    count: int

    def column(self, file: Lines | None) -> list[str]:
        return list(islice(plain_lines(file), self.count)) if file else []


def align(
    source: Lines | None,
    translations: Sequence[Lines],
    references: Sequence[Lines],
    documents: Lines | None,
) -> Aligned:
    """Check that the files are aligned.

    With `documents`, a translation may instead have one line a document, and is then lined up.
    """
    test_set = [file for file in (documents, source, *references) if file]
    try:
        count = aligned_count([*test_set, *translations])
    except InputError:
        if not (documents and translations):
            raise
        segments = Aligned(source, (), references, documents, aligned_count(test_set))
        return _with_documents(segments, documents.name, translations)
    return Aligned(source, translations, references, documents, count)


def _with_documents(test_set: Aligned, ids_name: str, translations: Sequence[Lines]) -> Aligned:
    """Add translations to a test set, where some have one line a document."""
    ids = [line.strip() for line in test_set.column(test_set.documents)]
    outputs = {file.name: output_lines(file, test_set.count, ids) for file in translations}
    source, references = test_set.source, list(map(test_set.column, test_set.references))
    lined_up = line_up(outputs, ids, list(zip(*references, strict=True)))
    return Aligned(
        HeldLines(source.name, lined_up.texts(test_set.column(source))) if source else None,
        [HeldLines(file.name, lined_up.systems[file.name]) for file in translations],
        [
            HeldLines(file.name, lined_up.texts(texts))
            for file, texts in zip(test_set.references, references, strict=True)
        ],
        HeldLines(ids_name, lined_up.labels(ids)),
        len(lined_up.labels(ids)),
    )


def read_lines(aligned: Aligned, pair: Pair | None) -> Input:
    """Return the files' segments. Each system's follow those of the last."""
    source, translations, references = aligned.source, aligned.translations, aligned.references
    documents, count = aligned.documents, aligned.count
    files = {
        "document": documents,
        "source": source,
        "translation": next(iter(translations), None),
        **dict(zip(reference_columns(len(references)), references, strict=True)),
    }
    given = {name: file for name, file in files.items() if file}
    several = len(translations) > 1

    def segments(rows: Callable[[Iterable[Lines]], Iterable[_Row]]) -> Iterator[Segment]:
        for system in [{**given, "translation": file} for file in translations] or [given]:
            name = (system.get("translation") or source or next(iter(system.values()))).name
            unit = "segment" if isinstance(documents, HeldLines) else "line"
            for number, row in rows(system.values()):
                fields = dict(zip(system, row, strict=True))
                yield Segment(
                    fields.get("source", ""),
                    fields.get("translation", ""),
                    row[len(row) - len(references) :],
                    pair,
                    fields["document"].strip() if documents else None,
                    {"system": name, **fields} if several else fields,
                    f"{name} {unit} {number}",
                )

    def every_row(files: Iterable[Lines]) -> Iterable[_Row]:
        return enumerate(islice(zip(*map(plain_lines, files), strict=False), count), 1)

    def sampled_rows(files: Iterable[Lines]) -> Iterable[_Row]:
        samples = [_measure(file).sample for file in files]
        shared = (n for n in samples[0] if n <= count and all(n in one for one in samples))
        return ((number, tuple(_plain(one[number]) for one in samples)) for number in shared)

    survey = Survey(segments(sampled_rows))
    survey.has_asian_references = not pair and any(_measure(one).is_asian for one in references)
    roles: tuple[Role, ...] = ("source", "translation", "reference", "document")
    return Input(
        name=(translations[0] if translations else source or next(iter(given.values()))).name,
        count=count * max(1, len(translations)),
        columns=("system", *given) if several else tuple(given),
        roles=frozenset(role for role in roles if role in given),
        read=Surveyed(partial(segments, every_row), survey),
    )


def plain_lines(file: Lines) -> Iterator[str]:
    """Yield each line without its ending. A CR inside one becomes a space."""
    return map(_plain, file.lines())


def _plain(line: str) -> str:
    return line.rstrip("\r\n").replace("\r", " ")


def as_line(text: str) -> str:
    """Return the text as one line of a line-aligned file, with a space for each break in it."""
    return " ".join(text.splitlines()) + "\n"


def aligned_count(files: Sequence[Lines]) -> int:
    """Count the files' segments. Lines at the end that are blank in all are none."""
    sizes = list(map(line_counts, files))
    count, longest = max((filled, index) for index, (_, filled) in enumerate(sizes))
    for file, (lines, _) in zip(files, sizes, strict=True):
        if not lines or not count:
            raise InputError(f"{file.name} has no segments.")
        if lines < count:
            raise InputError(
                f"{file.name} has {counted(lines, 'line')} but {files[longest].name} "
                f"has {count:,}. They must be line-aligned."
            )
    return count


def check_aligned(file: Lines, count: int, name: str) -> None:
    """Refuse a file that has not one line for each of the `count` segments of `name`."""
    lines, filled = line_counts(file)
    if not filled <= count <= lines:
        raise InputError(
            f"{file.name} has {counted(lines, 'line')} but {name} has {count:,} "
            "segments. They must be line-aligned."
        )


def aligned_lines(file: Lines, count: int, name: str = "the test set") -> list[str]:
    check_aligned(file, count, name)
    return list(islice(plain_lines(file), count))


def output_lines(file: Lines, count: int, ids: Sequence[str]) -> list[str]:
    """Return a system's lines: one for each of `count` segments, or for each document in `ids`."""
    documents = len(members(ids))
    if not 0 < documents < count:
        return aligned_lines(file, count)
    lines, filled = line_counts(file)
    for expected in (count, documents):
        if filled <= expected <= lines:
            return list(islice(plain_lines(file), expected))
    raise InputError(
        f"{file.name} has {counted(lines, 'line')} but the test set has {count:,} segments. "
        "They must be line-aligned, or it must have one line a document: "
        f"{counted(documents, 'line')}."
    )


def reference_columns(count: int) -> list[str]:
    return unique(["reference"] * count)


def line_counts(file: Lines) -> tuple[int, int]:
    """Return the number of lines, and the number of the last one that holds text."""
    return _measure(file)[:2]


class _Measures(NamedTuple):
    """All that the pass which checks a file learns of it."""

    lines: int
    filled: int
    sample: dict[int, str]
    """Evenly spread lines by their numbers, which files of one length have in common."""
    is_asian: bool
    """Whether any line has a character of `ASIAN_SCRIPT`."""


def _measure(file: Lines) -> _Measures:
    return file.parsed(_check_lines) if isinstance(file, InputFile) else _check_lines(file)


def _check_lines(file: Lines) -> _Measures:
    number, filled, is_asian = 0, 0, False
    sample, step, due = dict[int, str](), 1, 1
    for number, line in enumerate(file.lines(), 1):
        if len(line) > MAX_CHARACTERS:
            Segment(line.rstrip("\r\n"), place=f"{file.name} line {number}")  # Refuses it.
        if not line.isspace():
            filled = number
        if not (is_asian or line.isascii()):
            is_asian = bool(ASIAN_SCRIPT.search(line))
        if number == due:
            sample[number] = line
            if len(sample) > SAMPLE_SIZE:
                sample, step = dict(islice(sample.items(), 0, None, 2)), 2 * step
            due += step
    return _Measures(number, filled, sample, is_asian)


@dataclass(frozen=True)
class LinedUp:
    """It holds each system's translations, and gives the test set's columns to match."""

    systems: dict[str, Sequence[str]]
    joined: Sequence[Sequence[int]] = ()
    """The indices of each document's segments, if each document has become one segment."""

    def texts(self, column: Sequence[str]) -> Sequence[str]:
        if not (self.joined and column):
            return column
        return [join(column[index] for index in group) for group in self.joined]

    def labels(self, column: Sequence[T]) -> Sequence[T]:
        """A document takes the label of its first segment."""
        return [column[group[0]] for group in self.joined] if self.joined and column else column


def line_up(
    systems: Mapping[str, Sequence[str]],
    ids: Iterable[Hashable],
    references: Sequence[Sequence[str]],
) -> LinedUp:
    """Give all systems the same segments. Each has one line a segment, or one a document.

    `ids` and `references` have an item for each segment. Without references there is nothing to cut
    by, so each document becomes one segment, for every system.
    """
    groups = members(ids)
    count = sum(map(len, groups))
    whole = [name for name, lines in systems.items() if len(lines) == len(groups) < count]
    if not whole:
        return LinedUp(dict(systems))
    guides = [next(filter(str.strip, listed), "") for listed in references]
    outcome = (
        "is cut to the reference's segments by least edit distance"
        if any(guides)
        else "there is no reference to cut it by, so each document is scored as one segment"
    )
    for name in whole:
        log.warning("%s has one line a document, and %s.", name, outcome)
    if not any(guides):
        texts = LinedUp({}, groups).texts
        joined = {name: lines if name in whole else texts(lines) for name, lines in systems.items()}
        return LinedUp(joined, groups)

    from mtgauge.formats.resegment import cut

    lined_up = dict(systems)
    for name in whole:
        lined_up[name] = segments = [""] * count
        for number, (text, group) in enumerate(zip(systems[name], groups, strict=True), 1):
            guide = [guides[index] for index in group]
            # A segment refuses text past the limit, which bounds the quadratic work of a cut.
            Segment(text, join(guide), place=f"Document {number} of {name}")
            for index, piece in zip(group, cut(text, guide), strict=True):
                segments[index] = piece
    return LinedUp(lined_up)
