"""Works out a pull request's head where no webhook tells, from uploads that come in any order."""

from datetime import datetime

from django.db.models import Q

from dashboard.jobs import trials
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Pull
from ulpgate.messages.verdict import State
from ulpgate.planning.git import Repository


def hear_upload(
    trial: Trial, committed: datetime | None, *, is_first: bool, is_rerun: bool
) -> None:
    """`is_first`: the pull request has not had this commit. `is_rerun`: it has had this suite."""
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
    elif is_rerun and not pull.project.repository:
        is_newer = is_newer or _may_be_pushed_back_to(trial, pull)
    if is_newer:
        _move(pull, commit, committed)
    elif pull.project.repository:
        for present in pull.trials.filter(active=True):
            trials.replan(present)  # The repository knows better.


def correct(pull: Pull, repository: Repository) -> None:
    """By the forge's ref for it, else by its branch, else by which upload descends from which."""
    pull.refresh_from_db()
    if pull.forge_time:
        return
    uploaded = set(pull.trials.values_list("head__sha", flat=True))
    tip = repository.tip(pull.source_branch) if pull.source_branch else None
    later = (sha for sha in uploaded - {pull.head.sha} if repository.contains(sha, pull.head.sha))
    real = repository.pull_head(pull.number) or (tip if tip in uploaded else next(later, None))
    if real and real != pull.head.sha:
        _move(pull, history.commit(pull.project, real), None)


def _is_newer(commit: Commit, committed: datetime | None, pull: Pull) -> bool | None:
    """None if nothing tells."""
    if commit in history.ancestors(pull.head):
        return False
    if pull.head in history.ancestors(commit):
        return True
    if committed and pull.head_committed_at and committed != pull.head_committed_at:
        return committed > pull.head_committed_at
    return None


def _may_take_over(trial: Trial, pull: Pull) -> bool:
    """People rerun the CI of the real head. Still, a guess must not replace a hold with a pass."""
    gives_way = Q(pk__lt=trial.pk) | Q(verdict__state=State.PASSED)  # Seen earlier, or passed.
    return pull.trials.filter(gives_way, head=pull.head).exists()


def _may_be_pushed_back_to(trial: Trial, pull: Pull) -> bool:
    """A force-push back to a blocked commit looks like a rerun of its old CI. In doubt, it blocks.

    If it was only a rerun, the next upload for the later commit makes that the head again.
    """
    is_blocked = pull.trials.filter(pk=trial.pk, verdict__state=State.BLOCKED).exists()
    return is_blocked and pull.trials.filter(head=pull.head, verdict__state=State.PASSED).exists()


def _move(pull: Pull, head: Commit, committed: datetime | None) -> None:
    pull.head, pull.head_committed_at = head, committed
    pull.save(update_fields=["head", "head_committed_at", "updated_at"])
    trials.follow(pull)
