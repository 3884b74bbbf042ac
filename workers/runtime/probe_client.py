"""Starts a probe, the subprocess that holds the runtime under test, and sends it requests."""

import contextlib
import json
import select
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, cast

from ulpgate.config.sections import Target
from ulpgate.messages.results import Party
from workers.graph.decoder import Decoder
from workers.graph.files import read_structure
from workers.host import process
from workers.host.failures import NoSignalError
from workers.host.output import CapturedOutput
from workers.host.sandbox.rules import Sandbox
from workers.host.workspace import Workspace
from workers.probe import wire
from workers.probe.loading import Shapes
from workers.runtime import libraries
from workers.runtime.adapter_options import adapter_options
from workers.runtime.compile_caches import LoadWatch
from workers.runtime.handover import Handover, NoOutputError
from workers.runtime.probe_messages import (
    Call,
    Description,
    PeakMemory,
    Ran,
    Started,
    TimingPlan,
)

PROBE = Path(__file__).parents[1] / "probe/start.py"
_RUNNING = ("run", "answer", "decode", "start_timing", "start_decoding")
"""The requests that can run a model for the first time."""


class ProbeError(Exception):
    """The runtime raised an error, died or hung."""

    def __init__(self, step: str, finished: process.Finished) -> None:
        super().__init__(step)
        self.step = step
        self.finished = finished


class ProbeClient:
    """A request raises ProbeError, or NoSignalError if the provider or its device is absent."""

    def __init__(self, workspace: Workspace, target: Target, timeout: float) -> None:
        self.target = target
        self.timeout = timeout
        self._log = CapturedOutput()
        self._watch = LoadWatch(workspace, target)
        self._description: Description | None = None
        self.can_queue = False
        """Whether the model being timed can launch several runs before it waits for the device."""
        # A probe is ended by a signal, so it cannot tidy up after itself.
        self._scratch = TemporaryDirectory(prefix="probe-", ignore_cleanup_errors=True)
        scratch, self._handover = Path(self._scratch.name), None
        if Sandbox.current:
            self._handover = Handover(scratch, workspace)
            workspace = self._handover.workspace
        command, variables = workspace.launch([workspace.python, "-u", str(PROBE)], scratch)
        self.process = process.Supervised(
            command,
            cwd=workspace.root,
            env=variables | libraries.search_path(target, workspace.environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log.pipe,
            bufsize=0,
        )
        self._log.pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.end()
        for file in (self.process.stdin, self.process.stdout):
            assert file
            file.close()
        self._scratch.cleanup()
        self._watch.close()
        if self._handover:
            self._handover.close()

    @property
    def log(self) -> str:
        """What the runtime has printed since the last `load` began."""
        log = self._log.text()
        return self._handover.with_original_paths(log) if self._handover else log

    def renew_home(self) -> None:
        """Before a load that is to find no compile cache in the usual places."""
        self._ask("renew_home")

    def load(self, model: Path, *, shapes: Shapes | None = None, **settings: object) -> float:
        """Load a model in place of the last one, and say how many seconds it took.

        `shapes` are those of the first inputs that it will be fed.
        """
        self._log.clear()
        self._description = None
        options = adapter_options(self.target, lambda: read_structure(model)) | settings
        sent = self._handover.model(model) if self._handover else model
        what = {"runtime": self.target.runtime, "model": str(sent)}
        seconds = float(self._ask("load", **what, options=options, shapes=shapes)["seconds"])
        self._watch.loaded(model, seconds)
        return seconds

    def run(
        self, inputs: Path, outputs: Path | None = None, flatten: Sequence[str | int] = ()
    ) -> Ran:
        """One inference. Its arrays go both ways as .npz files."""
        files = {"inputs": str(inputs), "outputs": outputs and str(outputs)}
        return Ran(**self.ask("run", **files, flatten=flatten))

    def answer(self, inputs: Mapping[str, Any], count: int) -> list[dict[str | int, Any]]:
        """The outputs of so many inferences, by name or by position. For small values only."""
        encoded = {name: wire.encode(value) for name, value in inputs.items()}
        answers = self.ask("answer", inputs=encoded, count=count)["answers"]
        return [{key: wire.decode(value) for key, value in answer} for answer in answers]

    def decode(self, steps: Path, decoder: Decoder, outputs: Path, *, is_greedy: bool) -> list[str]:
        """Take the steps in an .npz file, write the outputs to another, and give their names."""
        files = {"steps": str(steps), "outputs": str(outputs)}
        return list(
            self.ask("decode", plan=plan_of(decoder), is_greedy=is_greedy, **files)["names"]
        )

    def start_timing(self, inputs: Path, plan: TimingPlan) -> Started:
        return self._start("start_timing", inputs=str(inputs), plan=plan)

    def start_decoding(self, steps: Path, decoder: Decoder) -> Started:
        return self._start("start_decoding", steps=str(steps), plan=plan_of(decoder))

    def time(self, part: str, numbers: Iterable[int]) -> list[Call]:
        """Time a part of the calls that have these numbers, which decide their inputs."""
        calls = self.ask("time", part=part, numbers=list(numbers))["calls"]
        return [Call.read(*call) for call in calls]

    def queue(self, count: int) -> None:
        """Have each timed call on the device launch so many runs before it waits."""
        self.ask("queue", count=count)

    def _start(self, step: str, **arguments: object) -> Started:
        reply = self.ask(step, **arguments)
        self.can_queue = reply.get("can_queue", False)
        return Started(Call.read(*reply["first"]), reply["is_on_device"])

    def describe(self) -> Description:
        """An adapter is asked once for each model, since it may end its trace to answer."""
        if self._description is None:
            self._description = cast(Description, self.ask("describe"))
        return self._description

    def peak_memory(self) -> PeakMemory:
        reply = self.ask("peak_memory")
        return PeakMemory(reply["bytes"], reply.get("device_bytes"))

    def ask(self, step: str, **arguments: object) -> dict[str, Any]:
        """One JSON line each way. `step` is a method of `Probe` in workers/probe/main.py."""
        if not self._handover:
            return self._ask(step, **arguments)
        try:
            with self._handover.arrays(arguments) as carried:
                return self._ask(step, **carried)
        except NoOutputError as error:
            raise ProbeError(step, process.Finished(1, f"{self.log}\n{error}")) from None

    def _ask(self, step: str, **arguments: object) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):  # A dead probe is noticed below.
            self.process.stdin.write(json.dumps({"do": step, **arguments}).encode() + b"\n")

        line, began = b"", time.monotonic()
        for seconds in process.ticks(self.timeout):
            if select.select([self.process.stdout], [], [], seconds)[0]:
                line += self.process.stdout.read(2**16)
            if line.endswith(b"\n"):
                reply: dict[str, Any] = json.loads(line)
                if "absent" in reply:
                    why = libraries.explained(" ".join(reply["absent"].split()), self.log)
                    raise NoSignalError(why, Party.RUNNER, self.log)
                if reply.get("failed"):
                    raise ProbeError(step, process.Finished(reply.get("exit_code", 1), self.log))
                if step in _RUNNING:
                    self._watch.ran(time.monotonic() - began)
                return reply
            if (exit_code := self.process.poll()) is not None:
                raise ProbeError(step, process.Finished(exit_code, self.log))
        self.process.end()
        raise ProbeError(step, process.Finished.by_timeout(self.log))


def plan_of(decoder: Decoder) -> dict[str, object]:
    """What the probe's loop must know of a decoder."""
    return {
        "outputs": decoder.outputs,
        "tokens": decoder.tokens,
        "logits": decoder.logits,
        "growing": {each.output: each.input.name for each in decoder.growing},
        "fixed": {each.output: each.input.name for each in decoder.caches if each.is_fixed},
    }
