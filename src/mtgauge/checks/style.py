"""Warns of slips of style: access keys, white space, punctuation and doubled words."""

import re
import unicodedata
from operator import eq

import regex

from mtgauge.checks.code import without_code
from mtgauge.checks.icu import sides_with_codes
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import ACCESS_KEY, UNSPACED, find_access_keys
from mtgauge.formats.bilingual.content import UnitSegment, has_plural

KEY_IN_NAME = re.compile(
    r"\b[a-z\d]{3,}+_[a-z\d]{3}|[A-Z\d]{2}_[A-Z\d]|[%${/=.]\w*_|_\w*[(}=]|_\w+\.\w"
)
"""It matches an underscore that is part of a name in a program, such as `user_name`."""
WORD_WITH_KEY = re.compile(r"(?:^|\s|[(（])[&_~][^\W\d_]")

DOUBLE_SPACE = re.compile(r"[^\s.!?:]  +(?=[^\s-])|[.!?:]  (?=[\w%])")
LAID_OUT = re.compile(r"\S  |\t")
WIDE = regex.compile(rf"{UNSPACED.pattern}|[\u3000-\u30ff\uff00-\uffef]")
"""These characters need no space beside them."""

STOP, QUESTION, EXCLAMATION = "a full stop", "a question mark", "an exclamation mark"
COLON, ELLIPSIS = "a colon", "an ellipsis"
END_MARKS = {
    mark: name
    for name, marks in {
        STOP: ".。．｡।॥۔։።။។៕།᠃᙮",
        QUESTION: "՞?？؟፧\u037e",
        EXCLAMATION: "՜!！",
        COLON: ":：៖፦፥՝ः",
        ELLIPSIS: "…⋯‥",
    }.items()
    for mark in marks
}
LOCAL_MARKS = {
    "el": {";": {QUESTION}, "·": {COLON}},
    "hy": {":": {STOP, QUESTION, EXCLAMATION, COLON}, "։": {STOP, QUESTION, EXCLAMATION, COLON}}
    | {"`": {COLON}, ".": {STOP, COLON}},
    "am": {"፡": {STOP, COLON}, ":": {STOP, COLON}, "-": {COLON}},
    "ja": {"。": {STOP, QUESTION, COLON}},
    "ko": {".": {STOP, COLON}},
    **dict.fromkeys(("as", "bn", "hi", "ne", "or", "pa"), {"|": {STOP}, "৷": {STOP}}),  # noqa: RUF024
}
"""In these languages, each of these marks may stand for any of those in its set."""
WITHOUT_STOPS = {"th", "lo", "bo", "dz", "my"}
"""These languages need no mark at the end of a sentence or a question."""
ALWAYS_STOPS = {"ja", "ko"}
"""These close a sentence with a full stop, even where a message in English has none."""
AFTER_THE_END = (
    " \t\r\n\u00a0\u202f\u200b\u200c\u200e\u200f\u202a\u202b\u202c\u2069\"'“”‘’«»‹›」』)）]*_"
)
CLOSING = re.compile(r"(?:</\w{1,20}>|<br ?/?>|[(（][&_~]\w[)）]|\\n)\s*$")
ABBREVIATION = re.compile(
    r"(?:\b(?:etc|inc|ltd|co|no|min|max|sec|approx|vs|jr)|\.\w{1,2})\.$", re.I
)
SHORTEST_SENTENCE = 4
"""A text of fewer words than this is a label, which takes no full stop."""
SHORTENED = re.compile(r"(?:\b\w{1,6}|\d|\..*)\.$")

BRACKETS = {"(（": ")）", "[［【〔": "]］】〕", "{｛": "}｝", "《": "》"}
QUOTES = '"“”„«»＂〝〞‟「」『』'
PAIRED = re.compile(f"[{re.escape(''.join([*BRACKETS, *BRACKETS.values(), QUOTES]))}]")
NO_BRACKET = re.compile(r"(?m)^ *(?:\w|\d\d|[ivx]{2,4})\)|[:;]-?[()](?!\w)")
"""It matches an item of a list, as in "a) first", or a smiley."""
ITEM = re.compile(r"(?<!\S)\w\)")
SINGLE_QUOTE = re.compile(r"(?<!\w)['‘’`]|['‘’`](?!\w)")
NO_QUOTE = re.compile(r'(?<=[א-ת])["”](?=[א-ת]{1,2}\b)|(?<![%\w"“„«])\d+["”]')
"""It matches the mark of a Hebrew acronym, or what may be that of inches."""

REDUPLICATING = set(
    "as bn fil gu id jv km kn lo mi ml mr ms my ne or pa si sw ta te tl ur yo".split()  # noqa: SIM905
)
"""These languages double words freely, for a plural or for stress."""
RELATIVE = re.compile(r", (?:\w+ )?(d(?:ie|er|as|en|em))(?= \1\b)")
"""It matches a German relative pronoun before an article that is spelled alike."""
RIGHTLY_DOUBLED = {
    "af": "nie",
    "da": "for det der",
    "de": "sie",
    "el": "με του της το τη την",
    "en": "had that",
    "fr": "nous vous en",
    "hi": "अलग अपने एक कभी किन किस कौन क्या छोटे जल्दी धीरे बड़े बार साथ",
    "ko": "이 그 수",
    "nb": "for det",
    "nl": "je dat die het zijn in op voor aan",
    "pt": "se",
    "ro": "mai a",
    "sv": "om för det var",
    "tr": "tek ayrı adım sık yavaş bir kare satır parça zaman",
    "vi": "song từ luôn thường dần mãi",
}


def _warning(name: str, detail: str) -> Flag:
    return Flag(name, detail, "warning")


def _language(segment: Segment) -> str:
    return language_of(segment.pair.target) if segment.pair else ""


def access_key(segment: Segment) -> Flag | None:
    """Warn of a label's access key that is lost, added or doubled."""
    source, translation = segment.source, segment.translation
    both = source + translation
    if "_" not in both and "&" not in both and "~" not in both:
        return None
    keys = find_access_keys(source, translation)
    if not keys:
        added = find_access_keys(translation, source) and WORD_WITH_KEY.search(translation)
        if added and added[0][-2] not in source:
            return _warning("access-key", "The translation has an access key, and the source none.")
        return None
    sign = next(character for character in source[slice(*keys[0])] if character in "&_~")
    if (sign == "_" and KEY_IN_NAME.search(source)) or re.search(r"\d&\d|~\d", source):
        return None
    count = sum(sign in mark for mark in ACCESS_KEY.findall(translation))
    if count == 1:
        return None
    if count:
        return _warning("access-key", f"The translation marks {count} access keys with {sign}.")
    return _warning("access-key", f"The translation has no access key, which {sign} marks.")


def spaces(segment: Segment) -> Flag | None:
    """Warn of white space that differs at either end, or is doubled between words."""
    source, translation = segment.source, segment.translation
    if not source or not translation:
        return None
    for at, place in ((0, "start"), (-1, "end")):
        wanted, has = source[at].isspace(), translation[at].isspace()
        if wanted == has or _has_changed_codes(segment):
            continue
        if wanted and not WIDE.match(translation[at]):
            return _warning("space", f"The translation lacks the space at the source's {place}.")
        # French puts a space before a colon.
        if has and not (at == 0 and source[0] in ":;!?"):
            return _warning("space", f"The translation adds white space at its {place}.")
    if "  " in translation and not LAID_OUT.search(source) and DOUBLE_SPACE.search(translation):
        return _warning("space", "The translation has a doubled space.")
    return None


def _has_changed_codes(segment: Segment) -> bool:
    """A line break at either end of a PO entry is a code, and `tag` reports its loss."""
    return isinstance(segment, UnitSegment) and bool(segment.lost_codes or segment.added_codes)


def end_punctuation(segment: Segment) -> Flag | None:
    """Warn of a last mark that is lost, added or changed, by the habits of the target language."""
    source, translation = segment.source.rstrip(), segment.translation.rstrip()
    last, ours = source[-1:], translation[-1:]
    if last.isalnum() and ours.isalnum():
        return None
    if last == ours and last in END_MARKS and source.endswith("..") == translation.endswith(".."):
        return None
    source, translation = map(_without_closers, sides_with_codes(segment))
    if not source or not translation:
        return None
    languages = [language_of(tag) for tag in segment.pair or ("", "")]
    wanted, has = _end_marks(source, languages[0]), _end_marks(translation, languages[1])
    if wanted & has or wanted == has or (wanted | has) == {STOP, EXCLAMATION}:
        return None
    if not has:
        if not _needs_mark(source, translation, wanted, languages[1]):
            return None
        detail = f"The source ends in {_named(wanted)}, and the translation does not."
    elif not wanted:
        if not _is_needless_mark(source, translation, has, languages):
            return None
        detail = f"The translation ends in {_named(has)}, and the source does not."
    elif has == {STOP} and wanted & _end_marks(
        _without_closers(translation[:-1]) or " ", languages[1]
    ):
        return None  # A quotation has the mark, and a full stop follows it.
    else:
        detail = f"The translation ends in {_named(has)}, and the source in {_named(wanted)}."
    return _warning("end-punctuation", detail)


def _named(marks: set[str]) -> str:
    return STOP if STOP in marks else min(marks)


def _without_closers(text: str) -> str:
    """Take off what may follow a last mark: quotes, brackets, tags and an added access key."""
    text = text[-200:]
    while True:
        shorter = CLOSING.sub("", text) if text[-1:] in ">)）n" else text
        if shorter == text and text[-1:] in AFTER_THE_END:
            shorter = text[:-1]
        if shorter == text:
            return text
        text = shorter


def _end_marks(text: str, language: str) -> set[str]:
    """Return the names of what the text's last character may stand for."""
    if text.endswith(("..", ". . .", "。。", "・・", "··")):
        return {ELLIPSIS}
    if local := LOCAL_MARKS.get(language, {}).get(text[-1]):
        return local
    return {END_MARKS[text[-1]]} if text[-1] in END_MARKS else set()


def _needs_mark(source: str, translation: str, wanted: set[str], language: str) -> bool:
    if wanted <= {STOP, QUESTION, EXCLAMATION} and language in WITHOUT_STOPS:
        return False
    if unicodedata.category(translation[-1]) == "So":
        return False  # An emoji ends it.
    if translation[-1] == "}" and has_plural(translation):
        return False  # The mark may stand in each branch.
    if wanted == {STOP}:
        return " " in source and not ABBREVIATION.search(source)
    # Another order of words may put the mark inside: "%s: not found", or "Delete? (%s)".
    return wanted.isdisjoint(map(END_MARKS.get, translation))


def _is_needless_mark(source: str, translation: str, has: set[str], languages: list[str]) -> bool:
    if languages[0] in WITHOUT_STOPS or not source[-1].isalnum():
        return False
    if STOP not in has:
        return has.isdisjoint(map(END_MARKS.get, source))
    # A translator may rightly close a sentence, or shorten a word to fit.
    is_sentence = max(len(source.split()), len(translation.split())) >= SHORTEST_SENTENCE
    return not (is_sentence or languages[1] in ALWAYS_STOPS or SHORTENED.search(translation))


def unpaired(segment: Segment) -> Flag | None:
    """Warn of a bracket or a quotation mark without its partner, if the source has none such."""
    source, translation = segment.source, segment.translation
    marks = "".join(PAIRED.findall(translation))
    if marks in ("", "()", '""', "{}", "“”", "«»") or len(translation) < 3:
        return None
    for opening, closing in BRACKETS.items():
        if _surplus(marks, opening, closing) and not _surplus(source, opening, closing):
            surplus = _surplus(translation, opening, closing)
            if surplus * _surplus(_without_items(translation), opening, closing) > 0:
                mark = next(m for m in marks if m in (opening if surplus > 0 else closing))
                return _warning("unpaired", f"The translation has a {mark} without its partner.")
    # A quotation may run on into the next segment, and Russian closes two at once.
    if _has_odd_quotes(marks) and not _has_open_quotation(source) and "««»" not in marks:
        is_odd = _has_odd_quotes(NO_QUOTE.sub("", translation))
        if is_odd and "''" not in translation and ",," not in translation:
            return _warning("unpaired", "The translation has a quotation mark without its partner.")
    return None


def _without_items(text: str) -> str:
    """Take out the brackets that need no partner. Within a line, a list has two items or more."""
    return NO_BRACKET.sub("", ITEM.sub("", text) if len(ITEM.findall(text)) > 1 else text)


def _surplus(text: str, opening: str, closing: str) -> int:
    return sum(map(text.count, opening)) - sum(map(text.count, closing))


def _has_open_quotation(text: str) -> bool:
    return _has_odd_quotes(text) or len(SINGLE_QUOTE.findall(text)) % 2 == 1


def _has_odd_quotes(text: str) -> bool:
    """Languages disagree on which mark opens, so only their number tells."""
    return sum(map(text.count, QUOTES)) % 2 == 1


def doubled_word(segment: Segment) -> Flag | None:
    """Warn of a word that stands twice in a row, unless the language or the source does that."""
    words = segment.translation.lower().rstrip(".:!?…").split(" ")
    if not any(map(eq, words, words[1:])) or (language := _language(segment)) in REDUPLICATING:
        return None
    languages = [language] if language else RIGHTLY_DOUBLED
    allowed = {word for name in languages for word in RIGHTLY_DOUBLED.get(name, "").split()}
    doubled = [
        word
        for word in _doubled(RELATIVE.sub(",", segment.translation))
        # A usage line has a field's name after its option, and again where its help begins.
        if word.lower() not in allowed and not (word.isupper() and segment.source.count(word) > 1)
    ]
    if not doubled or _doubled(segment.source, gap=r"\W+"):
        return None
    if not doubled[0].isascii() and re.search(r"([A-Z])\1", segment.source) and len(doubled[0]) < 3:
        return None  # The letters of BBC are spelled out.
    return _warning("doubled-word", f"The translation has “{doubled[0]}” twice in a row.")


def _doubled(text: str, gap: str = " ") -> list[str]:
    """A capital in the second word alone makes it a name or a field, as in "file FILE"."""
    word = r"\p{L}[\p{L}\p{M}]{0,40}"
    pairs = regex.findall(rf"(?<!\S)({word}){gap}((?i:\1))(?![\w'’=/-])", without_code(text))
    return [first for first, second in pairs if second in (first, first.lower())]
