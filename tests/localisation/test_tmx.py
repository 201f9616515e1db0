import gzip

import pytest
import sacrebleu
from lxml import etree

import mtgauge
from mtgauge import InputError
from tests.localisation.documents import annotate, fill, rows, scored, tmx


@pytest.mark.parametrize("name", ["memory.tmx", "memory-utf16.tmx"])
def test_languages_are_chosen_by_tag(cases, cli, name):
    folder = cases / "tmx-language-order"
    ran = cli(
        *("score", folder / name, "-l", "de-en", "-r", folder / "ref.en"),
        *("-m", "chrf", "--format", "jsonl"),
    )
    assert ran.status == 0 and "4 translated, 1 untranslated" in ran.err
    assert (ran.records[2]["translation"], ran.records[2]["chrf"]) == ("", None)
    assert "as TMX, de-DE:en-GB: " in ran.err
    pairs = [(r["translation"], r["reference"]) for r in ran.records if r["chrf"] is not None]
    translations, references = zip(*pairs, strict=True)
    assert round(sacrebleu.corpus_bleu(translations, [references]).score, 4) == 64.5565
    assert round(sacrebleu.corpus_chrf(translations, [references]).score, 4) == 82.0545


@pytest.mark.parametrize(
    ("pair", "message"),
    [(None, "more than one target language. It has de-DE, en-GB, fr-FR"), ("de-es", "has no es")],
)
def test_it_asks_for_the_languages(cases, pair, message):
    with pytest.raises(InputError, match=message):
        mtgauge.read(cases / "tmx-language-order/memory.tmx", pair=pair)


def test_regions(save):
    path = save("a.tmx", tmx([("en-US", "Color"), ("en-GB", "Colour"), ("zh-CN", "颜色")]))
    assert rows(path, pair="en-US:en-GB") == [("Color", "Colour", None)]
    assert rows(path, pair="zh-Hans:en-GB") == [("颜色", "Colour", None)]
    with pytest.raises(InputError, match="more than one kind of en"):
        rows(path, pair="zh-en")
    with pytest.raises(InputError, match="has no zh-TW"):
        rows(path, pair="en-US:zh-TW")
    with pytest.raises(InputError, match="names no source language"):
        rows(save("a.tmx", tmx([("en", "A"), ("de", "B")], source="*all*")))


def test_codes_match_by_their_content_or_their_number(save):
    source = '<ph x="1">\\n</ph>A <bpt i="1" x="2">&lt;a href="en"></bpt>b<ept i="1">&lt;/a></ept>'
    kept = '<ph x="7">\\n</ph>C <bpt i="5" x="2">&lt;a href="de"></bpt>d<ept i="5">&lt;/a></ept>'
    path = save("a.tmx", tmx([("en", source), ("de", kept)], [("en", source), ("de", "C d")]))
    good, bad = scored(path)
    assert good.flags == ()
    assert bad.flags[0].detail == 'The translation lacks \\n, <a href="en">, </a>.'


def test_properties_go_to_the_unit_or_with_more_languages_to_the_variant(save):
    path = save("a.tmx", tmx([("en", "A"), ("de", "B")], [("en", "C"), ("de", "D"), ("fr", "E")]))
    annotate(path, pair="en-fr")
    two, three = etree.fromstring(annotate(path, None, "accept", pair="en-de"))[1]
    names = ["x-mtgauge-decision", "x-mtgauge-length"]
    assert [e.get("type") for e in two] == [*names, None, None]
    assert [[p.get("type") for p in v.iter("prop")] for v in three] == [[], names, names[1:]]


def test_properties_are_columns(save, cli):
    units = tmx(*([("en", "a b c"), ("de", text)] for text in ("x", "x y", "x y z")))
    for human in ("10", "20,5", "30"):
        units = units.replace("<tu><tuv", f'<tu><prop type="x-human">{human}</prop><tuv', 1)
    segments = mtgauge.read(save("a.tmx", units), columns=["x-human"])
    assert [segment.fields["x-human"] for segment in segments] == ["10", "20,5", "30"]


def test_filling_adds_a_language(save):
    path = save(
        "a.tmx", tmx([("en", 'A <ph x="1">%s</ph>'), ("de", "B")], [("en", "C"), ("fr", "")])
    )
    assert fill(path, str, pair="en-fr") == (["A <x1/>", "C"], [])
    assert rows(path, pair="en-fr") == [("A", "A", None), ("C", "C", None)]
    assert path.read_text().count('<ph x="1">%s</ph>') == 2


def test_a_packed_file_comes_back_packed(tmp_path):
    path = tmp_path / "a.tmx.gz"
    path.write_bytes(gzip.compress(tmx([("en", "A"), ("de", "B")]).encode()))
    assert b"x-mtgauge-length" in gzip.decompress(annotate(path))


def test_a_property_called_system_does_not_make_two_files_one_system(save):
    text = tmx([("en", "A"), ("de", "B")]).replace("<tu>", '<tu><prop type="system">CMS</prop>')
    paths = [save("a.tmx", text), save("b.tmx", text)]
    fields = [segment.fields for segment in mtgauge.read(translation=paths)]
    assert [(one["system"], one["system_2"]) for one in fields] == [(str(p), "CMS") for p in paths]
