"""What every oracle offers, and the simplest one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from workers.graph.arrays import Arrays


class Oracle(Protocol):
    def outputs(self) -> Sequence[Arrays]:
        """The right outputs for each of the workload's inputs."""


@dataclass(frozen=True)
class KnownAnswers:
    """Answers that were worked out beforehand, as the verify suite's are in float64."""

    answers: Sequence[Arrays]

    def outputs(self) -> Sequence[Arrays]:
        return self.answers
