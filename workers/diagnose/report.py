"""What a search has found so far, kept up to date since the time may run out at any step."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ulpgate.messages.located import LayerError
from ulpgate.stats.error_statistics import Pair
from ulpgate.stats.tolerance import Limit
from workers.diagnose.trials import Piece
from workers.graph.arrays import Arrays


@dataclass(frozen=True)
class Reproducer:
    """A piece that was seen to fail."""

    piece: Piece
    inputs: Arrays
    pairs: Mapping[str, Pair] = field(default_factory=dict)
    limits: Mapping[str, Limit] = field(default_factory=dict)
    """Empty where the piece fails by giving no answer."""


@dataclass
class SearchState:
    layers: list[LayerError] = field(default_factory=list)
    culprit: int | None = None
    smallest: Reproducer | None = None
    notes: list[str] = field(default_factory=list)

    def offer(self, reproducer: Reproducer) -> None:
        if not self.smallest or len(reproducer.piece.places) <= len(self.smallest.piece.places):
            self.smallest = reproducer
