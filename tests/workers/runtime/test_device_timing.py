"""Timing with tensors on the device. WebGPU's is SwiftShader, which Chromium has."""

import importlib.util
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support.graphs import judged, write
from ulpgate.config.sections import PerformanceSuite, Target
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.probe.timing import OWN, WHOLE
from workers.runtime.probe_client import ProbeClient

SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
SOFTWARE_GPU = (
    ("VK_DRIVER_FILES", str(SWIFTSHADER)),
    ("LD_LIBRARY_PATH", str(SWIFTSHADER.parent)),  # For its Vulkan loader.
    ("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1"),
)
SIGNATURE = "(float[batch, sequence] x) => (float[batch, sequence] y)"
RELU = SIGNATURE + "{ y = Relu(x) }"
PRODUCT = SIGNATURE + "{ y = MatMul(x, w) }"

# OpenVINO's CPU has no remote tensors, so host tensors with their methods stand in.
AS_A_GPU = """
from unittest.mock import Mock
import openvino
from ulpgate_probe import ov

def load(path, options):
    run = ov.load(path, options)
    context = Mock(create_tensor=lambda type, shape, properties: openvino.Tensor(type, shape))
    run.device, run.model.get_context = "GPU", lambda: context
    return run
"""


needs_webgpu = pytest.mark.skipif(
    not (SWIFTSHADER.exists() and importlib.util.find_spec("onnxruntime_ep_webgpu")),
    reason="needs Debian's Chromium and the WebGPU plugin",
)


@needs_webgpu
def test_more_work_on_the_device_is_slower_and_launch_times_are_called_so(tmp_path):
    base, head = (Workspace(tmp_path / name, extra=SOFTWARE_GPU) for name in ("base", "head"))
    write(base.root / "m.onnx", RELU)
    write(head.root / "m.onnx", PRODUCT, w=np.eye(256, dtype="f"))
    change = Assignment(Target(provider="webgpu"), head, base)
    settings = PerformanceSuite(models=["m.onnx"], batch=[64], sequence=[256], seconds=0.1)

    verdict, results = judged(change, settings)
    (result,) = results.values()
    # One launch on each side: only a real wait for the device can tell them apart.
    assert ("slower", "latency") in {(each.kind, each.signature) for each in verdict.findings}
    assert result.metric("latency_with_copies").gated
    assert result.evidence.operators and result.evidence.has_launch_times

    on_cpu = judged(replace(change, target=Target(), base=None), settings)[1]
    assert not on_cpu[result.case].metric("latency_with_copies")


@needs_webgpu
def test_each_of_several_queued_runs_gives_the_answer_of_a_plain_call(tmp_path):
    np.savez(tmp_path / "x.npz", x=np.ones((4, 8), "f"))
    plan = {"outputs": ["y"], "scaled": ["x"], "shuffled": [], "unpadded": None}
    with ProbeClient(
        Workspace(tmp_path, extra=SOFTWARE_GPU), Target(provider="webgpu"), 60
    ) as probe:
        probe.load(write(tmp_path / "m.onnx", RELU))
        probe.start_timing(tmp_path / "x.npz", plan)
        probe.queue(4)
        queued, plain = (
            [call.outputs["y"].values.tolist() for call in probe.time(part, [0, 1, 9, 17])]
            for part in (OWN, WHOLE)
        )
    assert probe.can_queue
    assert queued == plain
    assert queued[0] != queued[1]


def test_openvino_gives_the_same_answers_from_bound_tensors(start, model, tmp_path):
    (tmp_path / "adapter.py").write_text(AS_A_GPU)
    np.savez(tmp_path / "x.npz", x=np.ones((4, 8), "f"))
    probe = start(runtime="adapter:load")
    probe.load(model)
    plan = {"outputs": ["y"], "scaled": ["x"], "shuffled": [], "unpadded": None}
    assert probe.start_timing(tmp_path / "x.npz", plan).is_on_device

    bound, plain = (
        [call.outputs["y"].values.tolist() for call in probe.time(part, [0, 1])]
        for part in (OWN, WHOLE)
    )
    assert bound == plain
    assert bound[0] != bound[1]


# A device on which a wait takes 8 ms more than the runs that it waits for.
QUEUING = """
import time

def load(path, options):
    pending = []
    def bind(inputs):
        def timed(wait=True):
            assert not any((inputs["x"] == each).all() for each in pending)
            pending.append(inputs["x"])
            if wait:
                time.sleep(0.008 + {seconds} * len(pending))
                pending.clear()
            return lambda: [inputs["x"].clip(0) * (1 if {is_right} else -9)]
        return timed
    def run(inputs):
        time.sleep(0.03)
        return [inputs["x"].clip(0)]
    run.bind_on_device, run.can_queue = bind, {can_queue}
    return run
"""
USUAL = {"seconds": 0.002, "can_queue": True, "is_right": True}


def queued(folder, base, head):
    """The kinds and signatures of the findings, and head's result."""
    sides = [Workspace(folder / name) for name in ("head", "base")]
    for side, settings in zip(sides, (head, base), strict=True):
        write(side.root / "m.onnx", RELU)
        (side.root / "adapter.py").write_text(QUEUING.format(**USUAL | settings))
    suite = PerformanceSuite(models=["m.onnx"], batch=[4], sequence=[8], seconds=0.1)
    verdict, results = judged(Assignment(Target(runtime="adapter:load"), *sides), suite)
    return {each.kind: each.signature for each in verdict.findings if each.holds}, *results.values()


@pytest.mark.parametrize("can_queue", [True, False])
def test_queued_runs_share_a_wait_only_if_both_sides_can_queue(tmp_path, can_queue):
    found, result = queued(tmp_path, {"can_queue": can_queue}, {"seconds": 0.008})
    assert found == {"slower": "latency"}
    assert (result.metric("latency").value < 0.016) == can_queue


@pytest.mark.parametrize("is_right", ["wait", "not wait"])
def test_a_wrong_answer_anywhere_in_the_queue_blocks(tmp_path, is_right):
    found, _ = queued(tmp_path, {}, {"is_right": is_right})
    assert found.keys() == {"broken"}
