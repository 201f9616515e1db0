"""Made-up test sets whose systems differ by a known amount."""

import random

WORDS = [f"{a}{b}{c}" for a in "bdfgklmnprst" for b in "aeiou" for c in "lmnrs"]


def references(count, seed=0):
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=chance.randint(5, 20))) for _ in range(count)]


def damaged(lines, share, seed=0):
    chance = random.Random(f"{share} {seed}")
    return [
        " ".join(word if chance.random() > share else chance.choice(WORDS) for word in line.split())
        for line in lines
    ]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path
