"""`file:PATH`: a system's existing output."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

from mtgauge.checks.failures import is_blank
from mtgauge.formats.lines import check_beside, plain_lines
from mtgauge.formats.text import InputFile
from mtgauge.translators.protocol import Source, Translation


class Existing:
    """Line n of the file translates segment n of an input that has `count`."""

    def __init__(self, name: str, file: InputFile, count: int) -> None:
        self._name, self._file = name, file
        check_beside(file, count, "the input")

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        lines, read = chain(plain_lines(self._file), repeat("")), 0
        for source in sources:
            line, read = next(islice(lines, source.number - read, None)), source.number + 1
            if is_blank(line):
                yield Translation(None, self._name, f"{self._file.name} line {read} is empty.")
            else:
                yield Translation(line, self._name)
