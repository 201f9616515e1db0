import pytest

from tests.llm.conftest import llama_server, no_real_service  # noqa: F401


@pytest.fixture
def judge(cli, example):
    """Runs `score -m judge` on the example, or on `file`, against a scripted server."""

    def call(server, *more, file=example):
        service = ("--llm", "openai:m", "--base-url", server.url)
        return cli("score", file, "-m", "judge", *service, "--format", "jsonl", *more)

    return call


@pytest.fixture
def table(tmp_path):
    """Writes rows of source, translation and mean, or of the columns named."""

    def write(rows, name="rows.tsv", columns=("src", "mt", "mean")):
        lines = ("\t".join(map(str, row)) + "\n" for row in (columns, *rows))
        (tmp_path / name).write_text("".join(lines), "utf-8")
        return tmp_path / name

    return write
