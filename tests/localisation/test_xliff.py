import random

import pytest
from lxml import etree

import mtgauge
from mtgauge import InputError
from tests.localisation.documents import annotate, fill, rows, scored, unit1, unit2, xliff1, xliff2

SEGMENTED = """<trans-unit id="1"><source>One. Two.</source>
<seg-source><g id="1"><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></g></seg-source>
{}</trans-unit>"""  # noqa: E501
BOTH = """<target><g id="1"><mrk mtype="seg" mid="2">Zwei.</mrk> <mrk mtype="seg" mid="1">Eins.</mrk></g></target>"""  # noqa: E501
TRADOS = 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"'


def details(path):
    return [[flag.detail for flag in result.flags] for result in scored(path)]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('A <g id="1">bold</g> word', "A bold word"),
        ('caf<bpt id="1">&lt;i></bpt>é<ept id="1">&lt;/i></ept>s', "cafés"),
        ('First<x id="1" ctype="lb"/>second', "First second"),
        ('今日<x id="1"/>明日', "今日明日"),
        ('Hello <ph id="1">{name}<sub>flow</sub></ph>!', "Hello !"),
        ("\n  wrapped\n  text\n", "wrapped text"),
        ("<![CDATA[a < b]]> <!-- c -->&#x1F6A2;", "a < b 🚢"),
        ('A <mrk mtype="term">term</mrk> and <mrk mtype="protected">ACME</mrk>', "A term and ACME"),
    ],
)
def test_codes_are_not_text(save, content, text):
    assert rows(save("a.xlf", xliff1(unit1(content, content)))) == [(text, text, None)]


def test_white_space_is_kept_where_the_file_asks(save):
    path = save("a.xlf", xliff1(unit1("a\n b", "c  d", 'xml:space="preserve"')))
    assert rows(path) == [("a\n b", "c  d", None)]


def test_segments_pair_up_by_their_ids(save):
    path = save("a.xlf", xliff1(SEGMENTED.format(BOTH)))
    assert rows(path) == [("One.", "Eins.", None), ("Two.", "Zwei.", None)]
    path = save("a.xlf", xliff1(SEGMENTED.format("<target>Eins, zwei.</target>")))
    assert rows(path) == [("One. Two.", "Eins, zwei.", None)]


def test_locks_are_inherited_and_a_copied_source_is_untranslated(save):
    body = f"""<group translate="no">{unit1("A", "a")}{unit1("B", "b", 'translate="yes"')}</group>
        {unit1("Copy", "Copy", state=' state="needs-translation"')}{unit1('<x id="1"/>')}"""
    results = scored(save("a.xlf", xliff1(body)))
    assert [r.segment.skipped for r in results] == ["locked", None, "untranslated"]
    assert results[0].scores["length"].reason == "The segment is locked."
    assert not any(r.flags or r.scores["length"].failed for r in results)


def test_each_file_has_its_own_languages(save):
    second = '</body></file><file original="b" source-language="EN_us" target-language="fr"><body>'
    path = save("a.xlf", xliff1(unit1("A", "a") + second + unit1("B", "b")))
    assert [(str(s.pair), s.document) for s in mtgauge.read(path)] == [
        ("en-de", "a.txt"),
        ("en-US:fr", "b"),
    ]
    with pytest.raises(InputError, match="says that it is en-US:fr, not en-de"):
        mtgauge.read(path, pair="en-de")


@pytest.mark.parametrize(
    ("target", "detail"),
    [
        ('<pc id="1">Ja</pc><ph id="2"/>', None),
        ('<ph id="2"/><sc id="1"/>Ja<ec startRef="1"/>', None),
        ('<pc id="1">Ja</pc>', "The translation lacks {n}."),
        ('<pc id="1">Ja</pc><ph id="2"/><ph id="3"/>', "The translation adds <ph 3>."),
        ('<ec startRef="1"/>Ja<sc id="1"/><ph id="2"/>', "adds <ec 1> before its start."),
    ],
)
def test_lost_and_added_codes(save, target, detail):
    (found,) = details(
        save("a.xlf", xliff2(unit2('<pc id="1">Yes</pc><ph id="2" disp="{n}"/>', target)))
    )
    assert found == [] if detail is None else found[0].endswith(detail)


def test_a_code_may_move_within_its_unit(save):
    body = """<unit id="1"><segment><source>A<ph id="1"/></source><target>B</target></segment>
        <segment><source>C</source><target>D<ph id="1"/></target></segment></unit>"""
    assert details(save("a.xlf", xliff2(body))) == [[], []]


def test_a_code_around_the_segments_counts_too(save):
    target = BOTH.replace('<g id="1">', "").replace("</g>", "")
    path = save("a.xlf", xliff1(SEGMENTED.format(target)))
    assert details(path) == [["The translation lacks <g 1>, </g 1>."], []]


def test_a_target_is_signed_off_only_if_all_its_segments_are(save):
    path = save("a.xlf", xliff1(SEGMENTED.format(BOTH + "<x:own xmlns:x='urn:x'/>")))
    assert b'state="signed-off"' in annotate(path, None, "accept")
    assert b'state="signed-off"' in annotate(path)
    unit = etree.fromstring(annotate(path, None, ["accept", "review"])).find(".//{*}trans-unit")
    assert unit[2].get("state") == "needs-review-translation"
    assert [note.text for note in unit[3:5]] == [
        "segment: 1 | decision: accept | length: 5.00",
        "segment: 2 | decision: review | length: 5.00",
    ]
    assert unit[5].tag == "{urn:x}own"


@pytest.mark.parametrize(
    "document",
    [
        xliff1(unit1("A", "a", state=' state="signed-off"')),
        xliff1(unit1("A", "a", 'approved="yes"', ' state="translated"')),
        xliff2(unit2("A", "a", ' state="reviewed"')),
    ],
)
def test_a_reviewers_state_stays(save, document):
    path = save("a.xlf", document)
    state = etree.parse(path).xpath("//@state")
    for decision in ("accept", "review"):
        written = annotate(path, None, decision)
        assert etree.fromstring(written).xpath("//@state") == state
        assert f"decision: {decision}".encode() in written


def test_xliff_2_notes_stand_where_the_schema_wants_them(save):
    body = """<unit id="1"><m:x xmlns:m="urn:m"/><originalData/><segment><source>A</source>
        <target>a</target></segment></unit><unit id="2"><notes><note>Theirs</note></notes>
        <segment state="initial"><source>B</source><target>b</target></segment></unit>"""
    path = save("a.xlf", xliff2(body))
    annotate(path, None, "accept")
    first, second = etree.fromstring(annotate(path, None, ["accept", "review"]))[0]
    assert [etree.QName(e).localname for e in first] == ["x", "notes", "originalData", "segment"]
    assert dict(first[3].attrib) == {"state": "reviewed", "subState": "mtgauge:accept"}
    assert dict(second[1].attrib) == {"state": "translated", "subState": "mtgauge:review"}
    assert [note.get("category") for note in second[0]] == [None, "mtgauge"]
    assert [s.fields["note"] for s in mtgauge.read(path)] == ["", "Theirs"]


def test_trados(save):
    marks = "".join(f'<mrk mtype="seg" mid="{n}">{{}}</mrk>' for n in ("1", "2_x0020_a", "3", "4"))
    deleted = 'Gut<mrk mtype="x-sdl-deleted">er</mrk>'
    target = marks.format(deleted, "Falsch", "Fest", "").replace('"4"></mrk>', '"4"/>')
    body = f"""<trans-unit id="u"><source>GoodBadFixedNew</source>
        <seg-source>{marks.format("Good", "Bad", "Fixed", "New")}</seg-source>
        <target>{target}</target>
        <sdl:seg-defs><sdl:seg id="1" conf="Draft"/><sdl:seg id="2 a" conf="Translated"/>
        <sdl:seg id="3" locked="true"/><sdl:seg id="4"/></sdl:seg-defs></trans-unit>"""
    path = save("a.sdlxliff", xliff1(body, TRADOS))
    assert [row[1:] for row in rows(path)] == [
        *[("Gut", None), ("Falsch", None)],
        *[("Fest", "locked"), ("", "untranslated")],
    ]
    annotate(path, None, ["accept", "review", "review", "review"])
    assert fill(path) == (["New"], [])
    tree = etree.parse(path)
    states = [seg.get("conf") for seg in tree.iter("{*}seg")]
    assert states == ["Translated", "Draft", None, "Draft"]
    assert (rows(path)[3][1], tree.xpath("//@state")) == ("nEW", [])


def test_memoq(save):
    body = unit1("A", "a", 'mq:status="MachineTranslated"')
    body += unit1("B", "b", 'mq:status="Proofread"') + unit1("C", "c", 'mq:locked="locked"')
    path = save("a.mqxliff", xliff1(body, 'xmlns:mq="MQXliff"'))
    assert [row[2] for row in rows(path)] == [None, None, "locked"]
    states = etree.fromstring(annotate(path, None, "accept")).xpath("//@*[local-name()='status']")
    assert states == ["ManuallyConfirmed", "Proofread"]


def test_phrase(save):
    source = "{1&gt;Save&lt;1} it{2}"
    body = unit1(source, "Speichern{2}", 'm:confirmed="1"') + unit1(source, "", 'm:confirmed="0"')
    body += unit1("C", "c", 'm:locked="true"')
    path = save("a.mxliff", xliff1(body, 'xmlns:m="http://www.memsource.com/mxlf/2.0"'))
    assert rows(path)[0] == ("Save it", "Speichern", None)
    assert details(path) == [["The translation lacks {1>, <1}."], [], []]
    assert b'm:confirmed="1"' not in annotate(path, None, "review")
    assert fill(path, str) == (["<g1>Save</g1> it<x2/>"], [])
    assert path.read_text().count(source) == 3


def test_filling_follows_the_segmentation_and_names_the_language(save):
    path = save("a.xlf", xliff1(SEGMENTED.format(""), languages='source-language="en"'))
    fill(path, {"One.": "Eins & <so>"}.get, pair="en-de")
    assert rows(path) == [("One.", "Eins & <so>", None), ("Two.", "", "untranslated")]
    assert fill(path) == (["Two."], [])
    target = etree.parse(path).find(".//{*}target")
    assert target.get("state") == "needs-review-translation"
    assert [mark.text for mark in target[0]] == ["Eins & <so>", "tWO."]
    assert str(next(iter(mtgauge.read(path))).pair) == "en-de"


@pytest.mark.parametrize(
    ("translation", "fault"),
    [
        ("<g1>a</g1> <g2>b</g2>", "lacks <x3/>"),
        ("<g1>a</g1><g2>b</g2><x3/><x3/>", "adds <x3/>"),
        ("<g1>a<g2></g1>b</g2><x3/>", "wrong order"),
    ],
)
def test_a_translation_with_broken_codes_is_left_out(save, translation, fault):
    document = xliff2(unit2('<pc id="a">A</pc> <pc id="b">B</pc><ph id="c"/>'))
    path = save("a.xlf", document)
    (message,) = fill(path, lambda _: translation)[1]
    assert fault in message and "line 3" in message
    assert path.read_text() == document


def random_content(chance, ids, depth=0):
    pieces = []
    for _ in range(chance.randint(1, 4)):
        n, word = next(ids), chance.choice(["ab ", "é&amp;", "&lt;x1/&gt;", "船", " c"])
        inner = random_content(chance, ids, depth + 1) if depth < 2 else word
        pieces += chance.choice(
            [
                [word],
                [f'<x id="{n}"/>'],
                [f"<g id='{n}' ctype='a>b'>{inner}</g>"],
                [f'<bpt id="{n}">[b]</bpt>{inner}<ept id="{n}">[/b]</ept>'],
                [f'<bx id="{n}"/><g id="g{n}">{word}<ex id="{n}"/></g>'],
            ]
        )
    return "".join(pieces)


def test_any_source_given_back_unchanged_is_the_same_xml(save):
    chance, ids = random.Random(1), iter(range(10**6))
    units = (unit1(random_content(chance, ids), None, 'xml:space="preserve"') for _ in range(150))
    path = save("a.xlf", xliff1("\n".join(units)))
    assert fill(path, str)[1] == []
    for source, target in etree.parse(path).iter("{*}trans-unit"):
        assert source.text == target.text
        assert [etree.tostring(e) for e in source] == [etree.tostring(e) for e in target]


def test_a_rejected_target_is_not_signed_off(save):
    state = ' state="needs-review-translation" state-qualifier="rejected-inaccurate"'
    path = save("a.xlf", xliff1(unit1("A", "a", state=state)))
    assert state.encode() in annotate(path, None, "accept")


def test_codes_repeat_in_as_many_plural_branches_as_a_language_has(save):
    def plural(*branches, code='<x id="INTERPOLATION"/>'):
        return f"{{VAR_PLURAL, plural, {' '.join(f'{b} {{{code} min}}' for b in branches)}}}"

    targets = plural("one", "few", "many", "other"), plural("other"), plural("other", code="")
    path = save("a.xlf", xliff1("".join(unit1(plural("one", "other"), t) for t in targets)))
    assert ["tag" in flags for flags in scored(path).flags] == [False, False, True]


def test_filling_keeps_line_breaks_that_are_not_layout(save):
    path = save("a.xlf", xliff1(unit1("Dear guest,\n\nwelcome\n    aboard")))
    assert fill(path, str) == (["Dear guest,\n\nwelcome aboard"], [])
    assert etree.parse(path).findtext(".//{*}target") == "Dear guest,\n\nwelcome aboard"


@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be"])
def test_utf16_without_a_mark_must_be_named(save, encoding):
    path = save("a.xlf", xliff1(unit1("A", "a")).replace("UTF-8", "UTF-16"), encoding)
    with pytest.raises(InputError, match="UTF-16 with no byte-order mark"):
        rows(path)
    assert "length: 1.00" in annotate(path, encoding=encoding).decode(encoding)


def test_a_reference_file_may_end_in_the_blank_line_of_an_untranslated_segment(save):
    path = save("a.xlf", xliff1(unit1("A") + unit1("B", "b") + unit1("C")))
    segments = mtgauge.read(path, reference=save("ref.de", "\nbe\n\n"))
    assert [segment.references for segment in segments] == [("",), ("be",), ("",)]


def test_a_unit_just_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr("mtgauge.formats.xml.MAX_ELEMENT", len(unit1("A", "a")))
    assert len(rows(save("a.xlf", xliff1(unit1("A", "a"))))) == 1
    with pytest.raises(InputError, match="an element is larger"):
        rows(save("a.xlf", xliff1(unit1("A", "ab"))))
