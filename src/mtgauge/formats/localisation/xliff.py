"""XLIFF of either generation, whatever its extension."""

from collections.abc import Iterator

from mtgauge.errors import InputError
from mtgauge.formats.columns import Wanted
from mtgauge.formats.inputs import Input
from mtgauge.formats.localisation.languages import file_pair
from mtgauge.formats.localisation.units import Filled, Slot, Unit, read_units
from mtgauge.formats.localisation.xliff1 import TransUnit
from mtgauge.formats.localisation.xliff2 import Unit2
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import XML, Element, scan, xml_text
from mtgauge.formats.xml_edits import Editor
from mtgauge.languages import Pair
from mtgauge.segments import Result

LANGUAGES = {"file": ("source-language", "target-language"), "xliff": ("srcLang", "trgLang")}


def read_xliff(file: InputFile, wanted: Wanted) -> Input:
    text, asked = xml_text(file), wanted.options.languages

    def pieces() -> Iterator[bytes | Unit]:
        source = target = None
        for piece in scan(text, ("trans-unit", "unit")):
            if isinstance(piece, bytes):
                yield piece
            elif piece.tag in ("trans-unit", "unit"):
                if (first := piece.find(".//source")) is None:
                    raise InputError(f"{file.name} line {piece.line}: the unit has no <source>.")
                second = piece.find("target" if piece.tag == "trans-unit" else "segment/target")
                own = None if second is None else second.get(f"{XML}lang")
                pair = file_pair(file.name, source or first.get(f"{XML}lang"), target or own, asked)
                yield (TransUnit if piece.tag == "trans-unit" else Unit2)(piece, pair)
            elif (names := LANGUAGES.get(piece.tag)) and names[0] in piece.attrib:
                source, target = map(piece.get, names)
                yield _Languages(piece, names[1], file_pair(file.name, source, target, asked))
            else:
                yield piece.raw

    return read_units("xliff", text, pieces, wanted)


class _Languages:
    """The start tag that names the languages. A file that gains targets must name theirs."""

    def __init__(self, element: Element, attribute: str, pair: Pair | None) -> None:
        self.slots: list[Slot] = []
        self._element, self._attribute, self._pair = element, attribute, pair

    def annotated(self, results: list[Result | None]) -> bytes:
        return self._element.raw

    def filled(self, translations: list[Filled | None]) -> bytes:
        editor, names = Editor(self._element), LANGUAGES[self._element.tag]
        if self._pair and file_pair("", *map(self._element.get, names), None) is None:
            editor.set(self._element, self._attribute, self._pair.target)
        return editor.result()
