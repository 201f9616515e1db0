"""The expected score by brute force: every answer is read whole, with no tree or pruning."""

from copy import deepcopy

import torch

from mtgauge.scoring.judge.prompts import LEAD


def _spellings(text, vocabulary):
    if not text:
        yield ()
    for cut in range(1, len(text) + 1):
        if text[:cut] in vocabulary:
            for rest in _spellings(text[cut:], vocabulary):
                yield (vocabulary[text[:cut]], *rest)


@torch.inference_mode()
def brute_force(model, tokenizer, messages, cached=False):
    """The mean of 0 to 100, and their total probability.

    `cached` reads the prompt once, into transformers' own cache, and not once for each answer.
    """
    chat = [message._asdict() for message in messages]
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) + LEAD
    prompt, vocabulary = tokenizer.encode(text, add_special_tokens=False), tokenizer.get_vocab()
    digits = [index for word, index in vocabulary.items() if word[0] in "0123456789"]
    answers = [(value, ids) for value in range(101) for ids in _spellings(str(value), vocabulary)]
    chances = torch.zeros(101, dtype=torch.float64)
    start = len(prompt) - 1 if cached else 0
    memory = model(torch.tensor([prompt[:start]]), logits_to_keep=1).cache if cached else None
    for length in (1, 2, 3):
        group = [(value, ids) for value, ids in answers if len(ids) == length]
        rows = torch.tensor([[*prompt[start:], *ids] for _, ids in group])
        if (cache := deepcopy(memory)) is not None:
            cache.batch_repeat_interleave(len(rows))
        logits = model(rows, logits_to_keep=length + 1, cache=cache, use_cache=cached).logits
        for (value, ids), places in zip(group, logits.double().softmax(-1), strict=True):
            chances[value] += places[range(length), ids].prod() * (1 - places[-1, digits].sum())
    return float(chances @ torch.arange(101.0).double() / chances.sum()), float(chances.sum())
