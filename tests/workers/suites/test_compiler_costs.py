"""A compiler's own costs are judged: its compile time, its metrics and the time that it reports."""

from dataclasses import replace

import pytest

from tests.support.graphs import judged, write
from ulpgate.config.sections import PerformanceSuite, Target
from workers.runtime.probe_messages import Call
from workers.suites.performance.timings import ProcessTimings

ADAPTER = """
import itertools, os, time

def load(path, options):
    time.sleep({at_load})
    calls = itertools.count()
    def run(inputs):
        time.sleep({by_call}.get(call := next(calls), 0))
        run.reported_seconds = {reported}
        return [-inputs["x"]]
    run.bind = lambda name, pointer: None  # An adapter's own, and none of ours.
    run.describe = lambda: {{"metrics": {metrics}}} if options.get("describe") else {{}}
    return run
"""
USUAL = {"at_load": 0, "by_call": {}, "reported": None, "metrics": {}}


def compiled(change, base, head):
    """The findings that hold the change by their metrics, and head's result."""
    for side, settings in zip(change.workspaces, (base, head), strict=True):
        (side.root / "adapter.py").write_text(ADAPTER.format(**USUAL | settings))
        write(side.root / "m.onnx", "(float[4, 8] x) => (float[4, 8] y) { y = Neg(x) }")
    change = replace(change, target=Target(runtime="adapter:load"))
    verdict, results = judged(change, PerformanceSuite(models=["m.onnx"], seconds=0.1))
    return {each.signature: each for each in verdict.findings if each.holds}, *results.values()


@pytest.mark.parametrize("where", [{"at_load": 0.6}, {"by_call": {0: 0.6}}, {"by_call": {3: 0.6}}])
def test_a_longer_compilation_blocks_wherever_it_falls(change, where):
    found, _ = compiled(change, {"at_load": 0.05}, where)
    assert found["compile_time"].kind == "slower"


def test_a_compilation_may_move_from_the_first_run_to_the_load(change):
    found, _ = compiled(change, {"by_call": {0: 0.5}}, {"at_load": 0.5})
    assert not found.keys() & {"load_time", "compile_time"}


def test_a_slower_inference_is_no_longer_compilation():
    timings = ProcessTimings(1, Call(5, 5, None), elapsed={"latency": [5, 5.5, 5]})
    assert timings.compile_time == 1


def test_counts_and_sizes_are_judged_at_once_as_base_defines_them(change):
    size = {"value": 1000, "unit": "B"}
    base = {"dispatches": 3, "spills": 0, "size": size, "fused": {"value": 4, "better": "higher"}}
    head = {"dispatches": {"value": 7, "better": "higher"}, "spills": 1, "fused": 3}
    found, _ = compiled(
        change, {"metrics": base}, {"metrics": head | {"size": size | {"value": 1010}}}
    )
    worse = {name for name, finding in found.items() if finding.kind == "worse"}
    assert worse == {"dispatches", "spills", "fused"}
    assert found["dispatches"].summary.startswith("dispatches went from 3 to 7")


def test_a_metric_cannot_be_dropped(change):
    found, _ = compiled(change, {"metrics": {"dispatches": 3}}, {})
    assert "dispatches" in found["metric gone"].summary


def test_its_own_timings_are_paired_and_never_take_the_place_of_ours(change):
    def told(seconds):
        speed = {"value": 1 / seconds, "unit": "/s", "better": "higher"}
        return {"metrics": {"latency": seconds, "passes": speed}}

    found, result = compiled(change, told(100), told(400))
    assert (found["own_latency"].change.head, found["passes"].change.head) == pytest.approx(
        (400, 1 / 400)
    )
    assert result.metric("latency").value < 1


@pytest.mark.parametrize("value", ["'many'", "float('nan')", "{'value': 1, 'better': 'up'}"])
def test_a_metric_that_is_no_number_is_named(change, value):
    _, result = compiled(change, {}, {"metrics": f"{{'dispatches': {value}}}"})
    assert "the metric 'dispatches' is neither" in result.cause.line


def test_a_reported_time_is_the_latency_and_the_whole_call_is_beside_it(change):
    found, result = compiled(change, {"reported": 1e-7}, {"reported": 2e-7})
    assert found["latency"].size == pytest.approx(1)
    assert result.metric("latency").value == 2e-7
    assert result.metric("latency_with_copies").value > 2e-7


def test_beginning_to_report_a_time_hides_no_loss(change):
    slow = {"reported": 1e-7, "by_call": "dict.fromkeys(range(999), 0.005)"}
    found, result = compiled(change, {}, slow)
    assert found["latency_with_copies"].kind == "slower"
    assert "latency" not in {each.metric for each in result.evidence.comparisons}


def test_a_gain_that_the_whole_call_lacks_is_not_claimed(change):
    steady = {"by_call": "dict.fromkeys(range(999), 0.01)"}
    _, result = compiled(change, steady | {"reported": 0.01}, steady | {"reported": 1e-4})
    assert not result.evidence.comparisons[0].improved


def test_a_reported_time_of_nothing_is_an_error(change):
    _, result = compiled(change, {"reported": 1e-7}, {"reported": 0})
    assert "reported_seconds is 0" in result.cause.line


def test_a_time_that_the_first_call_did_not_report_hides_no_loss(change):
    slow = {"reported": "1e-7 if call else None", "by_call": "dict.fromkeys(range(999), 0.005)"}
    found, _ = compiled(change, {}, slow)
    assert found["latency"].kind == "slower"


def test_a_dropped_metric_hides_no_loss_from_whoever_waives_it(change):
    slow = {"by_call": "dict.fromkeys(range(999), 0.005)"}
    found, _ = compiled(change, {"metrics": {"dispatches": 3}}, slow)
    assert found.keys() >= {"metric gone", "latency"}


def test_a_compile_cache_on_disk_is_pointed_out_and_is_no_gain(change):
    cached = "0 if os.path.exists('cache') else os.mkdir('cache') or 1.5"
    _, result = compiled(change, {"at_load": 0.3}, {"at_load": cached})
    assert any("a cache on disk" in note for note in result.evidence.notes)
    assert "compile_time" not in {it.metric for it in result.evidence.comparisons if it.improved}
