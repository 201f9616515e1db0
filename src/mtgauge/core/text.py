"""What counts as blank, a token, a word of prose, a sentence's end and an access key."""

import re
from itertools import filterfalse

import regex

from mtgauge.core.languages import UNSPACED_SCRIPTS
from mtgauge.core.segments import Segment

VISIBLE = regex.compile(r"[^\s\p{Cf}\p{Cc}]")
UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")
"""It matches one character of a script that is written without spaces."""
TOKEN = regex.compile(rf"{UNSPACED.pattern}|\w+")
"""It matches a word, or one character of a script that is written without spaces."""
ALPHABETIC_TOKEN = re.compile(r"\w+")
BEYOND_ALPHABETS = re.compile("[^\0-~À-ɏΆ-ϵЀ-ҁ‘-…«»\xa0Ḁ-ỿא-תء-ي가-힣]")
"""Without any of these, such as a combining mark, `re` and `regex` agree on what a word is."""
WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
NOT_PROSE = re.compile(
    r"<[^<>]{0,200}>|\{[^{}]{0,200}\}|(?<![!-~])(?=[!-~]{0,200}?(?:[\d@_\\%=]|://|\w\.\w))[!-~]+"
)
HINT_OF_NOT_PROSE = re.compile(r"[<{\d@_\\%=:.](?:(?<![:.])|(?<=:)//|(?<=\.)\w)")
"""Most text has none of these, and is spared the much slower `NOT_PROSE`. A pattern that starts
with one set of characters is searched several times as fast as one with alternatives."""

# Sentence ends. The patterns differ in what a wrong guess costs, and stored scores and
# translations depend on them, so a change needs a new version in the signature of each user.
SENTENCE_END = regex.compile(
    r"[.!?…।؟۔։።។](?=[\p{Pe}\p{Pf}\"'“]*+\s)\S*|[。！？][\p{Pe}\p{Pf}]*|\n"
)
"""It matches wherever a long text may be cut: a line break, or a closing mark with its quotes."""
SURE_SENTENCE_GAP = regex.compile(
    r"""(?<= (?: (?<!\w) (?: \p{Ll}\w{3,40} | \w{5,40} | \d{3,4} ) \. | \w[!?] ) ["'”’»)]? )
        \s+ (?= ["'“„«¿¡(]? [\p{Lu}\p{Lo}] )
      | (?<= [。！？।] ) (?! [。！？」”）] ) \s* (?= \S )""",
    regex.VERBOSE,
)
PLAIN_SENTENCE_END = re.compile(r"[.!?।]\s+|[。！？\n]")
"""It takes the space after the mark too, so that the next piece starts with a word."""
CLOSING_MARK = re.compile(r"[.!?](?!\w)|[。！？।]")
CLAUSE_END = re.compile(r"[.!?:](?![\w/])|[。！？।：]")
"""It matches a closing mark or a colon, so that a label counts as a sentence of its own."""

ACCESS_KEY = re.compile(
    r"""[ ]?[(（][&_~][^\W_][)）]                # Added to a label in a script without that letter.
    | (?<!&)&(?!\w+;)(?!(?<=[A-Z]&)[A-Z]\b)(?=[^\W_])   # Not an entity, and not R&D.
    | (?<!_)_(?=[^\W\d_])
    | (?<!~)~(?=[^\W\d_])""",
    re.VERBOSE,
)
NOT_WORD = re.compile(r"\W")
LONGEST_LABEL = 200
MENTIONS_EXAMPLE = re.compile(r"\b(?:e\.g|i\.e|format|example(?![.@]))\b", re.IGNORECASE)
EXAMPLE = re.compile(
    r"(?:\be\.g\b\.?|\b(?:example|for instance)\b(?![.@]))(?:[^.!?\n]|\.(?! ))*$", re.I
)
"""It matches the words that bring in an example, and what follows them in their sentence."""


def is_blank(text: str) -> bool:
    """Say whether the text holds nothing but spaces and invisible characters."""
    return not text[:1].isalnum() and not VISIBLE.search(text)


def split_tokens(text: str) -> list[str]:
    """Return the matches of `TOKEN`, by a quicker pattern where that gives the same."""
    return (TOKEN if BEYOND_ALPHABETS.search(text) else ALPHABETIC_TOKEN).findall(text)


def word_count(segment: Segment) -> int:
    """Count the source's tokens, by which review is priced, or else the translation's."""
    return len(TOKEN.findall(segment.source or segment.translation))


def prose_words(text: str) -> list[str]:
    """Return the words outside markup, placeholders, addresses and anything with a digit."""
    pieces = text.split()
    # Most pieces are words, and this test is far quicker than the patterns.
    if not (others := [*filterfalse(str.isalpha, pieces)]):
        return pieces
    if HINT_OF_NOT_PROSE.search(" ".join(others)):
        pieces = NOT_PROSE.sub(" ", text).split()
    words = []
    for piece in pieces:
        if piece.isalpha():
            words.append(piece)
        elif (bare := piece.rstrip(".,:")).isalpha():
            words.append(bare)
        else:
            words += WORD.findall(piece)
    return words


def split_sentences(text: str) -> list[str]:
    """Split the text only where a sentence surely ends.

    A short word with a capital, as in "Prof. Lee" or "U.S. Army", may be an abbreviation.
    """
    return SURE_SENTENCE_GAP.split(text)


def count_sentence_ends(text: str) -> int:
    """Count the full stops, question marks and exclamation marks that stand outside a word."""
    return len(CLOSING_MARK.findall(text))


def find_access_keys(text: str, other: str = "") -> list[tuple[int, int]]:
    """Return the start and end of the mark that underlines a letter, as in `&Open` or `開く(_O)`.

    A label has one at most. A word such as `user_name` has none if it stands in the `other` side
    of the segment too.
    """
    if len(text) > LONGEST_LABEL or "://" in text:
        return []
    if "&" not in text and "_" not in text and "~" not in text:
        return []
    marks = list(ACCESS_KEY.finditer(text))
    if added := [mark for mark in marks if len(mark[0]) > 1]:
        return [added[0].span()]
    for sign in "&~_":
        if text.count(sign) - 2 * text.count(sign * 2) - text.count(f" {sign} ") != 1:
            continue
        for mark in (mark for mark in marks if mark[0] == sign):
            before = NOT_WORD.split(text[: mark.start()])[-1]
            after = NOT_WORD.split(text[mark.end() :], 1)[0]
            if not before or text == other or before + sign + after not in other:
                return [mark.span()]
    return []


def without_access_keys(text: str, other: str = "") -> str:
    """Return a label as a program shows it. `other` is the segment's other side."""
    for start, end in find_access_keys(text, other):
        text = text[:start] + text[end:]
    return text


def is_in_example(text: str, place: int) -> bool:
    """Say whether a place in an English text belongs to an example."""
    return EXAMPLE.search(text[max(0, place - 150) : place]) is not None
