"""One test set with the output of several systems, held in columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mtgauge.languages import Pair
from mtgauge.segments import Role, Segment


@dataclass(frozen=True)
class Corpus:
    """Every sequence has one item a segment. A side that the input lacks is empty."""

    systems: Mapping[str, Sequence[str]]
    sources: Sequence[str] = ()
    references: Sequence[tuple[str, ...]] = ()
    documents: Sequence[str] = ()
    pair: Pair | None = None
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Labels to break the results down by, such as the domain."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """The systems that lack segments, each with the reason."""
    encoding: str | None = None
    """The one that the user named, which serves files of labels too."""
    files: Sequence[Path] = field(default=(), compare=False)
    """Those that were found in a folder, which no output may replace."""

    def __len__(self) -> int:
        return max(map(len, (self.sources, self.references, *self.systems.values())))

    @property
    def roles(self) -> frozenset[Role]:
        sides: dict[Role, object] = {
            "source": self.sources,
            "translation": self.systems,
            "reference": self.references,
            "document": self.documents,
        }
        return frozenset(role for role, side in sides.items() if side)

    def segment(self, system: str, index: int) -> Segment:
        return Segment(
            self.sources[index] if self.sources else "",
            self.systems[system][index],
            self.references[index] if self.references else (),
            self.pair,
            self.documents[index] if self.documents else None,
            place=f"{system} line {index + 1}",
        )


def is_asked(pair: Pair | None, asked: Pair | None) -> bool:
    """Whether a test set's pair is the one named. `en-de` takes in `en:de-CH`."""
    if not pair or not asked:
        return True
    return all(
        f"{own}-".startswith(f"{tag}-") or f"{tag}-".startswith(f"{own}-")
        for own, tag in zip(pair, asked, strict=True)
    )
