"""GitHub's merge queues and GitLab's merge trains, whose commits are tested like pull requests."""

from dashboard.forges import exchange
from dashboard.jobs.models import Trial
from tests.dashboard.forges.stand_ins import on
from tests.support.in_process import failed, passed
from tests.support.payloads import junit, sha

A, B, MERGE, BEHIND = map(sha, ("a", "b", "merge", "behind"))
POLL = exchange.CATCH_UP_EVERY.total_seconds()


def enqueue(team, commit, number):
    """Returns the webhook that the forge sends to a project with a token."""
    forge = team.forge
    forge.tips.setdefault("main", sha("base"))
    forge.queue.append((commit, number))
    if forge.kind == "github":
        return forge.hook("push", ref=forge.queue_ref(number), after=commit)
    forge.parents[commit] = [forge.pulls[number].head]
    pipeline = forge.start_pipeline(commit, f"refs/merge-requests/{number}/train")
    return forge.pipeline_hook(pipeline, number)


@on("app")
def test_the_merge_queue_gets_a_check_that_honours_waivers(team):
    team.report(team.propose(A), a="known")
    team.say("maintainer", "/ulpgate waive unit/a it is meant")
    group = {"head_sha": MERGE, "base_sha": sha("base"), "base_ref": "refs/heads/main"}
    group["head_ref"] = f"refs/heads/gh-readonly-queue/main/pr-1-{sha('base')}"
    entered = team.forge.hook("merge_group", action="checks_requested", merge_group=group)
    team.deliver(entered)
    assert team.shows(MERGE, "pending")
    team.gate.upload(junit(a="known", b=None), MERGE)
    assert team.shows(MERGE, "passed")
    team.gate.upload(junit(a="known", b="clash"), MERGE)
    assert team.shows(MERGE, "blocked")

    team.deliver(
        team.forge.hook("merge_group", action="destroyed", merge_group=group),
        team.forge.hook("merge_group", action="checks_requested", merge_group=group),
    )
    assert not Trial.objects.get(kind="queue").active


@on("github", "gitlab")
def test_a_queue_is_followed_with_a_token_and_despite_a_lost_webhook(team):
    for number, head in ((1, A), (2, B)):
        team.report(team.propose(head, number), number)
    team.deliver(enqueue(team, MERGE, 1))
    assert team.shows(MERGE, "pending")
    enqueue(team, BEHIND, 2)
    team.wait(POLL)
    entries = Trial.objects.filter(kind="queue", active=True)
    found = {entry.head.sha: (entry.queue_base.sha, entry.queue_pulls) for entry in entries}
    assert found == {MERGE: (sha("base"), [1]), BEHIND: (MERGE, [2])}

    team.gate.upload(junit(a=None, b=None), MERGE)
    team.gate.upload(junit(a=None, b="clash"), BEHIND)
    assert team.shows(MERGE, "passed")
    assert team.shows(BEHIND, "blocked")
    team.forge.queue.pop()
    team.wait(POLL)
    assert entries.get().head.sha == MERGE


@on("gitlab")
def test_a_train_needs_both_its_own_verdict_and_the_merge_requests(team):
    team.report(team.propose(A))
    team.deliver(enqueue(team, MERGE, 1))
    assert not team.forge.may_merge()
    team.report(A, a="found late")
    team.gate.upload(junit(a=None, b=None), MERGE)
    assert team.forge.head_pipeline(1)["ours"] == {"ulpgate": "failed", "ulpgate/train": "success"}
    team.say("maintainer", "/ulpgate waive all meant")
    assert team.forge.may_merge()


@on("gitlab")
def test_runners_test_a_trains_commit(team_with_runners, runner):
    team, repo = team_with_runners, team_with_runners.gate.repo
    team.forge.tips["main"] = repo.git("rev-parse", "main")
    head = team.propose(repo.commit({"a": "1"}, "topic"))
    while lease := runner.claim():
        for side in ("base", "head")[not lease.spec.run_base :]:
            runner.report(lease, side, passed("m"))
        runner.end(lease)
    train = repo.git("commit-tree", f"{head}^{{tree}}", "-p", "main", "-p", head, "-m", "Merge")
    repo.git("update-ref", "refs/merge-requests/1/train", train)
    team.deliver(enqueue(team, train, 1))
    assert runner.run([failed("m")], base=[passed("m")]).head.sha == train
    assert not team.forge.may_merge()
