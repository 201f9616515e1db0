"""Has unbabel-comet build the tiny checkpoints in `models/` and record its scores for them.

python -m tests.comet.peer_models      (see benchmarks/comet_peer.py for its Python)
"""

import contextlib
import json
import shutil
import string
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from benchmarks.comet_peer import predict_all

MODELS = Path(__file__).parent / "models"
TRIPLES = [
    ("Die Fähre legt um sieben ab.", "The ferry leaves at seven.", "The ferry departs at seven."),
    ("Die Fähre legt um sieben ab.", "Ferry seven.", "The ferry departs at seven."),
    ("Ja.", "Yes.", "Yes."),
    ("Die Tür ist offen.", "", "The door is open."),
    ("", "A door.", "A door"),
    ("a </s> b <pad> c", " x <pad> y </s> 中文  z ", "<s> x <mask> y"),
    ("Eine lange Zeile. " * 9, "A long line.", "A long line. " * 9),
    ("Kurz.", "A long line. " * 9, "Short."),
    ("Eine mittlere Zeile steht hier und dort.", "A line of middle length stands here.", "A line."),
]
CONFIG = {
    **{"hidden_size": 8, "intermediate_size": 12, "num_attention_heads": 2, "type_vocab_size": 1},
    **{"max_position_embeddings": 66, "layer_norm_eps": 1e-5, "initializer_range": 0.4},
    **{"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "hidden_act": "gelu"},
}
ENCODERS = {"deep": ("xlm-roberta", 11), "flat": ("xlm-roberta", 2), "xl": ("xlm-roberta-xl", 2)}
NETWORKS = {
    "comet": (
        "RegressionMetric",
        "deep",
        {"layer_transformation": "sparsemax", "layer_norm": False},
    ),
    "qe": ("ReferencelessRegression", "flat", {"final_activation": "Sigmoid"}),
    "one-layer": (
        "RegressionMetric",
        "flat",
        {"layer": 1, "pool": "max", "activations": "Softsign"},
    ),
    "kiwi": ("UnifiedMetric", "deep", {"input_segments": ["mt", "src"], "layer_norm": False}),
    "unite": ("UnifiedMetric", "flat", {"word_level_training": True, "word_layer": 1}),
    "xcomet": ("XCOMETMetric", "xl", {"encoder_model": "XLM-RoBERTa-XL", "word_layer": 2}),
    "rank": ("RankingMetric", "flat", {"pool": "default"}),
}


def write_encoder(folder, model_type, layers):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *string.ascii_letters, *".,äü"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.add_special_tokens(pieces[:5])
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.Sequence(steps),
        decoders.Metaspace(),
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)]
    )
    folder.mkdir(parents=True)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    own = {"model_type": model_type, "num_hidden_layers": layers, "vocab_size": len(pieces)}
    (folder / "config.json").write_text(json.dumps(CONFIG | own))


def main():
    shutil.rmtree(MODELS, ignore_errors=True)
    for name, encoder in ENCODERS.items():
        write_encoder(MODELS / name, *encoder)
    with contextlib.chdir(MODELS):
        builds = []
        for name, (kind, encoder, settings) in NETWORKS.items():
            settings |= {"pretrained_model": encoder, "load_pretrained_weights": False}
            head = {"hidden_sizes": [10, 6]} if name != "rank" else {}
            builds.append(({"class": kind, "settings": settings | head}, [], name))
        predict_all(builds)
        # As in the published CometKiwi: the checkpoint says sparsemax, and this line overrules it.
        yaml = Path("kiwi/hparams.yaml")
        yaml.write_text(yaml.read_text().replace(": sparsemax", ": sparsemax_patch"))
        samples = [{"src": s, "mt": t, "ref": r} for s, t, r in TRIPLES]
        bare = [{"src": s, "mt": t} for s, t, _ in TRIPLES]
        runs = dict.fromkeys(NETWORKS, samples) | {"unite bare": bare, "xcomet bare": bare}
        jobs = [
            (f"{run.split()[0]}/checkpoints/model.ckpt", own, None) for run, own in runs.items()
        ]
        expected = {
            run: {"scores": found["scores"], "spans": found["spans"]}
            for run, found in zip(runs, predict_all(jobs, batch_size=4), strict=True)
        }
        Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
