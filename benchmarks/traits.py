"""Do the traits rise with planted faults, and how does GPT differ from MS-Translator in them?

python -m benchmarks.traits planted NTREX/NTREX-128 [--every 10]
python -m benchmarks.traits released gpt-MT/evaluation [--pairs de-en] [--language-model NAME]
"""

import argparse
import random
import time
import warnings
from pathlib import Path

import mtgauge
from mtgauge.core.languages import parse_pair
from mtgauge.formats.systems import read_folder

LANGUAGES = {"de": "deu", "hi": "hin", "zh": "zho-CN"}
SHARES = (0.1, 0.3)
SYSTEMS = ("MS-Translator", "text-davinci-003/zeroshot", "text-davinci-002/zeroshot")


def plant(fault, words, share, others, chance):
    """Omit, add or move a run of about `share` of the words. Additions come from `others`."""
    size = max(1, round(share * len(words)))
    start = chance.randrange(len(words) - size + 1)
    before, run, after = words[:start], words[start : start + size], words[start + size :]
    if fault == "omission":
        return before + after
    if fault == "addition":
        return before + others[:size] + run + after
    return run + before + after if len(before) > len(after) else before + after + run


def planted_systems(lines, space=" "):
    """Return the lines as they are, and with each fault at each share."""
    chance = random.Random(0)
    split = [line.split() if space else list(line) for line in lines]
    systems = {"intact": lines}
    for fault in ("omission", "addition", "reordering"):
        for share in SHARES:
            systems[f"{fault} {share:.0%}"] = [
                space.join(plant(fault, words, share, split[n - len(lines) // 2], chance))
                for n, words in enumerate(split)
            ]
    return systems


def show(title, *texts, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    rows = mtgauge.compare(*texts, metrics="chrf", explain=True, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"\n{title}, {len(texts[0]):,} segments: {wall:.0f} s, {cpu:.0f} s of CPU")
    for row in rows:
        traits = (
            f"{name} {cell['score']:.1f}{'*' if cell['significant'] else ''}"
            for name, cell in row["traits"].items()
        )
        print(f"{row['system']:26}", ", ".join(traits), *row["findings"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["planted", "released"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every nth segment")
    parser.add_argument("--pairs", nargs="+", default=["de-en", "en-de"])
    parser.add_argument("--systems", nargs="+", default=SYSTEMS)
    parser.add_argument("--language-model")
    parser.add_argument("--cache", action="store_true", help="reuse stored work; spoils the times")
    given = parser.parse_args()
    warnings.simplefilter("ignore", mtgauge.MtgaugeWarning)
    options = {"cache": given.cache, "language_model": given.language_model}
    some = slice(None, None, given.every)
    if given.what == "planted":

        def read(name):
            return (given.folder / f"newstest2019-{name}.txt").read_text().splitlines()[some]

        for tag, name in LANGUAGES.items():
            lines = read(f"ref.{name}")
            systems = planted_systems(lines, "" if tag == "zh" else " ")
            show(f"en-{tag}", read("src.eng"), systems, lines, pair=f"en-{tag}", **options)
        return
    for pair in given.pairs:
        (corpus,) = read_folder(given.folder, parse_pair(pair))
        systems = {name: corpus.systems[name][some] for name in given.systems}
        texts = corpus.sources[some], systems, corpus.references[some]
        show(pair, *texts, pair=pair, documents=corpus.documents[some], **options)


if __name__ == "__main__":
    main()
