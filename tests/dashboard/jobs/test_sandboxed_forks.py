"""A project can keep a fork's code for runners that have a sandbox."""

import pytest

from dashboard.jobs import trials
from dashboard.jobs.models import Job, Trial
from tests.support.in_process import ScriptedRunner, passed, settle
from tests.support.payloads import REPOSITORY, push
from tests.support.scenes import propose

SUITES = '[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\n'
REQUIRED = f"sandbox_forks = true\n{SUITES}"


def from_a_fork(gate, policy, **more):
    head = propose(gate, files={"ulpgate.toml": policy, "code": ""}, fork=True, **more)
    trials.approve(gate.project.pulls.get(number=1), head)
    settle()
    return head


@pytest.mark.parametrize("where", ["branch", "settings"])
def test_a_fork_waits_for_a_sandbox_and_holds_up_no_other(new_gate, repo, runner, where):
    repo.commit({"ulpgate.toml": REQUIRED if where == "branch" else SUITES})
    gate = new_gate(repo=repo)
    gate.project.policy_toml = REQUIRED * (where == "settings")
    gate.project.save()
    fork, own = from_a_fork(gate, SUITES), propose(gate, 2)

    assert runner.run([passed("m")]).head.sha == own
    assert runner.claim() is None
    settle()
    assert "no runner on the queue “cpu” has one" in str(gate.verdict())
    assert "`--sandbox`" in str(gate.verdict())

    confined = ScriptedRunner("confined")
    confined.hello = confined.hello.model_copy(update={"sandbox": True})
    assert confined.run([passed("m")]).head.sha == fork
    assert gate.outcome() == ("passed", {})
    listed = gate.client.get(f"{gate.api}/runners").json()["items"]
    assert {it["name"]: it["sandbox"] for it in listed} == {"confined": True, "runner": False}
    assert gate.client.get("/runtime/runners").content.count(b">sandbox<") == 1


@pytest.mark.parametrize("policy", [SUITES, None], ids=["another policy", "none"])
def test_a_fork_cannot_avoid_it_by_its_choice_of_target_branch(new_gate, repo, runner, policy):
    repo.commit({"ulpgate.toml": policy} if policy else {"a": ""})
    repo.commit({"old": ""}, "old")
    repo.commit({"ulpgate.toml": REQUIRED})
    from_a_fork(new_gate(repo=repo), SUITES, start="old", target="old")
    assert Job.objects.get().status == "queued"
    assert runner.claim() is None


def test_a_forks_job_waits_until_a_push_has_been_read(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": SUITES})
    from_a_fork(gate := new_gate(repo=repo), SUITES)
    gate.deliver(push(repo.commit({"ulpgate.toml": REQUIRED})))
    assert runner.claim() is None


@pytest.mark.parametrize(
    ("number", "is_behind_another", "is_confined"),
    [(1, False, True), (2, False, False), (3, False, True), (2, True, True)],
    ids=["a fork", "our own", "an unknown pull request", "behind an unknown entry"],
)
def test_a_merge_queue_needs_it_unless_all_its_code_is_known_to_be_ours(
    new_gate, repo, number, is_behind_another, is_confined
):
    base = repo.commit({"ulpgate.toml": REQUIRED})
    from_a_fork(gate := new_gate(repo=repo), SUITES)
    propose(gate, 2)
    if is_behind_another:
        base = repo.commit({"ahead": ""}, "ahead")
    head = repo.commit({"squashed": ""}, "queue", base)
    ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
    group = {"head_sha": head, "head_ref": ref, "base_sha": base, "base_ref": "main"}
    event = {"action": "checks_requested", "merge_group": group, "repository": REPOSITORY}
    gate.hook(("merge_group", event))
    assert Trial.objects.get(kind="queue").needs_sandbox == is_confined


def test_any_runner_takes_a_fork_unless_the_project_says_otherwise(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": SUITES})
    head = from_a_fork(new_gate(repo=repo), REQUIRED)
    assert runner.claim().spec.head.sha == head
