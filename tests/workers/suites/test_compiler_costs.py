"""A compiler's own costs are judged: its compile time, its metrics and the time that it reports."""

from dataclasses import replace

import pytest

from tests.support.graphs import judged, target, write
from ulpgate.config.sections import AccuracySuite, PerformanceSuite
from workers.runtime.probe_messages import Call
from workers.suites.performance.timings import ProcessTimings

ADAPTER = """
import itertools, os, pathlib, time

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


def prepare(change, base, head):
    for side, settings in zip(change.workspaces, (base, head), strict=True):
        (side.root / "adapter.py").write_text(ADAPTER.format(**USUAL | settings))
        write(side.root / "m.onnx", "(float[4, 8] x) => (float[4, 8] y) { y = Neg(x) }")


def compiled(change, base, head):
    """The findings that hold the change by their metrics, and head's result."""
    prepare(change, base, head)
    change = replace(change, target=target(runtime="adapter:load"))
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


@pytest.mark.parametrize(
    ("unit", "better", "base", "head", "blocks"),
    [
        ("s", "lower", 0, 2, True),
        ("/s", "higher", 2, 0, True),
        ("s", "lower", 2, 0, False),
        ("s", "lower", 0, 0, False),
        ("/s", "higher", 0, 0, False),
    ],
)
def test_an_own_timing_of_zero_is_judged_too(change, unit, better, base, head, blocks):
    sides = ({"tuning": {"value": it, "unit": unit, "better": better}} for it in (base, head))
    found, _ = compiled(change, *({"metrics": each} for each in sides))
    assert ("tuning" in found) == blocks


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


def test_a_gain_that_the_whole_call_lacks_is_in_doubt(change):
    steady = {"by_call": "dict.fromkeys(range(999), 0.01)"}
    found, result = compiled(change, steady | {"reported": 0.01}, steady | {"reported": 1e-4})
    assert not result.evidence.comparisons[0].improved
    assert "Have it wait for the device" in found["latency in doubt"].summary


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


def cached(folder, seconds):
    """A load that takes so long only if it is the first with this folder and these seconds."""
    file = f"pathlib.Path(os.path.expandvars('{folder}'), 'compiled-{seconds}')"
    return {"at_load": f"0 if (file := {file}).exists() else file.touch() or {seconds}"}


@pytest.mark.parametrize("folder", ["$HOME", "$CUDA_CACHE_PATH"])
def test_a_cache_in_the_usual_places_hides_no_compilation(change, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CUDA_CACHE_PATH", str(tmp_path))
    found, _ = compiled(change, cached(folder, 0.05), cached(folder, 0.6))
    assert found["compile_time"].kind == "slower"


def test_a_runtime_that_needs_its_real_home_is_timed_there(change, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "licence").touch()
    needy = {"at_load": "os.stat(os.path.expanduser('~/licence')).st_size"}
    assert compiled(change, needy, {})[1].evidence.comparisons


def in_doubt(found):
    finding = found.get("compile_time in doubt")
    return finding and finding.holds == "undecided" and finding.summary


def test_a_longer_compilation_that_another_suite_cached_is_in_doubt(change):
    prepare(change, cached(".", 0.15), cached(".", 0.75))
    judged(replace(change, target=target(runtime="adapter:load")), AccuracySuite(models=["m.onnx"]))
    found, _ = compiled(change, cached(".", 0.15), cached(".", 0.75))
    assert "from a cache (compiled-0.75). Keep" in in_doubt(found)


def test_a_cache_in_the_checkout_holds_no_compilation_that_is_as_long_as_before(change):
    found, result = compiled(change, {"at_load": 0.6}, cached(".", 0.6))
    assert not found.keys() & {"compile_time", "compile_time in doubt"}
    assert "compile_time" not in {it.metric for it in result.evidence.comparisons if it.improved}


def test_a_compilation_that_base_cached_for_head_is_in_doubt(change, tmp_path):
    (shared := tmp_path / "environment").mkdir()
    base, head = (replace(side, env_folder=shared) for side in change.workspaces)
    found, _ = compiled(replace(change, base=base, head=head), *[cached("$ULPGATE_ENV", 0.6)] * 2)
    assert "another commit filled" in in_doubt(found)


def test_a_second_try_does_not_clear_the_doubt_of_a_cache_anywhere_else(change, tmp_path):
    for _ in range(2):
        found, _ = compiled(change, cached(tmp_path, 0.2), cached(tmp_path, 1))
        assert "Head first compiled for" in in_doubt(found)
