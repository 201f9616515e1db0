"""What is known of Unbabel's published models before any of their files is fetched."""

import re
from pathlib import Path

ALIASES = {"comet": "Unbabel/wmt22-comet-da", "cometkiwi": "Unbabel/wmt22-cometkiwi-da"}
NEEDS_REFERENCE = {"Unbabel/wmt22-comet-da": True, "Unbabel/wmt22-cometkiwi-da": False}
KIWI_OR_XCOMET = r"wmt2[23]-cometkiwi-da(-xx?l)?|xcomet-xx?l"
NON_COMMERCIAL = rf"{KIWI_OR_XCOMET}|wmt22-unite-da|unite-xx?l"


def is_one_of(pattern: str, name: str) -> bool:
    """Whether a Hub id, or a copy's path (in the Hub's cache too), names such a model."""
    path = Path(name).absolute() if Path(name).exists() else Path(name.partition("@")[0])
    parts = (part.removeprefix("models--Unbabel--") for part in path.parts[-5:])
    return any(re.fullmatch(pattern, part, re.IGNORECASE) for part in parts)
