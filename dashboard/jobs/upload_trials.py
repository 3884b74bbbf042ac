"""Works out which trial an upload counts in, and which other verdicts it makes stale."""

from datetime import UTC, datetime

from django.db.models import Exists, OuterRef, Q

from dashboard.jobs import pull_heads, trials
from dashboard.jobs.models import Trial
from dashboard.jobs.upload_origin import Origin
from dashboard.projects import history
from dashboard.projects.models import USUAL_BRANCHES, Commit, Project
from dashboard.results.models import Run

MAX_STAND_IN_DISTANCE = 100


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
    _mark_dependents_stale(commit, origin, is_parent_new)
    trial = trials.open_for_commit(commit, branch)
    before = history.up_to(commit).exclude(pk=commit.pk).first() if commit.branch else None
    return _set_base(trial, commit.parent or before)


def _mark_dependents_stale(commit: Commit, origin: Origin, is_parent_new: bool) -> None:
    """Mark as stale the changes whose baseline may include this tracked commit's results.

    Those were merged with it or queued on it, or have a base for which it may stand in: a later
    commit, or one not yet on the branch. A change with an earlier base that lacks this suite is
    stale too, since later results can excuse its failures. See `gate.baseline.of_history`.
    """
    Trial.objects.filter(merged_with=commit).mark_stale()
    Trial.objects.filter(merges__base=commit).mark_stale()
    Trial.objects.filter(queue_base=commit, active=True).mark_stale()
    if commit.position is None:
        return
    first = commit.position - 1 if is_parent_new else commit.position + 1
    last = commit.position + MAX_STAND_IN_DISTANCE
    may_stand_in = Q(base__position__range=(first, last)) | Q(base__position=None)
    may_stand_in |= Q(merged_with__position__range=(commit.position + 1, last))
    of_base = Run.objects.filter(
        commit=OuterRef("base"), suite__name=origin.suite, target=origin.target, trusted=True
    )
    has_unmeasured_base = Q(~Exists(of_base), base__position__lt=commit.position)
    changes = Trial.objects.filter(
        project=commit.project_id, active=True, kind__in=[Trial.Kind.PULL, Trial.Kind.BRANCH]
    )
    changes.filter(may_stand_in | has_unmeasured_base).mark_stale()


def _place(commit: Commit, branch: str) -> None:
    """Add a commit to a branch known only from uploads, dropping what a force-push replaced."""
    dropped = history.drop_replaced(commit.parent, branch) if commit.parent else []
    dropped += history.drop_replaced(commit, branch)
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
