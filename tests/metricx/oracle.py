"""Builds mT5 checkpoints with transformers, and scores with them as MetricX's script does."""

import io
import json

import sentencepiece
import torch
import transformers

SCORE_TOKEN, VOCABULARY = 250_089, 250_112


def train_tokenizer(texts):
    """Return the bytes of a small spiece.model with mT5's special tokens."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        **{"vocab_size": 400, "hard_vocab_limit": False, "byte_fallback": True, "minloglevel": 2},
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "num_threads": 1},
    )
    return model.getvalue()


def random_network(seed=0):
    """Its heads do not add up to its width, nor has its decoder the encoder's depth."""
    torch.manual_seed(seed)
    shape = {"d_model": 8, "d_kv": 4, "num_heads": 3, "d_ff": 20}
    config = transformers.MT5Config(
        vocab_size=VOCABULARY, num_layers=3, num_decoder_layers=2, **shape
    )
    network = transformers.MT5ForConditionalGeneration(config).eval()
    network.lm_head.weight = torch.nn.Parameter(torch.zeros_like(network.shared.weight))
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if "layer_norm" in name or "relative_attention_bias" in name:
                weight.add_(0.3 * torch.randn_like(weight))
    return network


@torch.no_grad()
def spread_scores(network, inputs):
    """Set the score's row so that the inputs' scores have a mean of 10 and a deviation of 3."""
    states = torch.stack([run(network, ids).decoder_hidden_states[-1][0, 0] for ids in inputs])
    mean = states.mean(0)
    row = torch.randn(len(mean), generator=torch.Generator().manual_seed(0))
    row -= mean * (row @ mean) / (mean @ mean)
    network.lm_head.weight[SCORE_TOKEN] = 3 * row / (states @ row).std() + 10 * mean / (mean @ mean)


def save(network, folder, tokenizer):
    """Save the network as the published ones are: untied, in pytorch_model.bin."""
    folder.mkdir(parents=True)
    config = network.config.to_dict() | {"model_type": "mt5", "tie_word_embeddings": False}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "spiece.model").write_bytes(tokenizer)
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    return folder


@torch.no_grad()
def run(network, ids):
    start = torch.zeros((1, 1), dtype=torch.long)
    return network(torch.tensor([ids]), decoder_input_ids=start, output_hidden_states=True)


def score(network, ids):
    return float(run(network, ids).logits[0, 0, SCORE_TOKEN].clamp(0, 25))
