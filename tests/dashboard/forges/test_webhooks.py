"""Which webhooks are believed, whose they are, and what late or broken ones do."""

import base64
import hmac
import json
from urllib.parse import urlencode

import pytest
from django.test import Client

from dashboard.forges.clients import github
from dashboard.forges.inbox import deliveries
from dashboard.forges.models import Delivery
from dashboard.gate import verdicts
from dashboard.projects.models import Pull
from tests.dashboard.forges.stand_ins import on
from tests.support import payloads
from tests.support.in_process import settle
from tests.support.payloads import junit, pull_request, sha

A, B, C = map(sha, "abc")


def send(secret, event, body, forge="github", **headers):
    signature = github.signature(secret, body)
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature} | headers
    return Client().post(f"/hooks/{forge}", body, "application/json", headers=headers)


def head_of(team):
    return team.gate.verdict()["head"]


@pytest.mark.parametrize("name", ["github", "gitlab", "gitea"])
@pytest.mark.parametrize("proof", [None, "", "sha256=00", "é"])
def test_a_webhook_without_the_secret_is_refused(gate, name, proof):
    names = ("X-Hub-Signature-256", "X-Gitea-Signature", "X-Gitlab-Token", "webhook-signature")
    headers = {} if proof is None else dict.fromkeys(names, proof)
    response = Client().post(f"/hooks/{name}", "{}", "application/json", headers=headers)
    assert response.status_code == 401
    assert not Delivery.objects.exists()


def test_gitlabs_signing_token_is_checked(gate):
    key, body = b"k" * 32, b'{"ref": "refs/heads/main", "after": "%s"}' % A.encode()
    gate.project.webhook_secret = f"whsec_{base64.b64encode(key).decode()}"
    gate.project.save()
    signature = base64.b64encode(hmac.digest(key, b"7.1700000000." + body, "sha256")).decode()
    headers = {"X-Gitlab-Event": "Push Hook", "webhook-id": "7", "webhook-timestamp": "1700000000"}
    headers["webhook-signature"] = f"v1,b2xk v1,{signature}"
    codes = [
        Client().post("/hooks/gitlab", each, "application/json", headers=headers).status_code
        for each in (body + b" ", body)
    ]
    assert codes == [401, 202]


def test_a_form_is_read_and_a_project_with_no_connection_posts_nothing(gate):
    event, payload = pull_request(1, A)
    body = urlencode({"payload": json.dumps(payload)}).encode()
    assert send(gate.project.webhook_secret, event, body).status_code == 202
    settle()
    assert gate.verdict()["head"] == A
    assert not gate.project.posts.exists()


def test_what_does_not_concern_ulpgate_is_answered_with_success(gate):
    repository = {"repository": payloads.REPOSITORY}
    on_an_issue = {"issue": {"number": 1}, "comment": {"body": "/ulpgate rerun"}}
    for event, payload in [
        ("ping", {"zen": "Hello"}),
        ("star", repository),
        ("push", {"ref": "refs/tags/v1", "after": A}),
        ("push", {"ref": "refs/heads/main", "after": "0" * 40}),
        ("push", {"ref": "refs/heads/topic", "after": A}),
        ("issue_comment", {"action": "created", **on_an_issue}),
    ]:
        gate.hook((event, payload))
    assert {each.status for each in Delivery.objects.all()} == {"skipped"}
    assert not gate.project.trials.exists()


def damaged(tree):
    """Every copy of a payload with one value removed or replaced."""
    for key, value in tree.items():
        yield {other: each for other, each in tree.items() if other != key}
        odd = (None, [1], -(2**70), "\0\ud800", "0001-01-01T00:00:00+14:00")
        inner = damaged(value) if isinstance(value, dict) else ()
        yield from (tree | {key: each} for each in (*odd, *inner))


@on("github", "gitlab")
def test_a_malformed_payload_is_never_a_server_error(team):
    note = team.forge.add_note(1, "author", "/ulpgate rerun")
    for headers, body in (team.change(head=A), team.forge.note_hook(note)):
        headers = dict([next(iter(headers.items()))])  # With no id, each body counts as new.
        for body_ in (b"", b"[]", b"null", b"\xff\xfe\x00", b"[" * 100_000, b"payload="):
            assert team.post((headers, body_)).status_code == 400
        answers = {
            team.post((headers, json.dumps(each).encode())).status_code
            for each in damaged(json.loads(body))
        }
        assert answers == {202, 400}


def test_the_repository_picks_among_projects_that_share_a_secret(team, new_gate):
    other = new_gate("other").project
    other.webhook_secret, other.repository = team.project.webhook_secret, "git@host:Team/Other.git"
    other.save()
    for number, name in enumerate(["team/runtime", "team/other", "team/unknown"], 1):
        event, payload = pull_request(number, A)
        team.gate.hook((event, payload | {"repository": {"full_name": name}}))
    assert {*Pull.objects.values_list("project__slug", "number")} == {("runtime", 1), ("other", 2)}
    assert "about team/unknown" in team.project.deliveries.get(status="failed").error


@on("github", "gitlab")
def test_late_and_repeated_news_changes_nothing(team):
    hooks = [team.change(head=A), team.change(head=B), team.change(status="merged")]
    team.forge.outage = (500, {}, {})
    team.deliver(*reversed(hooks), *hooks)
    for delivery in team.project.deliveries.all():
        deliveries.replay(delivery)
    pull = Pull.objects.get()
    assert (pull.head.sha, pull.status) == (B, "merged")


@on("github", "gitlab")
def test_pushes_within_one_second_are_ordered_by_what_they_say(team):
    opened, second, third = (team.change(head=head, seconds=0) for head in (A, B, C))
    team.forge.outage = (500, {}, {})
    team.deliver(third, second, opened)
    assert head_of(team) == C
    team.deliver(team.change(head=A, seconds=0))
    assert head_of(team) == A


def test_a_doubt_is_settled_by_asking_the_forge(team):
    team.propose(A)
    closed, reopened = (team.change(seconds=0, status=each) for each in ("closed", "open"))
    team.deliver(reopened, closed)
    assert Pull.objects.get().is_open


def test_a_new_title_leaves_the_verdict_standing(team):
    team.report(team.propose(A))
    team.post(team.change(title="Better"))
    pull = Pull.objects.get()
    assert (pull.title, verdicts.summary(verdicts.of_pull(pull)).state) == ("Better", "passed")


def test_an_upload_that_came_before_its_webhook_counts(gate):
    gate.upload(junit(a="old fault"), sha("base"), branch="main")
    gate.upload(junit(a="old fault"), A, pr=1, base=sha("base"))
    event, opened = pull_request(1, A)
    gate.hook((event, opened))
    assert gate.outcome() == ("passed", {"unit/a": "existing"})

    gate.upload(junit(a=None), B, pr=1, base=sha("base"))
    same_second = opened["pull_request"]["updated_at"]
    gate.hook(pull_request(1, B, action="synchronize", updated_at=same_second))
    assert gate.outcome() == ("passed", {"unit/a": "fixed"})


@on("github", "gitlab")
def test_uploads_alone_bring_a_status_and_a_comment(team):
    for head, fault, state in ((A, "wrong", "blocked"), (B, None, "passed")):
        team.change(head=head)
        team.report(head, a=fault)
        team.wait(5)
        assert team.shows(head, state)
        assert state.capitalize() in team.comment()


@on("github", "gitlab")
def test_missed_webhooks_are_caught_up_with(team):
    team.propose(A, 1)
    team.propose(B, 2)
    team.change(1, head=C)
    team.change(2, status="closed")
    team.change(3, head=sha("new"))
    team.change(4, head=sha("from before the connection"), seconds=-3600)
    team.forge.tips["main"] = sha("pushed")
    team.wait(4000)
    found = set(Pull.objects.values_list("number", "head__sha", "status"))
    assert found == {(1, C, "open"), (2, B, "closed"), (3, sha("new"), "open")}
    assert team.project.trials.filter(kind="commit", head__sha=sha("pushed")).exists()


@on("github", "gitlab")
def test_an_old_pull_request_starts_only_at_its_next_push(team):
    team.change(head=A, seconds=-3600)
    team.wait(4000)
    team.deliver(team.change(title="Touched by a bot"))
    team.wait(300)
    assert not Pull.objects.exists()
    team.change(head=B)
    team.wait(300)
    assert team.shows(B, "pending")


def test_an_old_pull_request_never_borrows_a_pass(team):
    team.change(2, head=A, target="release", seconds=-3600)
    team.wait(4000)
    team.report(team.propose(A))
    team.wait(300)
    assert Pull.objects.get(number=2).trials.filter(active=True).exists()


def test_old_deliveries_are_pruned(team, monkeypatch):
    monkeypatch.setattr(deliveries, "PRUNED_AT_ONCE", 2)
    team.deliver(*(team.forge.hook("ping") for _ in range(5)))
    team.clock.ahead += deliveries.KEPT_FOR
    team.propose(A)
    assert [each.description[:2] for each in Delivery.objects.all()] == ["#1"]
