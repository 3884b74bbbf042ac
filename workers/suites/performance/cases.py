"""What a timed case offers, and the performance suite's own: one inference at one shape."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from ulpgate.config.catalogue import known_model
from ulpgate.config.models import Model
from ulpgate.config.sections import PerformanceSuite
from ulpgate.messages.results import Better, Metric
from workers.checks.assignment import Assignment
from workers.checks.sources import Source
from workers.graph.arrays import save_arrays
from workers.host.workspace import Workspace
from workers.models.groups import expanded
from workers.models.inputs import Feed, read_inputs, seeded_inputs, text_of_shape
from workers.runtime.probe_client import ProbeClient


class TimedCase(ABC):
    timed: tuple[str, ...] = ("latency",)
    """The metrics that are timed and judged apart. The last one's samples are kept."""
    shape: tuple[int, int] | None = None
    """Batch and sequence, if these are all that its memory depends on."""
    has_profile = True
    """Whether a runtime's profile of it can be split by operator."""
    notes: Collection[str] = ()

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def file(self, workspace: Workspace, assignment: Assignment) -> Path: ...

    @abstractmethod
    def save_inputs(self, file: Path, assignment: Assignment, path: Path) -> None: ...

    @abstractmethod
    def warm_up(self, probe: ProbeClient, inputs: Path) -> float:
        """Run the loaded model for the first time, and give the seconds that it took."""

    @abstractmethod
    def time(self, probe: ProbeClient, metric: str, count: int) -> list[float]: ...

    @abstractmethod
    def metrics(self, samples: Mapping[str, Sequence[float]]) -> list[Metric]: ...


@dataclass
class TimedInference(TimedCase):
    model: Model
    shape: tuple[int, int] | None = None
    """None if the model brings its own inputs."""

    @property
    def name(self) -> str:
        if self.shape is None:
            return self.model.name
        batch, sequence = self.shape
        return f"{self.model.name}/b{batch}_s{sequence}"

    def file(self, workspace: Workspace, assignment: Assignment) -> Path:
        return workspace.root / Source(self.model, assignment).file

    def save_inputs(self, file: Path, assignment: Assignment, path: Path) -> None:
        save_arrays(path, self._inputs(file, assignment))

    def warm_up(self, probe: ProbeClient, inputs: Path) -> float:
        return probe.run(inputs).seconds

    def time(self, probe: ProbeClient, metric: str, count: int) -> list[float]:
        return probe.time(count)

    def metrics(self, samples: Mapping[str, Sequence[float]]) -> list[Metric]:
        latency, p90, p99 = map(float, np.percentile(samples["latency"], [50, 90, 99]))
        batch = self.shape[0] if self.shape else 1
        return [
            Metric(name="latency", value=latency, unit="s", better=Better.LOWER, gated=True),
            Metric(name="rate", value=batch / max(latency, 1e-9), unit="/s", better=Better.HIGHER),
            Metric(name="p90", value=p90, unit="s", better=Better.LOWER),
            Metric(name="p99", value=p99, unit="s", better=Better.LOWER),
        ]

    def _inputs(self, file: Path, assignment: Assignment) -> Feed:
        if self.shape is None:
            return read_inputs(assignment.policy_file(self.model.inputs[0]), file)
        if self.model.source:
            return seeded_inputs(file, *self.shape)
        return text_of_shape(known_model(self.model.name), *self.shape)


def cases(settings: PerformanceSuite, roots: Sequence[Path] = ()) -> Iterator[TimedCase]:
    shapes = dict.fromkeys(product(settings.batch, settings.sequence))
    for model in expanded(settings.models, roots):
        if model.inputs:
            yield TimedInference(model)
        else:
            yield from (TimedInference(model, shape) for shape in shapes)
