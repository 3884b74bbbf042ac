"""Finds how a target multiplies: what it sums fp16 in, and whether its fp32 is TF32.

Both widen a budget, so neither is ever measured on code that has not been merged: a change that
made the arithmetic worse would be given the room to pass, and would give it to others.
"""

import contextlib
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ulpgate import paths
from ulpgate.config.sections import Target
from ulpgate.messages.base import Message, digest
from ulpgate.stats.error_statistics import Array
from workers.checks.assignment import Assignment
from workers.host.atomic import whole_file
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace
from workers.probe.main import BUILT_IN
from workers.runtime.inference import Runtime
from workers.runtime.placement import fell_back
from workers.runtime.probe_client import ProbeError

# Runtimes choose a kernel by shape, so this is the shape of a transformer's projection.
ROWS, DEPTH, COLUMNS = 128, 768, 256
TIMEOUT = 120
# RMS error over RMS value. One rounding to fp16 gives 2e-4, and 768 of them about 3e-3.
# TF32 gives 3e-4 where fp32 gives 3e-7. Far more is a wrong answer, and no kind of rounding.
FP16_ACCUMULATOR_ERROR, TF32_ERROR, WRONG_ANSWER = 6e-4, 2e-5, 2e-2


class Arithmetic(Message):
    accumulator: Literal["fp32", "fp16"] = "fp32"
    tf32: bool = False
    assumed: bool = False
    """Whether these are the strictest values, for want of any that are stated or measured."""

    @property
    def note(self) -> str:
        """What a reader should know of the limits that follow from this, if anything."""
        if self.assumed:
            return (
                "This target's arithmetic could not be measured without the change under test, so "
                "the strictest limits apply. A target can state its `accumulator` and `tf32`."
            )
        loose = {"sums fp16 in fp16": self.accumulator == "fp16", "uses TF32 for fp32": self.tf32}
        ways = " and ".join(way for way, applies in loose.items() if applies)
        return f"This target {ways}, so its limits are wider." if ways else ""


class _Measurement(Message):
    commit: str
    arithmetic: Arithmetic


def arithmetic(assignment: Assignment) -> Arithmetic:
    """The target's arithmetic: as stated, or as measured on a merged commit or in our Python."""
    stated = assignment.target.model_dump(include={"accumulator", "tf32"}, exclude_none=True)
    if len(stated) == 2:
        return Arithmetic(**stated)
    if assignment.base and assignment.is_base_merged:
        learn(assignment.base, assignment)
    known = _recall(assignment)
    found = known.arithmetic if known else _in_own_python(assignment)
    return (found or Arithmetic(assumed=True)).model_copy(update=stated)


def is_known(assignment: Assignment) -> bool:
    """Whether `arithmetic` can answer on this runner with no base at hand."""
    target = assignment.target
    return None not in (target.accumulator, target.tf32) or bool(_recall(assignment))


def learn(merged: Workspace, assignment: Assignment) -> None:
    """Measure on a commit of a tracked branch, and keep the answer for jobs that have no base."""
    known = _recall(assignment)
    if merged.sha and known and known.commit == merged.sha:
        return
    if found := measure(merged, assignment.target):
        record = _Measurement(commit=merged.sha, arithmetic=found)
        path = _record_path(assignment)
        with contextlib.suppress(NoSignalError), whole_file(path) as file:
            file.write(record.model_dump_json().encode())


def measure(workspace: Workspace, target: Target) -> Arithmetic | None:
    """None if the target gives no answer in either type."""
    with contextlib.closing(Runtime(workspace, target)) as runtime:
        single, half = (product_error(runtime, dtype) for dtype in (np.float32, np.float16))
    if single is None and half is None:
        return None
    return Arithmetic(
        accumulator="fp16" if half and half > FP16_ACCUMULATOR_ERROR else "fp32",
        tf32=bool(single and single > TF32_ERROR),
    )


def product_error(runtime: Runtime, dtype: type[np.floating]) -> float | None:
    """The relative RMS error of one matrix product, if the device works it out at all."""
    random = np.random.default_rng(0)
    x, w = (random.normal(size=size).astype(dtype) for size in ((ROWS, DEPTH), (DEPTH, COLUMNS)))
    exact = x.astype(np.float64) @ w.astype(np.float64)
    with TemporaryDirectory(prefix="ulpgate-") as folder:
        model = Path(folder, "product.onnx")
        onnx.save(_product(w), model)
        try:
            inference = runtime.infer(model, [{"x": x}], TIMEOUT, describe=True)
        except (ProbeError, NoSignalError):  # The cases will meet this too, and report it.
            return None
    y = inference.outputs[0].get("y")
    if y is None or y.shape != exact.shape or fell_back(runtime.target, inference.placement):
        return None
    error = float(np.linalg.norm(y - exact) / np.linalg.norm(exact))
    return error if error < WRONG_ANSWER else None


def _product(w: Array) -> onnx.ModelProto:
    element = helper.np_dtype_to_tensor_dtype(w.dtype)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"], "product")],
        "product",
        [helper.make_tensor_value_info("x", element, (ROWS, DEPTH))],
        [helper.make_tensor_value_info("y", element, (ROWS, COLUMNS))],
        [numpy_helper.from_array(w, "w")],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])


def _in_own_python(assignment: Assignment) -> Arithmetic | None:
    """Measure with no build. A repository's own adapter is taken from a merged commit."""
    target, head = assignment.target, assignment.head
    unbuilt = partial(Workspace, extra=head.extra, target_env=head.target_env)
    if target.runtime not in BUILT_IN:
        root = assignment.base_root or assignment.policy_root
        if not (root and assignment.is_base_merged):
            return None
        return measure(unbuilt(root), target)
    with TemporaryDirectory(prefix="ulpgate-") as empty:
        return measure(unbuilt(Path(empty)), target)


def _recall(assignment: Assignment) -> _Measurement | None:
    try:
        return _Measurement.model_validate_json(_record_path(assignment).read_bytes())
    except (OSError, ValueError):
        return None


def _record_path(assignment: Assignment) -> Path:
    target, hardware = assignment.target, assignment.fingerprint.hardware
    runtime = [target.runtime, target.provider, target.options, target.env]
    key = digest([assignment.repository, hardware, *runtime])
    return paths.cache() / "arithmetic" / f"{key}.json"
