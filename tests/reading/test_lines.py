import gzip

import pytest

import mtgauge
from mtgauge import InputError


def texts(segments):
    return [segment.translation for segment in segments]


def test_a_short_file_is_refused_with_both_counts(cases):
    folder = cases / "line-count-mismatch"
    with pytest.raises(InputError, match=r"hyp-short.en has 3 lines but .*ref.en has 4"):
        mtgauge.read(translation=folder / "hyp-short.en", reference=folder / "ref.en")
    with pytest.raises(InputError, match=r"hyp-empty.en has no segments"):
        mtgauge.read(translation=folder / "hyp-empty.en", reference=folder / "ref.en")


def test_encodings(cases):
    folder = cases / "not-utf8"
    clean = texts(mtgauge.read(translation=cases / "byte-order-mark/hyp.en"))
    assert clean[0].startswith("The ferry")
    assert texts(mtgauge.read(translation=folder / "hyp-utf16.en")) == clean
    with pytest.raises(InputError, match=r"hyp-cp1252.en line 3 .* encoding="):
        mtgauge.read(translation=folder / "hyp-cp1252.en")
    assert texts(mtgauge.read(translation=folder / "hyp-cp1252.en", encoding="cp1252")) == clean
    assert texts(mtgauge.read(translation=folder / "hyp-utf16.en", encoding="cp1252")) == clean


def test_a_named_encoding_holds_where_the_bytes_are_also_utf8(tmp_path):
    (tmp_path / "mt").write_text("学习\n", "gbk")
    assert texts(mtgauge.read(translation=tmp_path / "mt", encoding="gbk")) == ["学习"]


def test_a_bad_byte_far_down_is_placed_exactly(tmp_path):
    (tmp_path / "mt").write_bytes("Zeile mit Ü\n".encode() * 20_000 + b"caf\xe9\n")
    with pytest.raises(InputError, match="line 20001 "):
        mtgauge.read(translation=tmp_path / "mt")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("tail", [0, 1, 3])
def test_only_line_endings_end_a_line(tmp_path, ending, tail):
    lines = ["one\u2028two\x0cthree\x85", "", *(f"line {n}" for n in range(12_000))]
    (tmp_path / "mt.gz").write_bytes(gzip.compress((ending.join(lines) + ending * tail).encode()))
    assert texts(mtgauge.read(translation=tmp_path / "mt.gz")) == lines


def test_a_cut_off_archive_is_refused(tmp_path):
    (tmp_path / "mt.gz").write_bytes(gzip.compress(b"text\n" * 999)[:-12])
    with pytest.raises(InputError, match="damaged gzip"):
        mtgauge.read(translation=tmp_path / "mt.gz")


def test_a_segment_past_the_limit_is_refused(tmp_path):
    (tmp_path / "mt").write_text("fine\n" + "x" * 100_001)
    with pytest.raises(InputError, match=r"line 2 holds 100,001 characters"):
        mtgauge.read(translation=tmp_path / "mt")


def test_names_give_the_pair_only_where_the_text_agrees(cases, tmp_path):
    folder = cases / "copied-or-wrong-language"
    (tmp_path / "out.mt").write_bytes((folder / "hyp.en").read_bytes())
    for translation, pair in ((folder / "hyp.en", ("de", "en")), (tmp_path / "out.mt", None)):
        segments = mtgauge.read(source=folder / "src.de", translation=translation)
        assert next(iter(segments)).pair == pair


def test_several_systems_follow_each_other(cases):
    folder = cases / "identical-systems"
    segments = mtgauge.read(translation=[folder / "a.en", folder / "c.en"])
    assert [segment.fields["system"][-4:] for segment in segments] == ["a.en"] * 4 + ["c.en"] * 4


def test_sources_with_ids_are_named_by_the_sources(tmp_path):
    for name in ("src", "ids"):
        (tmp_path / name).write_text("a\n")
    segments = mtgauge.read(source=tmp_path / "src", documents=tmp_path / "ids", needs=["source"])
    assert segments.name.endswith("src") and next(iter(segments)).place.endswith("src line 1")
