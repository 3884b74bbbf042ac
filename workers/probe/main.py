"""Answers requests to load, run and time a model, one JSON line each way.

A request is `{"do": <a method of Probe>, ...its arguments}`. Whatever the runtime prints goes to
standard error, which is the case's log. An adapter says that its provider or device is absent by
raising `OSError(errno.ENODEV, why)`.
"""

import contextlib
import errno
import faulthandler
import importlib
import json
import os
import queue
import resource
import sys
import threading
import time
import traceback
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from . import command_line, decoding, device_memory, home, loading, timing, wire

BUILT_IN = {"onnxruntime": "ort", "openvino": "ov", "migraphx": "mgx"}
WHERE_IT_MAY_BE = {"migraphx": '; for ROCm, give the target env = {PYTHONPATH = "/opt/rocm/lib"}'}


def find_adapter(runtime: str) -> Any:
    if runtime == "command":
        return command_line.load
    if runtime in BUILT_IN:
        try:
            return importlib.import_module(f".{BUILT_IN[runtime]}", __package__).load
        except ModuleNotFoundError as error:
            if error.name != runtime:
                raise
            why = f"runtime {runtime!r} is not installed{WHERE_IT_MAY_BE.get(runtime, '')}"
            raise OSError(errno.ENODEV, why) from None
    module, _, function = runtime.partition(":")
    return getattr(importlib.import_module(module), function or "load")


class Probe:
    def __init__(self) -> None:
        self.model: Any = None
        self.first_model: Any = None
        self.timer: Any = None
        self.inputs: dict[str, Any] = {}
        self.device_bytes = 0

    def renew_home(self) -> dict[str, Any]:
        home.renew()
        return {}

    def load(
        self, runtime: str, model: str, options: dict[str, Any], shapes: Any = None
    ) -> dict[str, Any]:
        self.model = self.timer = None
        adapter = find_adapter(runtime)
        start = time.perf_counter()
        self.model = loading.Loaded(adapter, model, options, shapes)
        return {"seconds": time.perf_counter() - start}

    def run(
        self, inputs: str, outputs: str | None, flatten: Collection[str | int] = ()
    ) -> dict[str, Any]:
        """`flatten` has the names and positions of outputs that are no tensors of numbers."""
        with np.load(inputs) as arrays:
            self.inputs = dict(arrays)
        start = time.perf_counter()
        answer = self.model(self.inputs)
        seconds = time.perf_counter() - start
        self._sample_device()
        named = isinstance(answer, dict)
        if outputs:
            values = answer.items() if named else enumerate(answer)
            np.savez(outputs, *(wire.flattened(it) if key in flatten else it for key, it in values))
        return {"seconds": seconds, "names": list(answer) if named else None}

    def answer(self, inputs: dict[str, Any], count: int) -> dict[str, Any]:
        """Run a small model so many times. Its values, of any type, go in the messages."""
        answers = []
        if self.first_model is None:  # A runtime may let its device go with its last model.
            self.first_model = self.model
        for _ in range(count):
            # They are kept, since an output may be a view of one.
            self.inputs = {name: wire.decode(value) for name, value in inputs.items()}
            answer = self.model(self.inputs)
            named = answer if isinstance(answer, dict) else dict(enumerate(answer))
            answers.append([[key, wire.encode(value)] for key, value in named.items()])
        return {"answers": answers}

    def decode(self, steps: str, plan: Any, outputs: str, is_greedy: bool) -> dict[str, Any]:
        answer = decoding.Loop(self.model, decoding.read_steps(steps), plan).run(is_greedy)
        np.savez(outputs, *answer.values())
        return {"names": list(answer)}

    def start_timing(self, inputs: str, plan: Any) -> dict[str, Any]:
        with np.load(inputs) as arrays:
            self.timer = timing.Inferences(self.model, dict(arrays), plan)
        return self._warm_up() | {"can_queue": self.timer.can_queue}

    def start_decoding(self, steps: str, plan: Any) -> dict[str, Any]:
        self.timer = decoding.Loop(self.model, decoding.read_steps(steps), plan)
        return self._warm_up()

    def time(self, part: str, numbers: list[int]) -> dict[str, Any]:
        return {"calls": [self.timer.call(part, number) for number in numbers]}

    def queue(self, count: int) -> dict[str, Any]:
        self.timer.queued = count
        return {}

    def describe(self) -> dict[str, Any]:
        """What the adapter can tell of the runs so far: `kernels`, `placement`, `operators`."""
        return dict(self.model.describe())

    def peak_memory(self) -> dict[str, Any]:
        reply = {"bytes": peak_host_memory()}
        self._sample_device()
        return reply | {"device_bytes": self.device_bytes} if self.device_bytes else reply

    def _warm_up(self) -> dict[str, Any]:
        first = self.timer.warm_up()
        self._sample_device()
        return {"first": first, "is_on_device": self.timer.is_on_device}

    def _sample_device(self) -> None:
        """Runtimes pool device memory, so what one holds after a run is what the run needed."""
        self.device_bytes = max(self.device_bytes, device_memory.in_use())


def peak_host_memory() -> int:
    # ru_maxrss survives exec on Linux, so there it would report the worker's peak.
    with contextlib.suppress(OSError, IndexError):
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def answer_to(probe: Probe, request: dict[str, Any]) -> str:
    try:
        return json.dumps(getattr(probe, request.pop("do"))(**request))
    except command_line.CommandError as error:
        print(error, file=sys.stderr)
        return json.dumps({"failed": True, "exit_code": error.exit_code})
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENODEV:
            return json.dumps({"absent": str(error.strerror)})
        traceback.print_exc()
        return json.dumps({"failed": True})


def listen(requests: "queue.Queue[str]") -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)  # The worker is gone: end even in the middle of a hung inference.


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    faulthandler.enable(all_threads=False)
    # ONNX Runtime and OpenVINO both report to their makers unless they are stopped.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=listen, args=[requests], daemon=True).start()
    probe = Probe()
    while True:
        reply = answer_to(probe, json.loads(requests.get()))
        sys.stdout.flush()
        sys.stderr.flush()
        replies.write(reply + "\n")
