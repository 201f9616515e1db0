"""Which segments of a reviewed file a person has read."""

import pytest

import mtgauge
from mtgauge.triaging.labels import reviewed_texts
from tests.localisation.documents import annotate, po, tmx, unit1, unit2, xliff1, xliff2

WAITING, DONE = ' state="needs-review-translation"', ' state="translated"'
MEMOQ = 'xmlns:mq="MQXliff"'


@pytest.fixture
def reviewed(tmp_path):
    """Each "edited" in the document was "raw" before review."""

    def texts(document, decision=None):
        suffix = ".po" if "msgid" in document else ".xml"
        raw, final = tmp_path / f"raw{suffix}", tmp_path / f"final{suffix}"
        raw.write_text(document.replace("edited", "raw").replace('translate="no"', ""))
        final.write_text(document)
        if decision:
            annotate(final, None, decision)
        return reviewed_texts(mtgauge.read(raw, fuzzy=True), final)

    return texts


@pytest.mark.parametrize(
    "document",
    [
        xliff1(unit1("A", "edited", state=DONE) + unit1("B", "b") + unit1("C", "c", "", WAITING)),
        xliff1(unit1("A", "edited") + unit1("B", "b") + unit1("C", "c", 'translate="no"')),
        xliff2(unit2("A", "edited") + unit2("B", "b", DONE) + unit2("C", "c", ' state="initial"')),
        xliff1(
            unit1("A", "edited") + unit1("B", "b") + unit1("C", "c", 'mq:status="PreTranslated"'),
            MEMOQ,
        ),
        po('msgid "A"\nmsgstr "edited"\nmsgid "B"\nmsgstr "b"\n#, fuzzy\nmsgid "C"\nmsgstr "c"'),
    ],
)
def test_a_segment_that_nobody_read_is_no_judgement(reviewed, document, caplog):
    assert reviewed(document) == ["edited", "b", ""]
    assert "1 unchanged segments" in caplog.text


def test_states_count_for_nothing_where_the_tool_keeps_none(reviewed):
    document = xliff1(unit1("A", "edited", state=WAITING) + unit1("B", "b", state=WAITING))
    assert reviewed(document) == ["edited", "b"]


@pytest.mark.parametrize(
    "document",
    [
        xliff1(unit1("A", "a")),
        xliff2(unit2("A", "a")),
        xliff1(unit1("A", "a", 'mq:status="PreTranslated"'), MEMOQ),
        tmx([("en", "A"), ("de", "a")]),
        po('msgid "A"\nmsgstr "a"'),
    ],
)
def test_what_triage_accepted_does_not_vouch_for_itself(reviewed, document):
    with pytest.raises(mtgauge.InputError, match="triage accepted this segment"):
        reviewed(document, "accept")


def test_a_reviewers_own_approval_counts_beside_our_note(reviewed):
    assert reviewed(xliff1(unit1("A", "a", state=' state="final"')), "accept") == ["a"]
