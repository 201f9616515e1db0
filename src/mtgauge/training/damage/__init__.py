"""Generated examples: good translations, and the same ones damaged in known ways.

Human scores hold few of the faults that hurt most, so alone they teach a model easy to fool.
"""

from mtgauge.training.damage.generate import generate
from mtgauge.training.damage.text import Good, Text

__all__ = ["Good", "Text", "generate"]
