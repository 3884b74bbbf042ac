"""The performance suite, on real subprocesses."""

import json
import os

import numpy as np
import onnx
import onnx.parser
import psutil
import pytest

from tests.support.graphs import judged
from ulpgate.config.sections import PerformanceSuite, Target
from ulpgate.messages.results import Category, Outcome, Party
from workers.checks.assignment import Assignment
from workers.host import cores
from workers.host.workspace import Workspace
from workers.suites import performance

RELU = "relu (float[batch, sequence] x) => (float[batch, sequence] y) { y = Relu(x) }"
PRODUCTS = """
products (float[batch, sequence] x) => (float[batch, sequence] y) {
    t = Transpose(x)
    square = MatMul(x, t)
    y = MatMul(square, x)
}
"""
RIGHT = "def load(path, options):\n    return lambda inputs: [inputs['x'].clip(0)]"


def commit(root, adapter=RIGHT, graph=RELU):
    root.mkdir()
    (root / "adapter.py").write_text(adapter)
    if graph:
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
        onnx.save(model, root / "m.onnx")
    return Workspace(root)


def measure(head, base=None, target=None, only=None, **settings):
    """The results of base and of head, by case."""
    suite = PerformanceSuite(**{"models": ["m.onnx"], "seconds": 0.1, **settings})
    assignment = Assignment(target or Target(runtime="adapter:load"), head, base, only=only)
    results = list(performance.run(suite, assignment))
    assert len(results) == len({(workspace, result.case) for workspace, result in results})
    return [{r.case: r for where, r in results if where is side} for side in (base, head)]


def test_head_alone_gets_every_metric_and_no_comparison(tmp_path):
    _, head = measure(
        Workspace(tmp_path),
        target=Target(),
        models=["seeded_tiny_bert_fp32"],
        batch=[1, 4],
        sequence=[8],
        only=frozenset({"seeded_tiny_bert_fp32/b4_s8"}),
    )
    [result] = head.values()
    metrics = {metric.name: metric.value for metric in result.metrics}
    assert (result.case, result.outcome) == ("seeded_tiny_bert_fp32/b4_s8", Outcome.PASSED)
    assert " ".join(metrics) == "latency rate p90 p99 load_time warm_up compile_time peak_memory"
    assert [metric.name for metric in result.metrics if metric.gated] == ["latency"]
    assert metrics["latency"] == pytest.approx(np.median(result.evidence.samples))
    assert metrics["rate"] == pytest.approx(4 / metrics["latency"])
    assert result.evidence.comparisons == ()


def test_a_file_with_its_own_inputs_is_one_case(tmp_path):
    workspace = commit(tmp_path / "head")
    np.savez(workspace.root / "m.npz", x=np.ones((2, 3), np.float32))
    _, head = measure(workspace, models=[{"path": "m.onnx", "inputs": "m.npz"}], batch=[1, 2])
    assert {case: result.outcome for case, result in head.items()} == {"m": Outcome.PASSED}


def test_a_slower_model_is_confirmed_and_its_operators_are_named(tmp_path):
    base, head = commit(tmp_path / "base"), commit(tmp_path / "head", graph=PRODUCTS)
    before, after = measure(head, base, Target(), batch=[200], sequence=[200])
    evidence = after["m/b200_s200"].evidence
    latency = evidence.comparisons[0]
    paired = " ".join(each.metric for each in evidence.comparisons)
    assert paired == "latency load_time compile_time peak_memory"
    assert latency.confirmed and not latency.doubt
    assert 1 < latency.low < latency.ratio < latency.high
    assert "MatMul" in evidence.operators[0].operator
    assert evidence.operators[0].base_count == 0
    assert {row.operator for row in evidence.operators if not row.head_count} == {"Relu"}
    assert before["m/b200_s200"].evidence.comparisons == ()


def test_growth_in_memory_is_confirmed(tmp_path):
    hungry = commit(tmp_path / "head", f"HOARD = b'x' * 2**26\n{RIGHT}")
    _, head = measure(hungry, commit(tmp_path / "base"))
    *_, memory = head["m/b1_s128"].evidence.comparisons
    assert memory.confirmed
    assert memory.head - memory.base == pytest.approx(2**26, rel=0.1)


SPINNING = """
import hashlib, threading
def spin():
    while True:
        hashlib.sha256(bytes(2**20))
threading.Thread(target=spin, daemon=True).start()
"""
SLEEPING = """
import time
def load(path, options):
    return lambda inputs: time.sleep(0.005) or [inputs["x"].clip(0)]
"""


def test_a_head_that_spins_while_base_is_timed_is_in_doubt(tmp_path):
    base, head = commit(tmp_path / "base", SLEEPING), commit(tmp_path / "head", SPINNING + SLEEPING)
    latency = measure(head, base)[1]["m/b1_s128"].evidence.comparisons[0]
    assert "Head kept the CPU busy" in latency.doubt


def test_running_out_of_memory_costs_one_side_one_shape(tmp_path):
    adapter = """
def load(path, options):
    def run(inputs):
        if len(inputs["x"]) == 8:
            raise MemoryError("std::bad_alloc")
        return [inputs["x"].clip(0)]
    return run
"""
    base, head = commit(tmp_path / "base"), commit(tmp_path / "head", adapter)
    before, after = measure(head, base, batch=[8, 1])
    assert after["m/b8_s128"].cause.category is Category.OUT_OF_MEMORY
    assert "needs an estimated" in after["m/b8_s128"].evidence.notes[0]
    assert before["m/b8_s128"].metric("latency").value > 0
    assert after["m/b1_s128"].evidence.comparisons


def test_a_crash_amid_the_timing_spares_the_other_side(tmp_path):
    adapter = """
import itertools, os
calls = itertools.count()
def load(path, options):
    return lambda inputs: inputs if next(calls) < 10 else os.abort()
"""
    before, after = measure(commit(tmp_path / "head"), commit(tmp_path / "base", adapter))
    assert before["m/b1_s128"].outcome is Outcome.ERROR
    assert after["m/b1_s128"].outcome is Outcome.PASSED
    assert after["m/b1_s128"].evidence.comparisons == ()


def test_a_base_that_fails_only_beside_head_is_not_fixed_by_it(tmp_path):
    adapter = """
import fcntl
device = open("../device", "w")
def load(path, options):
    def run(inputs):
        fcntl.flock(device, fcntl.LOCK_EX | fcntl.LOCK_NB)
        {}
        return [inputs["x"].clip(0)]
    return run
"""
    base = commit(tmp_path / "base", adapter.format("fcntl.flock(device, fcntl.LOCK_UN)"))
    greedy = Assignment(Target(runtime="adapter:load"), commit(tmp_path / "head", adapter), base)
    verdict, _ = judged(greedy, PerformanceSuite(models=["m.onnx"], seconds=0.1))
    assert verdict.state == "undecided"
    assert "failed beside head" in verdict.findings[0].summary


def test_a_model_that_is_new_in_head_is_measured(tmp_path):
    before, after = measure(commit(tmp_path / "head"), commit(tmp_path / "base", graph=None))
    assert before["m/b1_s128"].cause.line.startswith("m.onnx")
    assert after["m/b1_s128"].outcome is Outcome.PASSED


def test_a_fall_back_to_the_cpu_is_no_pass(tmp_path):
    adapter = """
class load:
    def __init__(self, path, options): pass
    def __call__(self, inputs): return inputs
    def describe(self): return {"placement": {"cpu": 1}}
"""
    target = Target(runtime="adapter:load", provider="cuda")
    _, head = measure(commit(tmp_path / "head", adapter), target=target)
    assert head["m/b1_s128"].outcome is Outcome.ERROR
    assert "fell back" in head["m/b1_s128"].cause.line


def test_an_absent_provider_is_the_runners_fault(tmp_path):
    _, head = measure(commit(tmp_path / "head"), target=Target(provider="absent"))
    assert head["m/b1_s128"].cause.party is Party.RUNNER


@pytest.mark.skipif(not cores.CAN_PIN, reason="this platform cannot pin a process")
def test_both_sides_run_on_the_same_core_and_no_process_is_left(tmp_path):
    adapter = """
import json, os, pathlib
def load(path, options):
    def run(inputs):
        where = json.dumps([os.getpid(), *os.sched_getaffinity(0)])
        pathlib.Path("where.json").write_text(where)
        return [inputs["x"].clip(0)]
    return run
"""
    sides = [commit(tmp_path / name, adapter) for name in ("head", "base")]
    measure(*sides)
    head, base = (json.loads((side.root / "where.json").read_text()) for side in sides)
    assert len(head[1:]) == 1
    assert head[1:] == base[1:]
    assert not psutil.pid_exists(head[0]) and not psutil.pid_exists(base[0])


@pytest.mark.skipif(not cores.CAN_PIN, reason="this platform cannot pin a process")
def test_measurements_share_cores_only_when_they_must(tmp_path, monkeypatch):
    def runner(name, count):
        (own := tmp_path / name).mkdir()
        monkeypatch.setattr("tempfile.tempdir", str(own))
        return cores.reserved(count)

    monkeypatch.setattr(cores, "LOCKS", tmp_path)
    monkeypatch.setattr(psutil, "cpu_percent", lambda *_, **__: [])  # An idle machine.
    every = os.sched_getaffinity(0)
    with runner("a", 1) as first, runner("b", len(every) - 1) as rest:
        assert {*first, *rest} == every
        with runner("c", 1) as shared:
            assert len(shared) == 1
