import pytest

from recipes.sato.__main__ import main
from tests.judge.test_service import steady
from tests.llm.server import ScriptedServer, prompt_of


def test_the_recipe_prints_both_tables_and_plots(shared, tmp_path, capsys):
    pytest.importorskip("matplotlib")

    def script(body):
        if "reviewer" in prompt_of(body):
            return "1. Read."
        return steady(body)["choices"][0]["message"]["content"]

    with ScriptedServer(script) as server:
        where = ["--base-url", server.url, "--data", shared / "data", "--work", tmp_path]
        sizes = ["--pairs", "en-hi", "ro-en", "--train-rows", 20, "--dev-rows", 5]
        main([*map(str, ["--llm", "openai:m", "--tuned", "openai:t", *where, *sizes])])
    second, third = capsys.readouterr().out.split("Table 3")
    assert (second.count("\n| mean"), third.count("\n| mean")) == (5, 2)
    assert "| exact" not in second
    assert "nan" not in second
    assert (tmp_path / "replies.png").read_bytes().startswith(b"\x89PNG")
