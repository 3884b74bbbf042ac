"""GitHub's limits on writes, which the stand-in enforces, and what is sent first within them."""

import time

from django.utils import timezone

from dashboard.forges import connections
from dashboard.forges.models import Post, Write
from dashboard.forges.outbox import pacing
from dashboard.gate import scheduling
from tests.dashboard.forges.stand_ins import NAME, TOKEN
from tests.support.in_process import settle
from tests.support.payloads import junit, sha

A, B = sha("a"), sha("b")


def use_up(count):
    account = Write.objects.last().account
    Write.objects.bulk_create(Write(account=account, at=timezone.now()) for _ in range(count))


def test_a_hundred_pull_requests_stay_within_the_limits_and_blocks_go_first(team):
    for number in range(1, 101):
        team.post(team.change(number, head=sha(number), seconds=0))
        report = junit(a="wrong" if number % 10 == 0 else None, b=None)
        team.gate.send(report, sha(number), pr=number, base=sha("base"))
    while team.project.trials.filter(verdict=None).exists():
        scheduling.judge_stale()
    settle()
    assert [state for _, state in team.forge.history] == ["failure"] * 10 + ["success"] * 90
    assert ["/statuses/" in path for path in team.forge.writes()] == [True] * 100 + [False] * 100


def test_the_end_of_the_hours_allowance_is_kept_for_what_stops_a_merge(team):
    team.report(team.propose(A))
    use_up(pacing.HOURLY_SHARES[Post.Urgency.BLOCK])
    team.wait(120)
    team.report(team.propose(B, 2), 2)
    team.report(A, a="found late")
    assert team.shows(A, "blocked")
    assert team.forge.state(B) is None
    assert "500 writes an hour" in team.project.posts.get(commit__sha=B).error

    team.wait(3600)
    assert team.shows(B, "passed")
    assert "found late" in team.comment()


def test_the_projects_of_one_account_share_its_allowance(team, new_gate):
    team.propose(A)
    use_up(500)
    other = new_gate("other")
    connections.connect(other.project, "github", team.forge.url, NAME, token=TOKEN)
    team.forge.requests.clear()
    other.upload(junit(a="wrong"), A, pr=1)
    assert not team.forge.writes()


def test_a_verdict_that_keeps_changing_its_words_is_sent_ever_less_often(team):
    team.report(team.propose(A), a="wrong")
    team.project.posts.update(writes=30)
    team.forge.requests.clear()
    team.report(A, a="wrong", b="wrong too")
    team.wait(90)
    assert not team.forge.writes()
    team.wait(30)
    assert "wrong too" in team.comment()


def test_a_commits_last_status_is_never_a_pass(team):
    team.propose(A)
    team.project.posts.update(writes=pacing.MAX_STATUSES)
    team.report(A)
    assert team.shows(A, "undecided")


def test_rate_limits_are_obeyed(team):
    exhausted = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 900}
    limits = [(429, {"Retry-After": 120}, 120), (403, exhausted, 900), (403, {}, 60)]
    for number, (status, headers, seconds) in enumerate(limits, 1):
        team.forge.outage = (status, {"message": "API rate limit exceeded"}, headers)
        head = team.propose(sha(number), number)
        team.forge.outage, asked = None, len(team.forge.requests)
        team.wait(seconds - 30)
        assert len(team.forge.requests) == asked
        team.wait(31)
        assert team.shows(head, "pending")


def test_the_pause_doubles_while_the_limit_lasts(team):
    team.forge.outage = (403, {"message": "You have exceeded a secondary rate limit"}, {})
    team.propose(A)
    asked = []
    for _ in range(8):
        team.forge.requests.clear()
        team.wait(61)
        asked.append(len(team.forge.requests))
    assert asked == [1, 0, 1, 0, 0, 0, 1, 0]
