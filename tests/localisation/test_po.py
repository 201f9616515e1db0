import gettext
import random

import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.formats.bilingual.po import quoted
from tests.localisation.documents import annotate, fill, msgfmt, po, rows, scored

ENTRY = '# Theirs\n#: a.c:1\n#, c-format\nmsgid "Stop %s"\nmsgstr "Halt %s"'


def compiled(path):
    assert msgfmt(path, "--check-format", "--use-fuzzy")
    with path.with_suffix(".mo").open("rb") as file:
        return gettext.GNUTranslations(file)


def test_plurals_and_context(cases, cli):
    ran = cli("score", cases / "po-plurals-and-context/pl.po", "--format", "jsonl")
    assert ran.status == 0
    assert [(r["context"], r["source"], r["translation"], r["status"]) for r in ran.records] == [
        ("button", "Open", "Otwórz", "translated"),
        ("shop status", "Open", "Otwarte", "translated"),
        ("", "%d ticket", "%d bilet", "translated"),
        ("", "%d tickets", "%d bilety", "translated"),
        ("", "%d tickets", "biletów", "translated"),
        ("", 'Press "Start"\nand wait.', 'Naciśnij "Start"\ni poczekaj.', "translated"),
        ("", "Evening ferry", "Poranny prom", "fuzzy"),
        ("", "Timetable", "", "untranslated"),
    ]
    assert [r["gauge"] is None for r in ran.records] == [False] * 6 + [True] * 2
    assert [r["flags"] for r in ran.records] == [[]] * 4 + [["placeholder"]] + [[]] * 3
    assert ran.records[4]["notes"] == ["The translation lacks %d."]


@pytest.mark.parametrize(
    ("language", "one", "forms", "sources"),
    [
        ("de", "%d file", ["Eine Datei", "%d Dateien"], "sp"),
        ("de", "One file", ["%d Datei", "%d Dateien"], "sp"),
        ("ru", "One file", ["%d файл", "%d файла", "%d файлов"], "ppp"),
        ("ja", "One file", ["%d 個のファイル"], "p"),
        ("ar", "%d file", ["لا ملفات", "ملف واحد", "ملفان", "%d ملفات"], "pspp"),
    ],
)
def test_each_form_gets_its_source_and_rare_ones_may_spell_the_count(
    save, language, one, forms, sources
):
    strings = "".join(f'msgstr[{n}] "{form}"\n' for n, form in enumerate(forms))
    results = scored(
        save("a.po", po(f'msgid "{one}"\nmsgid_plural "%d files"\n{strings}', language))
    )
    assert [r.segment.source for r in results] == [one if s == "s" else "%d files" for s in sources]
    assert not any(results.flags)


def test_review_is_fuzzy_until_it_is_accepted(save):
    path = save("a.po", po(ENTRY))
    written = annotate(path, None, "review").decode()
    assert "# Theirs\n# mtgauge: decision: review\n" in written
    assert "#: a.c:1\n#, fuzzy, c-format\nmsgid" in written
    assert b"#, fuzzy" in annotate(path) and rows(path)[0][2] is None
    assert b"fuzzy" not in annotate(path, None, "accept")


def test_a_fuzzy_flag_of_anothers_stays_unless_asked_for(save):
    path = save("a.po", po(ENTRY))
    # As msgmerge leaves it when the source has changed: with our comments, and fuzzy anew.
    path.write_bytes(annotate(path, None, "review").replace(b"Stop", b"Start"))
    assert rows(path)[0][2] == "fuzzy"
    assert b"#, fuzzy, c-format" in annotate(path, None, "accept")
    assert b"fuzzy" not in annotate(path, None, "accept", fuzzy=True)


def test_line_breaks_that_msgfmt_insists_on(save):
    (result,) = scored(save("a.po", po('msgid "Stop\\n"\nmsgstr "Halt"')))
    assert result.flags[0].detail == "The translation lacks a line break at its end."


def test_a_template_becomes_a_catalogue(save, tmp_path):
    template = save(
        "a.pot",
        'msgid ""\nmsgstr ""\n"Language: \\n"\n"Content-Type: text/plain; charset=CHARSET\\n"\n'
        '"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n\n'
        'msgid "Stop \\"now\\"\\n"\nmsgstr ""\n\n'
        '#, c-format\nmsgid "%d cat"\nmsgid_plural "%d cats"\nmsgstr[0] ""\nmsgstr[1] ""',
    )
    output = tmp_path / "pl.po"
    fill(template, lambda text: f"ż {text}", output, pair="en-pl")
    catalogue = compiled(output)
    assert catalogue.gettext('Stop "now"\n') == 'ż Stop "now"\n'
    assert [catalogue.ngettext("%d cat", "", n) for n in (1, 5)] == ["ż %d cat", "ż %d cats"]
    assert [s.counts[:4] for s in mtgauge.read(output)] == [(), (1,), (2, 3, 4, 22), (0, 5, 6, 7)]
    assert output.read_text().count("#, fuzzy") == 2
    assert {(str(s.pair), s.skipped) for s in mtgauge.read(output)} == {("en-pl", None)}


def test_the_declared_encoding_and_the_line_ends_are_kept(save):
    text = po('msgid "Ferry"\nmsgstr "Fähre"\n\nmsgid "Boat"\nmsgstr ""')
    path = save("a.po", text.replace("UTF-8", "ISO-8859-1").replace("\n", "\r\n"), "latin-1")
    written = annotate(path, None, "review")
    assert b"F\xe4hre" in written and written.count(b"\n") == written.count(b"\r\n")
    with pytest.raises(InputError, match="msgconv"):
        fill(path, lambda _: "船")
    assert path.read_bytes() == written


def test_strings_read_and_write_as_gettext_has_them(save):
    chance, letters = random.Random(2), 'a é船#"\\\n\t\r\u2028'
    texts = [f"{n}{''.join(chance.choices(letters, k=8))}." for n in range(200)]
    entries = (f"{quoted('msgid', t, chr(10))}\n{quoted('msgstr', t, chr(10))}" for t in texts)
    path = save("a.po", po("\n".join(entries) + '\nmsgid "x" "y"\nmsgstr "\\303\\251\\x41"'))
    catalogue = compiled(path)
    assert [row[0] for row in rows(path)] == [*texts, "xy"]
    assert all(catalogue.gettext(source) == translation for source, translation, _ in rows(path))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('msgid "a "b""\nmsgstr "c"', "line 7 is not PO"),
        ('msgid "a"\nmsgstr "b', "line 8 is not PO"),
        ('msgid "a"', "line 7: the entry has no msgstr"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""', "line 8: msgid is out of place"),
        ('msgid "a"\nmsgstr[0] "b"', r"line 8: msgstr\[0\] is out of place"),
        ("", "has no segments"),
    ],
)
def test_faults_are_named(save, body, message):
    with pytest.raises(InputError, match=message):
        mtgauge.read(save("a.po", po(body)))


def test_a_flag_that_a_reviewer_took_off_stays_off_until_the_text_changes(save):
    path = save("de.po", po(ENTRY))
    path.write_bytes(annotate(path, None, "review").replace(b"#, fuzzy,", b"#,"))
    again = annotate(path, None, "review")
    assert b"#, fuzzy" not in again and annotate(path, None, "review") == again
    path.write_bytes(again.replace(b"Halt", b"Stopp"))
    assert b"#, fuzzy" in annotate(path, None, "review")


def test_escapes_of_one_hexadecimal_digit_and_past_a_byte(save):
    path = save("de.po", po(r'msgid "a\x9z"' + "\n" + r'msgstr "\303\xa4\501"'))
    assert rows(path) == [("a\tz", "äA", None)]


def test_a_template_without_a_line_for_plural_forms_gets_one(save):
    header = 'msgid ""\nmsgstr "PO-Revision-Date: YEAR-MO-DA HO:MI+ZONE\\n"\n\n'
    path = save("a.pot", header + 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] ""\nmsgstr[1] ""\n')
    assert fill(path, pair="en-pl") == (["a", "b", "b"], [])
    assert compiled(path).ngettext("a", "b", 5) == "B"
    assert "nplurals=3" in path.read_text()


def test_an_overlong_line_of_wide_characters_does_not_end_the_file_unnoticed(save):
    path = save("de.po", po(f"{ENTRY}\n\n# {'船' * 3_500_000}\n{ENTRY}"))
    with pytest.raises(InputError, match="larger than 10 MB"):
        rows(path)


def test_utf_16_with_no_mark_is_named_as_the_cause(save):
    with pytest.raises(mtgauge.InputError, match="UTF-16 with no byte-order mark"):
        mtgauge.read(save("a.po", 'msgid "a"\nmsgstr "b"\n', "utf-16-le"))
