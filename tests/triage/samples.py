"""A labelled sample with ready-made scores, so that most tests need no model."""

import csv
import random

THINGS = {
    "ferry": "die Fähre",
    "bridge": "die Brücke",
    "harbour": "den Hafen",
    "island": "die Insel",
    "lighthouse": "den Leuchtturm",
}


def rows(count=400, seed=0, **more):
    """`qe` follows `human` closely. About a quarter of the human scores are below 70."""
    draw, made = random.Random(seed), []
    for number in range(count):
        english, german = draw.choice(list(THINGS.items()))
        human = round(draw.uniform(60, 100))
        row = {
            "source": f"On day {number} of the journey we could see the {english} from our window.",
            "translation": f"Am Tag {number} der Reise konnten wir {german} vom Fenster aus sehen.",
            "human": human,
            "qe": round(human + draw.gauss(0, 6), 1),
        }
        made.append(row | more)
    return made


def saved(path, records):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]), delimiter="\t")
        writer.writeheader()
        writer.writerows(records)
    return path


def column(records, name):
    return [record[name] for record in records]
