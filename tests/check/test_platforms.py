"""Faults that stop a build or a program on one platform, and their sound neighbours."""

import pytest

import mtgauge

STRING = '<string name="a">{}</string>'.format
COLD = STRING("The water is cold")


def plural(*forms):
    items = "".join(f'<item quantity="{form}">%d km</item>' for form in forms)
    return f'<plurals name="a">{items}</plurals>'


def array(*texts):
    return f'<string-array name="a"><item>{"</item><item>".join(texts)}</item></string-array>'


def errors():
    return [finding.check for finding in mtgauge.check().errors]


@pytest.mark.parametrize(
    ("source", "target", "folder", "is_broken"),
    [
        (COLD, STRING("L'eau est froide"), "res/values-fr", True),
        (COLD, STRING("<b>L&apos;eau</b> est froide"), "composeResources/values-fr", False),
        (COLD, STRING(r"L\'eau est froide"), "res/values-fr", False),
        (COLD, STRING('''"L'eau est froide"'''), "res/values-fr", False),
        (COLD, STRING("Eau froide") * 2, "res/values-fr", True),
        (plural("one", "other"), plural("one"), "res/values-fr", True),
        (plural("one", "other"), plural("other"), "res/values-fr", False),
        (plural("one", "other"), plural("one", "few", "many"), "res/values-ru", False),
        (array("Red", "Blue"), array("Rouge"), "res/values-fr", True),
        (array("Red", "Blue") + COLD, STRING("Eau froide"), "res/values-fr", False),
    ],
)
def test_android(project, source, target, folder, is_broken):
    files = {folder[:-3]: source, folder: target}
    project.write({f"{at}/strings.xml": f"<resources>{x}</resources>" for at, x in files.items()})
    assert ("invalid" in errors()) == is_broken


def test_since_sees_a_lost_backslash(project):
    text = "<resources>{}</resources>".format
    source, target = "res/values/strings.xml", "res/values-fr/strings.xml"
    project.write({source: text(COLD), target: text(STRING(r"L\'eau est froide"))})
    project.commit()
    project.edit(target, "\\", "")
    assert project.findings(since="HEAD") == [(target, 1, "invalid")]


def test_a_web_extension_must_define_its_placeholders(project):
    defined = {"placeholders": {"user": {"content": "$1"}}}
    project.write(
        {
            "_locales/en/messages.json": {"a": {"message": "Hi $USER$", **defined}},
            "_locales/de/messages.json": {"a": {"message": "Hallo $USER$"}},
            "_locales/fr/messages.json": {"a": {"message": "Salut $USER$", **defined}},
        }
    )
    assert project.findings() == [("_locales/de/messages.json", 3, "invalid")]


def test_a_copy_that_still_declares_the_sources_language(project):
    texts = {"en": "Hello", "ru": "Привет", "en-GB": "Hallo"}
    project.write({f"locales/{tag}.yml": f"en:\n  a: {text}\n" for tag, text in texts.items()})
    assert project.findings() == [("locales/ru.yml", 2, "invalid")]


@pytest.mark.parametrize(("other", "expected"), [("L''eau", ["placeholder"]), ("Eau", [])])
def test_an_apostrophe_counts_where_java_shows_message_format(project, other, expected):
    project.write(
        {
            "m.properties": "a=The archive {0}\nb=Water {0}\nc=It is cold\n",
            "m_fr.properties": f"a=L'archive {{0}}\nb={other} {{0}}\nc=C'est froid\n",
        }
    )
    assert errors() == expected


@pytest.mark.parametrize(("end", "expected"), [(" }", ["placeholder"]), ("", [])])
def test_a_stray_brace_fails_in_dotnet(project, end, expected):
    text = '<root><data name="a"><value>{}</value></data></root>'.format
    project.write({"M.resx": text("Total {0:C}"), "M.de.resx": text("Summe {0:N2}" + end)})
    assert errors() == expected
