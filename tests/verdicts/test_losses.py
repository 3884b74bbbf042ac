"""No loss in a gated metric goes unjudged."""

import random

import pytest

from dashboard.jobs.models import Job
from tests.support.in_process import ScriptedRunner, failed, passed
from tests.support.payloads import benchmarks, push, sha
from tests.support.scenes import BASE, HEAD, MAIN, PULL, metric, on_main, propose, run_here, state
from tests.verdicts.test_independence import timed
from ulpgate.messages.results import Metric

BENCH = '[suites.bench]\ncommand = "cat report"'


@pytest.fixture
def gated(new_gate, repo):
    repo.commit({"ulpgate.toml": BENCH, "report": benchmarks(m=1)})
    return new_gate(repo=repo)


def steady(*levels):
    noise = random.Random(0)
    return [benchmarks(m=level * noise.gauss(1, 0.005)) for level in levels]


def test_a_base_off_the_tracked_line_is_judged_as_run_judges_it(gated, runner):
    gated.repo.commit({"a": ""}, "release")
    propose(gated, files={"report": benchmarks(m=10)}, start="release", target="release")
    for _ in range(2):
        runner.run(timed(10), base=timed(1))
    gated.repo.git("switch", "branch-1")
    here = run_here(gated.repo, "--base", "release")
    assert gated.outcome() == (here["state"], here["kinds"]) == ("blocked", {"bench/m": "slower"})


@pytest.mark.parametrize("when", [0, 1])
def test_a_runners_restart_does_not_cancel_the_second_run(gated, runner, when):
    propose(gated)
    for number in range(2):
        if number == when:
            runner.end(runner.claim(), "released")
        runner.run(timed(10), base=timed(1))
    assert gated.outcome() == ("blocked", {"bench/m": "slower"})
    assert not Job.objects.exclude(status="done").exists()


def test_the_second_run_is_on_the_same_hardware(gated, runner):
    propose(gated)
    runner.run(timed(10), base=timed(1))
    assert ScriptedRunner("other", cpu="another chip").claim() is None


@pytest.mark.parametrize(
    "levels", [[1], [1] * 12, [10] * 8 + [1], [1] * 6 + [10] * 3 + [1] * 3], ids=len
)
@pytest.mark.parametrize(("second", "expected"), [(10.1, "blocked"), (1, "passed")])
def test_a_loss_far_outside_the_history_waits_for_a_second_run(gate, levels, second, expected):
    on_main(gate, *steady(*levels))
    gate.upload(benchmarks(m=10), HEAD, **PULL)
    verdict = gate.verdict()
    assert (verdict["state"], verdict["rerun"]) == ("pending", ["unit"])
    assert "second time" in verdict["advice"][0]
    gate.upload(benchmarks(m=second), HEAD, **PULL)
    assert state(gate) == expected


def test_so_does_a_rate(gate):
    on_main(gate, *(metric(100 + n / 10, "rate", "/s") for n in range(8)))
    gate.upload(metric(40, "rate", "/s"), HEAD, **PULL)
    assert gate.outcome() == ("pending", {"unit/m": "suspect"})


@pytest.mark.parametrize("levels", [[1, 1], [1, 10]])
def test_a_large_loss_waits_for_a_base_that_has_not_reported(gate, levels):
    on_main(gate, *steady(*levels))
    gate.upload(benchmarks(z=1), sha("mend"), "other", parent=BASE, **MAIN)
    gate.upload(benchmarks(z=1), HEAD, "other", pr=1, base=sha("mend"))
    for seconds in (10, 10.1):
        gate.upload(benchmarks(m=seconds), HEAD, pr=1, base=sha("mend"))
    assert state(gate) == "pending"
    gate.upload(benchmarks(m=1), sha("mend"), **MAIN)
    assert state(gate) == "blocked"


@pytest.mark.parametrize("commits", [1, 8])
@pytest.mark.parametrize(
    ("meaning", "base", "head", "expected"),
    [
        ({}, 0.91, 0.5, "blocked"),
        ({"unit": "%"}, 91, 75, "blocked"),
        ({"name": "sentiment_f1"}, 0.91, 0.7, "blocked"),
        ({"name": "runtime_accuracy"}, 0.91, 0.7, "blocked"),
        ({}, 0.91, 0.905, "passed"),
        ({"name": "size", "unit": "MB", "better": "lower"}, 10, 11, "blocked"),
        ({"name": "fallbacks", "better": "lower"}, 0, 1, "blocked"),
        ({"name": "word_error_rate", "better": "lower"}, 0.1, 0.12, "blocked"),
    ],
)
def test_what_is_not_a_timing_is_judged_at_once(gate, commits, meaning, base, head, expected):
    on_main(gate, *[metric(base, **meaning)] * commits)
    gate.upload(metric(head, **meaning), HEAD, **PULL)
    assert gate.outcome() == (expected, {"unit/m": "worse"} if expected == "blocked" else {})
    gate.upload(metric(base, **meaning), HEAD, **PULL)
    assert state(gate) == expected


@pytest.mark.parametrize(
    "accident",
    [
        failed("m", "", category="timeout"),
        failed("(run)", "", category="timeout"),
        failed("(build)", "the compiler was killed", party="setup"),
    ],
)
def test_one_accident_of_base_does_not_hide_a_loss(gated, runner, accident):
    def scoring(top1):
        return [passed("m", metrics=[Metric(name="top1", value=top1, better="higher", gated=True)])]

    propose(gated)
    runner.run(scoring(50), base=[accident])
    assert state(gated) == "pending"
    runner.run(scoring(50), base=scoring(91))
    assert gated.outcome() == ("blocked", {"bench/m": "worse"})


@pytest.mark.parametrize(("again", "expected"), [(1, "blocked"), (3, "passed")])
def test_nor_does_one_spike_of_base(gated, runner, again, expected):
    for seconds in (1, 1.01, 1, 1.02, 1, 1.01, 1, 3):
        gated.hook(push(gated.repo.commit({})))
        runner.run(timed(seconds))
    propose(gated)
    runner.run(timed(3))
    runner.run(timed(3), base=timed(again))
    assert state(gated) == expected


def test_an_upgrade_between_two_runs_does_not_leave_a_loss_unconfirmed(gated):
    propose(gated)
    old, new = (ScriptedRunner(name, harness=name) for name in ("old", "new"))
    for each in (old, new, new):
        each.run(timed(1.4), base=timed(1))
    assert gated.outcome() == ("blocked", {"bench/m": "slower"})


def test_a_stand_in_does_not_excuse_a_loss_that_main_has_since_mended(gate):
    gate.upload(metric(50), sha("lost"), **MAIN)
    gate.upload(metric(91), sha("later"), parent=BASE, **MAIN)
    gate.upload(metric(50), HEAD, **PULL)
    assert state(gate) == "pending"


def test_compare_does_not_call_a_large_loss_no_worse(gate):
    on_main(gate, *steady(1))
    gate.upload(benchmarks(m=10), HEAD, **PULL)
    page = gate.client.get("/runtime/compare", {"base": BASE, "head": HEAD}).text
    assert ("Some numbers are worse" in page, "No worse than base" in page) == (True, False)


@pytest.mark.parametrize("since", [1, 3])
def test_undoing_a_fresh_speed_up_is_a_loss(gate, since):
    on_main(gate, *steady(*[1] * 10, *[0.4] * since))
    for seconds in (1, 1.01):
        gate.upload(benchmarks(m=seconds), HEAD, **PULL)
    assert gate.outcome() == ("blocked", {"unit/m": "slower"})


def test_mains_tip_does_not_excuse_a_loss_when_base_is_unknown(gate):
    on_main(gate, *steady(1, 1, 10))
    gate.upload(benchmarks(m=10), HEAD, pr=1, base=sha("never reported"))
    assert state(gate) == "pending"


@pytest.mark.parametrize("slow", [2, 7])
@pytest.mark.parametrize("since", [1, 6])
def test_a_regression_that_main_has_mended_is_not_taken_for_noise(gate, slow, since):
    on_main(gate, *steady(*[1] * 6, *[2] * slow, *[1] * since))
    gate.upload(benchmarks(m=1.9), HEAD, **PULL)
    assert state(gate) == "pending"
    gate.upload(benchmarks(m=1.91), HEAD, **PULL)
    assert state(gate) == "blocked"
