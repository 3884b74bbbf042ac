"""Withdrawing an upload removes it, and never lets a change through that it held."""

from datetime import timedelta

import pytest

from dashboard.controls import withdrawing
from dashboard.gate import actions
from dashboard.results.models import Result
from dashboard.trends import health
from tests.support.in_process import settle
from tests.support.payloads import benchmarks, junit, sha
from tests.support.scenes import BASE, HEAD, MAIN, MAINTAINER, PULL, WRONG, metric, on_main, state
from ulpgate.errors import InputError

GOOD, BAD = junit(a=None, b=None), junit(a=None, b=WRONG)


def withdraw(gate, commit, suite="unit", index=0, settled=True):
    """The commit's newest upload, unless `index` counts further back."""
    uploads = withdrawing.uploads_of(gate.project).filter(commit__sha=commit, suite__name=suite)
    withdrawing.withdraw(uploads[index], "sent by mistake", "max")
    if settled:
        settle()


def top1(value):
    return metric(value, gated=True)


def test_a_wrong_upload_leaves_mains_results_health_and_changes(gate, clock):
    on_main(gate, GOOD, GOOD, BAD)
    clock.ahead += timedelta(minutes=1)
    settle()
    assert (health.of(gate.project, "main").state, gate.project.shifts.count()) == ("failing", 1)
    withdraw(gate, BASE)
    assert not Result.objects.filter(run__commit__sha=BASE).exists()
    assert (health.of(gate.project, "main").state, gate.project.shifts.count()) == ("unknown", 0)
    assert gate.project.audit.get().action.endswith(f"unit for {BASE[:7]}: sent by mistake")
    gate.upload(GOOD, BASE, **MAIN)
    assert health.of(gate.project, "main").state == "healthy"


def test_a_good_change_passes_once_a_wrong_baseline_is_replaced(gate):
    on_main(gate, top1(76), top1(99))
    gate.upload(top1(76), HEAD, **PULL)
    assert state(gate) == "blocked"
    withdraw(gate, BASE)
    assert state(gate) == "pending"
    assert f"withdrawn for {BASE[:7]}" in gate.verdict()["reason"]
    gate.upload(top1(76), BASE, **MAIN)
    assert state(gate) == "passed"


@pytest.mark.parametrize("earlier", [[], [top1(60)]], ids=["the only baseline", "a worse stand-in"])
def test_a_loss_does_not_pass_by_withdrawing_its_baseline(gate, earlier):
    on_main(gate, *earlier, top1(76))
    gate.upload(top1(60), HEAD, **PULL)
    withdraw(gate, BASE)
    assert state(gate) == "pending"
    gate.upload(top1(60), sha("pushed again"), parent=HEAD, **PULL)
    gate.upload(top1(60), sha("opened again"), pr=2, base=BASE)
    assert (state(gate), state(gate, 2)) == ("pending", "pending")


def test_nor_by_withdrawing_the_commit_that_stood_in_for_base(gate):
    on_main(gate, top1(60), top1(76))
    later = sha("later")
    gate.upload(GOOD, later, "lint", parent=BASE, **MAIN)
    withdraw(gate, BASE)
    gate.upload(GOOD, HEAD, "lint", pr=1, base=later)
    gate.upload(top1(60), HEAD, pr=1, base=later)
    assert state(gate) == "pending"


def test_nor_a_slowdown_by_withdrawing_the_history_that_shows_it(gate):
    on_main(gate, *(benchmarks(x=1 + number / 1000) for number in range(6)))
    gate.upload(benchmarks(x=1), sha("sound"), pr=2, base=BASE)
    withdraw(gate, sha("main 0"))
    assert state(gate, 2) == "passed"
    for number in range(1, 5):
        withdraw(gate, sha(f"main {number}"), settled=False)
    gate.upload(benchmarks(x=10), HEAD, **PULL)
    assert state(gate) == "pending"


def test_withdrawing_bases_pass_does_not_make_its_flaky_failure_an_excuse(gate):
    on_main(gate, GOOD, BAD)
    gate.upload(GOOD, BASE, **MAIN)
    gate.upload(BAD, HEAD, **PULL)
    assert state(gate) == "blocked"
    withdraw(gate, BASE)
    assert state(gate) == "pending"


def test_a_wait_for_a_suite_outlasts_the_upload_that_made_it_usual(gate):
    on_main(gate, GOOD)
    gate.upload(benchmarks(x=1), BASE, "bench", **MAIN)
    gate.upload(GOOD, HEAD, **PULL)
    withdraw(gate, BASE, "bench")
    assert state(gate) == "pending"
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.waits(pull), "that suite was a mistake")
    settle()
    assert state(gate) == "passed"


def test_changes_that_were_not_judged_by_it_go_on_passing(gate):
    on_main(gate, GOOD, GOOD, GOOD)
    gate.upload(GOOD, HEAD, **PULL)
    withdraw(gate, sha("main 0"), settled=False)
    withdraw(gate, sha("main 1"))
    assert state(gate) == "passed"


@pytest.mark.parametrize("how", ["judged", "not yet judged", "quarantined", "superseded"])
def test_a_changes_failure_cannot_be_withdrawn(gate, how):
    on_main(gate, GOOD)
    gate.send(BAD, HEAD, **PULL)
    if how == "quarantined":
        actions.quarantine(gate.project, MAINTAINER, "unit/b", "for a moment", 1)
    if how == "superseded":
        gate.send(GOOD, sha("next"), parent=HEAD, **PULL)
    if how != "not yet judged":
        settle()
    with pytest.raises(InputError, match=r"unit/b is a finding.*waive"):
        withdraw(gate, HEAD)
    assert not gate.project.audit.filter(action__startswith="withdrew").exists()


def test_a_changes_false_pass_can_be(gate):
    on_main(gate, GOOD)
    gate.upload(GOOD, HEAD, **PULL)
    gate.upload(GOOD, HEAD, "optional", **PULL)
    withdraw(gate, HEAD, "optional")
    assert state(gate) == "pending"
    gate.upload(BAD, HEAD, "optional", **PULL)
    assert gate.outcome() == ("blocked", {"optional/b": "broken"})


def test_sending_the_remaining_upload_again_ends_the_wait(gate):
    on_main(gate, GOOD)
    gate.upload(BAD, BASE, **MAIN)
    gate.upload(GOOD, HEAD, **PULL)
    withdraw(gate, BASE)
    assert state(gate) == "pending"
    assert gate.upload(GOOD, BASE, **MAIN).status_code == 200
    assert state(gate) == "passed"
