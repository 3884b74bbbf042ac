"""Puts jobs in their queues, and wakes the runners that listen there."""

from collections.abc import Collection
from datetime import timedelta

from celery import Celery
from django.db.models import Max, Min, Q
from django.utils import timezone

from dashboard.background import BackgroundStep, send, wake
from dashboard.jobs import runners
from dashboard.jobs.models import Job, Trial
from ulpgate.service.broker import celery_settings
from ulpgate.service.protocol import RUN_JOB

WAKE_AGAIN = timedelta(seconds=15)

_runners = Celery("runners", fixups=[], set_as_current=False)
_runners.conf.update(celery_settings("runners"))


def release(trial: Trial, passed: Collection[str]) -> None:
    """Queue the held jobs whose `after` suites are all among those that have passed."""
    if trial.needs_approval or not trial.policy:
        return
    for job in trial.jobs.filter(status=Job.Status.HELD):
        # A tracked branch runs everything, or a lasting failure would leave gaps in its trends.
        if not trial.is_change or set(trial.policy.suites[job.suite].after) <= set(passed):
            enqueue(job)
            trial.mark_stale()


def enqueue(job: Job, pause: timedelta | None = None) -> None:
    job.status, job.queued_at, job.woken_at = Job.Status.QUEUED, timezone.now(), None
    job.not_before, job.is_overdue = timezone.now() + pause if pause else None, False
    job.save()
    wake(BackgroundStep.DISPATCH)


def wake_runners() -> None:
    """Send a message for each new job, and repeat one for each quiet queue in case it was lost."""
    now = timezone.now()
    queued = Job.objects.ready().filter(queue__in=runners.live_queues())  # Nobody reads others.
    quiet = (
        queued.values("queue")
        .annotate(first=Min("pk"), last_woken=Max("woken_at"))
        .filter(Q(last_woken__lt=now - WAKE_AGAIN) | Q(last_woken__gt=now + WAKE_AGAIN))
    )
    due = {*queued.filter(woken_at=None).values_list("pk", "queue")}
    for pk, queue in sorted(due.union(quiet.values_list("first", "queue"))):
        if not send(_runners, RUN_JOB, pk, queue=queue):
            return
        queued.filter(pk=pk).update(woken_at=now)
