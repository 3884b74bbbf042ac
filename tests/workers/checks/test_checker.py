import numpy as np
import pytest

from tests.support.graphs import target, write
from ulpgate.messages.results import Category, Outcome, Party
from ulpgate.stats.tolerance import Elementwise
from workers.checks.assignment import Assignment
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.checks.scoring import WithinLimits
from workers.host.workspace import Workspace
from workers.oracles.oracle import KnownAnswers
from workers.runtime.workloads import ForwardPass

ADAPTER = """
import ctypes, os, time
from pathlib import Path

loaded = []

def load(path, options):
    name = Path(path).stem
    loaded.append(name)
    print(os.getpid())
    if name == "crash" or (name == "fragile" and len(loaded) > 1):
        ctypes.string_at(0)
    time.sleep(60 * (name == "hang"))

    def run(inputs):
        x = inputs["file"]
        wrong = {"nan": [x * float("nan")], "off": [x + 1], "short": [x[1:]], "none": [None]}
        return wrong.get(name, [x])

    run.describe = lambda: {"placement": {"cpu": 1}}
    return run
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "adapter.py").write_text(ADAPTER)
    x = np.ones(4, np.float32)

    def check(name):
        path = write(tmp_path / f"{name}.onnx", "(float[4] file) => (float[4] y) {y = Abs(file)}")
        timeout = 1 if name == "hang" else 60
        parts = (
            ForwardPass([{"file": x}]),
            KnownAnswers([{"y": x}]),
            WithinLimits({"y": Elementwise()}),
        )
        return Check(name, path, *parts, timeout)

    def run(*names, runtime="adapter:load", **settings):
        assignment = Assignment(target(runtime=runtime, **settings), Workspace(tmp_path))
        with Checker(assignment.head, assignment) as checker:
            return [checker.run(check(name)) for name in names]

    return run


def test_a_probe_is_reused_and_only_a_fresh_one_can_fail_a_case(run):
    first, second, fragile, crash, after = run("a", "b", "fragile", "crash", "c")
    assert first.log == second.log != fragile.log
    assert fragile.outcome is after.outcome is Outcome.PASSED
    assert (crash.outcome, crash.cause.category) == (Outcome.ERROR, Category.CRASH)


def test_a_hang_costs_one_case(run):
    hang, after = run("hang", "a")
    assert (hang.cause.category, after.outcome) == (Category.TIMEOUT, Outcome.PASSED)


def test_each_kind_of_mismatch_has_its_own_signature(run):
    found = run("nan", "off", "short", "none")
    assert {result.outcome for result in found} == {Outcome.FAILED}
    assert len({result.cause.signature for result in found}) == 4
    assert found[1].cause.line.startswith("Output y is off by 500 times its limit")


def test_right_answers_from_the_cpu_are_no_pass_for_a_gpu(run):
    (result,) = run("a", provider="cuda")
    assert result.outcome is Outcome.ERROR
    assert "fell back to the CPU" in result.cause.line


def test_an_absent_provider_is_the_fault_of_the_runner(run):
    (result,) = run("a", runtime="onnxruntime", provider="no_such_gpu")
    assert (result.outcome, result.cause.party) == (Outcome.ERROR, Party.RUNNER)
