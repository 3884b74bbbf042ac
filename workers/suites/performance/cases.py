"""What a timed case offers, and the performance suite's own: one inference at one shape."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import median
from types import MappingProxyType

import numpy as np

from ulpgate.config.catalogue import known_model
from ulpgate.config.models import Model
from ulpgate.config.sections import PerformanceSuite
from ulpgate.messages.results import LATENCY, WITH_COPIES, Better, Metric
from workers.checks.assignment import Assignment
from workers.checks.sources import Source
from workers.graph.arrays import save_arrays
from workers.graph.files import read_structure
from workers.host.workspace import Workspace
from workers.models.groups import expanded
from workers.models.inputs import Feed, read_inputs, seeded_inputs, text_of_shape
from workers.probe import timing
from workers.probe.loading import Shapes, shapes_of
from workers.runtime.loaded_model import fit_inputs
from workers.runtime.probe_client import ProbeClient
from workers.runtime.probe_messages import Call, TimingPlan
from workers.suites.performance.variation import timing_plan


class TimedCase(ABC):
    timed: tuple[str, ...] = (LATENCY,)
    """The metrics that are timed and judged apart. The last one's samples are kept."""
    parts: Mapping[str, str] = MappingProxyType({LATENCY: timing.OWN, WITH_COPIES: timing.WHOLE})
    """What the probe times for each metric."""
    shape: tuple[int, int] | None = None
    """Batch and sequence, if these are all that its memory depends on."""
    has_profile = True
    """Whether a runtime's profile of it can be split by operator."""
    varies = True
    """Whether each call has inputs of its own."""
    notes: Collection[str] = ()

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def file(self, workspace: Workspace, assignment: Assignment) -> Path: ...

    @abstractmethod
    def save_inputs(self, file: Path, assignment: Assignment, path: Path) -> Shapes:
        """Write the inputs to a file, and give the shapes of the first call's."""

    @abstractmethod
    def warm_up(self, probe: ProbeClient, inputs: Path) -> tuple[Call, tuple[str, ...]]:
        """Run the loaded model for the first time, and say which metrics this runtime can give."""

    def unvaried(self) -> "TimedCase | None":
        """The same case with the same inputs in every call, if it can be timed so."""
        return None

    @abstractmethod
    def metrics(self, samples: Mapping[str, Sequence[float]]) -> list[Metric]: ...


@dataclass
class TimedInference(TimedCase):
    model: Model
    shape: tuple[int, int] | None = None
    """None if the model brings its own inputs."""
    is_unvaried: bool = False
    _plans: dict[Path, TimingPlan] = field(default_factory=dict)

    @property
    def name(self) -> str:
        if self.shape is None:
            return self.model.name
        batch, sequence = self.shape
        return f"{self.model.name}/b{batch}_s{sequence}"

    def file(self, workspace: Workspace, assignment: Assignment) -> Path:
        return workspace.root / Source(self.model, assignment).file

    def save_inputs(self, file: Path, assignment: Assignment, path: Path) -> Shapes:
        inputs = self._inputs(file, assignment)
        save_arrays(path, inputs)
        plan = timing_plan(file, inputs, is_seeded=self.shape is not None)
        if self.is_unvaried:
            plan["scaled"] = plan["shuffled"] = []
        self._plans[path] = plan
        self.varies &= bool(plan["scaled"] or plan["shuffled"])
        return shapes_of(inputs)

    def unvaried(self) -> "TimedInference | None":
        return None if self.is_unvaried else replace(self, is_unvaried=True)

    def warm_up(self, probe: ProbeClient, inputs: Path) -> tuple[Call, tuple[str, ...]]:
        started = probe.start_timing(inputs, self._plans[inputs])
        return started.first, (LATENCY, WITH_COPIES) if started.is_on_device else self.timed

    def metrics(self, samples: Mapping[str, Sequence[float]]) -> list[Metric]:
        p90, p99 = map(float, np.percentile(samples[LATENCY], [90, 99]))
        latency, *with_copies = gated_medians(samples)
        rate = (self.shape[0] if self.shape else 1) / max(latency.value, 1e-9)
        return [
            latency,
            *with_copies,
            Metric(name="rate", value=rate, unit="/s", better=Better.HIGHER),
            Metric(name="p90", value=p90, unit="s", better=Better.LOWER),
            Metric(name="p99", value=p99, unit="s", better=Better.LOWER),
        ]

    def _inputs(self, file: Path, assignment: Assignment) -> Feed:
        if self.shape is None:
            stored = read_inputs(assignment.policy_file(self.model.inputs[0]), file)
            return fit_inputs(read_structure(file).graph, stored)
        if self.model.source:
            return seeded_inputs(file, *self.shape)
        return text_of_shape(known_model(self.model.name), *self.shape)


def gated_medians(samples: Mapping[str, Sequence[float]]) -> list[Metric]:
    return [
        Metric(name=name, value=median(seconds), unit="s", better=Better.LOWER, gated=True)
        for name, seconds in samples.items()
    ]


def cases(settings: PerformanceSuite, roots: Sequence[Path] = ()) -> Iterator[TimedCase]:
    shapes = dict.fromkeys(product(settings.batch, settings.sequence))
    for model in expanded(settings.models, roots):
        if model.inputs:
            yield TimedInference(model)
        else:
            yield from (TimedInference(model, shape) for shape in shapes)
