"""Projects take turns, and one's stalled remote or long backlog delays no other."""

import logging
import os
import socket
import threading
from concurrent.futures import wait
from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.test import Client

from dashboard import slots, turns
from dashboard.gate import judging, scheduling
from dashboard.jobs import planner
from dashboard.jobs.models import Trial
from dashboard.turns import GO_ON, LATER, RoundRobin, Turns
from tests.support.in_process import settle
from tests.support.payloads import junit, pull_request, sha
from tests.support.services import wait_for
from ulpgate.planning import git, stalls


@pytest.fixture
def judged(monkeypatch):
    """Each trial that is judged, as its project and its pull request's number."""
    order, judge = [], judging.judge

    def spy(pk):
        order.append(Trial.objects.values_list("project__slug", "pull__number").get(pk=pk))
        judge(pk)

    monkeypatch.setattr(judging, "judge", spy)
    return order


def test_a_project_is_judged_before_another_has_finished(new_gate, judged):
    large, small = new_gate("large"), new_gate("small")
    for number in range(1, 7):
        large.send(junit(a=None), sha(number), pr=number)
    small.send(junit(a=None), sha("head"), pr=1)
    scheduling.judge_stale()
    assert judged[:3] == [("large", 6), ("large", 1), ("small", 1)]
    assert len(judged) == 7


def test_a_burst_of_uploads_pauses_its_own_backlog_alone(new_gate, judged, monkeypatch):
    busy, quiet = new_gate("busy"), new_gate("quiet")
    for number in range(3):
        for gate in (busy, quiet):
            gate.send(junit(a=None), sha(number), branch="main")
    judge = judging.judge

    def upload_meanwhile(pk):
        judge(pk)
        busy.send(junit(a=None), sha(f"more {len(judged)}"), branch="main")

    monkeypatch.setattr(judging, "judge", upload_meanwhile)
    monkeypatch.setattr(scheduling, "_bursts", {})
    monkeypatch.setattr(scheduling, "BACKFILL_GAP_SECONDS", 600)
    monkeypatch.setattr(scheduling, "BACKLOG_TURN_SECONDS", 600)
    scheduling.judge_stale()
    assert judged.count(("busy", None)) == 1
    assert not scheduling.stale_trials().filter(project=quiet.project)


def test_a_trial_that_cannot_be_judged_holds_up_no_other(gate, monkeypatch):
    for number in range(1, 4):
        gate.send(junit(a=None), sha(number), pr=number)
    sound, judge = Trial.objects.get(pull__number=2).pk, judging.judge
    monkeypatch.setattr(judging, "judge", lambda pk: judge(pk if pk == sound else 0))
    scheduling.judge_stale()
    assert [gate.verdict(n)["state"] for n in (1, 2, 3)] == ["pending", "passed", "pending"]


class Chores:
    """Counts down each project's turns. Those of the stalled ones last until they are released."""

    def __init__(self, projects, stalled):
        self.left = {project.pk: count for project, count in projects.items()}
        self.stalled, self.released, self.done = {p.pk for p in stalled}, threading.Event(), []
        self.round_robin = RoundRobin(Turns("sweeping", self.waiting, self.work))

    stall = staticmethod(nullcontext)

    def waiting(self):
        return [pk for pk, count in self.left.items() if count]

    def work(self, project):
        if project.pk in self.stalled:
            with self.stall():
                self.released.wait()
        self.done.append(project.slug)
        self.left[project.pk] -= 1
        return GO_ON

    def run_until(self, count):
        wait_for(lambda: self.round_robin.give_turn() is None or len(self.done) >= count)

    def close(self):
        self.released.set()
        wait([place.turn for place in self.round_robin.places.values() if place.turn])
        self.round_robin.replace_worker()


@pytest.fixture
def chores(transactional_db, new_gate):
    made = []

    def make(counts, stalled=()):
        projects = {slug: new_gate(slug).project for slug in counts}
        work = {projects[slug]: count for slug, count in counts.items()}
        made.append(Chores(work, [projects[slug] for slug in stalled]))
        return made[-1]

    yield make
    for each in made:
        each.close()


def test_the_project_that_has_waited_longest_goes_next(chores, monkeypatch):
    monkeypatch.setattr(turns, "SLICE_SECONDS", 600)
    step = chores({"large": 4, "small": 2})
    step.run_until(6)
    assert step.done == ["large", "small", "large", "small", "large", "large"]


def test_a_stalled_turn_is_logged_once_and_the_others_go_on(chores, monkeypatch, caplog):
    monkeypatch.setattr(turns, "STALL_SECONDS", 0)
    step = chores({"stalled": 2, "healthy": 3}, stalled=["stalled"])
    with caplog.at_level(logging.WARNING):
        step.run_until(3)
    assert step.done == ["healthy"] * 3
    assert sum("sweeping for stalled has stalled" in line for line in caplog.messages) == 1
    step.released.set()
    step.run_until(5)


def test_any_number_of_turns_may_wait_on_their_remotes(chores, monkeypatch):
    monkeypatch.setattr(turns, "SLOTS", 1)
    step = chores({"one": 1, "two": 1, "healthy": 1}, stalled=["one", "two"])
    step.stall = slots.waiting_on_a_remote
    step.run_until(1)
    assert step.done == ["healthy"]


def test_no_more_turns_work_at_once_than_there_are_slots(chores, monkeypatch):
    monkeypatch.setattr(turns, "SLOTS", 1)
    step = chores({"busy": 1, "next": 1}, stalled=["busy"])
    assert [step.round_robin.give_turn() for _ in range(3)] == [True, True, False]
    assert step.done == []
    step.released.set()
    step.run_until(2)


def test_a_project_that_was_put_off_waits_until_it_is_woken(transactional_db, gate, monkeypatch):
    monkeypatch.setattr(turns, "SLICE_SECONDS", 600)
    step = RoundRobin(Turns("sweeping", lambda: [gate.project.pk], lambda _: 100 * LATER))
    assert [step.give_turn(), step.give_turn()] == [True, False]
    step.wake()
    assert step.give_turn()
    step.replace_worker()


def test_a_remote_that_is_late_or_fails_shows_in_the_metrics(
    new_gate, repo, settings, clock, caplog
):
    def scrape():
        text = Client().get("/metrics", headers={"Authorization": "Bearer scraper"}).text
        samples = (line.rsplit(" ", 1) for line in text.splitlines() if "project=" in line)
        return {name.removeprefix("ulpgate_"): float(value) for name, value in samples}

    settings.METRICS_TOKEN = "scraper"
    head, gate = repo.commit({"a": ""}), new_gate(repo=repo)
    gate.send(junit(a=None), head, pr=1)
    clock.ahead += timedelta(minutes=2)
    assert scrape()['project_lag_seconds{project="runtime",step="plan"}'] >= 120

    away = repo.path.rename(repo.path.with_name("away"))
    planner.turns()()
    assert scrape()['remote_failing{project="runtime",remote="git"}'] == 1
    assert "could not fetch runtime" in caplog.text

    away.rename(repo.path)
    clock.ahead += timedelta(minutes=1)
    settle()
    assert scrape() == {}


@pytest.mark.parametrize("scheme", ["http", "git", "ssh"])
def test_a_fetch_gives_up_on_a_remote_that_says_nothing(tmp_path, monkeypatch, scheme):
    monkeypatch.setattr(git, "SILENCE", 1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        ssh = f"bash -c 'exec cat </dev/tcp/127.0.0.1/{port}'"
        monkeypatch.setenv("GIT_SSH_COMMAND", ssh)
        with pytest.raises(git.GitError, match=r"too slow|got no answer for 1 s"):
            git.Repository.mirror(f"{scheme}://127.0.0.1:{port}/a.git", tmp_path / "mirror.git")
        with silent.accept()[0] as connection:
            connection.settimeout(60)
            while connection.recv(4096):  # It is closed, so no process is left.
                pass


def test_a_command_that_wakes_now_and_then_has_not_stalled():
    command = ["sh", "-c", "cat; for each in 1 2 3 4 5 6 7 8 9; do sleep 0.1; done"]
    limits = {"env": os.environ, "given": b"said", "silence": 0.4}
    assert stalls.run(command, timeout=600, **limits).stdout == b"said"
    with pytest.raises(stalls.StalledError, match="took more than"):
        stalls.run(command, timeout=0.4, **limits)


def test_a_real_worker_plans_one_project_while_anothers_remote_says_nothing(deployment, repo):
    repo.commit({"ulpgate.toml": '[suites.unit]\nkind = "upload"\n'})
    head = repo.commit({"a": ""}, "change")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/runtime.git"
        deployment.add_project("stalled")
        deployment.python(
            "from dashboard.projects.models import Project\n"
            f"Project.objects.update(repository={address!r})"
        )
        deployment.env |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        deployment.serve()
        deployment.hook(pull_request(1, head))
        with silent.accept()[0]:
            deployment.add_project("healthy", f"--repo={repo.path}")
            deployment.hook(pull_request(1, head))
            query = {"commit": head, "suite": "unit", "pr": 1}
            deployment.http.post(f"{deployment.api}/uploads", params=query, content=junit(a=None))
            assert deployment.decided()["state"] == "passed"
