"""`mtgauge sample`."""

from typing import Annotated

from mtgauge.cli import options
from mtgauge.cli.options import option
from mtgauge.triaging.options import SampleOptions

USUAL_SAMPLE = SampleOptions()


def sample(
    *paths: Annotated[str, option("PATH")],
    output: Annotated[str, option("--output", "-o")],
    n: Annotated[int, option("-n")] = USUAL_SAMPLE.n,
    risk: Annotated[float, option()] = USUAL_SAMPLE.risk,
    confidence: Annotated[float, option()] = USUAL_SAMPLE.confidence,
    seed: Annotated[int, option()] = USUAL_SAMPLE.seed,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
) -> int:
    """Draw segments at random, for people to judge.

    Args:
        paths: Files and folders of machine translations. Or give line-aligned files.
        output: The page (.html) or the workbook (.xlsx) to write. It shows no scores.
        n: How many segments to draw for each language pair.
        risk: The risk that you will calibrate for, to be told how many labels it takes.
        confidence: The confidence that you will calibrate for.
        seed: Another number draws another sample.
    """
    from mtgauge.cli.terminal import note, reporting
    from mtgauge.formats.job import read_job
    from mtgauge.triaging.sample import Drawn, check_suffix

    asked = SampleOptions(n=n, risk=risk, confidence=confidence, seed=seed)
    check_suffix(output)
    with reporting("Drawing"):
        drawn = Drawn(read_job(paths, files, reading), asked)
        drawn.save(output)
    for pair, count in drawn.counts.items():
        name = pair or "Unnamed languages"
        note(f"{name}: drew {count:,} of {drawn.available[pair]:,} segments.", "bold")
    note(drawn.advice, "none")
    judged = output if output.lower().endswith(".xlsx") else "sample-verdicts.tsv"
    note(f"Once it is judged, run: mtgauge calibrate {judged} --risk {risk:g} -o policy.json")
    return 0
