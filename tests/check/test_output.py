"""The formats of findings, with text that each must escape."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from mtgauge.cli.main import application

NAME = "a b,c:d%/de.po"


@pytest.fixture
def awkward(project, monkeypatch):
    """A repository with an error and many gaps, seen from a folder within it."""
    gaps = [(f"Item {letter}", "") for letter in "abcdefg"]
    wrong = ("100%\\n::error::\\x1b[2J [{name}](0)", "100%\\n::error::\\x1b[2J [x](0)")
    project.write({f"app/{NAME}": project.po(wrong, *gaps)})
    project.commit()
    monkeypatch.chdir("app")


def test_text_has_one_line_a_finding_and_one_for_many_gaps(awkward, cli):
    first, second = cli("check").out.splitlines()
    assert first.startswith(f"{NAME}:4: error: placeholder: ") and "\x1b" not in first
    assert second.startswith(f"{NAME}:7: warning: missing: ") and "6 more" in second
    assert len(json.loads(cli("check", "--format", "json").out)) == 8


def test_a_key_that_many_languages_lack_is_one_line(project, cli):
    project.write({f"{tag}.json": {} for tag in ("ar", "de", "es", "fr", "it", "ja")})
    project.write({"en.json": {"new": "Hello"}})
    assert cli("check").out == (
        "en.json:2: warning: missing: There is no translation into ar. "
        "The same holds for 5 more languages. [new]\n"
    )


def test_annotations_for_github(awkward, cli):
    first, _ = cli("check", "--format", "github").out.splitlines()
    place = "file=app/a b%2Cc%3Ad%25/de.po,line=4,title=mtgauge%3A placeholder"
    assert first.startswith(f"::error {place}::") and "100%25 " in first


def test_sarif(awkward, cli):
    assert cli("check", "-o", "out.sarif").status == 3
    (run,) = json.loads(Path("out.sarif").read_text("utf-8"))["runs"]
    first = run["results"][0]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "app/a%20b%2Cc%3Ad%25/de.po"},
        "region": {"startLine": 4},
    }
    assert r"\[{{name}}\](0)" in first["message"]["text"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["missing", "placeholder"]


@pytest.mark.parametrize("arguments", [(), ("--since", "HEAD")], ids=["findings", "none"])
def test_sarif_is_valid(awkward, cli, shared, arguments):
    if not (path := shared / "formats/sarif/sarif-schema-2.1.0.json").exists():
        pytest.skip(f"SARIF's schema is not at {path}.")
    schema = json.loads(path.read_text("utf-8"))
    document = json.loads(cli("check", "--format", "sarif", *arguments).out)
    jsonschema.validate(document, schema, format_checker=jsonschema.FormatChecker())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"version": "2"}, schema)


def test_no_input_is_overwritten(app, cli):
    app.commit()
    for name in ("web/locales/en.json", "web/locales/de.json", "terms.csv", "mtgauge.toml"):
        assert "one of the inputs" in cli("check", "--since", "HEAD", "-o", name).err


def test_the_hook_is_a_command(example):
    (hook,) = yaml.safe_load((example.parent.parent / ".pre-commit-hooks.yaml").read_text())
    command, bound, _ = application().parse_args([*hook["entry"].split()[1:], *hook["args"]])
    assert (command.__name__, bound.kwargs["since"]) == ("check", "HEAD")


@pytest.mark.parametrize("format", ["text", "json", "sarif", "github"])
def test_no_path_or_key_acts_as_a_command_in_a_builds_log(cli, project, format):
    key = "##[error]a ##vso[task.complete]"
    project.write({"::notice::/en.json": {key: "Hi {x}"}, "::notice::/de.json": {key: "Hallo"}})
    ran = cli("check", "--format", format)
    assert ran.status == 3 and "##" not in ran.out and not ran.out.startswith("::notice")
    if format == "json":
        assert json.loads(ran.out)[0]["key"] == key
