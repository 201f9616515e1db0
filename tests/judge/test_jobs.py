"""Hosted fine-tuning, against a scripted service with the routes of Azure OpenAI."""

import json

import pytest

from mtgauge.models.llm import service
from mtgauge.training import hosted
from tests.llm.server import DROP, ScriptedServer, error, prompt_of

ROWS = [(f"Der Satz {n}.", f"The sentence {n}.", 30.4 + n) for n in range(40)]


class Tuner:
    """`statuses` are what the job says, one a look."""

    def __init__(self, *statuses, lose_answer=False):
        self.statuses, self.lose_answer = list(statuses), lose_answer
        self.uploads, self.jobs = [], []

    def __call__(self, method, path, raw):
        match method, path.partition("?")[0].split("/")[2:]:
            case "POST", ["files"]:
                self.uploads.append(raw)
                return {"id": f"file-{len(self.uploads)}", "status": "pending"}
            case "GET", ["files", name]:
                return {"id": name, "status": "processed"}
            case "POST", ["fine_tuning", "jobs"]:
                self.jobs.append(
                    {"id": f"job-{len(self.jobs)}", "status": "pending"} | json.loads(raw)
                )
                return DROP if self.lose_answer else self.jobs[-1]
            case "GET", ["fine_tuning", "jobs"]:
                return {"data": self.jobs, "has_more": False}
        if (status := self.statuses.pop(0)) == "down":
            return error(503)
        self.jobs[-1]["status"] = status
        return self.jobs[-1] | {"fine_tuned_model": "m.ft-1", "error": {"message": "Bad data."}}


@pytest.fixture
def train(cli, table, tmp_path, monkeypatch):
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0)

    def run(server, *more, rows=ROWS):
        where = ("--llm", "openai:m", "--base-url", server.url, "--retries", 0)
        return cli("train", table(rows), "--human", "mean", *where, "-o", tmp_path / "out", *more)

    return run


def test_the_export_holds_the_very_prompts_of_the_judge(train, judge, table, tmp_path):
    with ScriptedServer(lambda _: "50") as server:
        assert train(server, "--export-only", "--holdout", 0).status == 0
        judge(server, "--method", "single", "--concurrency", 1, file=table(ROWS))
    lines = (tmp_path / "out/training.jsonl").read_text("utf-8").splitlines()
    chats = [json.loads(line)["messages"] for line in lines]
    assert [chat[0]["content"] for chat in chats] == [prompt_of(body) for body in server.requests]
    assert chats[0][1] == {"role": "assistant", "content": "30"}


def test_a_job_is_started_once_and_followed_across_runs(train, monkeypatch):
    monkeypatch.setattr(service, "AZURE_HOSTS", ("127.0.0.1",))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    tuner = Tuner("running", "down", "running", "succeeded", lose_answer=True)
    with ScriptedServer(None, routes=tuner) as server:
        runs = [train(server, "--training-type", "GlobalStandard") for _ in range(3)]
        other = train(server, rows=ROWS[1:])
    assert [ran.status for ran in runs] == [2, 2, 0]
    assert "Deploy m.ft-1" in runs[2].err
    (job,) = tuner.jobs
    assert (job["validation_file"], job["trainingType"]) == ("file-2", "GlobalStandard")
    assert ['\ufeff{"messages"'.encode() in upload for upload in tuner.uploads] == [True, True]
    assert "holds the job job-0" in other.err


def test_a_failed_job_says_why_and_can_be_started_anew(train):
    tuner = Tuner("failed", "succeeded")
    with ScriptedServer(None, routes=tuner) as server:
        first, second = train(server), train(server)
    assert "job-0 failed. Bad data." in first.err
    assert "--llm openai:m.ft-1" in second.err
    assert (len(tuner.jobs), len(tuner.uploads)) == (2, 2)


def test_a_server_with_no_fine_tuning_says_so(train, llama_server):
    ran = train(type("Server", (), {"url": llama_server}))
    assert ran.status == 2
    assert "offers no fine-tuning. The examples are in" in ran.err


def test_openai_is_sent_nothing(train, monkeypatch):
    monkeypatch.setattr(service, "OPENAI_HOSTS", ("127.0.0.1",))
    tuner = Tuner()
    with ScriptedServer(None, routes=tuner) as server:
        assert "ended self-serve fine-tuning" in train(server).err
    assert not tuner.uploads
