"""A project can keep a fork's code for runners that have a sandbox."""

import pytest

from dashboard.jobs import trials
from dashboard.jobs.models import Trial
from tests.support.in_process import ScriptedRunner, passed, settle
from tests.support.scenes import propose

SUITES = '[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\n'
REQUIRED = f"sandbox_forks = true\n{SUITES}"


def from_a_fork(gate, policy):
    head = propose(gate, files={"ulpgate.toml": policy, "code": ""}, fork=True)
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


def test_a_forks_code_needs_it_in_a_merge_queue_too(new_gate, repo):
    repo.commit({"ulpgate.toml": REQUIRED})
    gate = new_gate(repo=repo)
    from_a_fork(gate, SUITES)
    entry = Trial.objects.get()
    entry.kind, entry.pull = Trial.Kind.QUEUE, None
    assert not entry.needs_sandbox
    entry.queue_pulls = [1]
    assert entry.needs_sandbox


def test_any_runner_takes_a_fork_unless_the_project_says_otherwise(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": SUITES})
    head = from_a_fork(new_gate(repo=repo), REQUIRED)
    assert runner.claim().spec.head.sha == head
