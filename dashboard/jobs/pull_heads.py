"""Works out a pull request's head where no webhook tells, from uploads that come in any order."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from dashboard.jobs import trials
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Pull
from dashboard.results.models import Run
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
    if is_newer:
        _move(pull, commit, committed)
    elif pull.project.repository:
        for present in pull.trials.filter(active=True):
            trials.replan(present)  # The repository knows better.
    elif is_rerun:
        pull.trials.filter(active=True).mark_stale()


def may_be_pushed_back_to(trial: Trial) -> str | None:
    """An earlier, blocked commit of the pull request whose CI has run again since head's did.

    With neither a webhook nor a repository, a force-push back to it looks just the same.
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


def _move(pull: Pull, head: Commit, committed: datetime | None) -> None:
    pull.head, pull.head_committed_at = head, committed
    pull.save(update_fields=["head", "head_committed_at", "updated_at"])
    trials.follow(pull)
