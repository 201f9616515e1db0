"""How often the checks flag good human translations, and how often they catch a changed number.

python -m benchmarks.checks
"""

import random
import re
from collections import Counter

from mtgauge.api.arguments import as_input
from mtgauge.checks.numbers import numbers
from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import Checks
from mtgauge.segments import Segment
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
    """The share with any flag, and the count of each flag."""
    flags = Checks(CheckOptions()).for_input(segments)
    names = [{flag.name for flag in flags(segment)} for segment in segments]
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


def main():
    print("| Set | Pair | Flagged | By | Changed digit caught | Dropped number caught |")
    print("|---|---|---|---|---|---|")
    for name, sets in (("NTREX", ntrex_sets()), ("WMT22", wmt22_sets())):
        for segments in sets:
            share, counts = flagged(segments)
            by = ", ".join(f"{count} {flag}" for flag, count in counts.most_common())
            changed, dropped = caught(segments)
            pair = next(iter(segments)).pair
            print(f"| {name} | {pair} | {share:.2%} | {by} | {changed:.1%} | {dropped:.1%} |")


if __name__ == "__main__":
    main()
