"""What holds for every format of apps: pairing, filling, and each command."""

import json
import random
import sys

import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.formats.bilingual.units import Filled
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.layouts import language_in
from mtgauge.formats.resources.pairing import pair_files
from mtgauge.formats.text import InputFile
from tests.localisation.apps import APPS, fill, messages, read

PAIRED = [name for name, app in APPS.items() if app.source_name]
SHOUT = f"command:{sys.executable} -c 'import sys; print(sys.stdin.read().upper(), end=str())'"
AWKWARD = [*"\"'\\<>&#=:;%@?*[.-|, \t\n", "a", "ü", "😀", "\\n", "\u00a0", "]]>", "*/", "&amp;"]


@pytest.mark.parametrize("name", APPS)
def test_messages_are_paired_whatever_their_order(name, tmp_path):
    source, target = APPS[name].save(tmp_path)
    save, opening, quitting = segments = list(read(source, target))
    assert [(s.source, s.translation, s.skipped) for s in segments] == [
        ("Save it", "Speichern", None),
        ("Open", "", "untranslated"),
        ("Quit", "Beenden", None),
    ]
    assert (save.pair.source[:2], save.pair.target) == ("en", "de")
    assert save.fields["note"] == ("" if name in ("json", "srt") else "A button")
    assert opening.missing == (name != "qt") and opening.file == str(source or target)
    assert quitting.file == str(target)
    assert "quit" in target.read_text().splitlines()[quitting.line - 1].lower().replace(
        "beenden", "quit"
    )


@pytest.mark.parametrize("saved", [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
@pytest.mark.parametrize("name", APPS)
def test_filling_a_key_leaves_every_other_byte(name, saved, tmp_path):
    source, target = APPS[name].save(tmp_path, *saved)
    assert fill(source, target, lambda segment: "Öffnen") == []
    assert target.read_bytes() == APPS[name].filled.replace("\n", saved[0]).encode(saved[1])


@pytest.mark.parametrize("name", APPS)
def test_any_text_reads_back_as_it_was_given(name, tmp_path):
    chance = random.Random(name)
    for _ in range(15):
        text = "a" + "".join(chance.choices(AWKWARD, k=8)) + "z"
        if name in ("srt", "webvtt", "fluent"):  # These have no blank lines and no indentation.
            text = "\n".join(f"a{line}z" for line in text.split("\n"))
        source, target = APPS[name].save(tmp_path)
        assert fill(source, target, lambda segment, text=text: text) == []
        assert [s.translation for s in read(source, target)] == ["Speichern", text, "Beenden"]


@pytest.mark.parametrize("name", PAIRED)
def test_a_translation_can_be_replaced(name, tmp_path):
    source, target = APPS[name].save(tmp_path)
    unit = pair_files(InputFile(source), InputFile(target), ReadOptions())
    before = target.read_text()
    target.write_bytes(unit.filled([Filled(["Sichern"]), None, None]))
    assert [s.translation for s in read(source, target)] == ["Sichern", "", "Beenden"]
    old, new = (text.replace('"', "").split() for text in (before, target.read_text()))
    assert new == [word.replace("Speichern", "Sichern") for word in old]


@pytest.mark.parametrize("name", PAIRED)
def test_translate_makes_a_target_that_is_not_there(name, tmp_path):
    source, target = APPS[name].save(tmp_path)
    target.unlink()
    mtgauge.translate(mtgauge.read(source, needs=["source"]), engine=SHOUT, output=target)
    assert [s.translation for s in read(source, target)] == ["SAVE IT", "OPEN", "QUIT"]


@pytest.mark.parametrize("naming", ["{s} -o {t}", "-s {s} -o {t}", "{t} -s {s} -o {t}"])
def test_translate_keeps_what_the_target_has(naming, cli, tmp_path):
    source, target = APPS["json"].save(tmp_path)
    ran = cli("translate", *naming.format(s=source, t=target).split(), "--engine", SHOUT)
    assert target.read_text() == APPS["json"].filled.replace("Öffnen", "OPEN"), ran.err


@pytest.mark.parametrize("output", ["en.json", "de.yml", "strings.xml"])
def test_translate_refuses_the_source_and_other_formats(output, cli, tmp_path):
    source, _ = APPS["json"].save(tmp_path)
    ran = cli("translate", source, "-l", "en-de", "-o", tmp_path / output, "--engine", SHOUT)
    assert ran.status == 2 and source.read_text() == APPS["json"].source


@pytest.mark.parametrize("name", APPS)
def test_translate_leaves_out_a_text_with_an_error(name, cli, save, tmp_path):
    source, target = APPS[name].save(tmp_path)
    before, lines = target.read_bytes(), save("engine.txt", "Öffnen 25\n")
    command = ["translate", target, *(["-s", source] if source else []), "-o", target]
    command += ["--engine", f"file:{lines}"]
    ran = cli(*command)
    assert ran.status == 1 and target.read_bytes() == before
    assert "adds 25. --skip-check number lets it pass. It is not" in " ".join(ran.err.split())
    assert cli(*command, "--skip-check", "number").status == 0
    assert "Öffnen 25" in [s.translation for s in read(source, target)]


def test_translate_leaves_out_a_fuzzy_match(cli, save):
    source = save("en.json", '{"a": "Delete all of the old files", "b": "Open the door"}')
    rows = "Delete all of the new files\tAlle neuen Dateien löschen\nOpen the door\tTür öffnen\n"
    memory, target = save("memory.tsv", f"source\ttarget\n{rows}"), source.with_name("de.json")
    ran = cli(
        "translate", source, "-o", target, "--engine", f"memory:{memory}", "--min-match", "70"
    )
    assert ran.status == 1 and "fuzzy match" in " ".join(ran.err.split())
    assert json.loads(target.read_text()) == {"b": "Tür öffnen"}


def test_score_pairs_properties_by_key(cli, save):
    source = save("m_en.properties", "save=Save the drawing\ndiscard=Discard all changes\n")
    target = save(
        "m_de.properties", "discard=Alle Änderungen verwerfen\nsave=Zeichnung speichern\nold=Alt\n"
    )
    ran = cli("score", "-s", source, "-t", target, "--format", "jsonl")
    rows = [json.loads(line) for line in ran.out.splitlines()]
    assert [row["id"] for row in rows] == ["save", "discard"]
    assert all(row["gauge"] > 70 for row in rows) and "old (line 3)" in " ".join(ran.err.split())
    assert messages(source, target)["old"].skipped == "left-over"
    assert cli("triage", "-s", source, "-t", target, "--threshold", "50").status == 0
    ran = cli("score", "-s", source, "-t", target, "-o", target)
    assert ran.status == 2 and target.read_text().startswith("discard=")


def test_one_language_alone_asks_for_its_source(cli, tmp_path):
    _, target = APPS["json"].save(tmp_path)
    for command in (["score"], ["translate", "--engine", SHOUT]):
        ran = cli(*command, target, "-l", "en-de")
        assert ran.status == 2 and "holds one language" in " ".join(ran.err.split())


def test_an_unknown_format_with_keys_is_not_paired_by_line(save):
    source, target = (save(f"{name}.json", '[\n{"id": "a"}\n]') for name in ("en", "de"))
    with pytest.raises(InputError, match="cannot be paired by line"):
        read(source, target)


def test_json_lines_under_the_name_json_stay_a_table(save):
    row = '{"src": "Yes", "mt": "Ja"}\n'
    assert [len(mtgauge.read(save("a.json", row * count))) for count in (1, 2)] == [1, 2]


def test_references_and_systems_are_paired_by_key(cli, save):
    source = save("en.yml", "a: Good morning\nb: Good night\nc: Thanks\n")
    reference = save("ref.yml", "b: Gute Nacht\na: Guten Morgen\n")
    right = save("one.yml", "c: Danke\na: Guten Morgen\nb: Gute Nacht\n")
    wrong = save("two.yml", "b: Guten Morgen\na: Gute Nacht\n")
    for sources in (["-s", source], []):
        given = ["-t", right, wrong, "-r", reference, "-m", "chrf", "--format", "json"]
        ran = cli("compare", *sources, *given, "-l", "en-de")
        assert ran.status == 0, ran.err
        first, second = (system["chrf"]["score"] for system in json.loads(ran.out))
        assert first == 100 and second < 50


def test_correlate_and_calibrate_read_a_pair(cli, save):
    def app(name, text, keys=range(40)):
        return save(name, json.dumps({f"k{n}": text(n) for n in keys}, indent=1))

    source = app("en.json", lambda n: f"Ferry {n} leaves soon.")
    target = app("de.json", lambda n: f"Fähre {n} legt bald ab." if n % 4 else "Guten Morgen.")
    edited = app("final.json", lambda n: f"Fähre {n} legt bald ab.", range(39, -1, -1))
    human = save("human.txt", "".join(f"{90 if n % 4 else 5}\n" for n in range(40)))
    ran = cli("correlate", "-s", source, "-t", target, "--human", human, "--format", "json")
    assert ran.status == 0, ran.err
    policy = source.with_name("policy.json")
    given = ["--post-edit", edited, "--risk", "0.3", "-o", policy]
    ran = cli("calibrate", "-s", source, "-t", target, *given)
    assert ran.status == 0 and policy.exists(), ran.err


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("locales/pt-BR/common.json", "pt-BR"),
        ("app_zh_Hant.arb", "zh-Hant"),
        ("res/values-pt-rBR/strings.xml", "pt-BR"),
        ("res/values-b+sr+Latn/strings.xml", "sr-Latn"),
        ("de.lproj/Main.strings", "de"),
        ("Menu.fr-CA.resx", "fr-CA"),
        ("devise.nb.yml", "nb"),
        ("src/app/messages.properties", None),
        ("res/values-night/strings.xml", None),
    ],
)
def test_paths_name_languages(path, language):
    assert language_in(path) == language


def test_a_name_that_both_paths_have_is_no_language():
    assert language_in("de/id.json", "en/id.json") == "de"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.json", '{\n"a": "b",\n"c" "d"}', "a.json line 3 is not valid JSON"),
        ("a.json", '{\n"a": "\\ud83d"}', "line 2 has an escape for half a character"),
        ("a.json", '{\n"a":' + "[" * 5000 + "]" * 5000 + "}", "nested more than"),
        ("a.json", '{\n"a": "b",\n}', "a comma stands before"),
        ("a.ftl", "a = b\rc = d\r", "ends in a CR"),
        ("a.strings", "bplist00", "a compiled property list"),
        ("a.yml", "a: b\nc: [\n", "is not valid YAML"),
        ("a.yml", "a: b\n---\nc: d\n", "line 3 begins a second"),
        ("a.yml", "- a\n", "must be a YAML mapping"),
        (
            "a.yml",
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases stand for over",
        ),
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "a.strings line 2 is not"),
        ("a.properties", "a=b\nc=\\u12", "line 2 has"),
        ("a.ftl", "a = b\nc = { $d\ne = f\n", "is not valid Fluent"),
        ("a.srt", "1\n00:00:01,000 --> soon\nHello\n", "line 2 is not a cue's time"),
        ("a.srt", "Hello\n", "has no cue"),
        ("a.xml", '<resources>\n<string name="a">b & c</string></resources>', "line 2, column"),
        ("a.xml", '<resources><dimen name="a">1dp</dimen></resources>', "has no messages"),
        ("a.resx", "<html></html>", "begins with <html>"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused_with_its_line(name, text, said, save):
    path = save(name, text)
    with pytest.raises(InputError, match=said):
        read(path, path, "en-de")
