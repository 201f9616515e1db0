"""Translations that fail as a whole. Each function returns the text that replaces a good one."""

from mtgauge.training.damage.edits import Side


def empty(side: Side) -> str:
    words = side.own.text.split() or [""]
    return side.chance.choice(["", ".", "...", "?", "-", "N/A", words[0][:6], words[-1][-6:]])


def copied(side: Side) -> str:
    text = side.other.text
    return side.chance.choice([text, text, text.lower(), text.rstrip(".。।") + "!"])


def unrelated(side: Side) -> str:
    return side.chance.choice(side.corpus.texts).text


def same_subject(side: Side) -> str:
    return side.corpus.neighbour(side.own, side.chance).text


def _cut(side: Side, least: float, most: float) -> int:
    """The end of a word that stands between those shares of the way through."""
    words = side.own.words()
    return words[int((len(words) - 1) * side.chance.uniform(least, most))].end()


def half_missing(side: Side) -> str:
    text = side.own.text
    if side.chance.random() < 0.3:
        return text[_cut(side, 0.4, 0.7) :].lstrip(" ,，")
    return text[: _cut(side, 0.2, 0.55)] + side.chance.choice(["", text[-1]])


def drifting(side: Side) -> str:
    """Starts right, and goes on about something else."""
    rest = same_subject(side).split(" ", 2)[-1]
    return side.own.text[: _cut(side, 0.1, 0.45)] + side.own.space + rest


def repeating(side: Side) -> str:
    text, space = side.own.text, side.own.space
    if side.chance.random() < 0.2:
        return space.join([text] * side.chance.randint(2, 4))
    start, end = side.run(1, 5) or (0, len(text))
    loop = (space + text[start:end]) * side.chance.randint(4, 14)
    return side.chance.choice([text[:end] + loop, text[:end] + loop + text[end:], text + loop])


def run_on(side: Side) -> str:
    """Right, with a sentence that the source does not have."""
    return side.own.space.join(side.chance.sample([side.own.text, same_subject(side)], 2))
