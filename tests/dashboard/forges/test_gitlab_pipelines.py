"""On GitLab a status is a job in a pipeline, and must only ever add a condition to it."""

import pytest

from dashboard.forges import exchange
from tests.dashboard.forges.stand_ins import on
from tests.support.payloads import sha

pytestmark = on("gitlab")

A, B, MERGE = sha("a"), sha("b"), sha("merge")


def test_the_status_joins_each_new_pipeline(team):
    team.report(team.propose(A), a="wrong")
    team.forge.parents[MERGE] = [sha("base"), A]
    hook = team.forge.pipeline_hook(team.forge.start_pipeline(MERGE, "refs/merge-requests/1/merge"))
    assert team.forge.may_merge()
    for _ in range(2):  # Our own status causes another hook, which must not cause another status.
        team.deliver(hook)
    assert not team.forge.may_merge()
    assert team.forge.history.count((MERGE, "failed")) == 1


def test_a_pipeline_whose_webhook_was_lost_is_joined_too(team):
    team.report(team.propose(A), a="wrong")
    team.forge.start_pipeline(A, "refs/merge-requests/1/head")
    team.wait(exchange.CATCH_UP_EVERY.total_seconds())
    assert not team.forge.may_merge()


@pytest.mark.parametrize(
    "pipeline",
    [
        {"jobs": (), "status": "failed", "yaml_errors": "jobs config should contain a job"},
        {"jobs": (), "status": "failed"},
        {"jobs": (), "status": "skipped"},
        {"jobs": ("skipped",)},
        None,
    ],
)
def test_a_pass_never_overrules_the_projects_own_ci(team, pipeline):
    team.forge.files[".gitlab-ci.yml"] = "…"
    if pipeline:
        team.forge.start_pipeline(A, "branch-1", **pipeline)
    team.report(team.propose(A))
    assert team.gate.verdict()["state"] == "passed"
    assert not team.forge.may_merge()
    assert "own CI" in team.project.posts.get(kind="status").error

    team.deliver(team.forge.pipeline_hook(team.forge.start_pipeline(A, "branch-1")))
    assert team.forge.head_pipeline(1)["ours"] == {"ulpgate": "success"}


@pytest.mark.parametrize(
    "pipeline", [{"jobs": (), "status": "skipped"}, {"source": "external"}, {"source": "push"}]
)
def test_any_pipeline_that_would_allow_the_merge_is_joined(team, pipeline):
    team.forge.files[".gitlab-ci.yml"] = "…"
    team.forge.settings["allow_merge_on_skipped_pipeline"] = True
    team.report(team.propose(A), a="wrong")
    team.deliver(team.forge.pipeline_hook(team.forge.start_pipeline(A, "branch-1", **pipeline)))
    assert not team.forge.may_merge()
    team.say("maintainer", "/ulpgate waive all meant")
    assert team.forge.may_merge()


def test_no_pipeline_is_left_running(team):
    def statuses():
        return [each["status"] for each in team.forge.pipelines]

    team.propose(A)
    team.deliver(team.forge.pipeline_hook(team.forge.start_pipeline(A, "branch-1")))
    assert statuses() == ["canceled", "pending"]
    team.report(team.propose(B))
    assert statuses() == ["canceled", "canceled", "success"]
    team.deliver(team.change(status="closed"))
    assert statuses() == ["canceled"] * 3
    team.deliver(team.change(status="open"))
    assert team.forge.may_merge()


def test_a_new_pipeline_starts_an_old_merge_request(team):
    team.change(head=A, seconds=-3600)
    team.wait(4000)
    team.deliver(team.forge.pipeline_hook(team.forge.start_pipeline(A, "branch-1")))
    assert not team.forge.may_merge()
