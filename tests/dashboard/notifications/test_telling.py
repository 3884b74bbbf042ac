"""Each break, regression and recovery is told once."""

import hashlib
import hmac
from datetime import timedelta

import pytest

from dashboard.gate import actions
from dashboard.notifications import channels, watching
from dashboard.notifications.models import Channel, Notification
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import benchmarks, junit, push, sha
from tests.support.scenes import HEAD, MAINTAINER, OTHER, WRONG
from tests.support.services import wait_for

GOOD, BAD = junit(a=None, b=None), junit(a=None, b=WRONG)


def subscribe(gate, receiver, kind="webhook"):
    return channels.add(gate.project, Channel.Kind(kind), receiver.url, "ada", may_be_private=True)


def commit(gate, number, content, suite="unit"):
    gate.upload(content, sha(number), suite, branch="main", parent=sha(number - 1))


def test_a_break_and_its_recovery_are_each_told_once(gate, receiver):
    channel = subscribe(gate, receiver)
    for number, content in enumerate([GOOD, BAD, BAD, GOOD, GOOD, BAD]):
        commit(gate, number, content)
        gate.upload(BAD, HEAD, pr=1, base=sha(0), run=number)
    assert receiver.kinds == ["break", "recovery", "break"]
    broke = receiver.events[0]
    assert broke["title"] == f"runtime: main broke with {sha(1)[:7]}."
    assert (broke["culprit"]["sha"], broke["cases"][0]["case"]) == (sha(1), "unit/b")
    assert gate.client.get(broke["cases"][0]["url"]).status_code == 200
    headers, body = receiver.accepted[0]
    signature = hmac.new(channel.secret.encode(), body, hashlib.sha256).hexdigest()
    assert headers["X-Ulpgate-Signature-256"] == f"sha256={signature}"


def test_a_commit_breaks_once_however_many_suites_say_so_and_the_next_can_too(gate, receiver):
    subscribe(gate, receiver)
    for number, content in enumerate([GOOD, BAD, junit(a=OTHER, b=WRONG), BAD]):
        for suite in ("unit", "lint"):
            commit(gate, number, content, suite)
    assert [each["first_bad"] for each in receiver.events] == [sha(1), sha(2)]


def test_what_was_broken_before_is_not_news_but_its_recovery_is(gate, receiver):
    commit(gate, 0, BAD)
    gate.project.refresh_from_db()
    subscribe(gate, receiver)
    commit(gate, 1, BAD)
    commit(gate, 2, GOOD)
    assert receiver.kinds == ["recovery"]


def test_a_quarantine_is_no_recovery(gate, receiver):
    subscribe(gate, receiver)
    commit(gate, 0, GOOD)
    commit(gate, 1, BAD)
    actions.quarantine(gate.project, MAINTAINER, "unit/b", "later", 1)
    commit(gate, 2, BAD)
    assert receiver.kinds == ["break"]
    commit(gate, 3, GOOD)
    assert receiver.kinds == ["break", "recovery"]


def test_a_regression_is_told_once_though_scans_go_on(gate, receiver, clock):
    subscribe(gate, receiver)
    for number in range(22):
        level = (1 if number < 12 else 2) + number % 3 / 1000
        commit(gate, number, benchmarks(x=level, y=level))
        if number == 20:
            assert gate.project.shifts.all().delete()[0]
        clock.ahead += timedelta(minutes=1)
        settle()
    (event,) = receiver.events
    assert (event["event"], event["culprit"]["sha"]) == ("regression", sha(12))
    assert [each["summary"][:20] for each in event["cases"]] == ["slower: latency went"] * 2


@pytest.mark.parametrize("is_bisected", [True, False])
def test_a_break_waits_a_while_for_its_culprit(
    new_gate, repo, runner, receiver, clock, is_bisected
):
    good = repo.commit({"ulpgate.toml": "[suites.verify]"})
    gate = new_gate(repo=repo)
    subscribe(gate, receiver)
    gate.hook(push(good))
    runner.run([passed("a")])
    culprit, tip = repo.commit({"a": "1"}, subject="Fuse"), repo.commit({"a": "2"})
    gate.hook(push(tip))
    runner.run([failed("a")])
    clock.ahead += timedelta(minutes=1)
    settle()
    settle()
    assert receiver.events == []

    if is_bisected:
        for _ in (tip, culprit):
            runner.run([failed("a")], base=[passed("a")])
    else:
        clock.ahead += watching.LONGEST_HOLD
        settle()
    (event,) = receiver.events
    expected = (culprit, "Fuse") if is_bisected else (tip, None)
    assert (event["first_bad"], event["culprit"] and event["culprit"]["subject"]) == expected


def test_an_outage_delays_messages_and_keeps_their_order(gate, receiver, clock):
    subscribe(gate, receiver)
    receiver.status = 503
    for number, content in enumerate([GOOD, BAD, GOOD]):
        commit(gate, number, content)
    assert "answered 503" in Notification.objects.order_by("pk").first().error
    receiver.status = 200
    clock.ahead += timedelta(minutes=1)
    settle()
    settle()
    assert receiver.kinds == ["break", "recovery"]


@pytest.mark.parametrize("deployment", ["embedded"], indirect=True)
def test_a_break_is_told_once_across_restarts(deployment, receiver):
    def send(number, content):
        query = {"suite": "unit", "branch": "main", "commit": sha(number)}
        route = f"{deployment.api}/uploads"
        deployment.http.post(route, params=query, content=content).raise_for_status()

    def restart(worker):
        worker.kill()
        worker.wait()
        return deployment.start("serve", "--only=tasks", "--only=sweep")

    deployment.add_project()
    deployment.command("project", "notify", "runtime", "webhook", receiver.url, "--allow-private")
    deployment.serve("--only=site")
    worker = deployment.start("serve", "--only=tasks", "--only=sweep")
    receiver.status = 503
    send(0, GOOD)
    send(1, BAD)
    wait_for(lambda: receiver.calls, 120)
    worker = restart(worker)  # With the message queued and unsent.
    receiver.status = 200
    wait_for(lambda: receiver.accepted, 180)
    send(2, BAD)
    tip = f"{deployment.api}/commits/main/verdict"
    wait_for(lambda: deployment.http.get(tip).json()["state"] != "pending", 120)
    restart(worker)  # With it sent, and main still broken.
    send(3, GOOD)
    wait_for(lambda: "recovery" in receiver.kinds, 180)
    assert receiver.kinds == ["break", "recovery"]
