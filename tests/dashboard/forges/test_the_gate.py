"""What the forge shows for a commit, and so whether it merges."""

from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.forges import exchange
from dashboard.forges.models import Connection, Post
from dashboard.forges.outbox import posts, sending
from dashboard.gate import scheduling
from dashboard.jobs.models import Trial
from tests.dashboard.forges.stand_ins import on, on_each
from tests.support.in_process import settle
from tests.support.payloads import junit, sha

A, B = sha("a"), sha("b")
DOWN = (503, {"message": "Service Unavailable"}, {})


@on_each
def test_a_bad_change_is_refused_until_it_is_mended(team):
    team.propose(A)
    assert team.shows(A, "pending")
    assert not team.forge.ours()
    team.report(A, a="wrong sum")
    assert team.shows(A, "blocked")
    assert "wrong sum" in team.comment()

    team.propose(B)
    assert team.shows(B, "pending")
    assert "Pending" in team.comment()
    assert not team.forge.may_merge()
    team.report(B)
    assert team.forge.may_merge()
    assert "Passed" in team.comment()


@on_each
def test_silence_does_not_satisfy_the_check(team):
    team.propose(A)
    team.wait(Trial.objects.last().time_limit.total_seconds() + 1)
    assert team.gate.verdict()["state"] == "undecided"
    assert team.shows(A, "undecided")
    assert not team.forge.may_merge()


def test_a_pass_is_withdrawn_while_newer_results_await_judging(team):
    team.report(team.propose(A))
    team.gate.send(junit(a="wrong", b=None), A, pr=1)
    exchange.take_turns()
    assert team.shows(A, "pending")


@on("github", "gitlab")
def test_one_head_in_two_pull_requests_shows_the_worse_verdict(team):
    team.gate.upload(junit(a="old fault", b=None), sha("lax"), branch="master")
    team.gate.upload(junit(a="old fault", b=None), sha("later"), branch="main")
    team.propose(A, 1)
    team.gate.upload(junit(a="old fault", b=None), A, pr=1, base=sha("later"))
    assert team.forge.may_merge(1)
    team.propose(A, 2, target="release")
    assert [team.gate.verdict(n)["state"] for n in (1, 2)] == ["passed", "blocked"]
    assert not team.forge.may_merge(1)
    assert not team.forge.may_merge(2)
    team.deliver(team.change(2, status="closed"))
    assert team.forge.may_merge(1)


def test_a_pass_is_left_only_on_what_was_merged(team):
    for number, head, status in ((1, A, "merged"), (2, B, "closed")):
        team.report(team.propose(head, number), number)
        team.deliver(team.change(number, status=status))
    assert team.shows(A, "passed")
    assert team.shows(B, "pending")


def test_commits_of_branches_post_nothing(team):
    team.deliver(team.forge.hook("push", ref="refs/heads/main", after=A))
    team.gate.upload(junit(a=None, b=None), A, branch="main")
    team.gate.upload(junit(a=None, b=None), B, branch="topic", base=A)
    assert team.forge.writes() == []


@on("app", "gitlab")
def test_nothing_is_lost_while_the_forge_is_down(team):
    team.report(team.propose(A), a="wrong")
    team.forge.outage, started = DOWN, timezone.now()
    team.report(team.propose(B))
    for _ in range(3):
        team.wait(600)
    assert started <= posts.oldest_unsent() < started + timedelta(seconds=30)
    assert "503" in team.project.posts.get(commit__sha=B).error

    team.forge.outage = None
    team.wait()
    assert team.forge.may_merge()
    assert "Passed" in team.comment()
    assert posts.oldest_unsent() is None


@on_each
def test_writes_whose_answers_are_lost_make_no_second_comment_and_leave_no_pass(team):
    team.propose(A)
    team.forge.loses_answers = True
    team.report(A)
    team.wait(1)
    team.wait()
    assert team.forge.may_merge()
    assert team.forge.ours()

    team.forge.loses_answers = False
    team.report(A, a="wrong")
    team.wait()
    assert team.shows(A, "blocked")
    assert "Blocked" in team.comment()


def test_what_was_never_sent_for_an_old_head_is_dropped(team):
    team.forge.outage = DOWN
    team.report(team.propose(A))
    team.propose(B)
    team.forge.outage = None
    team.wait()
    assert team.forge.history == [(B, "pending")]


def test_a_refused_row_is_shown_and_can_be_replayed(team):
    team.forge.outage = (401, {"message": "Bad credentials"}, {})
    team.propose(A)
    post = team.project.posts.get(kind="status")
    assert post.status == Post.Status.FAILED
    assert "Bad credentials" in post.error
    team.forge.outage = None
    posts.replay(post)
    settle()
    assert team.shows(A, "pending")


def test_a_refusal_keeps_its_cause(team):
    errors = [{"resource": "Status", "field": "target_url", "code": "invalid"}, {"message": "Full"}]
    team.forge.outage = (422, {"message": "Validation Failed", "errors": errors}, {})
    team.propose(A)
    error = team.project.posts.get(kind="status").error
    assert error.endswith("422 Validation Failed: target_url is invalid: Full")


@on("github", "gitlab")
def test_a_deleted_comment_comes_back(team):
    team.report(team.propose(A), a="wrong")
    note = team.forge.note(team.forge.notes.pop())
    if team.forge.kind == "github":
        about = {"issue": {"number": 1, "pull_request": {}}, "comment": note}
        team.deliver(team.forge.hook("issue_comment", action="deleted", **about))
    else:
        team.wait(exchange.CATCH_UP_EVERY.total_seconds())
    assert "wrong" in team.comment()


def test_a_burst_of_updates_is_one_write(team, monkeypatch):
    monkeypatch.setattr(sending, "MIN_INTERVAL", sending.MAX_INTERVAL)  # However slow the machine.
    team.report(team.propose(A), a="wrong")
    before = len(team.forge.writes())
    for number in range(3):
        team.gate.send(junit(x=f"fault {number}"), A, f"suite{number}", pr=1)
        exchange.take_turns()
        settle()
    assert len(team.forge.writes()) == before
    team.wait(sending.MAX_INTERVAL.total_seconds())
    assert len(team.forge.writes()) == before + 2
    assert "fault 2" in team.comment()


def test_a_second_worker_stands_aside_until_the_first_has_died(team):
    team.propose(A)
    team.gate.send(junit(a="wrong"), A, pr=1)
    scheduling.judge_stale()
    first, second = (exchange.Turn(Connection.objects.get()) for _ in range(2))
    assert first.hold(timezone.now() + exchange.LEASE)
    assert not second.hold(timezone.now() + exchange.LEASE)
    settle()
    assert not team.forge.ours()
    team.wait(exchange.LEASE.total_seconds())
    assert team.comment()
    assert not first.hold(timezone.now() + exchange.LEASE)


def test_an_idle_step_asks_three_queries_and_nothing_of_the_forge(team):
    for number in (1, 2, 3):
        team.report(team.propose(sha(number), number), number)
    asked = len(team.forge.requests)
    with CaptureQueriesContext(connection) as queries:
        exchange.take_turns()
    assert (len(queries), len(team.forge.requests)) == (3, asked)
