"""Opens, retires and reruns trials. Every caller holds the project's lock."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.jobs.models import Job, Trial, TrialQuerySet
from dashboard.projects.models import Commit, Project, Pull
from ulpgate.errors import InputError


def follow(pull: Pull) -> None:
    """Bring a pull request's trials in line with its head, target branch, labels and status."""
    identity = {"head": pull.head, "branch": pull.target_branch}
    active = pull.trials.filter(active=True)
    for trial in active.exclude(**identity) if pull.is_open else active:
        retire(trial)
    if not pull.is_open:
        return
    defaults: dict[str, object] = {"project": pull.project, "kind": Trial.Kind.PULL}
    if not pull.project.repository:  # Only an upload names a base, and retargeting brings none.
        earlier = pull.trials.filter(head=pull.head, base__branch__in=["", pull.target_branch])
        defaults["base_id"] = earlier.values_list("base", flat=True).last()
    _activate(pull.trials.get_or_create(**identity, defaults=defaults)[0])


def open_for_commit(head: Commit, branch: str, kind: Trial.Kind = Trial.Kind.COMMIT) -> Trial:
    """For a commit of a tracked branch, or for a merge queue's."""
    trial, is_new = head.trials.get_or_create(project=head.project, kind=kind, branch=branch)
    if is_new or not trial.active:
        _activate(trial)
    return trial


def move_base(trial: Trial, base: Commit | None) -> None:
    """Give a trial a new base, and mark its verdict stale."""
    stored = Trial.objects.filter(pk=trial.pk)
    if stored.exclude(base=base).update(base=base):
        trial.mark_stale()
    trial.base = base


def retire(trial: Trial) -> None:
    cancel(trial.jobs.all())
    Trial.objects.filter(pk=trial.pk).update(active=False, plan_due=None, unread_push_at=None)
    trial.mark_stale()


def cancel(jobs: QuerySet[Job]) -> None:
    """A runner learns of it from its next heartbeat."""
    jobs.filter(status__in=Job.UNFINISHED).update(status=Job.Status.CANCELLED, digest="", note="")


def hold(jobs: QuerySet[Job]) -> None:
    """Reset these jobs, so that they run again from their first try once they are released."""
    jobs.update(
        status=Job.Status.HELD, failures=0, completions=0, hardware_key="", note="", digest=""
    )


def replan(trial: Trial) -> None:
    replan_all(trial.project, Trial.objects.filter(pk=trial.pk))
    if trial.project.repository and trial.kind == Trial.Kind.COMMIT:
        waiting_for(trial.project, trial.branch).update(unread_push_at=timezone.now())


def replan_all(project: Project, which: TrialQuerySet) -> None:
    which.mark_stale()
    if project.repository:
        which.update(plan_due=timezone.now(), plan_tries=0, unread_push_at=None)
        wake(BackgroundStep.PLAN)


def waiting_for(project: Project, branch: str) -> TrialQuerySet:
    """The open pull requests and the merge queue's commits that would enter a branch."""
    # A pull request that is known only from uploads names no branch, and is for the default one.
    into = [branch, ""] if branch == project.default_branch else [branch]
    kinds = [Trial.Kind.PULL, Trial.Kind.QUEUE]
    return Trial.objects.filter(project=project, active=True, kind__in=kinds, branch__in=into)


def rerun(trial: Trial, suite: str | None = None) -> None:
    """Run finished jobs again. What they gave before is kept, and still counts."""
    if not trial.active:
        raise InputError("this commit is no longer the head of an open pull request")
    jobs = trial.jobs.filter(purpose=Job.Purpose.TEST)
    if suite and not (jobs := jobs.filter(suite=suite)).exists():
        raise InputError(f"no suite called {suite!r} runs on ulpgate's runners for this commit")
    is_stuck = Q(status=Job.Status.QUEUED) & (Q(is_overdue=True) | ~Q(hardware_key=""))
    hold(jobs.filter(Q(status__in=[Job.Status.DONE, Job.Status.GAVE_UP]) | is_stuck))
    Trial.objects.filter(pk=trial.pk).update(started_at=timezone.now())
    replan(trial)


def approve(pull: Pull, sha: str) -> None:
    """Let a fork's code run, as it is at exactly this commit."""
    if sha.lower() != pull.head.sha:
        raise InputError(f"to approve the present head, give its whole SHA: {pull.head.sha}")
    pull.approved_sha = pull.head.sha
    pull.save(update_fields=["approved_sha"])
    pull.trials.filter(head=pull.head).update(started_at=timezone.now())
    follow(pull)


def _activate(trial: Trial) -> None:
    if not trial.active:
        trial.active, trial.started_at = True, timezone.now()
        trial.save(update_fields=["active", "started_at"])
    replan(trial)
