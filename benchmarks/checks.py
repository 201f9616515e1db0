"""How often the checks flag good human translations, and how often they catch a changed fact.

python -m benchmarks.checks references
python -m benchmarks.checks planted
"""

import argparse
import random
import re
from collections import Counter

from mtgauge.checks.numbers import numbers
from mtgauge.checks.options import CheckOptions
from mtgauge.checks.run import Checks
from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Segment, errors_among
from mtgauge.formats.lists import as_input
from recipes.datasets import DATA, lines, ntrex

NTREX = ("arb", "deu", "fra", "hin", "jpn", "ron", "rus", "spa", "zho-CN")
WMT22 = ("de-en", "en-de", "en-ja", "en-zh", "is-en")


def ntrex_sets(data=DATA):
    """Each language from English, and English from each."""
    english = ntrex(data, "eng")
    for language in NTREX:
        other = ntrex(data, language)
        yield as_input(english, other, pair=f"en:{language}")
        yield as_input(other, english, pair=f"{language}:en")


def wmt22_sets(data=DATA):
    for pair in WMT22:
        folder = data / "gpt-MT/evaluation/testset/wmt-testset" / pair.replace("-", "")
        yield as_input(
            *(lines(folder / f"test.{pair}.{side}") for side in pair.split("-")), pair=pair
        )


def flagged(segments):
    """The share with an error, and the count of each error."""
    flags = Checks(CheckOptions()).for_input(segments)
    names = [{flag.name for flag in errors_among(flags(segment))} for segment in segments]
    return sum(map(bool, names)) / len(names), Counter(name for own in names for name in own)


def caught(segments):
    """The shares flagged once one number is changed in a digit, and once it is dropped."""
    chance, changed, dropped = random.Random(0), [], []
    for segment in segments:
        source, text = segment.source, segment.translation
        found = [m for m in re.finditer("[0-9]+", text) if m[0] in re.findall("[0-9]+", source)]
        if found and not numbers(segment):
            start, end = chance.choice(found).span()
            at = chance.randrange(start, end)
            digit = chance.choice("123456789".replace(text[at], ""))
            for results, new in (
                (changed, text[:at] + digit + text[at + 1 :]),
                (dropped, text[:start] + text[end:]),
            ):
                results.append(bool(numbers(Segment(source, new, pair=segment.pair))))
    return sum(changed) / len(changed), sum(dropped) / len(dropped)


def references():
    print("| Set | Pair | Flagged | By | Changed digit caught | Dropped number caught |")
    print("|---|---|---|---|---|---|")
    for name, sets in (("NTREX", ntrex_sets()), ("WMT22", wmt22_sets())):
        for segments in sets:
            share, counts = flagged(segments)
            by = ", ".join(f"{count} {flag}" for flag, count in counts.most_common())
            changed, dropped = caught(segments)
            pair = next(iter(segments)).pair
            print(f"| {name} | {pair} | {share:.2%} | {by} | {changed:.1%} | {dropped:.1%} |")


# Each change is made in the English side of a human translation, so the other side's wording is a
# translator's own. The changed pair is then checked in both directions.
AMOUNT = r"(?<![\w.,-])\d[\d.,]*(?<=\d)"
SWAPS = {
    "unit": {
        "miles?": "kilometres",
        "km|kilomet(?:er|re)s?": "miles",
        "met(?:er|re)s?": "centimetres",
        "feet|foot": "metres",
        "kg|kilograms?|tonnes?|tons?": "grams",
        "minutes?": "hours",
        "hours?": "minutes",
        "days?": "weeks",
        "weeks?": "months",
        "months?": "years",
        "years?": "months",
    },
    "magnitude": {"millions?": "billion", "billions?|bn": "million", "trillion": "billion"},
}
CURRENCIES = {"$": "€", "£": "$", "€": "£"}


def changes(english, other):
    """Yields each kind of change that the English allows, and the changed English."""
    for kind, swaps in SWAPS.items():
        for old, new in swaps.items():
            match = re.search(rf"({AMOUNT})([ -]?)(?:{old})\b", english)
            if match and re.search(r"\d", other):
                yield kind, english.replace(match[0], f"{match[1]}{match[2] or ' '}{new}", 1)
    if not re.search(r"\d", other):
        return
    if match := re.search(r"[$£€](?=\d)", english):
        yield "currency", english.replace(match[0], CURRENCIES[match[0]], 1)
    if match := re.search(rf"(?<= ){AMOUNT}(?=%| per ?cent| degrees| points)", english):
        yield "sign", f"{english[: match.start()]}-{english[match.start() :]}"


def planted(first=1000, show=False):
    """NTREX's lines from `first` on. The rules were developed on those before."""
    kinds = ("sign", "unit", "currency", "magnitude")
    print("| Language |", " | ".join(kinds), "| all |")
    english = ntrex(DATA, "eng")[first:]
    for language in NTREX:
        outward, inward = parse_pair(f"en:{language}"), parse_pair(f"{language}:en")
        tried, flags = Counter(), Counter()
        for right, other in zip(english, ntrex(DATA, language)[first:], strict=True):
            for kind, wrong in changes(right, other):
                if numbers(Segment(right, other, pair=outward)):
                    continue
                both = Segment(wrong, other, pair=outward), Segment(other, wrong, pair=inward)
                count = sum(bool(numbers(segment)) for segment in both)
                tried.update({kind: 2, "all": 2})
                flags.update({kind: count, "all": count})
                if show and count < 2:
                    print("Missed:", kind, wrong, other, sep="\t")
        cells = (f"{flags[kind]}/{tried[kind]}" for kind in (*kinds, "all"))
        print(f"| {language} |", " | ".join(cells), f"= {flags['all'] / tried['all']:.1%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("references", "planted"))
    parser.add_argument("--show", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    if arguments.what == "planted":
        planted(show=arguments.show)
    else:
        references()


if __name__ == "__main__":
    main()
