"""Infers a pull request's head from its uploads, when no webhook reports it.

Uploads arrive in any order, so the latest may be an old commit's slow or rerun CI. Taking that for
the head could replace a block with a pass.
"""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from dashboard.jobs import trials
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Pull
from dashboard.results.models import Run
from ulpgate.messages.verdict import State
from ulpgate.planning.git import Repository


def on_upload(trial: Trial, committed: datetime | None, *, is_first: bool, is_rerun: bool) -> None:
    """Make an upload's commit the head if it is newer, by ancestry or else by commit time.

    Where neither tells, it is taken as newer if this is its first upload (`is_first`), or in some
    cases if it repeats a suite that it has already sent (`is_rerun`).
    """
    pull, commit = trial.pull, trial.head
    if pull is None or pull.forge_time:
        return
    if commit == pull.head:
        pull.head_committed_at = committed or pull.head_committed_at
        pull.save(update_fields=["head_committed_at"])
        if is_first:
            trials.follow(pull)
        return

    is_newer = _is_newer(commit, committed, pull)
    if is_newer is None:
        is_newer = is_first or (is_rerun and _may_take_over(trial, pull))
    if is_newer:
        _set_head(pull, commit, committed)
    elif pull.project.repository:
        for active in pull.trials.filter(active=True):
            trials.replan(active)  # Planning checks the head against the repository.
    elif is_rerun:
        pull.trials.filter(active=True).mark_stale()  # See `may_be_pushed_back_to`.


def may_be_pushed_back_to(trial: Trial) -> str | None:
    """The SHA of an earlier, blocked commit whose CI has run again since head's did, if any.

    With no webhook or repository, a force-push back to it looks the same, so head must not pass.
    """
    pull = trial.pull
    if not (pull and trial.active) or pull.forge_time or trial.project.repository:
        return None
    blocked = pull.trials.filter(verdict__state=State.BLOCKED).exclude(head=trial.head)
    uploads = Run.objects.filter(commit__in=blocked.values("head")).exclude(written=None)
    same_shard = {key: OuterRef(key) for key in ("commit", "suite", "target", "part", "parts")}
    reruns = uploads.filter(Exists(uploads.filter(**same_shard, pk__lt=OuterRef("pk"))))
    heads_last = trial.head_runs().reverse().values("pk")[:1]
    return reruns.filter(pk__gt=heads_last).values_list("commit__sha", flat=True).last()


def correct(pull: Pull, repository: Repository) -> None:
    """Set the head from the repository: the pull request's ref, its branch, or a later upload."""
    pull.refresh_from_db()
    if pull.forge_time:
        return
    uploaded = set(pull.trials.values_list("head__sha", flat=True))
    tip = repository.tip(pull.source_branch) if pull.source_branch else None
    later = (sha for sha in uploaded - {pull.head.sha} if repository.contains(sha, pull.head.sha))
    real = repository.pull_head(pull.number) or (tip if tip in uploaded else next(later, None))
    if real and real != pull.head.sha:
        _set_head(pull, history.commit(pull.project, real), None)


def _is_newer(commit: Commit, committed: datetime | None, pull: Pull) -> bool | None:
    """Whether `commit` is newer than the head. None if neither ancestry nor commit times tell."""
    if commit in history.ancestors(pull.head):
        return False
    if pull.head in history.ancestors(commit):
        return True
    if committed and pull.head_committed_at and committed != pull.head_committed_at:
        return committed > pull.head_committed_at
    return None


def _may_take_over(trial: Trial, pull: Pull) -> bool:
    """Whether a rerun makes its commit the head, since people mostly rerun the real head's CI.

    That is a guess, so it may replace only a head that was seen earlier, or one that has passed.
    """
    can_be_replaced = Q(pk__lt=trial.pk) | Q(verdict__state=State.PASSED)
    return pull.trials.filter(can_be_replaced, head=pull.head).exists()


def _set_head(pull: Pull, head: Commit, committed: datetime | None) -> None:
    pull.head, pull.head_committed_at = head, committed
    pull.save(update_fields=["head", "head_committed_at", "updated_at"])
    trials.follow(pull)
