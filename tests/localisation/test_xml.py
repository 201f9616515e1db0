import random
import socket
import tracemalloc

import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.formats import xml
from mtgauge.formats.text import InputFile
from tests.localisation.documents import annotate, rows, tmx, unit1, xliff1

MEMORY = tmx([("en", "Ferry"), ("de", "Fähre")])


def test_nothing_outside_the_file_is_loaded(save):
    secret = save("secret.txt", "SECRET")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/tmx14.dtd"
        path = save("a.tmx", f'<!DOCTYPE tmx SYSTEM "{address}">{MEMORY}')
        assert rows(path) == [("Ferry", "Fähre", None)]
        for place in (address, secret.as_uri()):
            doctype = f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{place}">]>'
            with pytest.raises(InputError, match="'e' is external"):
                rows(save("a.tmx", doctype + MEMORY.replace("Ferry", "&e;")))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_plain_entity_is_read_and_kept(save):
    path = save("a.tmx", '<!DOCTYPE tmx [<!ENTITY f "Ferry">]>' + MEMORY.replace("Ferry", "&f;"))
    assert rows(path)[0][0] == "Ferry" and b"<seg>&f;</seg>" in annotate(path)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (
            '<!DOCTYPE tmx [<!ENTITY a "a"><!ENTITY b "&a;&a;">]>' + MEMORY,
            "'b' is external, nested",
        ),
        (
            '<!DOCTYPE tmx SYSTEM "t.dtd">' + MEMORY.replace("Ferry", "&nbsp;"),
            "'nbsp' is not defined",
        ),
        (MEMORY.replace("Ferry", "<hi>" * 200 + "</hi>" * 200), "nested more than 100"),
        (MEMORY.replace("Ferry", "R&D"), "line 2, column .* not well-formed"),
        (MEMORY[:-20], "cut short"),
        ('<?xml version="1.0" encoding="rot13"?>' + MEMORY, "unknown encoding"),
        ("<html/>", "is not TMX: it begins with <html>"),
        ("", "it is empty"),
    ],
)
def test_faults_are_named(save, document, message):
    with pytest.raises(InputError, match=message):
        rows(save("a.tmx", document))


def test_an_endless_element_is_refused(save, monkeypatch):
    monkeypatch.setattr(xml, "MAX_ELEMENT", 100_000)
    with pytest.raises(InputError, match="larger than"):
        rows(save("a.tmx", MEMORY.replace("Ferry", "a" * 300_000)))


@pytest.mark.parametrize(
    ("declared", "stored"),
    [("UTF-8", "utf-8-sig"), ("UTF-16", "utf-16"), ("ISO-8859-1", "latin-1"), ("UTF-16", "utf-8")],
)
def test_a_file_goes_back_in_its_own_encoding(save, declared, stored):
    document = xliff1(unit1("Ferry &#x8239;&#xFF15;", "Fähre")).replace("UTF-8", declared)
    path = save("a.xlf", document, stored)
    original, written = path.read_bytes(), annotate(path)
    assert written[:90] == original[:90] and written[-24:] == original[-24:]
    assert rows(path) == [("Ferry 船５", "Fähre", None)]
    assert ("lacks &#65301;" if stored == "latin-1" else "lacks ５") in written.decode(stored)


def test_an_undeclared_encoding_must_be_named(save):
    path = save("a.tmx", MEMORY, "cp1252")
    with pytest.raises(InputError, match="line 2 is not UTF-8"):
        rows(path)
    assert rows(path, encoding="cp1252")[0][1] == "Fähre"


def test_the_pieces_are_the_file_wherever_its_blocks_end(save):
    chance = random.Random(3)
    between = [
        "<!-- <tu> -->",
        "<?pi a>b?>",
        "\r\n",
        "<tu/>",
        "<tu a='>'>é</tu >",
        "<![CDATA[<tu>]]>",
    ]
    document = f"<tmx>{''.join(chance.choices([*between, '<b/>', '船&amp;'], k=400))}</tmx>\n"
    text = xml.xml_text(InputFile(save("a.tmx", document)))
    data = document.encode()
    for size in (1, 3, 7, 64):
        text.blocks = lambda size=size: (data[at : at + size] for at in range(0, len(data), size))
        pieces = xml.scan(text, ["tu"])
        assert b"".join(p if isinstance(p, bytes) else p.raw for p in pieces) == data


def test_memory_does_not_grow_with_the_file(save):
    def peak(units):
        path = save("a.tmx", tmx(*[[("en", "Ferry " * 100), ("de", "Fähre")]] * units))
        tracemalloc.start()
        assert len(mtgauge.read(path)) == units
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(4000) < 1.5 * peak(400)
