"""What a search has found so far, kept up to date since the time may run out at any step."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ulpgate.messages.located import LayerError
from ulpgate.stats.error_statistics import Pair
from ulpgate.stats.tolerance import Limit
from workers.graph.arrays import Arrays
from workers.graph.cutting import Piece


@dataclass(frozen=True)
class Reproducer:
    """A piece of the graph that was seen to fail, with its inputs and wrong outputs."""

    piece: Piece
    inputs: Arrays
    pairs: Mapping[str, Pair] = field(default_factory=dict)
    limits: Mapping[str, Limit] = field(default_factory=dict)
    """Empty for a crash, a hang or an error."""


@dataclass
class SearchState:
    layers: list[LayerError] = field(default_factory=list)
    culprit: int | None = None
    """The node at fault, by its index in head's Dag."""
    smallest: Reproducer | None = None
    notes: list[str] = field(default_factory=list)

    def keep_if_smallest(self, reproducer: Reproducer) -> None:
        if not self.smallest or len(reproducer.piece.nodes) <= len(self.smallest.piece.nodes):
            self.smallest = reproducer
