"""The reason for a wait follows the runners."""

from datetime import timedelta

from dashboard.jobs import runners
from tests.support.in_process import settle
from tests.support.scenes import propose


def test_the_reason_changes_as_a_runner_comes_and_goes(new_gate, repo, runner, clock):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    gate = new_gate(repo=repo)
    propose(gate)
    assert "no runner is listening" in gate.verdict()["reason"]

    runners.greet(runners.find(runner.token), runner.hello)
    settle()
    assert gate.verdict()["reason"] == "Waiting for verify: queued."
    serial = gate.project.trials.get().verdict.serial
    settle()
    assert gate.project.trials.get().verdict.serial == serial

    clock.ahead = timedelta(minutes=2)
    settle()
    assert "no runner is listening" in gate.verdict()["reason"]
