"""Stores what users store, with whichever mtgauge is imported. The tests make the same calls.

PYTHONPATH=CHECKOUT_OF_THE_RELEASE/src python -m tests.released.make tests/released/COMMIT
"""

import json
import os
import random
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path

import mtgauge
from tests.judge.test_jobs import Tuner
from tests.llm.server import ScriptedServer

SOURCES = [f"the ferry {n} is late" for n in range(120)]
TRANSLATIONS = [f"die Fähre {n} ist {('spät', 'blau', 'spät')[n % 3]}" for n in range(120)]
HUMAN = [20 if "blau" in text else 90 for text in TRANSLATIONS]
SCORES = [value + random.Random(n).uniform(-9, 9) for n, value in enumerate(HUMAN)]


class Service(ScriptedServer):
    """A stored reply or job belongs to an address, so this one always has the same."""

    def server_bind(self):
        self.server_address = "127.0.0.1", 29471
        super().server_bind()


def judge(service):
    llm = {"llm": "openai:m", "base_url": service.url, "method": "single"}
    return mtgauge.score(SOURCES[:3], TRANSLATIONS[:3], pair="en-de", metrics="judge", **llm).scores


def tune(service, folder):
    llm = {"llm": "openai:m", "base_url": service.url, "retries": 0}
    return mtgauge.train(SOURCES, TRANSLATIONS, human=HUMAN, pair="en-de", output=folder, **llm)


def model_scores():
    texts = SOURCES[:6], TRANSLATIONS[:6]
    return mtgauge.score(
        *texts, metrics="model", base="encoder", precision="float32", cache=False
    ).scores


def make_encoder():
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    names = "<s> <pad> </s> <unk> the ferry is late die Fähre ist spät blau".split()  # noqa: SIM905
    tokenizer = Tokenizer(models.WordLevel({name: n for n, name in enumerate(names)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    sizes = {"hidden_size": 4, "intermediate_size": 8, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(names), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    transformers.set_seed(0)
    transformers.BertModel(config).save_pretrained("encoder")
    tokenizer.save("encoder/tokenizer.json")


def make():
    from mtgauge.models.llm.template import Template
    from mtgauge.scoring.judge.prompts import Prompts, save_prompts

    os.environ["MTGAUGE_CACHE"] = "cache"
    with Service(lambda _: "81") as service:
        judge(service)
    with Service(None, routes=Tuner("down")) as service, suppress(mtgauge.MtgaugeError):
        tune(service, "job")
    for export in Path("job").glob("*.jsonl"):
        export.unlink()

    how = {"human": HUMAN, "scores": SCORES, "bad_below": 70, "risk": 0.1, "pair": "en-de"}
    mtgauge.calibrate(SOURCES, TRANSLATIONS, **how).save("policy.json")

    Path("judge").mkdir()
    save_prompts(Prompts(Template("Rate {translation} for {source}."), False), Path("judge"))

    make_encoder()
    how = {"start": "encoder", "rank": 2, "learning_rate": 0.02, "epochs": 6}
    mtgauge.train(SOURCES, TRANSLATIONS, human=HUMAN, output="model", **how)
    described = Path("model/model.json")
    described.write_text(described.read_text().replace(str(Path.cwd()) + os.sep, ""))

    Path("scores.json").write_text(json.dumps(model_scores()))
    shutil.rmtree("cache/runtimes")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]):
        make()
