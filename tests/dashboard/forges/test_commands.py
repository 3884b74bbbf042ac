"""What a comment can make ulpgate do, and for whom."""

import pytest

from dashboard.forges.inbox import deliveries
from dashboard.gate import actions
from dashboard.gate.models import Exemption
from dashboard.jobs.models import Job
from tests.dashboard.forges.stand_ins import on, on_each
from tests.support.in_process import failed, passed
from tests.support.payloads import sha
from ulpgate.errors import InputError

A, B = sha("a"), sha("b")


@on_each
def test_a_waiver_lets_the_change_merge_once_and_is_recorded(team):
    team.report(team.propose(A), a="wrong")
    note = team.forge.add_note(
        1, "maintainer", "/ulpgate waive unit/a 30d the test is wrong\r\nSo."
    )
    team.deliver(team.forge.note_hook(note), team.forge.note_hook(note))
    assert team.forge.may_merge()
    assert "waived by maintainer" in team.comment()
    entry = team.project.audit.get()
    assert entry.actor == "maintainer"
    assert entry.action == "waived unit/a for 30 days: the test is wrong"

    team.wait(31 * 86400)
    assert not team.forge.may_merge()


@pytest.mark.parametrize(
    ("words", "waived"),
    [
        ("all because", {"unit/a", "unit/sum of [1, 2]"}),
        ("unit because", {"unit/a", "unit/sum of [1, 2]"}),
        ("unit/a: because", {"unit/a"}),
        ("`unit/sum of [1, 2]` because", {"unit/sum of [1, 2]"}),
        ('"unit/sum of [1, 2]" 3d because', {"unit/sum of [1, 2]"}),
        ("unit/b because", set()),
        ("unit/a 3d", set()),
        ("unit/a 999d because", set()),
        ("", set()),
    ],
)
def test_a_waiver_names_its_findings(team, words, waived):
    team.report(team.propose(A), a="wrong", **{"sum of [1, 2]": "also wrong"})
    team.say("maintainer", f"/ulpgate waive {words}")
    assert {each.case for each in Exemption.objects.all()} == waived
    assert len(team.replies()) == (not waived)


@on("github", "gitlab")
def test_a_stranger_is_refused_and_told_once(team):
    team.report(team.propose(A), a="wrong")
    for words in ("waive all please", "rerun", "nonsense"):
        team.say("stranger", f"/ulpgate {words}")
    (reply,) = team.replies()
    assert "write access" in reply
    assert not team.project.audit.exists()


@on("github", "gitlab")
def test_a_project_can_forbid_waiving_ones_own_change(team):
    team.project.allow_own_waivers = False
    team.project.save()
    team.change(head=A)  # On GitLab, later webhooks do not name the author.
    team.deliver(team.change(title="Edited"))
    team.report(A, a="wrong")
    team.say("author", "/ulpgate waive all mine")
    assert "their own" in team.replies()[0]
    assert not team.forge.may_merge()


@on("github")
def test_nor_may_its_author_then_quarantine_the_case(team):
    team.project.allow_own_waivers = False
    team.project.save()
    team.report(team.propose(A), a="wrong")
    with pytest.raises(InputError, match="you wrote pull request 1"):
        actions.quarantine(team.project, actions.Actor("me", ("author",)), "unit/a", "mine", 1)
    actions.quarantine(team.project, actions.Actor("maintainer"), "unit/a", "flaky", 1)
    assert Exemption.objects.get().actor == "maintainer"


@pytest.mark.parametrize("delay", ["of the webhook", "of the forge's answer"])
def test_a_waiver_does_not_reach_a_later_push(team, delay):
    team.report(team.propose(A), a="harmless")
    hook = team.forge.note_hook(team.forge.add_note(1, "maintainer", "/ulpgate waive all fine"))
    if delay != "of the webhook":
        team.forge.outage = (503, {}, {})
        team.deliver(hook)
    team.report(team.propose(B), a="grave")
    team.forge.outage = None
    team.deliver(hook)
    team.wait()
    assert not Exemption.objects.exists()
    assert "came after your comment" in team.replies()[0]


def test_ulpgate_obeys_neither_itself_nor_a_quotation(team):
    team.report(team.propose(A), a="wrong")
    team.say("maintainer", "/ulpgate wave unit/a")
    assert "The commands are" in team.replies()[0]
    for text in ("> /ulpgate waive all x", "Try\n/ulpgate waive all x", *team.forge.ours()):
        team.say("maintainer", text)
    assert len(team.replies()) == 1
    assert not team.project.audit.exists()


@on("github", "gitlab")
def test_a_forks_code_runs_only_at_the_approved_commit(team_with_runners, runner):
    team = team_with_runners
    first = team.propose(team.gate.repo.commit({"a": "1"}, "fork"), fork=True, author="stranger")
    assert f"`/ulpgate approve {first}`" in team.comment()
    team.say("stranger", f"/ulpgate approve {first}")
    team.say("maintainer", f"/ulpgate approve {first[:7]}")
    assert runner.claim() is None
    team.say("maintainer", f"/ulpgate approve {first}")
    runner.run([passed("m")])
    assert team.forge.may_merge()

    second = team.propose(team.gate.repo.commit({"a": "2"}, "fork"))
    team.say("maintainer", f"/ulpgate approve {first}")
    assert runner.claim() is None
    assert f"`/ulpgate approve {second}`" in team.comment()


@on("app")
def test_a_comment_and_the_button_both_run_the_suites_again(team_with_runners, runner):
    team = team_with_runners
    head = team.propose(team.gate.repo.commit({"a": "1"}, "topic"))
    runner.run([failed("m")], base=[passed("m")])
    team.say("maintainer", "/ULPGATE rerun accuracy")
    runner.run([failed("m")])
    for login, status in (("stranger", "done"), ("maintainer", "queued")):
        press = {"check_run": {"head_sha": head}, "sender": {"login": login}}
        team.deliver(team.forge.hook("check_run", action="rerequested", **press))
        assert Job.objects.get(trial__head__sha=head, purpose="test").status == status
    with pytest.raises(InputError, match="obeyed once"):
        deliveries.replay(team.project.deliveries.last())
