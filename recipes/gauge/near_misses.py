"""Translations that read well and are wrong in one word, in any language."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import regex

from mtgauge.core.segments import chunked
from mtgauge.training.damage import Good
from mtgauge.training.damage.text import Edit
from mtgauge.training.damage.words import ANTONYMS, COHYPONYMS, SYNONYMS
from recipes.gauge.examples import key
from recipes.gauge.literal import WORD, WordVectors, words_of

MASKED_MODEL = "FacebookAI/xlm-roberta-base", "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"
SMALL_WORDS = ("not", "no", "never", "only", "all", "without", "still", "again", "too", "very")
IDLE_WORDS = {"", "a", "an", "the", "this", "of", "for", "in", "please", "is", "are", "your"}
OPPOSING_PREFIX = regex.compile(r"^(?:un|re|de|dis|in|im|en|ex|non|a|up|down|min|max)-?")


def neighbours(goods: Sequence[Good], generator: random.Random) -> Iterator[tuple[Good, Good]]:
    """Two real pairs whose English differs in one word, so that each is the other's near miss.

    Opposites come first: "Sort ascending" and "Sort descending", "Split" and "Do not split".
    """
    frames = defaultdict(dict)
    for good in goods:
        text = regex.sub(r"\b(?:do not|don['’]t)\b", "not", good.source.text.lower())
        words = WORD.findall(text)
        for index, word in enumerate(words):
            frames[*words[:index], None, *words[index + 1 :]][word] = good
        for index in range(len(words) + 1):
            frames[*words[:index], None, *words[index:]][""] = good
    found = []
    for frame, fillers in frames.items():
        for word, good in fillers.items():
            listed = [*ANTONYMS["en"].get(word, ()), *COHYPONYMS["en"].get(word, ())]
            listed += [""] if word in SMALL_WORDS else []
            others = generator.sample([*fillers], min(len(fillers), 6))
            listed += [o for o in others if len(o) > 3 and o != word and _stem(o) == _stem(word)]
            if opposed := [other for other in listed if other in fillers]:
                found.append((generator.random() / 6, good, fillers[generator.choice(opposed)]))
            elif len(frame) > 1 and _differ(word, others[0]):
                found.append((generator.random(), good, fillers[others[0]]))
    for _, good, other in sorted(found):
        if key(good.translation.text) != key(other.translation.text):
            yield good, other


def _stem(word: str) -> str:
    return OPPOSING_PREFIX.sub("", word)


def _differ(word: str, other: str) -> bool:
    alike = word[:3] == other[:3] or other in SYNONYMS["en"].get(word, ())
    return not alike and not {word, other} & IDLE_WORDS


def small_words(goods: Sequence[Good]) -> dict[str, list[str]]:
    """Each small English word's translations: the words that stand in the same pairs."""
    counts, together, holders = Counter(), defaultdict(Counter), Counter()
    for good in goods:
        own = set(words_of(good.translation) if good.translation.space else good.translation.text)
        counts.update(own)
        for word in _small_in(good):
            holders[word] += 1
            together[word].update(own)
    return {
        word: sorted(
            own for own, n in met.items() if n > max(0.15 * holders[word], 0.6 * counts[own], 4)
        )
        for word, met in together.items()
    }


def _small_in(good: Good) -> list[str]:
    words = WORD.findall(regex.sub(r"n['’]t\b|(?<=can)not", " not", good.source.text.lower()))
    return [word for word in SMALL_WORDS if word in words]


def without_small_word(good: Good, translations: dict[str, list[str]]) -> list[Edit] | None:
    """Drops all of it, as both parts of French "ne … pas"."""
    for word in _small_in(good):
        if own := "|".join(map(regex.escape, translations.get(word, ()))):
            pattern = (
                rf"(?<![\w'’-])(?:{own}) | (?:{own})(?=[.!?]|$)" if good.translation.space else own
            )
            if found := list(regex.finditer(pattern, good.translation.text)):
                return [Edit(*one.span(), "") for one in found]
    return None


def filled_in(
    goods: Sequence[Good], vectors: WordVectors, generator: random.Random
) -> Iterator[tuple[Good, Edit]]:
    """A word that a masked language model, which does not see the source, finds likely instead."""
    import torch
    import transformers

    name, revision = MASKED_MODEL
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    model = transformers.AutoModelForMaskedLM.from_pretrained(name, revision=revision).eval()
    masked = []
    for good in goods:
        text = good.translation.text
        pattern = r"(?<= )\p{L}{3,}(?![\w'’-])" if good.translation.space else r"\p{Han}{2}"
        if words := list(regex.finditer(pattern, text)):
            word = generator.choice(words)
            masked.append((good, word, Edit(*word.span(), tokenizer.mask_token).applied(text)))
    for chunk in chunked(sorted(masked, key=lambda one: len(one[2].encode())), 32):
        inputs = tokenizer([text for *_, text in chunk], padding=True, return_tensors="pt")
        with torch.inference_mode():
            states = model.roberta(**inputs).last_hidden_state
            likeliest = model.lm_head(states[inputs.input_ids == tokenizer.mask_token_id]).topk(8)
        for (good, word, _), ids in zip(chunk, likeliest.indices.tolist(), strict=True):
            pieces = [piece.removeprefix("▁") for piece in tokenizer.convert_ids_to_tokens(ids)]
            others = [
                p for p in pieces if p.isalpha() and len(p) > 1 and p not in good.translation.text
            ]
            own, *rest = vectors([word[0], *others])
            # A word that is close to the right one is too often a synonym, or the same word.
            for other, vector in zip(others, rest, strict=True):
                if own @ vector < 0.25 and other.istitle() == word[0].istitle():
                    yield good, Edit(*word.span(), other)
                    break
