"""What a person does takes effect once, and on what they saw."""

import contextlib
from datetime import timedelta

import pytest

from dashboard.forges.inbox import deliveries
from dashboard.gate import actions
from dashboard.gate.models import Exemption
from dashboard.jobs import reconfiguring
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import benchmarks, junit, pull_request, push, sha
from tests.support.scenes import (
    BASE,
    HEAD,
    MAIN,
    MAINTAINER,
    OTHER,
    PULL,
    WRONG,
    propose,
    state,
    waiver_forms,
)
from ulpgate.errors import InputError


def test_a_waivers_form_lifts_only_what_it_showed(gate, person):
    gate.upload(junit(first=OTHER), HEAD, **PULL)
    maintainer = person("ada", gate.project, 2)
    (form,) = waiver_forms(maintainer)
    gate.upload(junit(**{f"later{n}": OTHER for n in range(30)}), HEAD, **PULL)
    page = maintainer.post("/runtime/pull/1/waive", form, follow=True).text
    assert [each.case for each in Exemption.objects.all()] == ["unit/first"]
    assert "not the 30 findings that came since" in page


def test_a_comment_lifts_only_what_was_there_when_it_came(team):
    team.report(team.propose(HEAD), a=WRONG)
    team.post(
        team.forge.note_hook(team.forge.add_note(1, "maintainer", "/ulpgate waive all meant"))
    )
    team.report(HEAD, a=WRONG, b=WRONG)
    assert [each.case for each in Exemption.objects.all()] == ["unit/a"]


def test_a_replayed_command_is_not_obeyed_again(team):
    team.report(team.propose(HEAD), a=WRONG)
    team.say("maintainer", "/ulpgate waive unit/a it is meant")
    actions.end(Exemption.objects.get(), MAINTAINER)
    settle()
    with contextlib.suppress(InputError):
        deliveries.replay(team.project.deliveries.get(key__startswith="comment"))
    team.wait()
    team.wait()
    assert state(team.gate) == "blocked"


@pytest.mark.parametrize("head_files", [{"a": ""}, {"ulpgate.toml": ""}])
def test_the_saved_policy_holds_until_the_target_branch_has_a_file(gate, repo, head_files):
    base, head = repo.commit({"README": ""}), repo.commit(head_files, "change")
    strict = '[suites.bench]\nkind = "upload"\nslower = "once"\nthreshold = 5'
    reconfiguring.change(gate.project, {"policy_toml": strict}, "ada")
    gate.upload(benchmarks(x=1), base, "bench", **MAIN)
    gate.upload(benchmarks(x=1.1), head, "bench", pr=1, base=base)
    reconfiguring.change(gate.project, {"repository": str(repo.path)}, "ada")
    settle()
    assert state(gate) == "blocked"
    gate.upload(benchmarks(x=1), repo.commit({"ulpgate.toml": ""}), "bench", **MAIN)
    settle()
    assert state(gate) == "passed"


def test_waiving_one_cause_leaves_another_attempts(gate):
    for message in (OTHER, WRONG):
        gate.upload(junit(a=message), HEAD, **PULL)
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull)[:1], "meant")
    settle()
    assert state(gate) == "blocked"


def test_waiving_an_absent_runner_does_not_cover_a_push_that_kills_one(
    new_gate, repo, runner, clock
):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    propose(gate := new_gate(repo=repo))
    clock.ahead += timedelta(hours=7)
    settle()
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "the runner is down")
    propose(gate, action="synchronize")
    while runner.claim():
        clock.ahead += timedelta(minutes=1)
        settle()
    assert gate.outcome() == ("undecided", {"verify": "no_signal"})


def test_a_waived_wait_does_not_pass_the_next_push(team):
    team.propose(HEAD)
    team.say("maintainer", "/ulpgate waive unit CI is down")
    assert state(team.gate) == "passed"
    team.propose(sha("next"))
    assert state(team.gate) == "pending"


def test_waiving_a_suites_failure_leaves_its_other_target_awaited(team):
    team.gate.upload(junit(a=None), sha("base"), target="gpu", **MAIN)
    team.report(team.propose(HEAD), a=WRONG)
    team.say("maintainer", "/ulpgate waive unit it is known")
    assert state(team.gate) == "pending"
    team.say("maintainer", "/ulpgate waive unit@gpu that machine is gone")
    assert state(team.gate) == "passed"


@pytest.mark.parametrize("has_ended", [False, True])
def test_taking_a_label_off_does_not_clear_a_failure(new_gate, repo, runner, has_ended):
    repo.commit({"ulpgate.toml": '[suites.verify]\nlabel = "full"'})
    head = propose(gate := new_gate(repo=repo), labels=[{"name": "full"}])
    lease = runner.claim()
    runner.report(lease, "base", passed("m"))
    runner.report(lease, "head", failed("m"))
    if has_ended:
        runner.end(lease)
    gate.hook(pull_request(1, head, action="unlabeled", labels=[]))
    assert gate.outcome() == ("blocked", {"verify/m": "broken"})


def test_a_failure_outlasts_its_label_and_a_new_recipe(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": '[suites.verify]\nlabel = "full"'})
    head = propose(gate := new_gate(repo=repo), labels=[{"name": "full"}])
    runner.run([failed("m")], base=[passed("m")])
    gate.hook(pull_request(1, head, action="unlabeled", labels=[]))
    changed = '[suites.verify]\nlabel = "full"\npatterns = ["gemm_sum"]'
    gate.hook(push(repo.commit({"ulpgate.toml": changed}, "main")))
    assert state(gate) == "pending"
    assert runner.run([failed("m")], base=[passed("m")]).head.sha == head
    assert gate.outcome() == ("blocked", {"verify/m": "broken"})


ALLCLOSE = """AssertionError: Not equal to tolerance
Mismatched elements: 9 / 9 (100%%)
Max absolute difference: %s"""
PROGRAM = "KeyError: 'axis'\n[  FAILED  ] Ops.Add"


@pytest.mark.parametrize(
    ("waived", "pushed", "expected"),
    [
        (ALLCLOSE % 0.0002, ALLCLOSE % 35, "blocked"),
        (ALLCLOSE % 0.0002, ALLCLOSE % 0.00021, "passed"),
        (PROGRAM, PROGRAM + "\n[  FAILED  ] Ops.Mul", "blocked"),
        (PROGRAM + "\n[  FAILED  ] Ops.Mul", PROGRAM, "passed"),
    ],
)
def test_a_waiver_covers_no_more_of_a_case_than_failed(gate, waived, pushed, expected):
    def report(log):
        return f'<testsuite><testcase name="a"><failure>{log}</failure></testcase></testsuite>'

    gate.upload(junit(a=None), BASE, **MAIN)
    gate.upload(report(waived), HEAD, **PULL)
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "meant")
    gate.upload(report(pushed), sha("next"), **PULL)
    assert state(gate) == expected
