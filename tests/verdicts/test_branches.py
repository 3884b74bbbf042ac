"""Release branches, stacks and merge queues stand on main's results, and on their own base's."""

import pytest

from dashboard.gate import actions
from dashboard.jobs import reconfiguring
from tests.support.in_process import settle
from tests.support.payloads import REPOSITORY, benchmarks, junit, pull_request, push, sha
from tests.support.scenes import (
    BASE,
    HEAD,
    MAIN,
    MAINTAINER,
    PULL,
    WRONG,
    metric,
    on_main,
    propose,
    state,
)

GREEN, RED = junit(a=None, b=None), junit(a=WRONG, b=None)
RELEASE = {"start": "release/1", "target": "release/1"}


@pytest.fixture(params=["repository", "none"])
def project(request, new_gate, repo):
    """Its commits are real, whether or not the site can read them."""
    repo.commit({"README": ""})
    gate = new_gate(repo=repo if request.param == "repository" else None)
    gate.repo = repo
    reconfiguring.change(
        gate.project, {"default_branch": "main", "other_branches": ["release/*"]}, "ada"
    )
    return gate


def land(gate, content, branch="main"):
    parent = gate.repo.git("rev-parse", "main")
    commit = gate.repo.commit({"version": parent + branch}, branch)
    gate.hook(push(commit, branch))
    if content:
        gate.upload(content, commit, branch=branch, parent=parent)
    return commit


def enqueue(gate, number, base):
    head = gate.repo.commit({f"queued-{number}": ""}, f"queue-{number}", base)
    ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
    group = {"head_sha": head, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/main"}
    delivery = {"action": "checks_requested", "merge_group": group, "repository": REPOSITORY}
    gate.hook(("merge_group", delivery))
    return head


def merge(gate, commit):
    gate.repo.git("merge", "--ff-only", commit)
    gate.hook(push(commit))
    settle()


def state_of(gate, commit):
    return gate.client.get(f"{gate.api}/commits/{commit}/verdict").json()["state"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (GREEN, junit(a="skip", b=None)),
        (metric(0.9), metric(0.3)),
        (benchmarks(x=1), benchmarks(x=10)),
    ],
)
def test_a_new_release_branch_has_mains_history(project, before, after):
    land(project, before)
    cut = land(project, None, "release/1")
    project.upload(after, propose(project, **RELEASE), pr=1, base=cut)
    assert state(project) != "passed"


def test_and_mains_suites(project):
    project.upload(GREEN, land(project, GREEN), "gpu", **MAIN)
    cut = land(project, GREEN, "release/1")
    project.upload(GREEN, propose(project, **RELEASE), pr=1, base=cut)
    assert project.verdict()["reason"] == "Waiting for gpu: not uploaded yet."


@pytest.mark.parametrize("has_webhook", [False, True])
@pytest.mark.parametrize(
    ("main", "release", "expected"), [(RED, GREEN, "blocked"), (GREEN, RED, "passed")]
)
def test_a_backport_is_judged_against_the_release(project, has_webhook, main, release, expected):
    land(project, main)
    tip = land(project, release, "release/1")
    head = project.repo.commit({"fix": ""}, "branch-1")
    if has_webhook:
        project.hook(pull_request(1, head, target="release/1"))
    project.upload(RED, head, pr=1, base=tip, merged=True)
    assert state(project) == expected


@pytest.mark.parametrize(("lower", "expected"), [(RED, "passed"), (GREEN, "blocked")])
def test_mains_failure_is_excused_in_a_stack_unless_it_was_mended_below(project, lower, expected):
    base, below = land(project, RED), propose(project)
    project.upload(lower, below, pr=1, base=base)
    project.upload(RED, propose(project, 2, start="branch-1", target="branch-1"), pr=2, base=below)
    assert state(project, 2) == expected


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize(("ahead", "passes"), [(RED, True), (GREEN, False)])
def test_so_it_is_in_a_merge_queue(project, is_merged, ahead, passes):
    first = enqueue(project, 1, base := land(project, RED))
    second = enqueue(project, 2, first)
    project.upload(ahead, first, base=base)
    if is_merged:
        merge(project, first)
    project.upload(RED, second, base=first)
    assert (state_of(project, second) == "passed") == passes


def test_an_entry_is_not_blamed_for_what_was_waived_in_the_one_ahead(project):
    base = land(project, GREEN)
    project.upload(RED, propose(project), pr=1, base=base)
    pull = project.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "meant")
    first = enqueue(project, 1, base)
    second = enqueue(project, 2, first)
    for commit, below in ((first, base), (second, first)):
        project.upload(RED, commit, base=below)
    assert state_of(project, second) == "passed"
    merge(project, first)
    assert state_of(project, second) == "passed"


def test_the_queues_results_are_mains_once_its_commit_lands(project):
    queued = enqueue(project, 1, base := land(project, None))
    project.upload(metric(0.9), queued, base=base)
    merge(project, queued)
    project.upload(metric(0.3), propose(project, 2), pr=2, base=queued)
    assert project.outcome(2) == ("blocked", {"unit/m": "worse"})


def test_a_run_that_was_merged_with_the_old_target_does_not_count(new_gate, repo):
    repo.commit({"README": ""})
    gate = new_gate(repo=repo)
    reconfiguring.change(gate.project, {"other_branches": ["release/*"]}, "ada")
    land(gate, GREEN)
    land(gate, GREEN, "release/1")
    head = propose(gate, target="release/1")
    gate.upload(GREEN, head, pr=1, base=land(gate, GREEN), merged=True)
    assert state(gate) == "pending"


def test_retargeting_keeps_a_base_that_is_on_the_new_target(gate):
    on_main(gate, RED)
    gate.hook(pull_request(1, HEAD, target="other"))
    gate.upload(RED, HEAD, **PULL)
    gate.hook(pull_request(1, HEAD, action="edited"))
    assert state(gate) == "passed"


def test_moving_all_the_tests_of_one_file_passes(gate):
    for run in "12":
        for content in (GREEN, junit(c=None)):
            gate.upload(content, BASE, run=run, **MAIN)
    for content in (GREEN, junit(**{"moved.c": None})):
        gate.upload(content, HEAD, **PULL)
    assert state(gate) == "passed"


@pytest.mark.parametrize(
    ("lower", "upper"),
    [(junit(a=None, b=None, c=None), junit(a=None, b=None, c="skip")), (metric(0.9), metric(0.3))],
)
def test_what_was_added_below_in_a_stack_is_expected_above(project, lower, upper):
    base, below = land(project, GREEN), propose(project)
    above = propose(project, 2, start="branch-1", target="branch-1")
    for head, number, start, added in ((below, 1, base, lower), (above, 2, below, upper)):
        for content in (GREEN, added):
            project.upload(content, head, pr=number, base=start)
    assert state(project, 2) != "passed"


def test_a_waived_wait_counts_in_its_own_entry_and_not_in_the_one_behind(project):
    base = land(project, GREEN)
    project.upload(GREEN, base, "gpu", **MAIN)
    project.upload(GREEN, propose(project), pr=1, base=base)
    pull = project.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.waits(pull), "only the docs")
    first = enqueue(project, 1, base)
    second = enqueue(project, 2, first)
    for commit, below in ((first, base), (second, first)):
        project.upload(GREEN, commit, base=below)
    assert (state_of(project, first), state_of(project, second)) == ("passed", "pending")


def test_a_small_loss_beside_a_stand_in_gets_its_second_run(project):
    for _ in range(6):
        land(project, benchmarks(m=1))
    base, head = land(project, None), propose(project)
    project.upload(benchmarks(m=1.4), head, pr=1, base=base)
    assert project.verdict()["rerun"] == ["unit"]
    project.upload(benchmarks(m=1.41), head, pr=1, base=base)
    assert (state(project), project.verdict()["rerun"]) == ("pending", [])


def test_a_suspect_beside_a_stand_in_waits_if_the_policy_says_so(gate):
    gate.project.policy_toml = 'suites.unit = { kind = "upload", slower = "wait" }'
    gate.project.save()
    on_main(gate, *[benchmarks(m=1)] * 6)
    gate.upload(junit(a=None), sha("tip"), "other", parent=BASE, **MAIN)
    gate.upload(benchmarks(m=1.3), HEAD, pr=1, base=sha("tip"))
    assert state(gate) == "pending"


def test_skipping_a_test_that_came_with_an_unmeasured_base_is_seen(project):
    land(project, junit(a=None))
    base, head = land(project, None), propose(project)
    land(project, GREEN)
    project.upload(junit(a=None, b="skip"), head, pr=1, base=base)
    assert project.outcome() == ("blocked", {"unit/b": "missing"})


def test_a_suite_that_main_gained_after_the_fork_is_required_of_a_merge(project):
    land(project, GREEN)
    head = propose(project)
    for _ in range(3):
        project.upload(GREEN, tip := land(project, GREEN), "gpu", **MAIN)
    project.upload(GREEN, head, pr=1, base=tip, merged=True)
    assert project.verdict()["reason"] == "Waiting for gpu: not uploaded yet."
