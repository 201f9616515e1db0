import random
import re
import subprocess
import time

import pytest

import mtgauge
from mtgauge.checks.icu import plural_forms
from mtgauge.checks.markup import urls
from mtgauge.checks.placeholders import SYNTAXES, find_placeholders, placeholders
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment
from mtgauge.formats.bilingual.content import UnitSegment
from tests.localisation.documents import Length, msgfmt, po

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
        ("You walked %d steps", "%,d Schritte"),
        ("%#@files@ in %#@folders@", "In %2$#@folders@ liegen %1$#@files@"),
        ("%1s remaining", "Noch %1 Sekunden"),
        ("%1's ticket", "%1s Fahrkarte"),
        ("%1% done", "%1 % fertig"),
        ("%.*s at %p", "%3$p: %2$.*1$s"),
        ("{0,choice,0#none|1<{0} files}", "{0,choice,0#keine|1#eine|1<{0} Dateien}"),
        ("Use {{0}} for {0}", "{{0}} für {0}"),
        ("{n}% of ${0}", "{0} $ için %{n}"),
        ("From {name}", "D'{name}"),
        (ICU, "{n, plural, one {# d'eux} other {# d''{dir}}}"),
        ('<img src="a.png" alt="Map">', "<img alt='Karte' dir='rtl' src='a.png'>"),
        ('<a href="%s">%s</a>', '<a href="%1$s">%2$s</a>'),
        ("Use http://location", "Usa http://localización"),
        ("a<br>b<br>c", "a b<br>c"),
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
        ("%n file(s)", "Dateien", "lacks %n."),
        ("%Ln files", "Dateien", "lacks %Ln."),
        ("%,d steps", "Schritte", "lacks %,d."),
        ("%1$,d steps", "%1$,s Schritte", "lacks %1$,d."),
        ("%1$#@files@", "%1$#@Dateien@", "has %1$#@Dateien@ where"),
        ("%arg tickets", "Karten", "lacks %arg."),
        ("%<PRIu64> bytes", "Bytes", "lacks %<PRIu64>."),
        ("Port %.*s", "Hafen %s", "has %s where the source has %.*s."),
        ("Cannot open %d: %m", "Fehler: %m", "lacks %d."),
        ("{} files", "Dateien", "lacks {}."),
        (ICU, ICU.replace("in {dir}", "d'{dir}"), "An apostrophe turns {dir} into plain text."),
        ("Open ''{0}''", "Ouvrir l'objet {0}", "An apostrophe turns {0}"),
        ('<a href="/settings">Go</a>', '<a href="/Konto">Los</a>', "tag: The translation has href"),
        ('<p class="warning">a</p>', '<p class="Warnung">a</p>', 'has class="Warnung" where'),
        ('<a href="/settings">Go</a>', "<a>Los</a>", 'lacks href="/settings".'),
        ('<a href="%s">Go</a>', "<a href=„%s“>Los</a>", "tag: The translation has href=„%s“"),
        ('<img alt="Map">', "<img alt=„Karte“>", "tag: The translation has alt=„Karte“"),
        ("a<br>b", "a b", "lacks <br/>."),
        ("<b>Go</b>", "<b>Los", "tag: The translation lacks </b>."),
        ("<b><i>Go</i></b>", "<b><i>Los</b></i>", "tag: The tags close in the wrong order"),
        ('<a href="%s">Go</a>', '<a href="">Los</a>', "placeholder: The translation lacks %s."),
        ("{n, number} left", "{n, Zahl} übrig", "placeholder: The translation has {n, Zahl}"),
        ("On {d, date, short}", "Am {d, date, kurz}", "has {d, date, kurz}"),
        ("{n, plural, offset:1 other {# more}}", "{n, plural, other {# mehr}}", "offset:1"),
        ('<option value="red">Red</option>', '<option value="rot">Rot</option>', 'has value="rot"'),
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


def test_the_checks_of_a_whole_translation_can_be_left_out():
    source = "The ferry leaves the harbour early in the morning and is back before night falls."
    cases = {
        "copied": source,
        "wrong-language": "Le bateau quitte le port tôt le matin et revient avant la nuit tombée.",
        "repetition": "Die Fähre fährt " + "am Morgen " * 6 + "ab.",
        "too-short": "Die Fähre.",
    }
    options = {"metrics": [Length()], "pair": "en-de"}
    for name, translation in cases.items():
        assert mtgauge.score([source], [translation], **options).flags == [[name]]
        assert mtgauge.score([source], [translation], skip_check=name, **options).flags == [[]]


@pytest.mark.parametrize(
    ("pair", "source", "translation", "broken"),
    [
        ("en-tr", "Open %1", "Aç", True),
        ("en-tr", "%1 is 5% done", "%1 %5 bitti", False),
        ("en-tr", "Save 5%", "%5 indirim", False),
        ("tr-en", "%1 artış", "a 1% rise", False),
    ],
)
def test_a_percent_sign_may_stand_first_in_turkish(pair, source, translation, broken):
    assert bool(placeholders(Segment(source, translation, pair=Pair(*pair.split("-"))))) == broken


FLAGGED = [
    ("javascript", "Got %j", "Erhalten", True),
    ("lua", "Open %q", "Öffnen", True),
    ("php", "%s of %d", "%2$d von %1$s", False),
    ("php", "%'x10d left", "übrig", True),
    ("python", "%s has %d", "%2$d hat %1$s", True),
    ("python", "%(a)s %(n)d", "%(n)i %(a)r", False),
    ("python", "%(a)s", "%(a) 5", True),
    ("c", "%s to %s", "%2$s von %s", True),
    ("c", "%s to %s", "%2$s von %1$s", False),
    ("c", "%.*s", "%s", True),
    ("c", "%<PRIu64> bytes", "Bytes", True),
    ("c", "%d: %m", "%m", True),
    ("c", "%u {a}", "%x {b}", False),
    ("c", "%ld", "%d", True),
    ("qt-plural", "%n waiting", "Wartende", True),
    ("qt", "%1s of %2%", "%2 % von %1", False),
    ("qt", "%1", "%10", True),
    ("python-brace", "${price} #{id} {n}%", "{price} € Nr. {id} %{n}", False),
    ("python-brace", "{a}", "{{a}}", True),
    ("java", "For {0}", "D'installation pour {0}", True),
    ("java", "For {0}", "D''installation pour {0}", False),
    ("java", "{0,number}", "{0,Zahl}", True),
    ("java", "{0,choice,0#a|1<{0} b {1}}", "{0,choice,0#c|1<{0} d}", True),
    ("java-printf", "%,d %s%n", "%2$s %d", False),
    ("csharp", "{0:C} {1}", "{1} {0:N}", False),
    ("csharp", "{0}", "{0}}", True),
    ("sh", "$name", "${name}", False),
    ("sh", "$name", "$Name", True),
    ("perl-brace", "{name}", "{Name}", True),
    ("no-c", "100%d", "100 %s", False),
]


def entry(name, source, translation):
    return f'#, {name}-format\nmsgid "{source}"\nmsgstr "{translation}"\n'


def verdicts(path, text):
    """Whether we find a broken field, and whether msgfmt refuses the file."""
    path.write_text(text)
    ours = any(map(placeholders, mtgauge.read(path)))
    return ours, not msgfmt(path, "--check-format", "--check-header")


@pytest.mark.parametrize(("name", "source", "translation", "broken"), FLAGGED)
def test_the_format_flag_says_which_rules_hold(tmp_path, name, source, translation, broken):
    assert verdicts(tmp_path / "a.po", po(entry(name, source, translation))) == (broken, broken)


@pytest.mark.parametrize(
    ("name", "field", "language", "broken"),
    [
        ("c", "%d", "de", False),
        ("c", "%d", "ru", True),
        ("python", "%d", "de", True),
        ("python", "%(n)d", "de", False),
        ("python-brace", "{n}", "de", False),
        ("java", "{0}", "de", False),
        ("kde", "%1", "de", False),
        ("qt", "%1", "de", True),
    ],
)
def test_some_formats_let_a_plural_form_drop_its_count(tmp_path, name, field, language, broken):
    forms = ["eine", *[field] * (2 if language == "ru" else 1)]
    text = f'#, {name}-format\nmsgid "{field} file"\nmsgid_plural "{field} files"\n'
    text += "".join(f'msgstr[{n}] "{form}"\n' for n, form in enumerate(forms))
    assert verdicts(tmp_path / "a.po", po(text, language)) == (broken, broken)


@pytest.mark.parametrize(
    ("name", "source", "pieces"),
    [
        ("c", "%s %d", ["%s", "%d", "%i", "%1$s", "%2$d", "%%", "%", "%*d", "%ld", " ", "."]),
        ("python", "%(a)s", ["%(a)s", "%(a)d", "%(b)s", "%s", "%%", "%", "%(a)", " ", "."]),
        ("java", "{0}", ["{0}", "{0}", "{1}", "'", "''", "{", "}", "x"]),
        ("qt", "%1 %2", ["%1", "%2", "%3", "%", "s", " "]),
    ],
)
def test_random_messages_get_msgfmt_s_verdict(tmp_path, name, source, pieces):
    chance, path = random.Random(3), tmp_path / "a.po"
    texts = sorted({"".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(600)})
    body = (entry(name, f"{source} {n}", text) for n, text in enumerate(texts))
    path.write_text(po("\n".join(body)))
    assert not msgfmt(path, "--check-format")
    said = subprocess.run(["msgfmt", "--check-format", "-o", "-", path], capture_output=True).stderr
    lines = path.read_text().splitlines()
    theirs = {lines[int(n) - 1][8:-1] for n in re.findall(rb"po:(\d+):", said)}
    assert {s.translation for s in mtgauge.read(path) if placeholders(s)} == theirs != set(texts)


@pytest.mark.parametrize(
    ("language", "branches", "found"),
    [
        ("ru", "one {# a} few {# b} many {# c} other {# d}", None),
        ("ru", "one {# a} few {# b} other {# c}", None),
        ("ru", "one {# a} other {# b}", "lacks few, many, which 'ru' needs"),
        ("ru", "=1 {a} few {# b} many {# c} other {# d}", "lacks one"),
        (
            "ru",
            "one {a} few {# b} many {# c} other {# d}",
            "no number under one, which serves 1, 21",
        ),
        ("ar", "=0 {a} one {b} two {c} few {# d} many {# e} other {# f}", None),
        ("ar", "one {a} other {# b}", "lacks few, many, two, zero"),
        ("de", "other {# b}", "lacks one"),
        *((language, "=1 {a} =0 {b} other {# c}", None) for language in ("de", "fr", "pt-BR")),
        *((language, "other {# a}", None) for language in ("ja", "tr", "tlh")),
        ("cs", "one {a} few {# b} other {# c}", None),
    ],
)
def test_a_plural_has_its_language_s_categories(language, branches, found):
    source = "{n, plural, one {# file} other {# files}}"
    flag = plural_forms(Segment(source, f"{{n, plural, {branches}}}", pair=Pair("en", language)))
    assert found in flag.detail if found else flag is None


@pytest.mark.parametrize(
    "piece", ["%", "%(", "%1", "{", "{0,choice,0#", "'{", "{n,plural,other{#}}"]
)
def test_long_nonsense_is_checked_quickly(piece):
    text, start = piece * (30_000 // len(piece)), time.process_time()
    for formats in [(), *((name,) for name in SYNTAXES)]:
        segment = UnitSegment(text, text, pair=Pair("en", "ru"), formats=formats, plural=text)
        assert placeholders(segment) is None
    assert plural_forms(segment) is None
    assert time.process_time() - start < 20
