"""Line-aligned text files: line n of each belongs to segment n."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from mtgauge.core.documents import members
from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import MAX_CHARACTERS, Role, Segment
from mtgauge.core.tabular import unique
from mtgauge.core.text import counted
from mtgauge.formats.inputs import Input, Survey, Surveyed
from mtgauge.formats.resegment import line_up
from mtgauge.formats.text import InputFile


@dataclass(frozen=True)
class HeldLines:
    """Lines in memory stand in for a file whose documents have been cut or joined."""

    name: str
    texts: Sequence[str]

    def lines(self) -> Iterator[str]:
        return (f"{text}\n" for text in self.texts)


Lines = InputFile | HeldLines


def read_lines(
    source: Lines | None = None,
    translations: Sequence[Lines] = (),
    references: Sequence[Lines] = (),
    documents: Lines | None = None,
    pair: Pair | None = None,
) -> Input:
    """Check that the files are aligned. Each system's segments follow those of the last.

    With `documents`, a translation may instead have one line a document.
    """
    files = {
        "document": documents,
        "source": source,
        "translation": next(iter(translations), None),
        **dict(zip(reference_columns(len(references)), references, strict=True)),
    }
    given = {name: file for name, file in files.items() if file}
    try:
        count = aligned_count([*given.values(), *translations[1:]])
    except InputError:
        if not (documents and translations) or isinstance(documents, HeldLines):
            raise
        return _read_documents(source, translations, references, documents, pair)
    several = len(translations) > 1

    def read() -> Iterator[Segment]:
        for system in [{**given, "translation": file} for file in translations] or [given]:
            name = (system.get("translation") or source or next(iter(system.values()))).name
            unit = "segment" if isinstance(documents, HeldLines) else "line"
            rows = zip(*map(plain_lines, system.values()), strict=False)
            for number, row in enumerate(islice(rows, count), 1):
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

    roles: tuple[Role, ...] = ("source", "translation", "reference", "document")
    return Input(
        name=(translations[0] if translations else source or next(iter(given.values()))).name,
        count=count * max(1, len(translations)),
        columns=("system", *given) if several else tuple(given),
        roles=frozenset(role for role in roles if role in given),
        # Where the pair is named, the first segment tells all that a survey asks.
        read=Surveyed(read, Survey(islice(read(), 1))) if pair else read,
    )


def _read_documents(
    source: Lines | None,
    translations: Sequence[Lines],
    references: Sequence[Lines],
    documents: Lines,
    pair: Pair | None,
) -> Input:
    """Do as `read_lines`, where some translations have one line a document."""
    count = aligned_count([file for file in (documents, source, *references) if file])
    ids = [line.strip() for line in aligned_lines(documents, count)]
    outputs = {file.name: output_lines(file, count, ids) for file in translations}
    by_segment = zip(*(aligned_lines(file, count) for file in references), strict=True)
    lined_up = line_up(outputs, ids, list(by_segment))

    def held(file: Lines) -> HeldLines:
        return HeldLines(file.name, lined_up.texts(aligned_lines(file, count)))

    return read_lines(
        held(source) if source else None,
        [HeldLines(file.name, lined_up.systems[file.name]) for file in translations],
        list(map(held, references)),
        HeldLines(documents.name, lined_up.labels(ids)),
        pair,
    )


def plain_lines(file: Lines) -> Iterator[str]:
    """Yield each line without its ending. A CR inside one becomes a space."""
    return (line.rstrip("\r\n").replace("\r", " ") for line in file.lines())


def as_line(text: str) -> str:
    """Return the text as one line of a line-aligned file, with a space for each break in it."""
    return " ".join(text.splitlines()) + "\n"


def aligned_count(files: Sequence[Lines]) -> int:
    """Count the files' segments. Lines at the end that are blank in all are none."""
    sizes = [_measure(file) for file in files]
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
    lines, filled = _measure(file)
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
    lines, filled = _measure(file)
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


def _measure(file: Lines) -> tuple[int, int]:
    """Return the number of lines, and the number of the last one that holds text."""
    number = filled = 0
    for number, line in enumerate(file.lines(), 1):
        if len(line) > MAX_CHARACTERS:
            Segment(line.rstrip("\r\n"), place=f"{file.name} line {number}")  # Refuses it.
        if not line.isspace():
            filled = number
    return number, filled
