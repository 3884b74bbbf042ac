import pytest

from ulpgate.config.sections import Target
from workers.probe.ort_profile import SHAPES, describe
from workers.runtime.placement import fell_back

CPU, CUDA, TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))


def call(name, operator, provider, inputs, at=0, microseconds=1):
    arguments = {"op_name": operator, "provider": provider, "input_type_shape": inputs}
    name += "_kernel_time"
    return {"cat": "Node", "name": name, "ts": at, "dur": microseconds, "args": arguments}


@pytest.mark.parametrize(
    ("provider", "placement", "reason"),
    [
        ("cpu", {CPU: 9}, None),
        (CPU, {CPU: 9}, None),
        ("cuda", {}, None),
        ("cuda", {"gpu": 3}, None),
        ("gpu", {CUDA: 3}, None),
        ("cuda", {CUDA: 300, SHAPES: 4}, None),
        ("tensorrt", {TENSORRT: 1, CUDA: 2, SHAPES: 40}, None),
        ("xnnpack", {"XnnpackExecutionProvider": 2, CPU: 30}, None),
        ("xnnpack", {CPU: 30}, "no node ran on xnnpack"),
        ("cuda", {"cpu": 9}, "no node ran on cuda"),
        ("cuda", {CUDA: 299, CPU: 1}, "1 of 300 nodes computed there, not on cuda"),
    ],
)
def test_falling_back(provider, placement, reason):
    expected = reason and f"fell back to the CPU: {reason}"
    assert fell_back(Target(provider=provider), placement) == expected


@pytest.mark.parametrize("others", [{}, {SHAPES: 4}, {TENSORRT: 0}, {CPU: 1}])
def test_tensorrt_must_take_a_node_from_cuda(others):
    reason = fell_back(Target(provider="tensorrt"), {CUDA: 362, **others})
    assert reason == "fell back to cuda: no node ran on tensorrt"


def test_a_real_provider_that_takes_no_node_has_fallen_back(start, model, run_on_ones):
    remote = start(provider="azure")
    remote.load(model, describe=True)
    run_on_ones(remote)
    assert "no node ran on azure" in fell_back(remote.target, remote.ask("describe")["placement"])


def test_shapes_and_masks_are_told_from_arithmetic():
    events = [
        call("a", "MatMul", CUDA, [{"float16": [8, 64]}]),
        call("b", "Shape", CPU, [{"float16": [8, 64]}]),
        call("c", "Sqrt", CPU, [{"float": []}]),
        call("d", "And", CPU, [{"bool": [64, 64]}]),
        call("e", "MatMulInteger", CPU, [{"int8": [8, 64]}]),
    ]
    assert describe(events, timed=False)["placement"] == {CUDA: 1, SHAPES: 3, CPU: 1}


def test_a_compiled_subgraph_does_not_tell_what_fused():
    events = [call(f"{TENSORRT}_TRTKernel_graph_0", "TRTKernel_graph", TENSORRT, [])]
    assert describe(events, timed=False)["fused"] is None


def test_operator_times_leave_out_the_first_run():
    events = [{"name": "model_run", "ts": at} for at in (0, 1000, 2000)]
    events += [call("a", "Add", CPU, [], at, time) for at, time in ((1, 900), (1001, 4), (2001, 6))]
    operators = describe(events, timed=True)["operators"]
    assert operators == {"Add": {"count": 1, "seconds": pytest.approx(5e-6)}}
