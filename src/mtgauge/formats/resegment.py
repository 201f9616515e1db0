"""Cuts a translation that has one line a document into the segments of its test set.

An LLM that translates a whole document merges and splits its sentences. Such a translation is cut
to the reference's segments by least edit distance. The edits are insertions and deletions of
pairs of characters, which suit every script.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import regex

from mtgauge.core.text import SENTENCE_END, UNSPACED

WORD_GAP = regex.compile(
    rf"""\s+
    | (?<= (?: {UNSPACED.pattern} | [，、。！？：；] ) [\p{{M}}\p{{Pe}}\p{{Pf}}"]{{0,4}} )
      (?! [\s\p{{M}}\p{{Pe}}\p{{Pf}}\p{{Po}}] )""",
    regex.VERBOSE,
)
"""It matches wherever a text may be cut: at spaces, or within a script that has none."""
BIGRAM = regex.compile(r"(?=(\p{Han}|..))", regex.DOTALL)
"""It captures the two characters at each place, or one Chinese character, which says as much."""
NEARBY_GAPS, NEARBY_ENDS = 4, 2
"""So many gaps and sentence ends on each side of the first estimate are tried as a cut."""
MID_SENTENCE_COST = 20
"""A cut inside a sentence counts as so many edits, where the reference has a sentence's end.

It counts for half after a comma or the like, where sentences are usually merged. Next to a short
reference it counts for less too, or leaving that one's piece empty would be cheaper.
"""


def cut(text: str, references: Sequence[str]) -> list[str]:
    """Cut the text into one piece for each reference, with few edits between the two in all.

    No word is split, and only the spaces at the cuts are lost. A piece is empty where the text has
    nothing for its reference.
    """
    from rapidfuzz.distance import Indel

    text, references = text.strip(), [reference.strip() for reference in references]
    gaps = sorted({0, len(text), *(match.start() for match in WORD_GAP.finditer(text))})
    marks = (gaps[bisect_left(gaps, match.end())] for match in SENTENCE_END.finditer(text))
    sentence_ends = {0, len(text), *marks}
    ends = sorted(sentence_ends)
    bigrams, *reference_bigrams = _as_bigrams([text, *references])
    choices = [
        {*_nearby(gaps, estimate, NEARBY_GAPS), *_nearby(ends, estimate, NEARBY_ENDS)}
        for estimate in _estimates(bigrams, reference_bigrams)
    ]
    # For each reference in turn, and each place where its piece may end: the least cost of all the
    # pieces so far, and where this one then starts.
    steps: list[dict[int, tuple[int, int]]] = [{0: (0, 0)}]
    for index, places in enumerate([*choices, {len(text)}]):
        reference, shortest = references[index], min(map(len, references[index : index + 2]))
        penalty = min(MID_SENTENCE_COST, shortest // 2) if _ends_a_sentence(reference) else 0
        step = {}
        for end in places:
            costs = []
            for start, (cost, _) in steps[-1].items():
                if start <= end:
                    piece = bigrams[end - len(text[start:end].lstrip()) : end]
                    costs.append((cost + Indel.distance(piece, reference_bigrams[index]), start))
            if costs:
                cost, start = min(costs)
                if end not in sentence_ends:
                    cost += penalty if text[end - 1].isalnum() else penalty // 2
                step[end] = (cost, start)
        steps.append(step)
    cuts = [len(text)]
    for step in reversed(steps[1:]):
        cuts.append(step[cuts[-1]][1])
    return [text[start:end].strip() for start, end in pairwise(reversed(cuts))]


def _as_bigrams(texts: Sequence[str]) -> list[str]:
    """Replace each character by one that stands for the bigram that starts there.

    Unrelated sentences share many single letters by chance. Where a sentence is omitted, its
    reference would draw in its neighbours' words for their sake.
    """
    bigrams = [BIGRAM.findall(f"{text} ") for text in texts]
    codes = {bigram: chr(code) for code, bigram in enumerate(dict.fromkeys(chain(*bigrams)))}
    return ["".join(map(codes.__getitem__, of_text)) for of_text in bigrams]


def _estimates(text: str, references: Sequence[str]) -> list[int]:
    """Return where each reference but the last ends in the text, by one alignment of the whole."""
    from rapidfuzz.distance import Levenshtein

    # Unlike Indel's, this alignment takes memory in proportion to the length, not its square.
    blocks = Levenshtein.opcodes(" ".join(references), text).as_list()
    block_ends = [block[2] for block in blocks]
    estimates = []
    for after in accumulate(len(reference) + 1 for reference in references[:-1]):
        _, start, _, text_start, text_end = blocks[bisect_left(block_ends, after - 1)]
        estimates.append(min(text_start + after - 1 - start, text_end))
    return estimates


def _nearby(places: Sequence[int], estimate: int, count: int) -> Sequence[int]:
    index = bisect_left(places, estimate)
    return places[max(0, index - count) : index + count]


def _ends_a_sentence(text: str) -> bool:
    return any(match.end() == len(text) for match in SENTENCE_END.finditer(f"{text} "))
