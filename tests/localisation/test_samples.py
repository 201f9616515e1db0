"""Files from other projects' test suites."""

import re

import pytest
from lxml import etree

import mtgauge
from tests.localisation.documents import annotate, fill, msgfmt, rows, scored

# Translated, untranslated, locked and fuzzy segments, and the language pair.
SAMPLES = {
    "xliff12/Manual-12-AltTrans.xlf": (2, 4, 1, 0, "en-fr"),
    "xliff12/MultipleSegments.xlf": (2, 0, 0, 0, "de-it"),
    "xliff12/NSTest01.xlf": (0, 1, 1, 0, "en-fr"),
    "xliff12/RB-12-Test02.xlf": (7, 3, 0, 0, "en-fr"),
    "xliff12/example_angular12.xliff": (0, 2, 0, 0, None),
    "xliff12/example_groups12.xliff": (3, 0, 0, 0, "en-US:de-CH"),
    "xliff12/example_native-span12.xliff": (3, 0, 0, 0, "en-US:de-CH"),
    "xliff12/segmented.xlf": (3, 0, 0, 0, "en-de"),
    "xliff20/example_cdata.xliff": (3, 0, 0, 0, "en-US:es-ES"),
    "xliff20/example_generic-span.xliff": (3, 0, 0, 0, "en-US:de-CH"),
    "xliff20/example_groups.xliff": (3, 0, 0, 0, "en-US:de-CH"),
    "xliff20/example_ignorable.xliff": (1, 0, 0, 0, "en-US:ru-RU"),
    "xliff20/example_multi.xliff": (4, 0, 0, 0, "en-US:de-CH"),
    "xliff20/example_native-span-start-end.xliff": (1, 0, 0, 0, "en-US:de-CH"),
    "xliff20/test01.xlf": (2, 3, 0, 0, "en-fr"),
    "tmx/Paragraph_TM.tmx": (7, 0, 0, 0, "en-US:de-DE"),
    "tmx/a_small_test2.tmx": (1, 0, 0, 0, "en-US:fr"),
    "tmx/header_with_prop_and_note.tmx": (1, 0, 0, 0, "en-US:fr"),
    "tmx/html_test.tmx": (11, 0, 0, 0, "en-US:fr-FR"),
    "po/AllCasesTest.po": (6, 4, 0, 4, None),
    "po/msgctxt_notes.po": (2, 0, 0, 0, "en-fr"),
    "po/plurals.po": (0, 2, 0, 0, "en:en-US"),
    "po/test_msgctxt.po": (4, 0, 0, 0, None),
    "po/test_previous_msgid.po": (0, 3, 0, 0, None),
    "po/test_ufeff.po": (1, 0, 0, 0, None),
}
ADDITIONS = re.compile(
    r"""(\r?\n)?[ \t]*(<notes>(<note\ category="mtgauge"[^<]*</note>)+</notes>
    | <note\ (from|category)="mtgauge"[^<]*</note> | <prop\ type="x-mtgauge-[^<]*</prop>)
    | (?<=\n)\#\ mtgauge:.*\n""",
    re.VERBOSE,
)
STATES = re.compile(r' (state|subState)="[^"]*"|#, fuzzy\r?\n|,? fuzzy')


def text_of(data):
    return data.decode("utf-16-le" if data.startswith(b"\xff\xfe") else "latin-1")


@pytest.fixture(params=SAMPLES)
def sample(request, shared):
    return shared / "formats" / request.param


def test_every_sample_is_listed(shared):
    found = (p for kind in ("xliff*", "tmx", "po") for p in (shared / "formats").glob(f"{kind}/*"))
    assert {f"{path.parent.name}/{path.name}" for path in found} == set(SAMPLES)


def test_segments_and_languages(sample):
    *counts, pair = SAMPLES[f"{sample.parent.name}/{sample.name}"]
    segments = list(mtgauge.read(sample))
    states = [segment.skipped for segment in segments]
    assert [states.count(s) for s in (None, "untranslated", "locked", "fuzzy")] == counts
    assert {segment.pair and str(segment.pair) for segment in segments} == {pair}


@pytest.mark.parametrize(
    ("name", "index", "source", "translation"),
    [
        ("xliff12/segmented.xlf", 2, "Segment two.", "Segment zwei."),
        ("xliff12/Manual-12-AltTrans.xlf", 0, "Text text.", ""),
        ("xliff12/Manual-12-AltTrans.xlf", 5, "Text number four", ""),
        ("xliff12/example_native-span12.xliff", 2, "Data Manager", "Daten Manager"),
        ("xliff20/example_cdata.xliff", 1, "validateAndSubmitCdata", "Validate & Submit"),
        ("xliff20/test01.xlf", 0, "Sample segment.", "Exemple de segment."),
        ("tmx/a_small_test2.tmx", 0, "Click to start.", "Cliquez pour commencer."),
        ("po/test_msgctxt.po", 2, "plural", "pluriel"),
    ],
)
def test_text(shared, name, index, source, translation):
    assert rows(shared / "formats" / name)[index][:2] == (source, translation)


def test_only_our_additions_change_and_a_second_run_replaces_them(sample, tmp_path):
    copy, original = tmp_path / sample.name, text_of(sample.read_bytes())
    first = annotate(sample, copy)
    assert ADDITIONS.sub("", text_of(first)) == original
    assert text_of(first).count("mtgauge") >= sum(not row[2] for row in rows(sample))
    assert annotate(copy) == first
    for decision in ("review", "accept", "review"):
        again = annotate(copy, None, decision)
        assert again == annotate(sample, tmp_path / f"fresh{sample.suffix}", decision) or (
            'subState="my:state"' in original  # It went with the state that it belonged to.
        )
        assert STATES.sub("", ADDITIONS.sub("", text_of(again))) == STATES.sub("", original)
        assert rows(copy) == rows(sample)
        check_valid(sample, copy)


def test_filling_leaves_nothing_untranslated_and_no_code_lost(sample, tmp_path):
    copy, before = tmp_path / sample.name, rows(sample)
    pair = None if SAMPLES[f"{sample.parent.name}/{sample.name}"][4] else "en-de"
    assert fill(sample, str, copy, pair=pair)[1] == []
    after = scored(copy)
    for (source, translation, skipped), result in zip(before, after, strict=True):
        filled = skipped == "untranslated"
        assert result.segment.translation == (source if filled else translation)
        assert result.segment.skipped == (None if filled else skipped)
        assert not filled or "tag" not in [flag.name for flag in result.flags]
    check_valid(sample, copy)


def check_valid(original, copy):
    if copy.suffix != ".po":
        assert etree.parse(copy).getroot().tag == etree.parse(original).getroot().tag
        return
    before = copy.with_name("before.po")
    before.write_bytes(original.read_bytes())
    for options in ((), ("--check",)):
        assert msgfmt(copy, *options) or not msgfmt(before, *options)
