"""Keeps one probe going through many small graphs, so that a crash costs only its own case."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from ulpgate.config.sections import Target
from workers.generator.examples import Example
from workers.host.workspace import Workspace
from workers.probe.loading import shapes_of
from workers.runtime.placement import asks_for_cpu
from workers.runtime.probe_client import ProbeClient, ProbeError

RUNS = 2
"""A second run shows a kernel that overwrites its weights, or reads memory that it never set."""
DIRTY_MEMORY = ("MALLOC_PERTURB_", "165")
"""glibc then fills what it allocates, so reading unset memory is wrong on every run alike."""
START_SECONDS = 120
"""Added to a probe's first load, which imports the runtime and starts its device."""
GRAPHS_PER_PROBE = 1000
"""This bounds a runtime's leaks, and the cost of replaying a crash."""


@dataclass(frozen=True)
class GraphOutputs:
    runs: list[dict[str, Any]]
    placement: Mapping[str, int]


def _canary() -> Example:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "canary", [x], [y])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
    one = np.ones(1, np.float32)
    return Example("canary", model.SerializeToString(), {"x": one}, {"y": one}, {})


CANARY = _canary()


class ProbeSession:
    def __init__(self, workspace: Workspace, target: Target, timeout: float) -> None:
        self.workspace = replace(workspace, extra=(DIRTY_MEMORY, *workspace.extra))
        self.target, self.timeout = target, timeout
        self._folder = TemporaryDirectory(prefix="ulpgate-")
        self._probe: ProbeClient | None = None
        self._earlier: list[Example] = []
        """What the probe has run."""
        self._count = 0
        self.late_crash: tuple[str, ProbeError] | None = None
        """A graph that runs alone, but at which the runtime dies when others have gone before."""

    def close(self) -> None:
        self.restart()
        self._folder.cleanup()

    def restart(self) -> None:
        if self._probe:
            self._probe.close()
        self._probe, self._earlier = None, []

    @property
    def is_alive(self) -> bool:
        return bool(self._probe and self._probe.process.poll() is None)

    def answers(self, example: Example) -> GraphOutputs:
        """Raises ProbeError, or NoSignalError if the provider or its device is absent."""
        if len(self._earlier) >= GRAPHS_PER_PROBE:
            self.restart()
        earlier = list(self._earlier)
        try:
            return self._run(example)
        except ProbeError:
            if self.is_alive:
                raise
            self.restart()
            if not earlier:
                raise
        alone = self.answers(example)
        if not self.late_crash:
            self._replay([*earlier, example])
        return alone

    def more_runs(self, example: Example, count: int) -> list[dict[str, Any]]:
        """Run the graph that has just been answered again. It gives none if that fails."""
        try:
            return self._run(example, count).runs
        except ProbeError:
            self.restart()
            return []

    def _replay(self, examples: list[Example]) -> None:
        """Note the crash if the same graphs repeat it. Otherwise it may have been the machine's."""
        self.restart()
        for example in examples:
            try:
                self._run(example)
            except ProbeError as error:
                if not self.is_alive:
                    self.late_crash = example.name, error
                    break
        self.restart()

    def _run(self, example: Example, count: int = RUNS) -> GraphOutputs:
        self._probe = self._probe or ProbeClient(self.workspace, self.target, self.timeout)
        self._earlier.append(example)
        # An adapter may cache what it compiles by the file's name.
        self._count += 1
        model = Path(self._folder.name, f"{self._count}.onnx")
        model.write_bytes(example.model)
        try:
            on_device = not asks_for_cpu(self.target)
            self._probe.timeout = self.timeout + START_SECONDS * (len(self._earlier) == 1)
            self._probe.load(model, shapes=shapes_of(example.inputs), describe=on_device)
            self._probe.timeout = self.timeout
            names = dict(enumerate(example.expected))
            runs = [
                {key if isinstance(key, str) else names.get(key, ""): x for key, x in run.items()}
                for run in self._probe.answer(example.inputs, count)
            ]
            placement = self._probe.describe().get("placement") if on_device else None
            return GraphOutputs(runs, placement or {})
        except ProbeError as error:
            log = error.finished.log.replace(str(model), "model.onnx")
            raise ProbeError(error.step, replace(error.finished, log=log)) from None
        finally:
            model.unlink(missing_ok=True)
