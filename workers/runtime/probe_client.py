"""Starts a probe, the subprocess that holds the runtime under test, and sends it requests."""

import contextlib
import json
import os
import select
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple, Self, TypedDict, cast

from ulpgate.config.sections import Target
from ulpgate.messages.results import Party
from workers.graph.decoder import Decoder
from workers.host import process
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace
from workers.probe import wire

PROBE = Path(__file__).parents[1] / "probe/main.py"


class ProbeError(Exception):
    """The runtime raised an error, died or hung."""

    def __init__(self, step: str, finished: process.Finished) -> None:
        super().__init__(step)
        self.step = step
        self.finished = finished


class Ran(NamedTuple):
    seconds: float
    names: list[str] | None
    """The outputs' names, if the adapter gave them."""


class Started(NamedTuple):
    seconds: float
    is_on_device: bool
    """Whether the adapter leaves the cache where the model runs."""


class PeakMemory(NamedTuple):
    host: int
    device: int | None


class Description(TypedDict, total=False):
    """What an adapter can tell of its runs so far."""

    kernels: dict[str, int]
    placement: dict[str, int]
    fused: bool | None
    operators: dict[str, dict[str, float]]


class ProbeClient:
    """A request raises ProbeError, or NoSignalError if the provider or its device is absent."""

    def __init__(self, workspace: Workspace, target: Target, timeout: float) -> None:
        self.target = target
        self.timeout = timeout
        self._log = TemporaryFile("ab+")  # noqa: SIM115 (closed with the probe)
        self._log_start = 0
        self._description: Description | None = None
        # A probe is ended by a signal, so it cannot tidy up after itself.
        self._scratch = TemporaryDirectory(prefix="probe-", ignore_cleanup_errors=True)
        self.process = process.Tethered(
            workspace.command(workspace.python, "-u", str(PROBE)),
            cwd=workspace.root,
            env=workspace.variables | {"TMPDIR": self._scratch.name},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.end()
        for file in (self.process.stdin, self.process.stdout, self._log):
            assert file
            file.close()
        self._scratch.cleanup()

    @property
    def log(self) -> str:
        """What the runtime has printed since the last `load` began."""
        return process.read_log(self._log, self._log_start)

    def load(self, model: Path, **settings: object) -> float:
        """Load a model in place of the last one, and say how many seconds it took."""
        self._log_start, self._description = os.fstat(self._log.fileno()).st_size, None
        options = {**self.target.options, "provider": self.target.provider, **settings}
        reply = self.ask("load", runtime=self.target.runtime, model=str(model), options=options)
        return float(reply["seconds"])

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

    def time(self, count: int) -> list[float]:
        """The seconds that each of so many repeats of the last inference takes."""
        return list(self.ask("time", count=count)["samples"])

    def decode(self, steps: Path, decoder: Decoder, outputs: Path, *, is_greedy: bool) -> list[str]:
        """Take the steps in an .npz file, write the outputs to another, and give their names."""
        files = {"steps": str(steps), "outputs": str(outputs)}
        return list(
            self.ask("decode", plan=plan_of(decoder), is_greedy=is_greedy, **files)["names"]
        )

    def start_decoding(self, steps: Path, decoder: Decoder) -> Started:
        return Started(**self.ask("start_decoding", steps=str(steps), plan=plan_of(decoder)))

    def time_decoding(self, count: int, *, is_prefill: bool) -> list[float]:
        return list(self.ask("time_decoding", count=count, is_prefill=is_prefill)["samples"])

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
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):  # A dead probe is noticed below.
            self.process.stdin.write(json.dumps({"do": step, **arguments}).encode() + b"\n")

        line = b""
        for seconds in process.ticks(self.timeout):
            if select.select([self.process.stdout], [], [], seconds)[0]:
                line += self.process.stdout.read(2**16)
            if line.endswith(b"\n"):
                reply: dict[str, Any] = json.loads(line)
                if "absent" in reply:
                    raise NoSignalError(" ".join(reply["absent"].split()), Party.RUNNER, self.log)
                if reply.get("failed"):
                    raise ProbeError(step, process.Finished(1, self.log))
                return reply
            if (exit_code := self.process.poll()) is not None:
                raise ProbeError(step, process.Finished(exit_code, self.log))
        self.process.end()
        raise ProbeError(step, process.Finished(124, self.log, timed_out=True))


def plan_of(decoder: Decoder) -> dict[str, object]:
    """What the probe's loop must know of a decoder."""
    return {
        "outputs": decoder.outputs,
        "tokens": decoder.tokens,
        "logits": decoder.logits,
        "growing": {each.output: each.input.name for each in decoder.growing},
        "fixed": {each.output: each.input.name for each in decoder.caches if each.is_fixed},
    }
