"""A check: a model, what is run on it, where the right answers come from, and how it is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ulpgate.messages.evidence import OutputDiff
from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Limit
from workers.checks.scoring import Scorer, WithinLimits
from workers.graph.arrays import Arrays
from workers.host.workspace import Workspace
from workers.oracles.oracle import Oracle
from workers.runtime.workloads import Workload


@dataclass(frozen=True)
class Batch:
    inputs: Arrays
    expected: Arrays
    mask: Array | None = None


@dataclass(frozen=True)
class Check:
    name: str
    model: Path
    """A relative path is a file of the repository, of which each workspace has its own."""
    workload: Workload
    oracle: Oracle
    scorer: Scorer
    timeout: float = 600
    reference: Path | None = None
    """The graph that gives the right values of inner tensors. The default is the model."""
    notes: tuple[str, ...] = ()
    reports_fusion: bool = True
    """Whether the graph is so small that its count of kernels shows a fusion."""

    def model_in(self, workspace: Workspace) -> Path:
        return workspace.root / self.model

    def score(self, outputs: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        return self.scorer.score(self.oracle.outputs(), outputs)

    # The search for a wrong node replays one batch at a time, against each output's limit. So a
    # suite with another scorer must not have the trait `has_checks`.

    @property
    def limits(self) -> Mapping[str, Limit]:
        assert isinstance(self.scorer, WithinLimits)
        return self.scorer.limits

    @property
    def batches(self) -> Sequence[Batch]:
        assert isinstance(self.scorer, WithinLimits)
        return list(map(Batch, self.workload.inputs, self.oracle.outputs(), self.scorer.masks))
