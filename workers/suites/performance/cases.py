"""The performance suite's cases, and the model and inputs that each is timed on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ulpgate.config.catalogue import known_model
from ulpgate.config.models import Model
from ulpgate.config.sections import PerformanceSuite
from workers.checks.assignment import Assignment
from workers.checks.sources import Source
from workers.host.workspace import Workspace
from workers.models.groups import expanded
from workers.models.inputs import Feed, read_inputs, seeded_inputs, text_of_shape


@dataclass(frozen=True)
class TimedCase:
    model: Model
    shape: tuple[int, int] | None
    """Batch and sequence, unless the model brings its own inputs."""

    @property
    def name(self) -> str:
        if self.shape is None:
            return self.model.name
        batch, sequence = self.shape
        return f"{self.model.name}/b{batch}_s{sequence}"

    def file(self, workspace: Workspace, assignment: Assignment) -> Path:
        return workspace.root / Source(self.model, assignment).file

    def inputs(self, file: Path, assignment: Assignment) -> Feed:
        if self.shape is None:
            return read_inputs(assignment.policy_file(self.model.inputs[0]), file)
        if self.model.source:
            return seeded_inputs(file, *self.shape)
        return text_of_shape(known_model(self.model.name), *self.shape)


def cases(settings: PerformanceSuite, roots: Sequence[Path] = ()) -> Iterator[TimedCase]:
    shapes = dict.fromkeys(product(settings.batch, settings.sequence))
    for model in expanded(settings.models, roots):
        if model.inputs:
            yield TimedCase(model, None)
        else:
            yield from (TimedCase(model, shape) for shape in shapes)
