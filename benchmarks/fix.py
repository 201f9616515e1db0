"""Which repairs `fix --engine` keeps: another system's, people's post-edits, and damage.

python -m benchmarks.fix margin [--size 150]    development rows, at several margins
python -m benchmarks.fix measure [--size 300]   other rows, at the margin that is shipped

The size is the number of rows for each WMT22 language pair. MLQE-PE's seven get a third as many.
"""

import argparse
import random
import re
import time
import warnings
from collections import Counter

from sacrebleu.metrics import CHRF

import mtgauge
from mtgauge.fixing.options import MARGIN
from recipes.datasets import DATA, MLQE, lines, mlqe
from recipes.gauge.examples import detokenised
from recipes.hendy.data import released, wmt

PAIRS = ("de-en", "en-de", "en-zh", "en-ja", "is-en")
SYSTEMS = {"GPT-3.5": "text-davinci-003/zeroshot", "Microsoft": "MS-Translator", "best": "wmt-best"}
TRIED = [
    ("GPT-3.5", "Microsoft"),
    ("GPT-3.5", "best"),
    ("Microsoft", "best"),
    ("Microsoft", "GPT-3.5"),
]
"""Each is the system in the file, and the one that is the engine."""
MARGINS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 15)
WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\u3400-\u9fff]+")


class Listed:
    """An engine whose translations are ready."""

    def __init__(self, texts):
        self.texts = texts

    def translate(self, sources):
        return (mtgauge.Translation(self.texts[source.number]) for source in sources)


def wmt_rows(size, is_dev):
    """Rows of pair, source, reference and each system's text. A third of the documents are dev."""
    rows = []
    for pair in PAIRS:
        test, rng = wmt(pair), random.Random(0)
        documents = sorted(set(test.documents))
        dev = set(rng.sample(documents, len(documents) // 3))
        ours = [row for row, name in enumerate(test.documents) if (name in dev) == is_dev]
        rng.shuffle(ours)
        outputs = {name: lines(released(system, pair)) for name, system in SYSTEMS.items()}
        for row in ours[:size]:
            texts = {name: output[row] for name, output in outputs.items()}
            rows.append(
                {"pair": pair, "src": test.sources[row], "ref": test.references[row]} | texts
            )
    return rows


def damaged(text, other, rng):
    """Drop, replace, move or add words, or cut the text short. `other` lends its words.

    This is not the damage that `gauge` was trained on.
    """
    words, lent = list(WORD.finditer(text)), WORD.findall(other) or ["x"]
    if len(words) < 4:
        return rng.choice(lent)
    one, two = sorted(rng.sample(words, 2), key=re.Match.start)
    before, between, after = text[: one.start()], text[one.end() : two.start()], text[two.end() :]
    return rng.choice(
        [
            before + between.lstrip() + two[0] + after,
            before + rng.choice(lent) + between + two[0] + after,
            before + two[0] + between + one[0] + after,
            f"{before}{rng.choice(lent)} {text[one.start() :]}",
            text[: words[len(words) * 2 // 3].start()].rstrip(),
        ]
    )


def mlqe_rows(size, is_dev):
    rows = []
    for pair in MLQE:
        everything, rng = mlqe(DATA, pair, "dev" if is_dev else "test"), random.Random(0)
        rng.shuffle(everything)
        for row, other in zip(everything[:size], everything[::-1], strict=False):
            edit = detokenised(row.post_edit) if row.edit_rate else row.translation
            damage = damaged(row.translation, other.translation, rng)
            texts = {"mt": row.translation, "post-edits": edit, "damage": damage}
            rows.append({"pair": pair, "src": row.source} | texts)
    return rows


def fixed(rows, file, engine, **options):
    sources, drafts, pairs, texts = (
        [row[k] for row in rows] for k in ("src", file, "pair", engine)
    )
    return mtgauge.fix(sources, drafts, pair=pairs, engine=Listed(texts), **options)


def between_systems(rows, file, engine, **options):
    """Return the counts of changed and of better segments, and each language pair's chrF gain."""
    changes, chrf, counts, gains = fixed(rows, file, engine, **options), CHRF(), Counter(), {}
    for row, change in zip(rows, changes, strict=True):
        if change.is_replaced:
            old, new = (
                chrf.sentence_score(t, [row["ref"]]).score for t in (row[file], change.text)
            )
            counts.update(changed=1, better=new > old)
    for pair in PAIRS if "margin" not in options else ():
        ours = [(row, one) for row, one in zip(rows, changes, strict=True) if row["pair"] == pair]
        chrf = CHRF(references=[[row["ref"] for row, _ in ours]])
        old = chrf.corpus_score([row[file] for row, _ in ours], None).score
        gains[pair] = chrf.corpus_score([one.text for _, one in ours], None).score - old
    return counts, gains


def taken(rows, engine, **options):
    """Say how many were kept, of the texts that differ from the one that was sent to review."""
    changes = fixed(rows, "mt", engine, **options)
    offered = [one for one in changes if one.outcome and one.proposed != one.translation]
    return share(sum(one.is_replaced for one in offered), len(offered))


def share(part, whole):
    return f"{part} of {whole} ({part / max(1, whole):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("step", choices=("margin", "measure"))
    parser.add_argument("--size", type=int)
    parser.add_argument("--metric", default="gauge")
    parser.add_argument("--threshold", type=float)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mtgauge.MtgaugeWarning)
    is_dev = arguments.step == "margin"
    size, started = arguments.size or (150 if is_dev else 300), time.perf_counter()
    systems, edits = wmt_rows(size, is_dev), mlqe_rows(size // 3, is_dev)
    (scorer,) = mtgauge.Evaluator(arguments.metric).scorers
    options = {"metric": scorer, "threshold": arguments.threshold}
    print(f"{scorer.signature}: {len(systems):,} rows of WMT22, {len(edits):,} of MLQE-PE\n")
    if is_dev:
        print("| Margin | Better by chrF | Post-edits taken | Damage taken |\n|---|---|---|---|")
        for margin in MARGINS:
            at = options | {"margin": margin}
            counts = sum((between_systems(systems, *both, **at)[0] for both in TRIED), Counter())
            cells = (taken(edits, engine, **at) for engine in ("post-edits", "damage"))
            better = share(counts["better"], counts["changed"])
            print(f"| {margin} | {better} | {' | '.join(cells)} |")
    else:
        print(f"| File | Engine | Changed, and better by chrF | {' | '.join(PAIRS)} |")
        print("|---" * (3 + len(PAIRS)) + "|")
        for file, engine in TRIED:
            counts, gains = between_systems(systems, file, engine, **options)
            cells = (
                share(counts["better"], counts["changed"]),
                *(f"{g:+.2f}" for g in gains.values()),
            )
            print(f"| {file} | {engine} | {' | '.join(cells)} |")
        for engine in ("post-edits", "damage"):
            print(f"\nAt the margin {MARGIN:g}, of the {engine}: {taken(edits, engine, **options)}")
    print(f"\n{time.perf_counter() - started:.0f} s, and {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
