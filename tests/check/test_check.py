"""What `check` finds, and how a project's settings and its history narrow that."""

import json
import shutil
from pathlib import Path

import pytest

import mtgauge
from mtgauge.checking import run
from mtgauge.formats.text import InputFile
from tests.localisation.apps import APPS

DE, EN, FR = "web/locales/de.json", "web/locales/en.json", "server/po/fr.po"
ANDROID = "android/res/values-de/strings.xml"


def test_the_example_passes_with_a_warning(cli, example):
    ran = cli("check", example.parent / "app")
    assert ran.status == 0
    assert ran.out.endswith(
        "en.json:5: warning: missing: There is no translation into ja. [booking.luggage]\n"
    )
    assert "in 4 files: 0 errors and 1 warning." in ran.err


@pytest.mark.parametrize(
    ("file", "old", "new", "line", "check"),
    [
        (DE, "{{time}}", "{{zeit}}", 4, "placeholder"),
        (DE, "20 kg", "30 kg", 5, "number"),
        (DE, "Überfahrt buchen", "", 3, "empty"),
        (DE, '"title"', '"old": "Alt", "title"', 3, "left-over"),
        (DE, "Die Fähre", "Das Boot", 4, "glossary"),
        (DE, "Überfahrt", "Tickets", 3, "forbidden"),
        (DE, '"departs":', '"departs"', 4, "unreadable"),
        (ANDROID, "FerryGo", "FähreLos", 4, "pattern"),
        (ANDROID, "%1$d", "%1$s", 3, "placeholder"),
        (FR, "le %(date)s", "le %(jour)s", 8, "placeholder"),
        (FR, 'msgstr "Ne', "msgstr Ne", 12, "unreadable"),
    ],
)
def test_an_error_has_its_place_and_fails_the_run(app, cli, file, old, new, line, check):
    app.edit(file, old, new)
    ran = cli("check", "--format", "json")
    printed = json.loads(ran.out)
    assert ran.status == 3
    assert [(one["file"], one["line"], one["check"]) for one in printed] == [(file, line, check)]
    assert list(printed[0]) == ["file", "line", "key", "check", "severity", "message"]
    assert printed == [finding._asdict() for finding in mtgauge.check().errors]


def test_a_broken_source_is_one_finding_and_the_run_goes_on(app):
    app.edit(EN, '"title":', '"title"')
    app.edit(ANDROID, "%1$d", "")
    Path("server/po/it.po").write_bytes(b"\xde\x12\x04\x95\0\0")
    assert app.findings() == [
        ("server/po/it.po", 1, "unreadable"),
        (ANDROID, 3, "placeholder"),
        (EN, 3, "unreadable"),
    ]


@pytest.mark.parametrize("name", APPS)
def test_each_format_whole_and_cut_short(project, name):
    Path("locales").mkdir()
    _, target = APPS[name].save(Path("locales"))
    assert [check for *_, check in project.findings()] == ["missing"]
    target.write_bytes(target.read_bytes()[:60] + b"\xff\0\\u12")
    assert [(file, check) for file, _, check in project.findings()] == [(str(target), "unreadable")]


def test_the_states_and_marks_of_entries(project):
    entries = [("Open", ""), ("Save %s", "Sichern"), ("Close %s", "Zu"), ("Quit %s", "Ende")]
    project.write({"de.po": project.po(*entries), "en.po": project.po(entries[0], language="en")})
    for word, mark in {"Save": "fuzzy", "Close": "ignore-all-checks", "Quit": "read-only"}.items():
        project.edit("de.po", f'\nmsgid "{word}', f'#, {mark}\nmsgid "{word}')
    project.write({"template.po": project.po(entries[0], language="")})
    assert project.findings() == [("de.po", 4, "missing"), ("de.po", 7, "unfinished")]
    assert project.findings(skip_check="missing") == [("de.po", 7, "unfinished")]


def test_keys_for_sources_take_their_text_from_the_source_language(project):
    project.write({"de.po": project.po(("cart.hello", "Hallo du"), ("cart.bye", "Bis bald"))})
    assert project.findings() == [("de.po", 4, "keyed"), ("de.po", 7, "keyed")]
    texts = ("cart.hello", "Hello {name}"), ("cart.bye", "See you")
    project.write({"en.po": project.po(*texts, language="en")})
    assert project.findings() == [("de.po", 4, "placeholder")]
    project.commit()
    project.edit("en.po", "See you", "See you, {name}")
    assert project.findings(since="HEAD") == [("de.po", 7, "placeholder")]


def test_a_missing_file_counts_but_a_region_may_hold_only_what_differs(project):
    full = {"a": "January", "b": "May", "c": "July"}
    project.write(dict.fromkeys(["locales/en/a.json", "locales/en/b.json"], full))
    project.write({f"locales/{tag}/a.json": {"a": "Januar"} for tag in ("de", "en-GB")})
    project.write({"locales/de-AT/a.json": {"a": "Jänner"}})
    assert [(one.file, one.message) for one in mtgauge.check()] == [
        *[("locales/en/a.json", "There is no translation into de.")] * 2,
        ("locales/en/b.json", "There is no locales/de/b.json."),
    ]


def test_files_of_many_languages(project):
    sides = {"en": "Hi %@", "de": "Hallo", "fr": "Salut %@", "it": "Ciao"}
    units = {tag: {"stringUnit": {"state": "translated", "value": v}} for tag, v in sides.items()}
    catalog = {"sourceLanguage": "en", "strings": {"hi": {"localizations": units}}}
    variants = "".join(f'<tuv xml:lang="{t}"><seg>{v}</seg></tuv>' for t, v in sides.items())
    memory = f'<tmx version="1.4"><header srclang="en"/><body><tu>{variants}</tu></body></tmx>'
    project.write({"Localizable.xcstrings": catalog, "memory.tmx": memory})
    languages = mtgauge.check().summary.languages
    assert {tag: one["errors"] for tag, one in languages.items()} == {"de": 2, "fr": 0, "it": 2}


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ("", ["de.po", "fr.po"]),
        ("exclude = 'fr.*'", ["de.po"]),
        ("skip-check = ['placeholder']", []),
        ("severity.placeholder = 'warning'", []),
        ("ignore = [{language = 'de', check = 'placeholder'}]", ["fr.po"]),
        ("ignore = [{file = 'de.po', key = 'Hello [*'}, {check = 'number'}]", ["fr.po"]),
        ("ignore = [{file = 'de.po', key = 'Hello'}]", ["de.po", "fr.po"]),
    ],
)
def test_settings_in_pyproject(project, settings, left):
    project.write({"pyproject.toml": f"[tool.mtgauge]\n{settings}"})
    for tag in ("de", "fr"):
        project.write({f"po/{tag}.po": project.po(("Hello [%s]", "Hallo [x]"), language=tag)})
    assert [Path(one.file).name for one in mtgauge.check("po").errors] == left


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("exclude = [", "mtgauge.toml: Invalid"),
        ("source_language = 'de'", "Did you mean 'source-language'?"),
        ("source-language = 'German'", "'German' is no language"),
        ("exclude = 3", "exclude takes text"),
        ("[severity]\nmissing = 'fatal'", "Use error, warning."),
        ("[ignore]\nkey = 'a'", "write [[ignore]]"),
        ("[[ignore]]", "hides all"),
        ("[[layouts]]\ntranslations = 'a/*.json'", "text/{language}.json"),
        ("[[layouts]]\ntranslations = '{language}/*.json'\nsource = 'a.json'", "same wildcards"),
        ("patterns = ['(']", "no regular expression"),
        ("glossary = 'none.csv'", "does not exist"),
        ("glossary = 'pairs.csv'", "does not name its languages"),
        ("encoding = 'klingon'", "not a known encoding"),
        ("metric = 'judge'", "cannot have 'metric'"),
    ],
)
def test_bad_settings_are_explained(app, cli, settings, said):
    app.write({"mtgauge.toml": settings, "pairs.csv": "source,target\nferry,Fähre\n"})
    ran = cli("check")
    assert (ran.status, ran.out) == (2, "") and said in ran.err


def test_since_looks_only_at_changed_strings(app, monkeypatch):
    app.edit(DE, "20 kg", "30 kg")
    app.edit(FR, "le %(date)s", "le %(jour)s")
    app.commit()
    app.edit(DE, '"booking"', '\n\n"booking"')
    app.edit(DE, "{{time}}", "{{zeit}}")
    opened, real = set(), InputFile.open
    monkeypatch.setattr(InputFile, "open", lambda f: opened.add(Path(f.name).name) or real(f))
    assert app.findings(since="HEAD") == [(DE, 6, "placeholder")]
    assert opened == {"de.json", "en.json", "terms.csv"}

    app.commit()
    app.git("mv", "server", "backend")
    assert app.findings(since="HEAD") == []
    shutil.copy("backend/po/fr.po", "backend/po/fr_CA.po")
    assert app.findings(since="HEAD") == [("backend/po/fr_CA.po", 8, "placeholder")]


def test_since_follows_a_changed_source_into_every_language(app):
    app.commit()
    app.git("checkout", "-b", "topic")
    app.edit(EN, "Book a crossing", "Book 2 crossings for {{name}}")
    app.edit(EN, '"departs"', '"leaves"')
    app.commit()
    app.git("checkout", "main")
    app.edit(DE, "20 kg", "20 kg an")
    app.commit()
    app.git("checkout", "topic")
    result = mtgauge.check("web", since="main", skip_check="number")
    expected = [("title", "placeholder"), ("departs", "left-over"), ("leaves", "missing")]
    assert [(one.key.removeprefix("booking."), one.check) for one in result] == 2 * expected
    assert result.summary.total("strings") == 2


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_since_keeps_the_lines_and_marks_of_a_long_catalogue(project, newline):
    def save(text):
        Path("de.po").write_text(text, "utf-8", newline=newline)

    text = project.po(*((f"Item %s {'x' * size}", "Ding") for size in range(1, 61)))
    text = text.replace(f'\nmsgid "Item %s {"x" * 50}"', f'#, fuzzy\n\nmsgid "Item %s {"x" * 50}"')
    save(text)
    project.commit()
    save(
        text.replace(f' {"x" * 40}"\nmsgstr "Ding', f' {"x" * 40}"\nmsgstr "Zeug').replace(
            "fuzzy", "a"
        )
    )
    options = {"skip_check": "too-short"}
    whole = [one for one in project.findings(**options) if one[1] in (121, 152)]
    assert project.findings(since="HEAD", **options) == whole and len(whole) == 2


def test_since_needs_a_commit_except_before_the_first(app, cli):
    assert "--since needs git" in cli("check", "--since", "HEAD").err
    app.git("init")
    app.edit(DE, "20 kg", "30 kg")
    assert app.findings(since="HEAD") == [(DE, 5, "number")]
    app.commit()
    assert "knows no commit '--output=x'" in cli("check", "--since=--output=x").err


def test_a_threshold_adds_the_model(app, cli):
    def brevity(translation):
        return 100.0 - len(translation)

    assert app.findings(threshold=40, metric=brevity) == [(FR, 11, "low-score")]
    assert "only with --threshold" in cli("check", "-m", "judge").err


def test_a_policy_leaves_other_languages_to_the_rules(app):
    def brevity(translation):
        return 100.0 - len(translation)

    sizes = [size % 80 + 5 for size in range(80)]
    policy = mtgauge.calibrate(
        ["a" * size for size in sizes],
        ["b" * size for size in sizes],
        human=[100 if size < 62 else 0 for size in sizes],
        bad_below=50,
        metric=brevity,
        pair="en-fr",
        skip_check=["repetition"],
    )
    Path("mtgauge.toml").write_text("skip-check = 'repetition'")
    *_, french, german = app.findings("android", "server", policy=policy, metric=brevity)
    assert (german, french) == ((ANDROID, 1, "unscored"), (FR, 11, "low-score"))


def test_processes_give_the_same_findings(app, monkeypatch):
    app.edit(DE, "{{time}}", "{{zeit}}")
    app.edit(FR, "Votre billet", 'Votre "billet')
    alone = mtgauge.check()
    monkeypatch.setattr(run, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(run, "BATCH_BYTES", 500)
    shared = mtgauge.check(threads=2)
    assert (shared, shared.summary) == (alone, alone.summary) and len(alone) == 2
