import random

import pytest

WORDS = [f"w{letter}{other}rd" for letter in "abcdef" for other in "aeiou"]


@pytest.fixture(scope="package")
def encoders(tmp_path_factory):
    """Tiny encoders of both architectures, with random weights."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    names = ["<s>", "<pad>", "</s>", "<unk>", "good", "bad", *WORDS]
    tokenizer = Tokenizer(models.WordLevel({name: n for n, name in enumerate(names)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    folders = {}
    for seed, kind in enumerate(("bert", "xlm-roberta")):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 66}
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(names), num_hidden_layers=2, num_attention_heads=2, **sizes
        )
        model = transformers.AutoModelForMaskedLM.from_config(config)
        for weight in model.parameters():
            weight.data += torch.randn_like(weight) * 0.05
        folders[kind] = tmp_path_factory.mktemp(kind)
        model.save_pretrained(folders[kind])
        tokenizer.save(str(folders[kind] / "tokenizer.json"))
    return folders


@pytest.fixture(scope="package")
def rated():
    """Sources, translations and scores, where each "bad" costs 25 points."""
    chance, rows = random.Random(0), []
    for _ in range(240):
        faults = chance.randint(0, 3)
        words = chance.sample(WORDS, 4) + ["bad"] * faults + ["good"] * (3 - faults)
        source = " ".join(chance.sample(WORDS, 6))
        rows.append((source, " ".join(chance.sample(words, 7)), 90 - 25 * faults))
    return [list(column) for column in zip(*rows, strict=True)]
