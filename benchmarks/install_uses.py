"""What `benchmarks.install` runs in each new environment: a small real job for the case named."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import mtgauge

EXAMPLE = Path(__file__).parent.parent / "examples/ferry.tsv"


def core():
    assert mtgauge.score(mtgauge.read(EXAMPLE), cache=False).scores[0] > 80
    assert not importlib.util.find_spec("torch")


def torch():
    assert mtgauge.score(mtgauge.read(EXAMPLE), precision="float32", cache=False).scores[0] > 80


def parquet():
    mtgauge.write(mtgauge.score(mtgauge.read(EXAMPLE), metrics="chrf"), "out.parquet")
    assert len(mtgauge.read("out.parquet")) == 10


def ja():
    _tokenize("en-ja", "猫がいる")


def ko():
    _tokenize("en-ko", "고양이가 있다")


def _tokenize(pair, text):
    found = mtgauge.score(None, [text], [text], metrics="bleu", pair=pair)
    assert "mecab" in found.signatures["bleu"]


def serve():
    from tests.server.running import Running

    segment = {"source": "The ferry is late.", "translation": "Die Fähre hat Verspätung."}
    with Running() as server:
        answer = server.post("/v1/score", json={"pair": "en-de", "segments": [segment]})
        assert answer.json()["results"][0]["gauge"] > 50
        assert server.get("/").is_success and server.get("/metrics").is_success


def plot():
    from recipes.sato.plot import plot

    plot({"even": [1 / 101] * 101}, Path("out.png"))
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def ray():
    from tests.scale.nodes import running_cluster

    command = [sys.executable, "-m", "mtgauge", "score", EXAMPLE, "-m", "chrf", "-o", "shards"]
    with running_cluster() as nodes:
        command += ["--shard-rows", "5", "--ray", nodes.address]
        subprocess.run(command, env=nodes.environment, check=True)
    alone = mtgauge.score(mtgauge.read(EXAMPLE), metrics="chrf").scores
    assert [segment.fields["chrf"] for segment in mtgauge.read("shards")] == alone


if __name__ == "__main__":
    assert Path(mtgauge.__file__).is_relative_to(sys.prefix), "This is not the installed copy."
    globals()[sys.argv[1]]()
