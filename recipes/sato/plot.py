"""How often each score is the answer, which shows the pull of round numbers."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path


def shares(weighted: list[Mapping[float, float]]) -> list[float]:
    """Of each whole number from 0 to 100, with every segment counting the same."""
    totals = Counter()
    for weights in weighted:
        total = sum(weights.values())
        for value, weight in weights.items():
            totals[round(value)] += weight / total if total else 0
    return [totals[value] / (totals.total() or 1) for value in range(101)]


def round_share(distribution: list[float]) -> float:
    """Of the answers from 11 to 100, the share that end in 0 or 5. With no bias it is a fifth."""
    return sum(distribution[15::5]) / (sum(distribution[11:]) or 1)


def plot(distributions: Mapping[str, list[float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.5 * len(distributions) + 0.4), layout="constrained")
    panels = figure.subplots(len(distributions), sharex=True, squeeze=False)[:, 0]
    colours = ["#d1603d" if value % 5 == 0 else "#4a7ba6" for value in range(101)]
    for panel, (name, distribution) in zip(panels, distributions.items(), strict=True):
        panel.bar(range(101), [100 * share for share in distribution], color=colours)
        title = f"{name}: {round_share(distribution):.0%} of the scores above 10 end in 0 or 5"
        panel.set_title(title, loc="left", fontsize=10)
        panel.set_ylabel("%")
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set(xlabel="Score", xticks=range(0, 101, 10), xlim=(-1, 101))
    figure.savefig(path, dpi=100)
