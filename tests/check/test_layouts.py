"""Finding a project's translations, and each one's source and language."""

from pathlib import Path

import pytest

import mtgauge
from mtgauge.formats.layouts import Finder

LAYOUTS = [
    ("po/pt_BR.po", None, "pt-BR"),
    ("app/locale/sr@latin/LC_MESSAGES/app-id.po", None, "sr-Latn"),
    ("src/locales/fr/messages.po", None, "fr"),
    ("src/locale/messages.de.xlf", None, "de"),
    ("i18n/my_app_de.ts", "i18n/my_app_en.ts", "de"),
    ("app/src/main/res/values-pt-rBR/strings.xml", "app/src/main/res/values/strings.xml", "pt-BR"),
    ("res/values-b+sr+Latn/strings.xml", "res/values/strings.xml", "sr-Latn"),
    ("res/values-iw/arrays.xml", "res/values/arrays.xml", "he"),
    ("App/zh-Hans.lproj/Localizable.strings", "App/en.lproj/Localizable.strings", "zh-Hans"),
    ("App/de.lproj/Main.strings", "App/Base.lproj/Main.strings", "de"),
    ("src/my_app_pt_BR.properties", "src/my_app.properties", "pt-BR"),
    ("src/messages_de.properties", "src/messages_en.properties", "de"),
    ("public/locales/de/id.json", "public/locales/en/id.json", "de"),
    ("public/locales/de/app/help-it.json", "public/locales/en-US/app/help-it.json", "de"),
    ("src/assets/zh-tw.json", "src/assets/en.json", "zh-TW"),
    ("_locales/pt_BR/messages.json", "_locales/en/messages.json", "pt-BR"),
    ("package.nls.ja.json", "package.nls.json", "ja"),
    ("lib/l10n/app_es_419.arb", "lib/l10n/app_en.arb", "es-419"),
    ("config/locales/devise.de.yml", "config/locales/devise.en.yml", "de"),
    ("config/locales/de/users.de.yml", "config/locales/en/users.en.yml", "de"),
    ("Properties/Resources.fil.resx", "Properties/Resources.resx", "fil"),
    ("Strings/de-DE/Resources.resw", "Strings/en-US/Resources.resw", "de-DE"),
    ("l10n/de/browser/app/menu.ftl", "l10n/en-US/browser/app/menu.ftl", "de"),
    ("video/intro.de.srt", "video/intro.srt", "de"),
    ("video/intro.ger.vtt", "video/intro.eng.vtt", "de"),
]


@pytest.mark.parametrize(("target", "source", "language"), LAYOUTS)
def test_a_usual_layout(project, target, source, language):
    project.write(dict.fromkeys(filter(None, (target, source)), "text"))
    paths = {name: str(Path(name).absolute()) for name in (target, source) if name}
    ways = [(paths.values(), ()), ((), [paths[target]])]
    if source and not source.endswith(".ts"):
        ways.append(((), [paths[source]]))
    for listed, named in ways:
        catalogue = Finder((), "en").catalogues(listed, named)[0]
        assert catalogue[:3] == (paths[target], language, paths.get(source))


def test_other_files_are_not_taken_for_translations(project):
    names = [
        *("tsconfig.json", "tsconfig.es.json", "docs/en/mkdocs.yml", "docs/de/mkdocs.yml"),
        *("application.properties", "application-it.properties", "mkdocs.en.yml", "mkdocs.de.yml"),
        *("res/values/a.xml", "res/values-night/a.xml", "res/values-v21/a.xml", "map.tmx"),
        *("i18n/en.ts", "i18n/de.ts", "locales/en.json", "locales/app.json", "po/app.pot"),
        *("node_modules/x/de.po", ".venv/x/de.po"),
    ]
    project.write(dict.fromkeys(names, "<map/>"))
    with pytest.raises(mtgauge.InputError, match="no translations in this folder"):
        mtgauge.check()


@pytest.mark.parametrize("in_git", [False, True])
def test_what_git_ignores_is_left_out_unless_it_is_named(project, in_git):
    wrong = project.po(("Hello %s", "Hallo"))
    project.write(dict.fromkeys(["po/de.po", "build/de.po", "a/old/de.po", "a/kept/de.po"], wrong))
    project.write({".gitignore": "/build\n", "a/.gitignore": "de.po\n!kept/de.po\n"})
    Path("po/de_AT.po").symlink_to("de.po")
    if in_git:
        project.commit()
    assert [file for file, *_ in project.findings()] == ["a/kept/de.po", "po/de.po"]
    assert project.findings("build") == [("build/de.po", 4, "placeholder")]


def test_a_source_in_another_language_is_asked_for(project):
    project.write({"locales/de.json": {"a": "Hallo {name}"}, "locales/fr.json": {"a": "Salut"}})
    with pytest.raises(mtgauge.InputError), pytest.warns(match="no source in 'en'"):
        mtgauge.check()
    assert project.findings(source_language="de") == [("locales/fr.json", 2, "placeholder")]


def test_a_projects_own_layout(project):
    layout = '[[layouts]]\ntranslations = "text/*-{language}.json"\nsource = "base/*.json"'
    project.write({"mtgauge.toml": layout, "base/a.json": {"a": "Hi {name}"}})
    project.write({"text/a-tlh.json": {"a": "nuqneH"}})
    expected = [("text/a-tlh.json", 2, "placeholder")]
    assert project.findings() == project.findings("base/a.json") == expected


def test_a_files_own_language_counts_before_its_paths(project):
    entry = ("Open the file that you saved", "Ouvrez le fichier que vous avez enregistré")
    project.write({"id/app.po": project.po(entry, language="fr")})
    project.write({"po/ru.po": project.po(entry, language="")})
    result = mtgauge.check()
    assert [(one.file, one.check) for one in result] == [("po/ru.po", "wrong-language")]
    assert set(result.summary.languages) == {"fr", "ru"}
