"""Options of `train`. This module loads nothing heavy."""

from dataclasses import dataclass

from mtgauge.errors import InputError


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    epochs: int = 3
    """How many times to go through the data."""
    holdout: float = 0.15
    """The share of sources kept out of training, to measure the gain on."""
    lower_is_better: bool = False
    """The human scores are penalties or edit rates."""
    learning_rate: float | None = None
    """Chosen to suit the starting point unless given."""
    rank: int = 16
    """The rank of a new adapter."""
    layers: int | None = None
    """Keep only so many of a new encoder's layers."""
    seed: int = 0
    """Fixes the held-out part and the order of training."""

    def __post_init__(self) -> None:
        ranges = {
            "epochs": (1, 1000),
            "holdout": (0, 0.9),
            "learning_rate": (1e-9, 1),
            "rank": (1, 1024),
            "layers": (1, 1000),
            "seed": (0, 2**31),
        }
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                option = f"--{name.replace('_', '-')}"
                raise InputError(f"{option} must be from {least} to {most}, not {value}.")
