import pytest

from ulpgate.config import capabilities
from ulpgate.config.sections import Capability, Target
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import Outcome
from workers.suites.verify.fusion import against_table

MIGRAPHX = Target(runtime="migraphx")
GFX1100 = {"architecture": "gfx1100", "gpu": "Radeon PRO W7900"}
NO_PASS = "def rewrite(graph): pass"
# The sum of a product's columns is the product with the summed columns of its weights.
SUM_THE_WEIGHTS = """
def rewrite(graph):
    if [node.op_type for node in graph.node] == ["MatMul", "ReduceSum"]:
        weights = graph.initializer[0]
        summed = numpy_helper.to_array(weights).sum(-1)
        weights.CopyFrom(numpy_helper.from_array(summed, weights.name))
        graph.node[0].output[0] = graph.node.pop().output[0]
"""


def row(dtype, supported, feature="reduce_fusion", architecture="gfx11*"):
    return Capability(
        architecture=architecture,
        dtypes=(dtype,),
        feature=feature,
        supported=supported,
        reason="our reason",
    )


@pytest.mark.parametrize(
    ("architecture", "fused"),
    [
        ("gfx1201", ["f32", "f16"]),
        ("gfx950", ["f32", "f16"]),
        ("gfx942", ["f32", "f16"]),
        ("gfx90a", ["f32", "f16"]),
        ("gfx908", ["f32", "f16"]),
        ("gfx1100", ["f32"]),
        ("gfx1030", []),
        ("gfx906", []),
    ],
)
@pytest.mark.parametrize("target", [MIGRAPHX, Target(provider="MIGraphXExecutionProvider")])
def test_the_built_in_rows(architecture, fused, target):
    assert fused == [
        dtype
        for dtype in ("f32", "f16", "bf16", "fp8")
        if (found := capabilities.find("reduce_fusion", dtype, architecture, target))
        and found.supported
    ]


def test_the_built_in_rows_hold_only_for_migraphx_on_gfx():
    assert not capabilities.find("reduce_fusion", "f32", "gfx1100", Target(provider="webgpu"))
    assert not capabilities.find("reduce_fusion", "f32", "sm_90", MIGRAPHX)


def test_a_repositorys_row_comes_first():
    ours = row("f16", True)
    assert capabilities.find("reduce_fusion", "f16", "gfx1100", MIGRAPHX, [ours]) is ours


def test_a_skip_quotes_its_row(run_verify):
    results = run_verify(
        "gemm_sum",
        dtypes=("f32", "f16"),
        rewrite=NO_PASS,
        hardware=GFX1100,
        capabilities=(row("f16", False, "run"),),
    )
    assert [result.outcome for result in results.values()] == [Outcome.PASSED, Outcome.SKIPPED]
    assert "gfx11*: run is not supported for f16 (our reason)" in results["gemm_sum_f16"].cause.line


def test_a_type_that_is_expected_to_run_is_not_skipped(run_verify):
    rows = (row("bf16", True, "run", "*"),)
    [result] = run_verify("gemm_sum", dtypes=("bf16",), capabilities=rows).values()
    assert result.outcome is Outcome.ERROR
    assert "run is supported for bf16" in result.cause.note


def test_a_gpus_row_does_not_rule_its_hosts_cpu(run_verify):
    results = run_verify("gemm_sum", hardware=GFX1100, capabilities=(row("f32", False, "run"),))
    assert results["gemm_sum_f32"].outcome is Outcome.PASSED


def test_fusing_where_the_table_forbids_it_fails(run_verify):
    results = run_verify(
        "gemm_sum",
        dtypes=("f32", "f16"),
        rewrite=SUM_THE_WEIGHTS,
        hardware=GFX1100,
        capabilities=(row("f32", True), row("f16", False)),
    )
    assert all(result.evidence.fused for result in results.values())
    assert [result.outcome for result in results.values()] == [Outcome.PASSED, Outcome.FAILED]
    assert capabilities.quote(row("f16", False)) in results["gemm_sum_f16"].cause.line


def test_the_reduces_own_type_counts_and_only_sums_and_means_must_fuse(run_verify):
    results = run_verify(
        "gemm_sum",
        "gemm_max",
        "gemm_widen_sum",
        dtypes=("f32", "f16"),
        rewrite=NO_PASS,
        hardware=GFX1100,
        capabilities=(row("f32", True), row("f16", False)),
    )
    failed = {name: r.cause.line for name, r in results.items() if r.outcome is Outcome.FAILED}
    assert failed.keys() == {"gemm_sum_f32", "gemm_widen_sum_f16"}
    assert all(line.startswith("The f32 reduce did not fuse") for line in failed.values())


@pytest.mark.parametrize(
    ("fused", "kernels", "forbidden"),
    [
        (True, {"Gemm": 1, "ReduceSum": 1}, False),
        (True, {"mlir_dot_add": 1, "convert_reduce_sum_kernel": 1}, False),
        (False, {"mlir_convolution_reduce_sum": 1, "convert_kernel": 1}, True),
        (True, {}, True),
        (None, {"MGXKernel_graph_0": 1}, False),
    ],
)
def test_only_a_fusion_of_the_reduce_is_forbidden(fused, kernels, forbidden):
    cause = against_table(Evidence(fused=fused, kernels=kernels), "f16", row("f16", False))
    assert bool(cause) == forbidden
