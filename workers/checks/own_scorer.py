"""The task whose scores come from a function of the team's, in a subprocess."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ulpgate.config.models import QualityModel
from ulpgate.config.sections import Target
from ulpgate.triage import triage
from workers.checks.assignment import Assignment
from workers.checks.tasks import Task, UnscorableError
from workers.graph.arrays import Arrays, save_arrays
from workers.host.failures import NoSignalError
from workers.models.data_sets import Examples
from workers.probe.scorer import ARGUMENTS
from workers.runtime.probe_client import ProbeClient, ProbeError


@contextlib.contextmanager
def own_scorer(model: QualityModel, assignment: Assignment, timeout: float) -> Iterator[Task]:
    """The target branch's copy of the scorer, run by head's Python, which has its packages."""
    roots = assignment.roots
    root = next((each for each in roots if (each / model.scorer_file).exists()), roots[0])
    target = Target(runtime="ulpgate_probe.scorer:load", options={"scorer": model.task})
    workspace = replace(assignment.head, readable=(*assignment.head.readable, root))
    with ProbeClient(workspace, target, timeout) as probe, TemporaryDirectory() as folder:
        try:
            probe.load(root)
        except ProbeError as error:
            message = f"the scorer {model.task} cannot be loaded: {_cause(error)}"
            raise NoSignalError(message, log=error.finished.log) from error
        yield _OwnScorer(probe, Path(folder))


class _OwnScorer(Task):
    def __init__(self, probe: ProbeClient, folder: Path) -> None:
        self.probe, self.sent, self.received = probe, folder / "sent.npz", folder / "scores.npz"

    def score(self, examples: Examples, outputs: Arrays, reference: Arrays) -> Arrays:
        arguments = zip(ARGUMENTS, (outputs, reference, examples.columns), strict=True)
        save_arrays(self.sent, {f"{a}:{n}": it for a, each in arguments for n, it in each.items()})
        try:
            self.probe.run(self.sent, self.received)
        except ProbeError as error:
            raise UnscorableError(f"the scorer failed: {_cause(error)}") from error
        with np.load(self.received) as stored:
            (scores,) = stored.values()
        if scores.shape != (examples.count,) or not np.isfinite(scores).all():
            raise UnscorableError("the scorer did not give one finite number for each example")
        return {"score": scores}


def _cause(error: ProbeError) -> str:
    return triage(error.finished.log, error.finished.exit_code).summary
