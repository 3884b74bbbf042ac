"""From a webhook to jobs, and from what runners report to a verdict."""

from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.gate import actions
from dashboard.jobs import runners
from dashboard.jobs.models import Job, Trial
from dashboard.results.models import Result
from tests.support.in_process import ScriptedRunner, failed, passed, settle
from tests.support.payloads import junit, pull_request, push, sha
from ulpgate.errors import InputError
from ulpgate.messages.results import Metric
from ulpgate.service.protocol import VERSION

POLICY = '[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\n'
GOOD, BAD = [passed("m")], [failed("m")]
MAINTAINER = actions.Actor("maintainer")


@pytest.fixture
def gate(new_gate, repo):
    repo.commit({"ulpgate.toml": POLICY})
    return new_gate(repo=repo)


def propose(gate, number=1, files=None, **more):
    head = gate.repo.commit(files or {f"file-{number}": sha(timezone.now())}, f"branch-{number}")
    gate.hook(pull_request(number, head, **more))
    return head


def lapse():
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    settle()


def test_base_is_the_merge_base_and_the_policy_is_the_tip(gate, runner):
    base = gate.repo.git("rev-parse", "main")
    head = gate.repo.commit({"a": "1"}, "branch-1")
    gate.repo.commit({"ulpgate.toml": POLICY + "tolerance = { budget = 1.5 }"})
    gate.hook(pull_request(1, head))
    spec = runner.run(BAD, base=GOOD)
    assert (spec.base.sha, spec.settings.tolerance.budget) == (base, 1.5)
    assert gate.outcome() == ("blocked", {"accuracy/m": "broken"})


def test_base_is_run_once_for_each_kind_of_hardware(gate, runner):
    for number in (1, 2, 3):
        propose(gate, number)
    other = ScriptedRunner("other", cpu="another chip")
    assert [each.run(GOOD).run_base for each in (runner, runner, other)] == [True, False, True]


def test_a_failure_is_not_blamed_on_the_change_before_base_has_answered(gate, runner):
    propose(gate)
    lease = runner.claim()
    runner.report(lease, "head", *BAD)
    settle()
    assert gate.outcome() == ("pending", {})
    runner.report(lease, "base", *BAD)
    runner.end(lease)
    assert gate.outcome() == ("passed", {"accuracy/m": "existing"})


def test_a_new_head_cancels_the_old_heads_job(gate, runner):
    propose(gate)
    old = runner.claim()
    head = propose(gate, action="synchronize")
    assert runner.report(old, "head", *GOOD) == runner.beat(old) == 401
    assert runner.claim().spec.head.sha == head


def test_pull_requests_go_before_main(gate, runner):
    gate.hook(push(gate.repo.git("rev-parse", "main")))
    head = propose(gate)
    assert runner.claim().spec.head.sha == head


def test_a_batch_sent_twice_is_stored_once(gate, runner):
    propose(gate)
    lease = runner.claim()
    assert [runner.report(lease, "head", *GOOD) for _ in range(2)] == [200, 200]
    assert Result.objects.count() == 1


def test_a_job_token_is_good_for_its_own_job_alone(gate, runner):
    propose(gate, 1), propose(gate, 2)
    first, second = runner.claim(), runner.claim()
    for token in (first.token, runner.token, gate.token):
        assert runner.report(second.model_copy(update={"token": token}), "head", *GOOD) == 401
    runners.revoke("runner")
    assert runner.beat(first) == runner.post("jobs/0/claim", runner.token, runner.hello).status_code
    assert runner.beat(first) == 401


@pytest.mark.parametrize(
    ("version", "advice"),
    [(1, "upgrade ulpgate on the runner"), (VERSION + 1, "upgrade the site first")],
    ids=["release 0.1.0", "a later release"],
)
def test_a_runner_of_another_version_gets_no_job_and_is_told_why(gate, runner, version, advice):
    propose(gate)
    hello = runner.hello.model_copy(update={"version": version})
    for route in ("runners/hello", "jobs/0/claim"):
        refusal = runner.post(route, runner.token, hello)
        assert refusal.status_code == 400 and advice in refusal.json()["detail"]
    settle()
    assert "no runner is listening" in gate.verdict()["reason"]

    runner.run(GOOD)
    assert gate.outcome() == ("passed", {})


def test_a_job_that_kills_its_runner_every_time_ends_undecided(gate, runner):
    propose(gate)
    for _ in range(3):
        assert gate.verdict()["state"] == "pending"
        runner.claim()
        lapse()
    assert runner.claim() is None
    assert gate.outcome() == ("undecided", {"accuracy": "no_signal"})

    actions.rerun(gate.project.pulls.get(), MAINTAINER)
    settle()
    runner.run(GOOD)
    assert gate.outcome() == ("passed", {})


def test_a_lapsed_lease_is_resumed_unless_another_runner_has_the_job(gate, runner):
    propose(gate)
    lease = runner.claim()
    lapse()
    assert (runner.beat(lease), runner.claim()) == (200, None)
    lapse()
    assert runner.claim().job == lease.job
    assert runner.report(lease, "head", *GOOD) == 401


def test_a_target_with_no_runner_says_so(gate):
    propose(gate)
    assert "no runner is listening to the queue “cpu”" in gate.verdict()["reason"]


def test_a_forks_code_runs_only_at_the_approved_commit(gate, runner):
    first = propose(gate, fork=True)
    assert runner.claim() is None
    actions.approve(gate.project.pulls.get(), MAINTAINER, first)
    settle()
    runner.run(GOOD)
    propose(gate, fork=True, action="synchronize")
    assert runner.claim() is None
    with pytest.raises(InputError, match="whole SHA"):
        actions.approve(gate.project.pulls.get(), MAINTAINER, first)


@pytest.mark.parametrize(
    ("trigger", "left_out", "wanted"),
    [
        ('paths = ["src/**"]', {}, {"files": {"src/deep/a.c": ""}}),
        ("drafts = false", {"draft": True}, {}),
        ('label = "gpu"', {}, {"labels": [{"name": "gpu"}]}),
    ],
)
def test_a_trigger_leaves_a_suite_out_until_it_is_met(gate, runner, trigger, left_out, wanted):
    gate.repo.commit({"ulpgate.toml": POLICY + trigger})
    propose(gate, **left_out)
    assert (gate.verdict()["reason"], runner.claim()) == (
        "No suite is required for this change.",
        None,
    )
    propose(gate, **wanted)
    assert gate.verdict()["state"] == "pending"


@pytest.mark.parametrize(
    ("cheap", "state", "costly_runs"),
    [
        (GOOD, "pending", True),
        (BAD, "blocked", False),
        ([failed("m", party="runner")], "undecided", False),
    ],
)
def test_a_costly_suite_waits_for_a_cheap_one(gate, runner, cheap, state, costly_runs):
    gate.repo.commit({"ulpgate.toml": POLICY + 'after = ["verify"]\n[suites.verify]'})
    propose(gate)
    assert runner.run(cheap, base=GOOD).suite == "verify"
    assert gate.verdict()["state"] == state
    assert Job.objects.filter(suite="accuracy", status="queued").exists() == costly_runs


def test_a_policy_counts_for_open_pull_requests_once_merged(gate, runner):
    propose(gate)
    runner.run(GOOD)
    gate.hook(push(gate.repo.commit({"ulpgate.toml": POLICY + "[suites.verify]"})))
    settle()
    assert gate.verdict()["reason"] == "Waiting for verify: queued."


def test_a_wrong_policy_file_blocks_with_one_line(gate):
    propose(gate, files={"ulpgate.toml": POLICY + "tolerence = 1"})
    (finding,) = gate.verdict()["findings"]
    assert finding["blocking"]
    assert finding["summary"] == (
        "ulpgate.toml: suites.accuracy.tolerence: unknown key; did you mean 'tolerance'?"
    )


def test_waiving_a_wrong_policy_file_does_not_waive_the_suites(gate, runner):
    propose(gate, files={"ulpgate.toml": "["})
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "mended in the next change")
    settle()
    assert gate.verdict()["state"] == "pending"
    runner.run(GOOD)
    assert gate.verdict()["state"] == "passed"


def test_a_suite_waits_for_all_that_its_predecessor_waits_for(gate, runner):
    last = '[suites.last]\ncommand = "true"\nafter = ["accuracy"]'
    gate.repo.commit({"ulpgate.toml": POLICY + f'after = ["verify"]\n[suites.verify]\n{last}'})
    propose(gate)
    runner.run(BAD, base=GOOD)
    assert set(Job.objects.filter(status="held").values_list("suite")) == {("accuracy",), ("last",)}


def test_a_moved_merge_base_is_run_too(gate, runner):
    below = gate.repo.commit({"a": ""}, "branch-1")
    head = propose(gate)
    runner.run(GOOD)
    gate.repo.git("merge", "--ff-only", below)
    gate.hook(pull_request(1, head, action="labeled", labels=[{"name": "ready"}]))
    assert gate.verdict()["state"] == "pending"
    spec = runner.run(GOOD)
    assert (spec.base.sha, spec.run_base, gate.verdict()["state"]) == (below, True, "passed")


def test_changed_inputs_count_once_merged(gate, runner):
    policy = '[suites.accuracy]\nmodels = [{ path = "m.onnx", inputs = "m.npz" }]'
    gate.repo.commit({"ulpgate.toml": policy, "m.npz": "hard"})
    propose(gate, files={"m.npz": "easy"})
    assert [change.key for change in Trial.objects.get().plan.deferred] == ["m.npz"]
    runner.run(GOOD)
    gate.hook(push(gate.repo.commit({"m.npz": "harder"})))
    settle()
    assert gate.verdict()["state"] == "pending"


@pytest.mark.parametrize(("second", "expected"), [(2, "blocked"), (1, "passed")])
def test_a_commands_slow_value_is_measured_once_more(gate, runner, second, expected):
    def timed(value):
        return [passed("m", metrics=[Metric(name="t", value=value, better="lower", gated=True)])]

    gate.repo.commit({"ulpgate.toml": '[suites.bench]\ncommand = "true"'})
    propose(gate)
    runner.run(timed(2), base=timed(1))
    assert gate.verdict()["state"] == "pending"
    runner.run(timed(second))
    assert (gate.verdict()["state"], runner.claim()) == (expected, None)


@pytest.mark.parametrize("name", ["verify", "unit"])
def test_a_new_suite_does_not_lift_the_need_for_an_upload(gate, runner, name):
    base = gate.repo.commit({"ulpgate.toml": ""})
    gate.upload(junit(a=None), base, branch="main", target="cpu")
    propose(gate, files={"ulpgate.toml": f'[suites.{name}]\nkind = "verify"'})
    runner.run(GOOD)
    assert "not uploaded yet" in gate.verdict()["reason"]


def test_a_commit_that_cannot_be_fetched_ends_undecided(gate):
    gate.hook(pull_request(1, sha("nowhere")))
    for _ in range(3):
        assert gate.verdict()["state"] == "pending"
        Trial.objects.update(plan_due=timezone.now())
        settle()
    assert gate.verdict()["state"] == "undecided"
    assert "has no commit" in gate.verdict()["reason"]


def test_a_failure_is_located_after_the_verdict_and_does_not_change_it(gate, runner):
    propose(gate)
    runner.run(BAD, base=GOOD)
    lease = runner.claim()
    assert (lease.spec.purpose, lease.spec.only) == ("locate", ("m",))
    assert runner.report(lease, "head", *GOOD) == 400
    runner.end(lease, "failed", "out of disk")
    assert gate.outcome() == ("blocked", {"accuracy/m": "broken"})


def test_a_waiver_survives_a_push_while_the_failure_is_the_same(gate, runner):
    def push_failing(**cause):
        propose(gate)
        runner.run([failed("m", **cause)], base=GOOD)
        return gate.verdict()["state"]

    assert push_failing(size=4) == "blocked"
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "expected")
    assert push_failing(size=5) == "passed"
    assert push_failing(size=5.1) == "blocked"
    assert push_failing(size=4, why="a NaN") == "blocked"


def test_the_end_of_a_quarantine_causes_a_new_verdict(gate, runner, monkeypatch):
    propose(gate)
    runner.run(BAD, base=GOOD)
    actions.quarantine(gate.project, MAINTAINER, "accuracy/m", "bad driver", days=1)
    settle()
    assert gate.verdict()["state"] == "passed"
    later = timezone.now() + timedelta(days=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert gate.verdict()["state"] == "pending"
    settle()
    assert gate.verdict()["state"] == "blocked"
    assert "quarantined accuracy/m for 1 day" in gate.project.audit.get().action


def test_a_rerun_on_other_hardware_does_not_turn_mains_failure_into_the_changes(gate, runner):
    propose(gate)
    runner.run(BAD)
    actions.rerun(gate.project.pulls.get(), MAINTAINER)
    settle()
    ScriptedRunner("other", cpu="another chip").run(GOOD)
    assert gate.outcome() == ("passed", {"accuracy/m": "existing"})
