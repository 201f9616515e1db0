import random

import pytest

from mtgauge.models.llm.protocol import Request
from mtgauge.models.llm.text import language_name, without_reasoning
from mtgauge.models.llm.wire import read_reply, read_usage
from tests.llm.server import choice, completion


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("<think>90? No.</think>\n\n70", "70"),
        ("Perhaps 90.\n</think>\n\n70", "70"),
        ("[THINK]90[/THINK]70</s>", "70"),
        ("<|channel|>analysis<|message|>90<|end|><|channel|>final<|message|>70<|return|>", "70"),
        ("70<|im_end|>\n<|im_start|>user", "70"),
        ("<think>90, since", ""),
        ("Use the <think> and </think> tags.", "Use the <think> and </think> tags."),
        ("Now <s>10 €</s>", "Now <s>10 €</s>"),
    ],
)
def test_reasoning_is_left_out(content, answer):
    assert without_reasoning(content) == answer


def test_a_completion_with_any_part_broken_is_read_or_refused():
    def broken(value):
        if chance.random() < 0.06:
            return chance.choice([None, 7, "x", [], {}, [None], True, 1e400])
        if isinstance(value, dict):
            return {key: broken(part) for key, part in value.items() if chance.random() > 0.03}
        return [broken(part) for part in value] if isinstance(value, list) else value

    chance, request, failures = random.Random(0), Request(()), 0
    whole = completion(choice("85", tokens=[("85", {"85": 0.6, "90": 0.3})]))
    for _ in range(3000):
        damaged = {key: broken(value) for key, value in whole.items()}
        reply = read_reply(damaged, request)
        assert bool(reply.failure) != bool(reply.choices)
        assert all(one.problem or one.text for one in reply.choices)
        assert read_usage(damaged, request, reply.choices).requests == 1
        failures += bool(reply.failure)
    assert 0 < failures < 3000


def test_language_names():
    tags = ("de", "pt-BR", "zh-Hant", "qaa")
    names = ["German", "Portuguese (Brazil)", "Chinese (Traditional)", "qaa"]
    assert [language_name(tag) for tag in tags] == names
