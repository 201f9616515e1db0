"""What is particular to each format of apps, with other libraries' parsers as oracles."""

import json

import pysubs2
import pytest
import yaml
from fluent.syntax import FluentParser, ast
from moz.l10n.formats.android import android_parse
from moz.l10n.formats.properties import properties_parse

from mtgauge import InputError
from mtgauge.formats.bilingual.content import Limit
from mtgauge.formats.bilingual.units import Filled
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.read import pairs_in
from mtgauge.formats.resources.pairing import pair_files
from mtgauge.formats.text import InputFile
from tests.localisation.apps import android, fill, messages, qt, read


def shout(segment):
    return segment.source.replace("file", "FILE").replace("Open", "OPEN")


def texts(segments):
    return {key: (s.source, s.translation) for key, s in segments.items()}


def test_i18next_plurals_follow_the_target_language(save):
    english = {"n_one": "One file", "n_other": "{{count}} files", "step_one": "A", "step_two": "B"}
    english |= {"has_one": "C", "has_many": "D"}
    source = save("en.json", json.dumps(english))
    target = save("ru.json", json.dumps({"n_one": "{{count}} файл", "step_one": "А"}))
    paired = messages(source, target)
    assert texts(paired) == {
        "n_one": ("{{count}} files", "{{count}} файл"),
        "n_few": ("{{count}} files", ""),
        "n_many": ("{{count}} files", ""),
        "step_one": ("A", "А"),
        "step_two": ("B", ""),
        "has_one": ("C", ""),
        "has_many": ("D", ""),
    }
    assert paired["n_few"].counts[:3] == (2, 3, 4) and paired["step_one"].plural is None
    assert list(messages(source, save("ja.json", "{}")))[:2] == ["n_other", "step_one"]


def test_i18next_once_numbered_its_forms(save):
    source = save("en.json", '{"n": "{{count}} file", "n_plural": "{{count}} files"}')
    assert list(messages(source, save("de.json", "{}"))) == ["n", "n_plural"]
    assert texts(messages(source, save("pl.json", '{"n_0": "plik"}'))) == {
        "n_0": ("{{count}} file", "plik"),
        "n_1": ("{{count}} files", ""),
        "n_2": ("{{count}} files", ""),
    }


def test_a_list_is_added_whole_or_not_at_all(save):
    source = save("en.json", '{"a": {"days": [null, "file", 7, {"b": "Open"}]}, "c": "Open it"}')
    target = save("de.json", '{"c": null}')
    refused = fill(source, target, lambda s: None if s.source == "Open" else shout(s))
    assert "goes with a.days.3.b" in refused[0] and target.read_text() == '{"c": "OPEN it"}'
    assert fill(source, target, shout) == []
    assert json.loads(target.read_text())["a"] == {"days": [None, "FILE", 7, {"b": "OPEN"}]}


def test_a_key_that_holds_something_else_is_left_alone(save):
    source, target = save("en.json", '{"a": {"b": "Open"}}'), save("de.json", '{"a": "Auf"}')
    assert "holds something else at 'a'" in fill(source, target, shout)[0]
    assert target.read_text() == '{"a": "Auf"}'


def test_an_extension_gets_the_placeholders_of_a_new_message(save):
    message = {"message": "Open $N$", "placeholders": {"n": {"content": "$1"}}}
    source, target = save("en.json", json.dumps({"a": message})), save("de.json", '{"a": {}}')
    fill(source, target, shout)
    assert json.loads(target.read_text()) == {"a": message | {"message": "OPEN $N$"}}


def test_yaml_is_filled_in_blocks_brackets_and_empty_values(save):
    source = save(
        "en.yml",
        "en:\n  base: &b\n    a: Open\n  more:\n    <<: *b\n    c: Open\n  404: Open\n"
        "  n: {one: 1 file, other: '%{count} files'}\n  days:\n  -\n  - Open\n  - :day\n"
        "  list: [Open, file]\n  empty: Open\n  deep:\n    er: Open\n",
    )
    target = save(
        "no.yml", "'no':\n  n: {one: 1 fil}\n  list:\n  - Åpne\n  empty:\n  deep: ~\n  base:\n"
    )
    assert fill(source, target, shout) == []
    assert yaml.safe_load(target.read_text())["no"] == {
        "base": {"a": "OPEN"},
        "more": {"c": "OPEN"},
        404: "OPEN",
        "n": {"one": "1 fil", "other": "%{count} FILEs"},
        "days": [None, "OPEN", ":day"],
        "list": ["Åpne", "FILE"],
        "empty": "OPEN",
        "deep": {"er": "OPEN"},
    }


def test_rails_files(shared):
    folder = shared / "formats/yaml"
    paired = messages(folder / "en.yml", folder / "ar.yml")
    arabic = yaml.safe_load((folder / "ar.yml").read_text())["ar"]
    for form, text in arabic["datetime"]["distance_in_words"]["x_days"].items():
        assert paired[f"datetime.distance_in_words.x_days.{form}"].translation == text


@pytest.mark.parametrize(
    "spelled",
    [r"It\'s \"so\"\n\u00e9", '"  kept  \'  " and\n   joined ', r"\@home \\ &lt;", "a\u00a0b"],
)
def test_android_text_is_read_as_mozilla_reads_it(spelled, save):
    path = save("a.xml", android(f'<string name="a">{spelled}</string>'))
    (entry,) = android_parse(path.read_text(), ascii_spaces=True).all_entries()
    assert messages(path, path)["a"].source == "".join(entry.value.pattern)


def test_android_marks_limits_codes_plurals_and_arrays(save):
    source = save(
        "en.xml",
        android(
            '<string name="app" translatable="false">Acme</string>\n'
            '<!-- [CHAR LIMIT=20] -->\n<string name="hi" weblate-flags="ignore-same">'
            '<b>Open</b> <xliff:g id="n">%s file</xliff:g></string>\n'
            '<plurals name="n"><item quantity="one">%d file</item>'
            '<item quantity="other">%d files</item></plurals>\n'
            '<string-array name="list"><item>@string/app</item><item>Open</item></string-array>'
        ),
    )
    target = save("pl.xml", android(""))
    paired = messages(source, target)
    assert paired["app"].skipped == paired["list[0]"].skipped == "locked"
    assert (paired["hi"].limits, paired["hi"].marks) == ((Limit(20),), ("ignore-same",))
    assert fill(source, target, shout) == []
    written = target.read_text()
    assert '<b>OPEN</b> <xliff:g id="n">%s file</xliff:g>' in written and "Acme" not in written
    entries = {entry.id: entry.value for entry in android_parse(written).all_entries()}
    assert list(entries) == [("hi",), ("n",), ("list", "0"), ("list", "1")]
    assert len(entries["n",].variants) == 4
    target.write_text(written.replace("<b>OPEN</b>", "Otwórz"))
    assert messages(source, target)["hi"].lost_codes == ("<b>", "</b>")


def test_a_comment_belongs_to_the_element_below_it(save):
    strings = (
        '<!-- Far -->\n\n<string name="a">A</string> <!-- About a -->\n'
        '<string name="b">B</string>\n<!-- About\n  c -->\n<string name="c">C</string>'
    )
    path = save("a.xml", android(strings))
    assert [s.fields["note"] for s in messages(path, path).values()] == ["", "", "About c"]


@pytest.mark.parametrize(
    ("comment", "is_locked"),
    [
        ("DO NOT TRANSLATE", True),
        ("LOCALIZATION NOTE (a): Do not translate.", True),
        ("{Locked}", True),
        ("Do not translate %s.", False),
        ('{Locked="Acme"}', False),
    ],
)
def test_a_comment_locks_only_a_whole_message(comment, is_locked, save):
    path = save("a.properties", f"# {comment}\na=Acme %s\n")
    assert (messages(path, path)["a"].skipped == "locked") == is_locked


@pytest.mark.parametrize("old", [b"a=\\u00d6l\n", b"a=\xd6l\n"])
def test_old_properties_get_escapes(old, save):
    source, target = save("en.properties", "a=Oil\nb\\ c=Open\n"), save("de.properties", "")
    target.write_bytes(old)
    fill(source, target, lambda segment: "Öffnen: 1")
    assert target.read_bytes() == old + b"b\\ c=\\u00d6ffnen: 1\n"
    entries = properties_parse(target.read_bytes(), "latin-1").all_entries()
    assert [s.translation for s in read(source, target)] == [e.value.pattern[0] for e in entries]


FLUENT = """\
-brand = Acme
    .gender = neuter
n = Open { $n ->
        [0] no file
        [one] one file
       *[other] { $n } files
    } in { -brand }
    .title = Open
"""


def test_fluent_variants_are_whole_texts_in_the_target_s_own_forms(save):
    source, target = save("en.ftl", FLUENT), save("ru.ftl", "n =\n    .title = Открыть\n")
    assert fill(source, target, shout) == []
    assert not any(isinstance(n, ast.Junk) for n in FluentParser().parse(target.read_text()).body)
    many = ("Open { $n } files in { -brand }", "OPEN { $n } FILEs in { -brand }")
    assert texts(messages(source, target)) == {
        "-brand": ("Acme", "Acme"),
        "-brand.gender": ("neuter", ""),
        "n[0]": ("Open no file in { -brand }", "OPEN no FILE in { -brand }"),
        **{f"n[{form}]": many for form in ("one", "few", "many", "other")},
        "n.title": ("Open", "Открыть"),
    }


def test_one_variant_of_a_fluent_message_can_be_replaced(save):
    source, target = save("en.ftl", FLUENT), save("de.ftl", FLUENT)
    for text in (
        "Eine\nDatei",
        "Zwei\nDateien",
        "* Drei",
    ):  # The first lifts the selector to the top.
        unit = pair_files(InputFile(source), InputFile(target), ReadOptions())
        old = texts(messages(source, target))
        new = [Filled([text]) if slot.key == "n[one]" else None for slot in unit.slots]
        target.write_bytes(unit.filled(new))
        assert texts(messages(source, target)) == old | {"n[one]": (old["n[one]"][0], text)}


def test_broken_fluent_is_not_written(save):
    source, target = save("en.ftl", "a = Open { $n }\n"), save("de.ftl", "")
    assert "is not valid Fluent" in fill(source, target, lambda segment: "Auf { $n")[0]


def srt(*cues):
    subtitles = pysubs2.SSAFile()
    subtitles += [pysubs2.SSAEvent(start=1000 * a, end=1000 * b, text=text) for a, b, text in cues]
    return subtitles.to_string("srt")


def test_cues_that_were_split_or_merged_are_joined(save):
    source = save("en.srt", srt((1, 5, "A b"), (6, 7, "C"), (7, 9, "d"), (20, 21, "Open")))
    target = save("de.srt", srt((1, 3, "A"), (3, 5, "B"), (6, 9, "C D"), (12, 13, "Extra")))
    assert texts(messages(source, target)) == {
        "00:00:01.000": ("A b", "A B"),
        "00:00:06.000": ("C d", "C D"),
        "00:00:20.000": ("Open", ""),
        "00:00:12.000": ("", "Extra"),
    }
    fill(source, target, shout)
    written = [(event.start, event.text) for event in pysubs2.load(target)]
    assert written[3:] == [(12000, "Extra"), (20000, "OPEN")]


def test_qt_plurals_contexts_and_states(save):
    path = save(
        "app.ts",
        qt(
            '<message numerus="yes"><source>%n file(s)</source><translation type="unfinished"/>'
            "</message><message><source>Open</source><comment>verb</comment>"
            '<translation type="unfinished">Otwórz</translation></message>',
            "pl_PL",
        ),
    )
    assert fill(None, path, shout) == []
    paired = messages(None, path)
    assert [s.translation for s in paired.values()] == ["%n FILE(s)"] * 3 + ["Otwórz"]
    assert (paired["Open"].context, paired["Open"].skipped) == ("Menu | verb", "fuzzy")
    assert paired["%n file(s)[1]"].counts[:3] == (2, 3, 4)


@pytest.mark.parametrize("name", ["Localizable", "Substitution", "Variations", "Multiline"])
def test_string_catalogs_gain_languages(name, shared, save):
    original = (shared / f"formats/xcstrings/{name}.xcstrings").read_text()
    path = save("a.xcstrings", original)
    for language in ("ru", "ja"):
        assert fill(None, path, lambda segment: f"{segment.source}!", f"en-{language}") == []
        for segment in messages(None, path, f"en-{language}").values():
            if segment.skipped != "keyed":
                assert segment.translation.replace("!", "") == segment.source.replace("!", "")
                assert segment.skipped == "fuzzy"
    assert set(pairs_in(InputFile(path))) == {("en", "ru"), ("en", "ja")}
    with pytest.raises(InputError, match="more than one target language"):
        read(None, path)
    catalog = json.loads(path.read_text())
    for string in catalog["strings"].values():
        held = string.setdefault("localizations", {"ru": {}, "ja": {}})
        for part, substitution in held["ru"].get("substitutions", {}).items():
            assert substitution["argNum"] == held["en"]["substitutions"][part]["argNum"]
            assert {"one", "few", "many", "other"} == set(substitution["variations"]["plural"])
        del held["ru"], held["ja"]
        if not held:
            del string["localizations"]
    assert catalog == json.loads(original)


@pytest.mark.parametrize(("tag", "state"), [("eX!", "manual"), ("fr", "extracted_with_value")])
def test_a_wrong_source_language_does_not_make_the_keys_sources(tag, state, save):
    texts = {"en": "Hello", "de": "Hallo"}
    units = {language: {"stringUnit": {"value": text}} for language, text in texts.items()}
    strings = {"greeting": {"extractionState": state, "localizations": units}}
    path = save("a.xcstrings", json.dumps({"sourceLanguage": tag, "strings": strings}))
    with pytest.raises(InputError, match=f"line 1 has the sourceLanguage '{tag}'"):
        read(None, path, "en-de")


def test_an_escaped_emoji_is_whole_beside_markup_and_in_protected_text(save, cli, tmp_path):
    body = r'<string name="a"><b>Hi</b> \ud83d\ude00 <xliff:g>\ud83d\ude01</xliff:g></string>'
    source, target = save("en.xml", android(body)), save("de.xml", android(body))
    assert messages(source, target)["a"].source == "Hi 😀 😁"
    page = tmp_path / "page.html"
    ran = cli("score", "-s", source, "-t", target, "-r", target, "-m", "chrf", "-o", page)
    assert ran.status == 0 and "😀 😁" in page.read_text("utf-8")


def test_half_a_character_in_a_key_of_properties_is_refused(save):
    with pytest.raises(InputError, match="line 1 has an escape for half a character"):
        read(save("a.properties", r"a\ud800=Open"), save("a_de.properties", "a=Auf"))
