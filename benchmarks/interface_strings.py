"""How often a model gives a low score to the translations that real programs ship.

Training saw none of these programs. The packages come from Debian, and are kept in build/packages.

    python -m benchmarks.interface_strings [--model gauge] [--split test] [--each 100]
"""

import argparse
import random
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import mtgauge
from recipes.programs import gettext_strings

PROGRAMS = {
    "dev": ("geany-common", "libgtk-3-common", "wget"),
    "test": ("gimp-data", "vlc-l10n", "audacity-data"),
}
LOCALES = ("de", "fr", "ja", "zh_CN", "ru", "tr")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="gauge")
    parser.add_argument("--split", choices=PROGRAMS, default="test")
    parser.add_argument("--each", type=int, default=100, help="strings a program and language")
    arguments = parser.parse_args()
    evaluator, low = mtgauge.Evaluator(arguments.model), {}
    for package in PROGRAMS[arguments.split]:
        for locale in LOCALES:
            strings = gettext_strings(package, Path("build/packages"), locale)
            drawn = random.Random(locale).sample(sorted(strings.items()), arguments.each)
            results = mtgauge.score(
                *zip(*drawn, strict=True), pair=f"en:{locale}", metrics=evaluator
            )
            low[package, locale] = [score < 70 for score in results.scores if score is not None]
    print("| Strings | Below 70 |\n|---|---|")
    for name in (*PROGRAMS[arguments.split], *LOCALES, "All"):
        found = np.concatenate([one for of, one in low.items() if name in (*of, "All")])
        least, most = binomtest(int(found.sum()), len(found)).proportion_ci()
        print(f"| {name} | {found.mean():.1%} [{least:.1%}, {most:.1%}] |")
    print(evaluator.signatures)


if __name__ == "__main__":
    main()
