"""Stored replies belong to the model that a local server had loaded, whatever its name."""

import os
import sqlite3
from contextlib import closing

import pytest

import mtgauge
from mtgauge.core.cache import key_of
from mtgauge.core.files import cache_folder
from mtgauge.models.llm import service
from mtgauge.models.llm.protocol import ServiceError
from tests.llm.llama import find_program, running_llama
from tests.llm.server import DROP, ScriptedServer, error


class Host:
    """Answers as the servers' own routes do, for a model whose score is its `number`."""

    def __init__(self, kind, folder):
        self.kind, self.folder, self.number, self.asked, self.faults = kind, folder, 70, 0, []

    def __call__(self, method, path, raw):
        self.asked += 1
        if self.faults:
            return self.faults.pop()
        own = {
            "llamacpp": {"id": "m", "created": self.asked, "meta": {"size": 1}},
            "vllm": {"id": "m", "created": self.asked, "root": f"/models/{self.number}"},
            "any name": {"id": f"model-{self.number}"},
            "team": {"id": "team/m:latest", "created": self.number},
            "library": {"id": "m:latest", "created": self.number},
        }.get(self.kind, {"id": "m", "created": self.asked})
        (file := self.folder / "model.gguf").touch()
        os.utime(file, (self.number, self.number))
        models = {"data": [own | {"owned_by": self.kind}]}
        return {"/v1/models": models, "/props": {"model_path": str(file)}}.get(path, error(404))

    def serving(self):
        return ScriptedServer(lambda _: str(self.number), routes=self)


def judge(url, function=mtgauge.score, text="Guten Morgen", model="m"):
    how = {"metrics": "judge", "llm": f"openai:{model}", "base_url": url, "method": "single"}
    return function(["Good morning"], [text], **how)


@pytest.mark.parametrize("kind", ["llamacpp", "vllm", "library"])
def test_another_model_of_the_same_name_gets_replies_of_its_own(kind, tmp_path):
    with (host := Host(kind, tmp_path)).serving() as server:
        runs = []
        for host.number in (70, 90, 70):
            runs.append(judge(server.url))
        assert [run.scores for run in runs] == [[70], [90], [70]]
        assert runs[0].signatures == runs[2].signatures != runs[1].signatures
        assert len(server.requests) == 2


def test_translations_too_are_the_loaded_models(tmp_path):
    with (host := Host("llamacpp", tmp_path)).serving() as server:
        how = {"pair": "en-de", "engine": "openai:m", "base_url": server.url}
        for host.number in (70, 90):
            assert mtgauge.translate(["Many"], **how).texts == [str(host.number)]
        asked = host.asked
        assert mtgauge.translate(["Many"], dry_run=True, **how)["stored"] == 1
        assert host.asked == asked


def test_a_dry_run_and_a_server_that_is_down_go_by_the_last_model(tmp_path):
    with (host := Host("llamacpp", tmp_path)).serving() as server:
        assert (judge(server.url, mtgauge.dry_run).requests, host.asked) == (1, 0)
        judge(server.url)
        host.asked = 0
        assert (judge(server.url, mtgauge.dry_run).stored, host.asked) == (1, 0)
        host.faults = [DROP]
        assert judge(server.url).scores == [70]
        assert len(server.requests) == 1


def test_a_model_that_loads_is_waited_for_and_one_that_changes_stops_the_run(tmp_path):
    with (host := Host("llamacpp", tmp_path)).serving() as server:
        judge(server.url)
        host.number, host.faults = 90, [error(503, "Loading model")] * 2
        assert judge(server.url).scores == [90]
        host.number, host.faults = 50, [DROP]
        with pytest.raises(ServiceError, match="another model"):
            judge(server.url, text="Moin")
        assert judge(server.url, text="Moin").scores == [50]


def test_a_proxy_that_describes_no_model_keeps_its_replies(tmp_path):
    with Host("openai", tmp_path).serving() as server:
        assert judge(server.url).signatures == judge(server.url).signatures
        assert len(server.requests) == 1


def test_a_server_under_a_public_name_is_asked_too(tmp_path, monkeypatch):
    names = ("llm.example", "93.184.216.34", "localhost", "::1", "192.168.0.7", "gpu1", "a.local")
    assert [name for name in names if not service._is_local(name)] == list(names[:2])
    monkeypatch.setattr(service, "_is_local", lambda _: False)
    with (host := Host("vllm", tmp_path)).serving() as server:
        for host.number in (70, 90):
            assert judge(server.url).scores == [host.number]


@pytest.mark.parametrize("kind", ["any name", "team"])
def test_other_servers_models_are_told_apart_and_keep_their_earlier_replies(kind, tmp_path):
    with (host := Host(kind, tmp_path)).serving() as server:
        model = "team/m" if kind == "team" else "m"
        # What an earlier release left: a reply with no digest, and a note that there was none.
        host.faults = [error(404)]
        assert judge(server.url, model=model).scores == [70]
        with closing(sqlite3.connect(cache_folder() / "store.sqlite")) as database, database:
            heir = key_of("heir", server.url.removeprefix("http://"), model)
            assert database.execute("DELETE FROM entries WHERE key = ?", [heir]).rowcount == 1
        for host.number, requests in [(70, 1), (90, 2), (70, 2)]:
            assert judge(server.url, model=model).scores == [host.number]
            assert len(server.requests) == requests


@pytest.mark.skipif(not find_program(), reason="llama-server (llama.cpp) is not on PATH.")
def test_a_real_llama_server_tells_its_models_apart(llama_server, request, tmp_path):
    def served(url):
        judging = mtgauge.Evaluator("judge", llm="openai:m", base_url=url, method="single")
        return judging.signatures["judge"].partition("|served:")[2][:12]

    folder = request.config.cache.mkdir("gguf")
    for model in folder.glob("*.gguf"):
        (tmp_path / model.name).symlink_to(model)
    with running_llama(folder) as again, running_llama(tmp_path) as other:
        assert "" != served(llama_server) == served(again) != served(other)
