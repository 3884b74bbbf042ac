"""New results and pushes make stale the verdicts that they can alter, and few others."""

from datetime import timedelta

import pytest

from dashboard import tasks
from dashboard.background import BackgroundStep
from dashboard.forges import exchange
from dashboard.forges.models import Post
from dashboard.forges.outbox import posts
from dashboard.gate import actions, judging, scheduling
from dashboard.gate.models import StoredVerdict
from dashboard.jobs import outdated_plans, planner
from dashboard.jobs.models import Trial
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import REPOSITORY, benchmarks, junit, pull_request, push, sha
from tests.support.scenes import MAINTAINER, WRONG

UNIT = '[suites.unit]\nkind = "upload"\n'
GREEN = junit(a=None, b=None)


def stale():
    pulls = scheduling.stale_trials().exclude(pull=None)
    return set(pulls.values_list("pull__number", flat=True))


@pytest.fixture
def project(gate):
    """Main has three commits. #1 has sent `unit`, and #2 `unit` and `lint`."""
    for number in range(3):
        gate.upload(GREEN, sha(number), branch="main")
    for number in (1, 2):
        gate.upload(GREEN, sha(f"head {number}"), pr=number, base=sha(2))
    gate.upload(GREEN, sha("head 2"), "lint", pr=2, base=sha(2))
    return gate


@pytest.mark.parametrize(
    ("content", "where", "expected"),
    [
        (GREEN, {"suite": "deploy"}, set()),
        (GREEN, {"target": "arm"}, set()),
        (GREEN, {}, set()),
        (junit(a=None, b=None, c=None), {}, {1, 2}),
        (junit(a=None, b="skip"), {}, {1, 2}),
        (junit(a=None, b=WRONG), {}, {1, 2}),
        (GREEN, {"part": "1/2"}, {1, 2}),
    ],
)
def test_one_more_upload_for_base(project, content, where, expected):
    assert project.send(content, sha(2), branch="main", run=2, **where).status_code == 201
    assert stale() == expected


def test_a_suite_of_base_matters_to_the_changes_that_sent_it(project):
    project.upload(GREEN, sha(2), "lint", branch="main")
    project.send(junit(a=None, c=None), sha(2), "lint", branch="main", run=2)
    assert stale() == {2}


def test_base_timed_again_is_judged_again(project):
    project.upload(benchmarks(m=1), sha(2), "speed", branch="main")
    project.upload(benchmarks(m=1), sha("head 1"), "speed", pr=1, base=sha(2))
    project.send(benchmarks(m=0.1), sha(2), "speed", branch="main", run=2)
    assert stale() == {1}


def test_a_pass_of_base_ends_the_excuse_that_its_failure_gave(gate):
    gate.upload(junit(a=WRONG), sha(0), branch="main")
    gate.upload(junit(a=WRONG), sha("head"), pr=1, base=sha(0))
    assert gate.verdict()["state"] == "passed"
    gate.upload(junit(a=None), sha(0), branch="main", run=2)
    assert gate.verdict()["state"] == "blocked"


@pytest.mark.parametrize("commits", [(1, 2), (2, 3)])
def test_a_suite_that_becomes_usual_is_waited_for(project, commits):
    for number in commits:
        assert project.verdict()["state"] == "passed"
        project.upload(GREEN, sha(number), "docs", branch="main")
    assert project.verdict()["state"] == "pending"


def test_a_merge_queues_pass_does_not_outlast_a_late_result_for_its_stand_in(gate):
    gate.upload(GREEN, sha(0), branch="main")
    ref = f"refs/heads/gh-readonly-queue/main/pr-1-{sha(2)}"
    group = {"head_sha": sha("entry"), "head_ref": ref, "base_sha": sha(2), "base_ref": "main"}
    event = {"action": "checks_requested", "merge_group": group, "repository": REPOSITORY}
    gate.hook(("merge_group", event))
    gate.upload(junit(a=None, b="skip"), sha(1), branch="main", parent=sha(0))
    gate.upload(junit(a=None, b="skip"), sha("entry"))
    address = f"{gate.api}/commits/{sha('entry')}/verdict"
    assert gate.client.get(address).json()["state"] == "passed"
    gate.upload(GREEN, sha(1), branch="main", run=2)
    assert gate.client.get(address).json()["state"] != "passed"


@pytest.mark.parametrize("base", ["lacks a shard", "is a merge's"])
def test_an_excuse_from_a_stand_in_ends_with_the_later_failure_that_bore_it_out(gate, base):
    def on_main(number, message, parts=(1, 2), **more):
        for part in parts:
            content = junit(a=message) if part == 1 else junit(b=None)
            gate.upload(content, sha(number), branch="main", part=f"{part}/2", **more)

    on_main(0, WRONG)
    if base == "lacks a shard":
        on_main(1, WRONG, parts=[2])
    else:
        gate.upload(GREEN, sha(1), "lint", branch="main")
    on_main(2, WRONG)
    pull = {"pr": 1, "base": sha(1), "merged": base == "is a merge's"}
    gate.upload(GREEN, sha("head"), "lint", **pull)
    for part, content in (("1/2", junit(a=WRONG)), ("2/2", junit(b=None))):
        gate.upload(content, sha("head"), part=part, **pull)
    if base == "is a merge's":  # As a repository would say.
        Trial.objects.exclude(pull=None).update(base=gate.project.commits.get(sha=sha(0)))
    assert gate.verdict()["state"] == "passed"
    on_main(2, None, parts=[1], run=2)
    assert gate.verdict()["state"] != "passed"


def test_results_that_come_before_their_commit_is_read_count_once_it_is(new_gate, repo):
    def on_main(commit, message):
        gate.upload(junit(a=message), commit, branch="main")

    stand_in, _ = repo.commit({"ulpgate.toml": UNIT}), repo.commit({"base": ""})
    head, gate = repo.commit({"a": ""}, "change"), new_gate(repo=repo)
    on_main(stand_in, WRONG)
    on_main(repo.commit({"b": ""}), WRONG)
    gate.upload(junit(a=WRONG), head, pr=1)
    assert gate.verdict()["state"] == "passed"
    on_main(repo.commit({"c": ""}), None)
    assert gate.verdict()["state"] != "passed"


def test_results_that_come_while_a_stand_in_is_first_used_are_not_missed(gate, monkeypatch):
    gate.upload(junit(a=WRONG), sha(0), branch="main")
    gate.upload(junit(a=WRONG), sha(2), branch="main", parent=sha(1))
    gate.send(junit(a=WRONG), sha("head"), pr=1, base=sha(1))
    gather = judging.gather

    def overtaken(*given):
        gathered = gather(*given)
        gate.send(junit(a=None), sha(2), branch="main", run=2)
        return gathered

    monkeypatch.setattr(judging, "gather", overtaken)
    judging.judge(Trial.objects.get(pull__number=1).pk)
    assert StoredVerdict.objects.get(trial__pull__number=1).state == "passed"
    assert stale() == {1}


def test_a_suite_that_only_later_commits_send_alters_nothing(project):
    for number in (3, 4, 5):
        project.send(GREEN, sha(number), "deploy", branch="main")
        assert stale() == set()


def test_a_runners_base_results_matter_where_that_suite_has_run(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": '[suites.unit]\ncommand = "true"\n'})
    gate = new_gate(repo=repo)
    for number in (1, 2, 3):
        gate.hook(pull_request(number, repo.commit({f"{number}": ""}, f"change-{number}")))
    first, second = runner.claim(), runner.claim()
    runner.report(first, "head", failed("a"))
    settle()
    runner.report(second, "base", passed("a"))
    assert stale() == {1}


def test_open_changes_are_judged_by_newer_rules(project):
    StoredVerdict.objects.update(rules=1)
    for function in tasks.STEPS[BackgroundStep.DISPATCH]:  # Each sweep's, and not each hour's.
        function()
    assert scheduling.stale_trials().count() == len(stale()) == 2


@pytest.fixture
def with_repository(new_gate, repo):
    repo.commit({"ulpgate.toml": UNIT})
    gate = new_gate(repo=repo)
    head = repo.commit({"a": ""}, "change")
    gate.hook(pull_request(1, head))
    gate.upload(GREEN, head, pr=1)
    assert gate.verdict()["state"] == "passed"
    return gate


def pushed(gate, files):
    """A push to main that the site has heard of, and has yet to read."""
    gate.deliver(push(gate.repo.commit(files)))


def test_a_pass_does_not_outlast_a_push_that_changes_the_policy(with_repository):
    pushed(with_repository, {"ulpgate.toml": UNIT + '[suites.lint]\nkind = "upload"\n'})
    assert with_repository.verdict()["reason"] == "Reading the latest push to main."
    assert with_repository.verdict()["state"] == "pending"
    settle()
    assert "lint" in with_repository.verdict()["reason"]


def test_any_other_push_plans_and_judges_no_pull_request(with_repository):
    before = Trial.objects.values_list("revision", "verdict__serial").get(pull__number=1)
    pushed(with_repository, {"b": ""})
    settle()
    assert with_repository.verdict()["state"] == "passed"
    assert Trial.objects.values_list("revision", "verdict__serial").get(pull__number=1) == before


def test_the_forge_loses_a_pass_only_to_a_push_that_alters_it(new_gate, new_team, repo):
    repo.commit({"ulpgate.toml": UNIT})
    team = new_team(new_gate(repo=repo))
    head = team.propose(repo.commit({"a": ""}, "change"))
    team.gate.upload(GREEN, head, pr=1)
    pushed(team.gate, {"b": ""})
    posts.replay(Post.objects.get(kind=Post.Kind.STATUS))
    exchange.take_turns()
    assert team.shows(head, "passed")
    team.wait(5)
    assert team.shows(head, "passed")
    assert not Post.objects.exclude(due_at=None)

    pushed(team.gate, {"ulpgate.toml": UNIT + '[suites.lint]\nkind = "upload"\n'})
    team.wait(5)
    assert team.shows(head, "pending")


def test_a_push_during_a_fetch_is_still_unread(with_repository, monkeypatch):
    pushed(with_repository, {"b": ""})
    check = outdated_plans.check

    def overtaken(*given):
        pushed(with_repository, {"c": ""})
        check(*given)

    monkeypatch.setattr(outdated_plans, "check", overtaken)
    planner.turns().take(with_repository.project.pk)
    assert with_repository.verdict()["state"] == "pending"


def test_a_push_is_unread_until_a_fetch_has_it(with_repository, repo):
    before = repo.git("rev-parse", "main")
    pushed(with_repository, {"b": ""})
    after = repo.git("rev-parse", "main")
    repo.git("update-ref", "refs/heads/main", before)
    settle()
    assert with_repository.verdict()["state"] == "pending"
    repo.git("update-ref", "refs/heads/main", after)
    settle()
    assert with_repository.verdict()["state"] == "passed"


def test_a_push_that_cannot_be_read_ends_in_an_error_with_a_way_out(with_repository, repo, clock):
    pushed(with_repository, {"b": ""})
    repo.path.rename(repo.path.with_name("away"))
    for _ in range(7):
        settle()
        assert with_repository.verdict()["state"] != "passed"
        clock.ahead += timedelta(seconds=40)
    verdict = with_repository.verdict()
    assert verdict["state"] == "undecided"
    assert verdict["advice"]


def test_a_push_does_not_hold_for_ever_a_change_whose_repository_was_waived(
    with_repository, repo, clock
):
    def wait():
        for _ in range(6):
            clock.ahead += timedelta(seconds=70)
            settle()

    pull = with_repository.project.pulls.get()
    repo.path.rename(repo.path.with_name("away"))
    actions.rerun(pull, MAINTAINER)
    wait()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "the remote is down")
    settle()
    assert with_repository.verdict()["state"] == "passed"
    with_repository.deliver(push(sha("unread")))
    wait()
    assert with_repository.verdict()["state"] == "passed"
