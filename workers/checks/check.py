"""A check: a model, what is run on it, where the right answers come from, and how it is scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ulpgate.messages.evidence import OutputDiff
from ulpgate.messages.results import CaseResult
from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Limit
from workers.checks.scoring import EachApart, Scorer, WithinLimits
from workers.graph.arrays import Arrays
from workers.host.workspace import Workspace
from workers.oracles.oracle import Oracle
from workers.runtime.workloads import Workload


@dataclass(frozen=True)
class Batch:
    inputs: Arrays
    expected: Arrays
    mask: Array | None = None
    limits: Mapping[str, Limit] = field(default_factory=dict)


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
    inspect: Callable[["Check", Path, CaseResult], CaseResult] | None = None
    """Adds to a result what the model's file shows."""
    explain: Callable[[CaseResult, Sequence[Arrays]], CaseResult] | None = None
    """Adds to a result what the outputs show besides their errors."""
    exposes_layers: bool = False
    """Whether its outputs include inner tensors, so that the first wrong one says where."""
    doubt: str = ""
    """Why nothing but ONNX Runtime vouches for the right answers, if that is so."""
    is_repeatable: bool = False
    """Whether a loaded model should give the same answers again, and is to be asked for them."""

    def model_in(self, workspace: Workspace) -> Path:
        return workspace.root / self.model

    def score(self, outputs: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        return self.scorer.score(self.oracle.outputs(), outputs)

    @property
    def batches(self) -> Sequence[Batch]:
        """For the search for a wrong node, which needs a limit for each output."""
        parts = self.scorer.parts if isinstance(self.scorer, EachApart) else [self.scorer]
        rules = [(m, it.limits) for it in parts if isinstance(it, WithinLimits) for m in it.masks]
        both = zip(self.workload.inputs, self.oracle.outputs(), rules, strict=True)
        return [Batch(inputs, expected, *rule) for inputs, expected, rule in both]
