import random

import pytest

import mtgauge
from mtgauge.checks.placeholders import find_placeholders, placeholders
from mtgauge.checks.urls import urls
from mtgauge.segments import Segment
from tests.localisation.documents import Length

ICU = "{n, plural, one {# file} other {# files in {dir}}}"


def check(source, translation):
    segment = Segment(source, translation)
    return [
        f"{flag.name}: {flag.detail}" for rule in (placeholders, urls) if (flag := rule(segment))
    ]


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("%s has %d", "%2$d hat %1$s"),
        ("%(name)s and %(name)s", "zweimal %(name)s"),
        ("100% sure, 50% off", "100%ig sicher, 50%-os"),
        ("%b %-e, %Y", "%d.%m.%Y"),
        ("%.1f MB", "%I.1f م.ب"),
        ("{} of {}", "{1} von {0}"),
        ("{{ user }} {count:n}", "{count:n} {{user}}"),
        (ICU, "{n, plural, one {plik} few {# pliki} many {{n} plików} other {# w {dir}}}"),
        ("{g, select, female {She} other {They}}", "{g, select, female {Sie} other {Man}}"),
        ('<a title="Home">Go</a><br>', '<br/><a title="Start">Los</a>'),
        ("Usage: cp <file name> <unknown>", "Aufruf: cp <Dateiname> <unbekannt>"),
        (ICU.replace("#", "<b>#</b>"), "{n, plural, other {{dir}に<b>#</b>個}}"),
        ("a < b and c > d", "a < b und c > d"),
        ("See https://example.com/a%20d.", "请见https://Example.com/a%20d/。"),
        ("(www.example.com)", "www.example.com-on"),
        ("Mail info@example.com.", "请发邮件至info@example.com联系"),
    ],
)
def test_good_work_passes(source, translation):
    assert check(source, translation) == []


@pytest.mark.parametrize(
    ("source", "translation", "found"),
    [
        ("%d tickets", "Fahrkarten", "placeholder: The translation lacks %d."),
        ("%s has %d", "% s hat %d", "placeholder: The translation lacks %s."),
        ("%s has %d", "%d hat %s", "placeholder: %s, %d stand in another order"),
        ("Hi {name}", "Hallo {Name}", "has {Name} where the source has {name}."),
        ("Hi ${name}", "Hallo {name}", "has {name} where the source has ${name}."),
        ("%d%% done", "%d % fertig", "a bare %"),
        ("{name} wrote on %b %e", "Geschrieben am %e. %b", "lacks {name}."),
        ("Open %1", "Öffnen", "lacks %1."),
        ("Hello", "Hallo %@", "adds %@."),
        (ICU, ICU.replace("other", "andere"), "has andere { where the source has other {."),
        (ICU, ICU.replace("{dir}", "x"), "lacks {dir}."),
        (ICU, ICU[:-1], "lacks }."),
        ("<b>Go</b>", "<b>Los", "tag: The translation lacks </b>."),
        ("<b><i>Go</i></b>", "<b><i>Los</b></i>", "tag: The tags close in the wrong order"),
        ('<a href="%s">Go</a>', '<a href="">Los</a>', "placeholder: The translation lacks %s."),
        ("https://example.com/help", "https://example.com/hilfe", "url: The translation has http"),
        (
            "Mail info@example.com",
            "Schreiben Sie uns",
            "url: The translation lacks info@example.com.",
        ),
    ],
)
def test_faults_are_named(source, translation, found):
    (flag,) = check(source, translation)
    assert found in flag


def test_the_finder_gives_places():
    text = '<a href="%s">{n}</a> 5% of %1$.2f<x2/>'
    found = find_placeholders(text)
    assert [p.text for p in found] == ['<a href="%s">', "{n}", "</a>", "%1$.2f", "<x2/>"]
    assert all(text[p.start : p.end] == p.text for p in found)


def test_any_text_agrees_with_itself():
    chance = random.Random(5)
    pieces = [
        *"{}<>%#/\"' ,.1٣万",
        "%s",
        "{n, plural,",
        "other {",
        "<b>",
        "</b>",
        "www.a",
        "a@b.de",
    ]
    texts = ["x" + "".join(chance.choices(pieces, k=14)) for _ in range(500)]
    results = mtgauge.score(texts, texts, metrics=[Length()], pair="en-de")
    assert not {"number", "placeholder", "tag", "url"} & {f for own in results.flags for f in own}


def test_a_check_can_be_left_out_and_an_empty_translation_has_one_flag():
    sources, translations = ["<b>25</b> %s"] * 2, ["<b>52</b>", ""]
    options = {"metrics": [Length()], "pair": "en-de"}
    assert mtgauge.score(sources, translations, **options).flags == [
        ["number", "placeholder"],
        ["empty"],
    ]
    assert mtgauge.score(sources, translations, skip_check=["number"], **options).flags[0] == [
        "placeholder"
    ]
    with pytest.raises(mtgauge.InputError, match="Cannot skip 'dates'"):
        mtgauge.score(sources, translations, skip_check=["dates"], **options)
