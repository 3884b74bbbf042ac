"""Works out which trial an upload counts in."""

from datetime import UTC, datetime

from django.db.models import Q

from dashboard.jobs import dependents, pull_heads, trials
from dashboard.jobs.models import Trial
from dashboard.jobs.upload_origin import Origin
from dashboard.projects import history
from dashboard.projects.models import USUAL_BRANCHES, Commit, Project


def for_commit(
    project: Project, origin: Origin, commit: Commit, base: Commit | None, was_dropped: bool
) -> Trial:
    """The trial for an upload that names no pull request.

    On a tracked branch it is the commit's own, against its parent. Otherwise it is any trial that
    the commit already has, such as a merge queue's, or else a new one against the default branch.
    """
    branch = origin.tracked_branch(project)
    if not branch:
        Trial.objects.filter(queue_base=commit, active=True).mark_stale()
        others = commit.trials.exclude(kind__in=[Trial.Kind.BISECT, Trial.Kind.BRANCH])
        if existing := others.order_by("pk").last():
            return existing
        trial = trials.open_for_commit(commit, project.default_branch, Trial.Kind.BRANCH)
        return _set_base(trial, base)

    is_parent_new = bool(commit.parent and not commit.parent.branch)
    if not project.repository:
        if not project.default_branch and branch in USUAL_BRANCHES:
            project.default_branch = branch
            project.save(update_fields=["default_branch"])
        if not was_dropped:
            _place(commit, branch)
    if is_parent_new:
        dependents.mark_for_new_parent(commit)
    trial = trials.open_for_commit(commit, branch)
    before = commit.parent
    if not before and commit.branch:
        before = history.up_to(commit).exclude(pk=commit.pk).first()
    return _set_base(trial, before)


def _place(commit: Commit, branch: str) -> None:
    """Add a commit to a branch known only from uploads, dropping what a force-push replaced."""
    dropped = history.drop_replaced(commit.parent, branch) if commit.parent else []
    dropped += history.drop_replaced(commit, branch)
    if dropped:
        affected = Q(base__in=dropped) | Q(merges__base__in=dropped)
        Trial.objects.filter(affected, active=True).mark_stale()
    history.place(commit.project, commit, branch)


def for_pull(
    project: Project, origin: Origin, commit: Commit, base: Commit | None, is_rerun: bool
) -> Trial:
    """The trial for a pull request's upload. A new one is inactive unless it is for the head."""
    assert origin.pr
    defaults = {"head": commit, "source_branch": origin.branch or ""}
    if base and base.branch not in ("", project.default_branch):
        defaults["target_branch"] = base.branch
    pull, _ = project.pulls.get_or_create(number=origin.pr, defaults=defaults)
    trial = pull.trials.filter(head=commit).order_by("active", "pk").last()
    is_first = trial is None
    if trial is None:
        trial = pull.trials.create(
            project=project,
            kind=Trial.Kind.PULL,
            head=commit,
            branch=pull.target_branch,
            active=False,
        )
    committed = datetime.fromtimestamp(origin.committed, UTC) if origin.committed else None
    trial.head = commit
    pull_heads.on_upload(trial, committed, is_first=is_first, is_rerun=is_rerun)
    if origin.merged and base and project.repository and trial.merged_with != base:
        Trial.objects.filter(pk=trial.pk).update(merged_with=base)
        trials.replan(trial)  # The repository says whether that commit is the target branch's.
    return _set_base(trial, base)


def _set_base(trial: Trial, named: Commit | None) -> Trial:
    """Use the base that an upload named. With a repository, the planner finds the merge base."""
    if not trial.project.repository:
        trials.move_base(trial, named or trial.base or _branch_point(trial.head))
    return trial


def _branch_point(head: Commit) -> Commit | None:
    """Guess a base: the first tracked ancestor, an earlier push's base, or the oldest ancestor."""
    found = None
    for found in history.ancestors(head):
        if found.branch:
            break
        if earlier := found.trials.exclude(base=None).order_by("pk").last():
            return earlier.base
    return found
