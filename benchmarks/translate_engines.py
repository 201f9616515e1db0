"""Real engines on NTREX, scored by `compare`: T5 for en-de, and Apertium for en-es.

python -m benchmarks.translate_engines [--documents 123]
"""

import argparse

import mtgauge
from recipes.hendy.data import ntrex

RUNS = {
    "en-es": {"Apertium": {"engine": "command:apertium -u eng-spa"}},
    "en-de": {
        "t5-small": {"engine": "hf:google-t5/t5-small"},
        "flan-t5-base": {"engine": "hf:google/flan-t5-base"},
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--documents", type=int, default=10, help="for the neural models")
    count = parser.parse_args().documents
    for pair, engines in RUNS.items():
        test, systems = ntrex(pair).split(None if pair == "en-es" else count)[0], {}
        for name, options in engines.items():
            done = mtgauge.translate(test.sources, pair=pair, **options)
            systems[name] = [text or "" for text in done.texts]
            print(f"{name}: {len(done):,} sentences, {done.texts.count(None)} failed")
        print(mtgauge.compare(test.sources, systems, test.references, pair=pair).text())


if __name__ == "__main__":
    main()
