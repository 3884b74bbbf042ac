"""What is done with a model once it is loaded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from workers.graph.arrays import Arrays


class Workload(Protocol):
    @property
    def inputs(self) -> Sequence[Arrays]:
        """Floats are converted to the types that the model under test asks for."""

    def run(self, model: Callable[[Arrays], Arrays]) -> Sequence[Arrays]:
        """The outputs that are to be scored."""


@dataclass(frozen=True)
class ForwardPass:
    """One inference on each batch."""

    inputs: Sequence[Arrays]

    def run(self, model: Callable[[Arrays], Arrays]) -> Sequence[Arrays]:
        return [model(batch) for batch in self.inputs]
