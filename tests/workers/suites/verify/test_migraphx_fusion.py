"""The built-in table, against a stand-in that fuses where MIGraphX's source does."""

import json
from pathlib import Path

import pytest

from tests.support.scenes import ulpgate
from ulpgate.config.capabilities import with_fusion_on
from ulpgate.config.sections import Capability, Target
from ulpgate.messages.results import Outcome, Party

STAND_IN = Path(__file__).with_name("migraphx_stand_in.py").read_text()
IN_F32 = {"gemm_long_sum_f32", "gemm_long_mean_f32", "gemm_long_widen_sum_f16"}
IN_F32 |= {"conv_long_sum_f32", "conv_long_relu_mean_f32"}
IN_F16 = {"gemm_long_sum_f16", "conv_long_sum_f16"}
CONFIG = """
targets.amd = { runtime = "migraphx", accumulator = "fp32", tf32 = false }
suites.verify = { dtypes = ["f32"], patterns = ["gemm_sum", "gemm_long_sum"] }
"""


@pytest.fixture
def on_migraphx(run_verify, tmp_path, monkeypatch):
    def run(architecture, change="", **more):
        device = architecture.split(", ")[-1]
        (tmp_path / "migraphx.py").write_text(f"{STAND_IN}\nDEVICE = {device!r}\n{change}")
        for name, value in with_fusion_on(Target(runtime="migraphx")).env.items():
            monkeypatch.setenv(name, value)
        return run_verify(
            *("*_long_*", "gemm_sum", "conv_sum"),
            dtypes=("f32", "f16"),
            target={"runtime": "migraphx"},
            hardware={"architecture": architecture, "gpu": "AMD"},
            **more,
        )

    return run


def failures(results):
    return {name for name, result in results.items() if result.outcome is not Outcome.PASSED}


@pytest.mark.parametrize(
    ("architecture", "fused"),
    [("gfx942", IN_F32 | IN_F16), ("gfx1100", IN_F32), ("gfx1030", set())],
)
def test_a_healthy_one_meets_the_table(on_migraphx, architecture, fused):
    results = on_migraphx(architecture)
    assert failures(results) == set()
    assert {name for name, each in results.items() if len(each.evidence.kernels) == 1} == fused


@pytest.mark.parametrize(
    ("architecture", "change", "failed"),
    [
        ("gfx942", "SPLIT_SIZE = 2**17", IN_F32 | IN_F16),
        ("gfx1100", "HAS_F16_ATOMICS = 'gfx'", IN_F16),
    ],
)
def test_a_fusion_lost_or_forbidden_fails(on_migraphx, architecture, change, failed):
    assert failures(on_migraphx(architecture, change)) == failed


def test_no_row_is_guessed_for_a_built_in_gpu_beside_a_card(on_migraphx):
    cause = on_migraphx("gfx1036, gfx1100")["gemm_long_sum_f32"].cause
    assert cause.party is Party.RUNNER
    assert "gfx1036 and gfx1100: start its worker with --device" in cause.line


def test_a_row_for_both_gpus_settles_it(on_migraphx):
    row = {"architecture": "gfx*", "dtypes": ("f32",), "feature": "reduce_fusion"}
    rows = (
        Capability(**row, supported=True, patterns="*_long_*"),
        Capability(**row, supported=False),
    )
    assert failures(on_migraphx("gfx1036, gfx1100", capabilities=rows)) == set()


def test_a_job_sets_the_switch_and_so_sees_a_fusion_lost(repo):
    repo.commit({"ulpgate.toml": CONFIG, "migraphx.py": STAND_IN})
    (repo.path / "migraphx.py").write_text(f"{STAND_IN}\nHAS_F32_ATOMICS = ()")
    findings = json.loads(ulpgate(repo, "run", "--target=amd", "--json").stdout)["findings"]
    assert [(each["case"], each["kind"]) for each in findings] == [
        ("verify/gemm_long_sum_f32", "worse")
    ]


def test_the_switch_is_migraphxs_alone_and_a_target_can_turn_it_off():
    off = {"MIGRAPHX_ENABLE_MLIR_REDUCE_FUSION": "0"}
    assert with_fusion_on(Target(provider="MIGraphXExecutionProvider", env=off)).env == off
    assert with_fusion_on(Target(provider="cuda")).env == {}
