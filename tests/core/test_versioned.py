import pytest

from mtgauge import InputError
from mtgauge.core.versioned import JsonFormat

NOTE = JsonFormat(what="a note", remedy="Write it again.", version=2, name="note")


def test_a_file_of_this_or_an_earlier_version_gives_its_fields(tmp_path):
    NOTE.write(tmp_path / "note.json", {"text": "Grüße"})
    with NOTE.reading(tmp_path / "note.json") as fields:
        assert fields == {"text": "Grüße"}
    assert NOTE.loads('{"format": "note", "version": 1, "a": 1}', "old") == {"a": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": "note", "version": 3}', "format version 3, which a newer mtgauge"),
        (b'{"format": "note", "version": "2"}', "no valid format version. Write it again"),
        (b'{"format": "note", "version": 2}', "damaged: it lacks 'text'"),
        (b'{"format": "other", "version": 2}', "is not a note"),
        (b"[]", "is not a note"),
        (b'{"format": "no', "not valid JSON"),
        (b"\xff\x00\xfe", "not valid JSON"),
    ],
)
def test_any_other_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "note.json").write_bytes(content)
    with pytest.raises(InputError, match=message), NOTE.reading(tmp_path / "note.json") as fields:
        fields["text"]
