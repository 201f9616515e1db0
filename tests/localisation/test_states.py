"""What a file says of its units beyond their text: states, keys, flags and limits."""

import pytest
from lxml import etree

import mtgauge
from mtgauge.formats.bilingual.parallel import with_references
from mtgauge.formats.inputs import Filling
from tests.localisation.documents import (
    annotate,
    fill,
    msgfmt,
    po,
    rows,
    scored,
    tmx,
    unit1,
    unit2,
    xliff1,
    xliff2,
)

PROSE = "Bicycles travel free on weekdays."
TRADOS = 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"'
PHRASE = 'xmlns:m="http://www.memsource.com/mxlf/2.0" m:level="2"'
DONE = unit1("Help", "Hilfe")


def flags(path):
    return [[flag.name for flag in result.flags] for result in scored(path)]


def trados(target, attributes=""):
    marked = '<mrk mtype="seg" mid="1">{}</mrk>'.format
    return xliff1(
        f'<trans-unit id="1"><source>{PROSE}</source><seg-source>{marked(PROSE)}</seg-source>'
        f'<target>{marked(target)}</target><sdl:seg-defs><sdl:seg id="1" {attributes}/>'
        "</sdl:seg-defs></trans-unit>",
        TRADOS,
    )


@pytest.mark.parametrize(
    "text",
    [
        xliff2(unit2(PROSE, PROSE)),
        xliff1(unit1(PROSE, PROSE, 'mq:status="NotStarted"'), 'xmlns:mq="MQXliff"'),
        trados(PROSE),
    ],
)
def test_a_copy_is_untranslated_where_its_tool_says_so(save, text):
    path = save("a.xlf", text)
    assert rows(path) == [(PROSE, PROSE, "untranslated")]
    assert fill(path) == ([PROSE], [])
    assert rows(path) == [(PROSE, PROSE.swapcase(), None)]


def test_a_confirmed_copy_stays_and_an_unconfirmed_translation_is_unread(save):
    assert fill(save("a.xlf", trados(PROSE, 'conf="Translated"')))[0] == []
    for text in (trados("Räder"), xliff2(unit2(PROSE, "Räder"))):
        assert all(segment.unseen for segment in mtgauge.read(save("a.xlf", text)))


def test_phrase_s_confirmations_count_against_the_job_s_level(save):
    units = "".join(unit1("Help", "Hilfe", f'm:confirmed="{step}"') for step in "0123")
    path = save("a.mxliff", xliff1(units, PHRASE))
    assert [s.unseen for s in mtgauge.read(path)] == ["waiting", "waiting", None, None]
    for decision, expected in [("review", "0103"), ("accept", "2223")]:
        written = etree.fromstring(annotate(path, path.with_name("b.mxliff"), decision))
        assert "".join(written.xpath("//@*[local-name() = 'confirmed']")) == expected


@pytest.mark.parametrize(
    ("name", "text", "asked"),
    [
        ("a.xlf", xliff1(unit1("Hours", "Hours") + unit1(PROSE, PROSE)), ["Hours", PROSE]),
        ("a.xlf", xliff1(DONE + unit1("OK", "OK") + unit1(PROSE, PROSE)), [PROSE]),
        ("a.xlf", xliff1(unit1(PROSE, PROSE, 'approved="yes"')), []),
        ("a.xlf", xliff1(unit1(PROSE, PROSE, state=' state="translated"')), []),
        ("a.po", po('msgid "Hours"\nmsgstr "Hours"'), ["Hours"]),
        ("a.po", po('msgid "OK"\nmsgstr "OK"\n\nmsgid "Help"\nmsgstr "Hilfe"'), []),
        ("a.tmx", tmx([("en", "Hours"), ("de", "Hours")]), ["Hours"]),
        ("a.tmx", tmx([("en", PROSE), ("en-GB", PROSE)]).replace('"en"', '"en-US"'), []),
    ],
)
def test_copies_with_no_state_are_translated_once_and_still_scored(save, name, text, asked):
    path = save(name, text)
    assert not any(skipped for _, _, skipped in rows(path))
    assert fill(path) == (asked, [])
    assert fill(path)[0] == []


def test_an_outdated_target_is_translated_again_and_kept(save):
    path = save("a.xlf", xliff1(unit1("Print", "Löschen", state=' state="needs-translation"')))
    assert rows(path) == [("Print", "Löschen", None)]
    assert fill(path) == (["Print"], [])
    assert rows(path) == [("Print", "pRINT", None)]
    assert '"previous-version"><target>Löschen</target></alt-trans>' in path.read_text()
    assert fill(path)[0] == []


def test_message_keys_are_not_scored_or_translated(save, caplog):
    keys = {"basket.empty": "Der Korb ist leer.", "LOGIN_HELLO": "Hallo, %name%!", "save": "Los"}
    units = [unit1(key, text, f'resname="{key}"') for key, text in keys.items()]
    path = save("a.xlf", xliff1("".join([*units, unit1("footer.legal")])))
    assert [(r.score, r.flags, r.segment.skipped) for r in scored(path)] == [
        (None, (), "keyed")
    ] * 4
    assert "message keys in place of source text" in caplog.text
    assert fill(path)[0] == []
    named = unit1("Save", "Sichern", 'resname="Save"') + unit1("new.txt", "neu.txt")
    mixed = save("b.xlf", xliff1(units[0] + named + DONE))
    assert [skipped for _, _, skipped in rows(mixed)] == ["keyed", None, None, None]


def test_keys_can_be_scored_against_references(save):
    path = save("a.xlf", xliff1(unit1("basket.empty", "Leer", 'resname="basket.empty"')))
    segments = with_references(mtgauge.read(path), [mtgauge.read(path)])
    assert mtgauge.score(segments, metrics=["chrf"], cache=False)[0].score == 100


@pytest.mark.parametrize(
    ("locale", "tag"), [("ca@valencia", "ca-valencia"), ("sr@latin", "sr-Latn")]
)
def test_a_locale_s_modifier_is_read_and_written(save, locale, tag):
    text = po('msgid "Open"\nmsgstr ""')
    (segment,) = mtgauge.read(save("a.po", text.replace(": de", f": {locale}")))
    assert segment.pair.target == tag
    fill(template := save("a.pot", text.replace(": de", ": ")), pair=f"en:{tag}")
    assert f"Language: {locale}\\n" in template.read_text()


def test_flags_after_an_equals_sign_are_read(save):
    path = save("a.po", po('#= fuzzy, c-format\nmsgid "%d left"\nmsgstr "übrig"'))
    assert rows(path) == [("%d left", "übrig", "fuzzy")]
    assert b"#= c-format\n" in annotate(path, decisions="accept", fuzzy=True)
    assert [segment.formats for segment in mtgauge.read(path)] == [("c",)]


def test_a_po_entry_s_forms_and_flags(save):
    body = (
        '#: a.c:12\n#: b.c:3\nmsgid "%d letter"\nmsgid_plural "%d letters"\n'
        'msgstr[0] "%d письмо"\nmsgstr[1] "%d письма"\n\n'
        '#, max-length:8\nmsgid "Settings"\nmsgstr "Настройки программы"\n\n'
        '#, read-only\nmsgid "Acme"\nmsgstr ""\n\n'
        f'#, ignore-same\nmsgid "{PROSE}"\nmsgstr "{PROSE}"\n\n'
        'msgid "translator-credits"\nmsgstr "Иван <ivan@example.org>, 2024"'
    )
    path = save("a.po", po(body, "ru"))
    assert flags(path) == [["plural"], ["plural"], ["max-length"], [], [], []]
    assert [result.left_alone for result in scored(path)] == [False] * 3 + [True] * 3
    assert scored(path)[0].segment.fields["location"] == "a.c:12 b.c:3"
    assert fill(path)[0] == []


@pytest.mark.parametrize(
    ("language", "name", "expected"),
    [
        *(("ar", f"%lld boxes|==|plural.{form}", []) for form in ("zero", "one", "two")),
        ("ar", "%lld boxes|==|plural.few", ["placeholder"]),
        ("de", "/boxes:dict/n:dict/one:dict/:string", []),
        ("de", "boxes|==|substitutions.n.plural.zero", []),
        ("ru", "%lld boxes|==|plural.one", ["placeholder"]),
        ("de", "boxes", ["placeholder"]),
    ],
)
def test_xcode_s_plural_forms_may_spell_out_a_count(save, language, name, expected):
    unit = unit1("%lld boxes", "x").replace('id="1"', f'id="{name}"')
    text = xliff1(unit, languages=f'source-language="en" target-language="{language}"')
    assert flags(save("a.xlf", text)) == [expected]


@pytest.mark.parametrize(
    ("attributes", "fits"),
    [
        ('maxwidth="6" size-unit="char"', True),
        ('maxwidth="5" size-unit="char"', False),
        ('maxwidth="5"', False),
        ('maxwidth="5" size-unit="em"', True),
        ('maxbytes="6"', False),
        ('maxwidth="wide"', True),
    ],
)
def test_a_length_limit_holds_on_a_unit_or_its_group(save, attributes, fits):
    grouped = f"<group {attributes}>{unit1('Open', 'Öffnen')}</group>"
    path = save("a.xlf", xliff1(unit1("Open", "Öffnen", attributes) + grouped))
    assert flags(path) == [[] if fits else ["max-length"]] * 2


def test_the_segments_of_a_unit_share_its_limit(save):
    segment = "<segment><source>Go.</source><target>Los.</target></segment>"
    module = 'xmlns:slr="urn:oasis:names:tc:xliff:sizerestriction:2.0"'
    unit = f'<unit id="1" {module} slr:sizeRestriction="1,6">{segment * 2}</unit>'
    assert flags(save("a.xlf", xliff2(unit))) == [[], ["max-length"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xlf", xliff1(unit1("Open"))),
        ("a.xlf", xliff1(unit1("Open", ""))),
        ("a.xlf", xliff2(unit2("Open"))),
        ("a.tmx", tmx([("en", "Open"), ("de", "")])),
        ("a.tmx", tmx([("en", "Open")])),
        ("a.po", po('msgid "Open"\nmsgstr ""')),
    ],
)
def test_a_doubtful_filling_is_marked(save, name, text):
    path = save(name, text)
    filling = Filling("Öffnen", ("Fuzzy match\nof 82.5% <&>",), 82.5)
    native = mtgauge.read(path, needs=("source",), pair="en-de").localisation
    path.write_bytes(b"".join(native.fill([filling], [])))
    (segment,) = mtgauge.read(path)
    assert (segment.translation, segment.unseen) == ("Öffnen", "waiting")
    assert "Fuzzy match of 82.5%" in path.read_text()
    assert name != "a.po" or msgfmt(path)
    annotate(path)
    assert [segment.unseen for segment in mtgauge.read(path)] == ["waiting"]


def test_a_surplus_plural_form_does_no_harm(save):
    forms = "".join(f'msgstr[{form}] "%d PDF"\n' for form in range(3))
    path = save("a.po", po(f'msgid "%d file"\nmsgid_plural "%d files"\n{forms}'))
    assert flags(path) == [[]] * 3
