"""Starts the work that follows a verdict: held suites, second runs, and locating failures."""

from collections.abc import Sequence

from django.db.models import Max

from dashboard.jobs import dispatch
from dashboard.jobs.models import Job, Trial
from ulpgate.judge.advice import RUN_BASE_AGAIN
from ulpgate.judge.suite import SuiteResults
from ulpgate.judge.to_locate import to_locate
from ulpgate.judge.verdicts import RUNS_OF_A_JOB, second_runs
from ulpgate.messages.verdict import Progress, State, Verdict


def start(trial: Trial, verdict: Verdict, suites: Sequence[SuiteResults]) -> None:
    unfinished = {s.suite for s in verdict.suites if s.progress is Progress.WAITING}
    not_passed = {s.suite for s in verdict.suites if s.state is not State.PASSED}
    held = trial.held_suites()
    if not trial.plan_due or trial.plan_tries:  # A plan that is on its way releases its own.
        dispatch.release(trial, {s.suite for s in verdict.suites} - unfinished - not_passed - held)
    if trial.is_change:
        _run_again(trial, verdict, suites)
    if not unfinished and trial.is_change:
        _locate(trial, verdict)
    elif not unfinished and trial.kind == Trial.Kind.COMMIT:
        _mark_next_commit_stale(trial)


def _run_again(trial: Trial, verdict: Verdict, suites: Sequence[SuiteResults]) -> None:
    """Queue a second run, on the same hardware, to confirm a slowdown or a failure of base."""
    done = trial.jobs.filter(purpose=Job.Purpose.TEST, status=Job.Status.DONE)
    recipes = [work.recipe for work in trial.plan.work] if trial.plan else []
    done = done.filter(completions__lt=RUNS_OF_A_JOB, recipe__in=recipes)
    with_base = {(f.suite, f.target) for f in verdict.findings if f.advice == RUN_BASE_AGAIN}
    for suite, target in second_runs(verdict.findings, suites):
        for job in done.filter(suite=suite, target=target):
            job.hardware_key, job.failures = job.ran_on, 0
            job.runs_base = (suite, target) in with_base
            dispatch.enqueue(job)
            trial.mark_stale()


def _mark_next_commit_stale(trial: Trial) -> None:
    """The next commit may have been judged before these results came, against an older commit."""
    head = trial.head
    later = Trial.objects.filter(kind=Trial.Kind.COMMIT, project=trial.project_id)
    later = later.filter(head__branch=trial.branch, head__position__gt=head.position or 0)
    arrivals = (
        head.runs.aggregate(last=Max("created_at"))["last"],
        trial.jobs.aggregate(last=Max("finished_at"))["last"],
    )
    successor = later.order_by("head__position").values("pk")[:1]
    if last := max(filter(None, arrivals), default=None):
        Trial.objects.filter(pk__in=successor, verdict__judged_at__lt=last).mark_stale()


def _locate(trial: Trial, verdict: Verdict) -> None:
    for (suite, target), names in to_locate(verdict).items():
        jobs = trial.jobs.filter(suite=suite, target=target, purpose=Job.Purpose.TEST)
        tested = jobs.filter(status=Job.Status.DONE).order_by("finished_at").last()
        if tested is None:
            continue
        job, is_new = trial.jobs.get_or_create(
            suite=suite,
            target=target,
            recipe=tested.recipe,
            purpose=Job.Purpose.LOCATE,
            defaults={
                "only": names,
                "queue": tested.queue,
                "priority": Job.Priority.LOCATE,
            },
        )
        if is_new:
            dispatch.enqueue(job)
