import pytest

from ulpgate.config.sections import Target, VerifySuite
from ulpgate.messages.results import Category, Outcome, Party
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.suites import verify

SATURATING = "uint8_int8_gemm_sum_f32"
SUMS_ROWS = """
import os

def load(path, options):
    %s
    return run

def run(inputs):
    return [inputs["x"].sum(-1, dtype="f")]
"""


def test_onnx_runtime_passes_what_it_can_run_and_skips_bf16(run_verify):
    results = run_verify(dtypes=("f32", "f16", "bf16", "fp8"))
    del results[SATURATING]
    for name, result in results.items():
        if name.endswith("_bf16"):
            assert result.outcome is Outcome.SKIPPED
            assert "lacks bf16" in result.cause.line and "NOT_IMPLEMENTED" in result.cause.line
        else:
            assert result.outcome is Outcome.PASSED, (name, result.cause)
            assert result.metric("budget_used").value < 0.5
    assert results["layernorm_f32"].evidence.fused
    assert results["gemm_bias_sum_f32"].evidence.fused
    assert results["gemm_sum_f16"].evidence.fused is False


def test_bf16_runs_where_the_runtime_has_it(run_verify):
    names = ("conv_bias_mean", "gemm_sum", "gemm_bias_sum", "attention")
    results = run_verify(*names, dtypes=("bf16",), target={"runtime": "openvino"})
    assert [result.outcome for result in results.values()] == [Outcome.PASSED] * 4
    # What OpenVINO fuses in bf16 depends on the CPU's instruction sets.
    assert all(result.evidence.kernels for result in results.values())


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("if 'bf16' in path: raise RuntimeError('Provider is not set')", Outcome.SKIPPED),
        ("raise RuntimeError('Provider is not set')", Outcome.ERROR),
        ("if 'bf16' in path: os.abort()", Outcome.ERROR),
    ],
)
def test_a_type_is_lacking_only_if_it_alone_is_refused(run_verify, fault, outcome):
    results = run_verify("odd_sum", dtypes=("bf16",), adapter=SUMS_ROWS % fault)
    assert results["odd_sum_bf16"].outcome is outcome


def test_full_range_uint8_names_the_instruction_sets_that_it_depends_on(run_verify):
    result = run_verify("uint8_*", hardware={"instruction_sets": "AVX AVX2"})[SATURATING]
    assert "AVX AVX2" in " ".join(result.evidence.notes)
    assert result.outcome in (Outcome.PASSED, Outcome.FAILED)


@pytest.mark.parametrize(
    ("sets", "provider", "may_saturate"),
    [
        ("AVX AVX2", "cpu", True),
        ("AVX2 AVX-VNNI", "cpu", False),
        ("AVX2 AVX-512 AVX512-VNNI", "cpu", False),
        ("NEON DotProd", "cpu", False),
        ("AVX AVX2", "cuda", False),
    ],
)
def test_a_wrong_uint8_answer_mentions_vnni_only_on_an_x86_cpu_without_it(
    run_verify, sets, provider, may_saturate
):
    results = run_verify(
        "uint8_*",
        "odd_sum",
        hardware={"instruction_sets": sets},
        target={"provider": provider},
        rewrite="""
        def rewrite(graph):
            for node in graph.node:
                if node.op_type == "ReduceSum":
                    node.op_type = "ReduceMax"
                    del node.input[1:]
                    node.attribute.add(name="axes", type="INTS", ints=[-1])
        """,
    )
    wrong, plain = results[SATURATING], results["odd_sum_f32"]
    assert wrong.outcome is Outcome.FAILED
    assert wrong.cause.summary.endswith(sets) == may_saturate
    assert ("VNNI" in " ".join([wrong.cause.summary, *wrong.evidence.notes])) == may_saturate
    assert wrong.cause.signature == plain.cause.signature


def test_only_the_large_softmax_needs_its_maximum_taken_off(run_verify):
    results = run_verify(
        "softmax*",
        rewrite="""
        def rewrite(graph):
            for node in graph.node:
                if node.op_type == "Exp":
                    node.input[0] = "x"
        """,
    )
    assert results["softmax_f32"].outcome is Outcome.PASSED
    assert results["softmax_large_f32"].outcome is Outcome.FAILED
    assert "NaN" in results["softmax_large_f32"].cause.line


@pytest.mark.parametrize(
    ("target", "wider"),
    [
        ({"accumulator": "fp16"}, {"gemm_sum_f16", "long_sum_f16"}),
        ({"tf32": True}, {"gemm_sum_f32"}),
    ],
)
def test_only_a_case_whose_limits_are_wider_says_so(run_verify, target, wider):
    results = run_verify("gemm_sum", "long_sum", dtypes=("f32", "f16"), target=target)
    notes = {name: " ".join(result.evidence.notes) for name, result in results.items()}
    assert {name for name in notes if "limits are wider" in notes[name]} == wider


def test_a_sum_that_stalls_in_f16_fails_even_the_wider_budget(run_verify):
    results = run_verify(
        "long_sum",
        dtypes=("f16",),
        target={"accumulator": "fp16"},
        adapter="""
        def load(path, options):
            return lambda inputs: [inputs["x"].cumsum(-1)[:, -1]]
        """,
    )
    assert results["long_sum_f16"].cause.category is Category.ACCURACY


def test_a_crash_costs_one_case(run_verify):
    adapter = SUMS_ROWS % "if 'odd' in path: os.abort()"
    results = run_verify("short_sum", "odd_sum", "long_sum", adapter=adapter)
    outcomes = [result.outcome for result in results.values()]
    assert outcomes == [Outcome.PASSED, Outcome.ERROR, Outcome.PASSED]


def test_an_absent_provider_gives_no_signal_in_every_type(run_verify):
    results = run_verify("gemm_sum", dtypes=("f32", "bf16"), target={"provider": "tensorrt"})
    assert [(r.outcome, r.cause.party) for r in results.values()] == [
        (Outcome.ERROR, Party.RUNNER)
    ] * 2


def test_work_that_falls_back_to_the_cpu_never_passes(run_verify):
    adapter = SUMS_ROWS % "run.describe = lambda: {'placement': {'cuda': 1, 'cpu': 1}}"
    target = {"provider": "cuda"}
    results = run_verify("odd_sum", dtypes=("f32", "f16"), target=target, adapter=adapter)
    assert [result.outcome for result in results.values()] == [Outcome.ERROR, Outcome.SKIPPED]
    assert all("fell back" in result.cause.line for result in results.values())


def test_a_glob_that_matches_nothing_is_not_silence(run_verify):
    results = run_verify("odd_sum", "gem_*")
    assert results["odd_sum_f32"].outcome is Outcome.PASSED
    assert not results["gem_*"].cause.party.is_the_change
    assert "'gem_*' matches no pattern" in results["gem_*"].cause.line


def test_each_wanted_case_has_one_result_on_each_side(tmp_path):
    base, head = Workspace(tmp_path, "base"), Workspace(tmp_path, "head")
    wanted = frozenset({"conv_max_f16", "softmax_bf16"})
    assignment = Assignment(Target(), head, base, only=wanted)
    seen = [(side.sha, result.case) for side, result in verify.run(VerifySuite(), assignment)]
    assert sorted(seen) == sorted((sha, name) for sha in ("base", "head") for name in wanted)
