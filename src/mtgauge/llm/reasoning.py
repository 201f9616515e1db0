"""Takes the answer out of a reply that also holds the model's reasoning."""

import re

TAG = "(?:think|thinking|reasoning|thought)"
OPENING = re.compile(rf"\s*(?:<{TAG}>|\[THINK\]|<\|channel\|>analysis)", re.IGNORECASE)
CLOSING = re.compile(rf"</{TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
END_TOKEN = re.compile(
    r"<\|(?:im_end|eot_id|end_of_text|endoftext|end|return)\|>|<end_of_turn>|<eos>"
    r"|<｜end▁of▁sentence｜>"
)


def without_reasoning(content: str) -> str:
    """Empty where the reasoning never ends. Tags inside an answer are part of its text."""
    # Some chat templates open the block themselves, so that the reply only closes it.
    before, closed, after = content.partition("</think>\n")
    if closed and "<think>" not in before:
        content = after
    start = 0
    while opening := OPENING.match(content, start):
        if not (closing := CLOSING.search(content, opening.end())):
            return ""
        start = closing.end()
    answer = END_TOKEN.split(content[start:], maxsplit=1)[0].strip()
    return answer if "<s>" in answer else answer.removesuffix("</s>").rstrip()
