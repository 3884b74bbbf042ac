"""The default branch is run once a night."""

import shutil
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from dashboard.jobs import nightly
from dashboard.jobs.models import Trial
from dashboard.projects.mirror import mirror
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import push

SUITES = '[suites.verify]\n[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\n'


@pytest.fixture
def at(monkeypatch):
    """Moves the clock, and gives the days of the month that have a nightly trial."""

    def move(day, hour):
        monkeypatch.setattr(timezone, "now", lambda: datetime(2100, 1, day, hour, tzinfo=UTC))
        settle(), settle()
        nights = Trial.objects.filter(kind=Trial.Kind.NIGHTLY).order_by("pk")
        return [trial.night.day for trial in nights]

    return move


@pytest.fixture
def start(new_gate, repo, at):
    def push_policy(policy):
        head, gate = repo.commit({"ulpgate.toml": policy}), new_gate(repo=repo)
        at(10, 12)
        gate.hook(push(head))
        return gate

    return push_policy


def test_once_a_day_and_once_after_downtime(start, at):
    start(f'nightly = "02:00"\n{SUITES}')
    assert at(10, 23) == at(11, 1) == [10]
    assert at(11, 2) == at(11, 9) == [10, 11]
    assert at(15, 1) == [10, 11, 14]
    assert at(15, 3) == [10, 11, 14, 15]


def test_a_later_hour_does_not_repeat_the_day(start, at):
    gate = start(f'nightly = "02:00"\n{SUITES}')
    gate.hook(push(gate.repo.commit({"ulpgate.toml": f'nightly = "20:00"\n{SUITES}'})))
    assert at(10, 13) == at(10, 21) == at(11, 19) == [10]


@pytest.mark.parametrize("policy", [SUITES, "nightly = = ="])
def test_nothing_is_run_without_a_schedule(start, at, policy):
    start(policy)
    assert at(11, 12) == []


def test_a_nightly_suite_runs_only_then_and_the_others_run_again(start, at, runner):
    start(f"{SUITES}nightly = true\n")
    assert at(10, 12) == [10]
    ran = [runner.run([passed("m")]).suite for _ in range(3)]
    assert (ran, runner.claim()) == (["verify", "verify", "accuracy"], None)
    assert Trial.objects.get(kind=Trial.Kind.NIGHTLY).verdict.state == "passed"


def test_the_schedule_outlives_a_lost_mirror(start, at, repo):
    gate = start(f'nightly = "02:00"\n{SUITES}')
    shutil.rmtree(mirror(gate.project).path)
    nightly._hour.cache_clear()
    away = repo.path.rename(repo.path.with_name("away"))
    assert at(11, 3) == [10]
    away.rename(repo.path)
    assert at(11, 4) == [10, 11]


def test_each_night_explores_a_seed_of_its_own_and_a_find_holds_nothing(start, at, runner):
    start('nightly = "02:00"\n[suites.generated]\n')
    for day in (10, 11):
        at(day, 12)
        seeds = {}
        while lease := runner.claim():
            spec = lease.spec
            seeds[spec.suite] = spec.settings.explore
            found = [failed(f"Pad.seed{day}-a")] if spec.settings.explore else []
            runner.report(lease, "head", passed("(summary)"), *found)
            runner.end(lease)
        assert seeds == {"generated": None, "generated.nightly": 21000100 + day}
        verdict = Trial.objects.get(night__day=day).verdict
        found = [(each.finding.name, each.kind) for each in verdict.findings.all()]
        assert (verdict.state, found) == ("passed", [(f"Pad.seed{day}-a", "broken")])
