"""The command, the Python function and the service share one run."""

import inspect
import json
from dataclasses import fields

import pytest

import mtgauge
from mtgauge import api
from mtgauge.cli.main import COMMANDS, application
from mtgauge.formats.inputs import Files, ReadOptions
from mtgauge.server.uploads import FileQuery
from tests.server.running import Running

COMPANIONS = {"score": ["write", "score_on_ray"], "triage": ["write"]}
"""The functions that do the rest of a command's work."""
ONLY_FLAGS = {
    # What to print, and the exit status: Python has the result itself.
    *("format", "output", "max_review", "dry_run"),
    # The input's files, which Python gives as its first arguments, and their systems' names.
    *("file", "paths", "inputs", "tables", "names", "ray"),
}
ONLY_KEYWORDS = {
    "candidates",
    "sources",
    "translations",
    "references",
    "progress",
    "ready",
    "results",
    "address",
}


class Asked(Exception):
    pass


def keywords(name, monkeypatch):
    """The parameters of a public function, with the options that it checks its keywords against."""

    def tell(function, given, *kinds):
        raise Asked({field.name for kind in kinds for field in fields(kind)})

    monkeypatch.setattr(api, "check_keywords", tell)
    function = getattr(mtgauge, name)
    parameters = [
        p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD
    ]
    with pytest.raises(Asked) as asked:
        function(**{p.name: None for p in parameters if p.default is p.empty})
    return asked.value.args[0] | {p.name for p in parameters}


def flags(command):
    arguments = application()[command].assemble_argument_collection()
    return {
        one.keys[-1] if one.keys else one.field_info.name for one in arguments if not one.children
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_and_its_function_take_the_same_options(command, monkeypatch):
    names = [command, "read", *COMPANIONS.get(command, ())]
    taken = {name: keywords(name, monkeypatch) for name in names}
    assert flags(command) - set().union(*taken.values()) - ONLY_FLAGS == set()
    # Where a command shows no flags, the checks' only option is which may not lower a score.
    unused = (
        {"glossary", "glossary_encoding"}
        if command in ("compare", "correlate", "rerank")
        else set()
    )
    assert taken[command] - flags(command) - ONLY_KEYWORDS - unused == set()


def test_the_service_takes_the_options_of_scoring_and_reading():
    assert flags("score") - flags("serve") - set(FileQuery.model_fields) == {
        *("file", "output", "dry_run", "ray", "shard_rows"),
        *("keep_above", "keep_below", "drop_flagged", "drop_duplicates", "dropped", "conflicts"),
        *(field.name for field in fields(Files)),
    }
    assert {field.name for field in fields(ReadOptions)} <= set(FileQuery.model_fields)


@pytest.mark.parametrize("command", ["score", "triage"])
def test_all_three_give_the_same_results(command, cli, example, tmp_path):
    options = ("-m", "chrf", "--chrf-beta", 3, "--skip-check", "number")
    deciding = {"threshold": 60} if command == "triage" else {}
    threshold = ("--threshold", 60) if deciding else ()
    printed = cli(command, example, *options, *threshold, "-l", "en-de", "--format", "jsonl").out

    metric = {"metric" if deciding else "metrics": "chrf"}
    results = getattr(mtgauge, command)(
        mtgauge.read(example, pair="en-de"), chrf_beta=3, skip_check="number", **metric, **deciding
    )
    mtgauge.write(results, tmp_path / "python.jsonl")

    query = {"name": example.name, "format": "jsonl", "pair": "en-de", **deciding}
    with Running(*options) as server:
        served = server.post("/v1/file", params=query, content=example.read_bytes()).text
    assert printed == (tmp_path / "python.jsonl").read_text("utf-8") == served
    assert len(printed.splitlines()) == 10 and "beta:3" in results.signatures["chrf"]


def test_compare_correlate_and_calibrate_give_what_their_functions_do(cli, example):
    segments = mtgauge.read(example, pair="en-de")
    common = (example, "-l", "en-de", "-m", "chrf", "--format", "json")
    assert json.loads(cli("compare", *common).out) == mtgauge.compare(segments, metrics="chrf")
    assert json.loads(cli("correlate", *common, "--human", "rating").out) == mtgauge.correlate(
        segments, metrics="chrf", human="rating"
    )
    printed = json.loads(cli("calibrate", *common, "--human", "rating", "--bad-below", 70).out)
    policy = mtgauge.calibrate(segments, metric="chrf", human="rating", bad_below=70)
    # The command also records how it read its sample, for the policy's renewal.
    assert printed | {"arguments": 0} == json.loads(policy.as_json()) | {"arguments": 0}


def test_an_error_names_an_option_as_its_caller_spells_it(cli, example):
    assert "--batch-size must" in cli("score", example, "--batch-size", 0).err
    with pytest.raises(mtgauge.InputError, match="batch_size= must"):
        mtgauge.score(["a"], ["b"], batch_size=0)
    with pytest.raises(mtgauge.InputError, match="Give it with references="):
        mtgauge.score(["a"], ["b"], metrics="chrf")


def test_a_list_takes_several_words_and_leaves_the_input_alone(cli, tmp_path):
    table = tmp_path / "pairs.tsv"
    table.write_text("src\tmt\ta\tb\nGate 7 at http://x.org\tTor 8\tGleis\tTor 8\n")
    rest = "-m", "chrf", "-l", "en-de", "--format", "jsonl"
    columns, skipped = ("--reference-column", "a", "b"), ("--skip-check", "url", "number")
    repeated = "--reference-column a --reference-column b --skip-check url --skip-check number"
    expected = cli("score", *repeated.split(), table, *rest).out
    assert json.loads(expected)["chrf"] == 100 and not json.loads(expected)["flags"]
    assert cli("score", table, *columns, *skipped, *rest).out == expected
    assert cli("score", *columns, *skipped, table, *rest).out == expected
    assert cli("score", *skipped, *columns, table, *rest).out == expected
    assert "100.0" in cli("compare", table, *columns, *skipped, "-m", "chrf").out


def test_an_option_is_refused_beside_an_evaluator_even_at_its_default():
    evaluator = mtgauge.Evaluator("bleu", lowercase=True)
    with pytest.raises(mtgauge.InputError, match="Pass lowercase to the Evaluator"):
        mtgauge.score(None, ["a"], ["A"], metrics=evaluator, lowercase=False)
