"""An LLM as the judge of translations (Sato et al., 2024)."""

from mtgauge.scoring.judge.scorer import make_judge

__all__ = ["make_judge"]
