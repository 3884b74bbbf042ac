"""Leases each job to one runner at a time, for as long as its heartbeats arrive."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.jobs import dispatch, specs
from dashboard.jobs.models import MAX_PAUSE, Job, Runner, Trial
from dashboard.projects import tokens
from dashboard.results.models import Run
from ulpgate.errors import UlpgateError
from ulpgate.messages.results import Fingerprint
from ulpgate.service.protocol import Hello, JobEnding, Lease

MAX_TRIES = 3


class LostLeaseError(UlpgateError):
    """The job was cancelled, has ended, or has gone to another runner."""


def claim(runner: Runner, hello: Hello) -> Lease | None:
    """Lease the most urgent job in the runner's queues. So the broker needs no priorities."""
    hardware = Fingerprint(hardware=hello.hardware).hardware_key
    waiting = Job.objects.ready().filter(queue__in=hello.queues, hardware_key__in=["", hardware])
    while candidate := waiting.order_by("priority", "trial", "pk").first():
        with _locked(candidate) as job:
            if job.status != Job.Status.QUEUED:
                continue
            if not (hello.sandbox or job.trial.may_run_unconfined):
                waiting = waiting.exclude(trial=job.trial_id)
                continue
            if (job.ran_on, job.harness) != (hardware, hello.harness):
                job.completions = 0  # Its earlier runs cannot confirm what this one finds.
            job.ran_on, job.harness, job.is_overdue = hardware, hello.harness, False
            if specs.has_reusable_results(job):
                job.status, job.finished_at = Job.Status.DONE, timezone.now()
                job.save()
                job.trial.mark_stale()
                continue
            spec = specs.for_job(job)
            secret = tokens.new_secret("job")
            job.status, job.runner, job.digest = Job.Status.RUNNING, runner, tokens.digest(secret)
            job.claims, job.runs_base, job.note = job.claims + 1, spec.run_base, ""
            job.started_at, job.lease_until = timezone.now(), _lease_end()
            job.save()
            job.trial.mark_stale()
            return Lease(job=job.pk, token=secret, seconds=settings.LEASE_SECONDS, spec=spec)
    return None


def find(job_id: int, secret: str) -> Job | None:
    job = Job.objects.select_related("trial__project", "runner").filter(pk=job_id).first()
    return job if job and hmac.compare_digest(job.digest, tokens.digest(secret)) else None


@contextmanager
def held(presented: Job) -> Iterator[Job]:
    """Lock the job and renew its lease. Raises LostLeaseError if the runner no longer has it."""
    with _locked(presented) as job:
        if job.digest != presented.digest:
            raise LostLeaseError("this job is no longer yours")
        if job.status == Job.Status.QUEUED:
            # The lease expired, as when the site was down, but no other runner has taken over.
            job.status, job.failures = Job.Status.RUNNING, max(0, job.failures - 1)
            job.trial.mark_stale()
        job.lease_until = _lease_end()
        yield job
        job.save()


def end(presented: Job, ending: JobEnding) -> None:
    with held(presented) as job:
        job.digest = ""
        if ending.how == "done":
            job.status, job.note, job.finished_at = Job.Status.DONE, "", timezone.now()
            job.completions += 1
            _mark_whole(job)
        elif ending.how == "released":
            dispatch.enqueue(job)
        else:
            # Exponential backoff: an immediate retry would meet the same outage.
            pause = timedelta(seconds=settings.LEASE_SECONDS * 4**job.failures / 2)
            _fail(job, ending.error, min(pause, MAX_PAUSE / 2))
        job.trial.mark_stale()


def expire() -> None:
    """Requeue the jobs whose leases have expired, and mark those still queued at the deadline."""
    now = timezone.now()
    lapsed = Q(lease_until__lt=now) | Q(lease_until__gt=_lease_end() + MAX_PAUSE)  # Clock skew.
    for late in Job.objects.filter(lapsed, status=Job.Status.RUNNING):
        with _locked(late) as job:
            if job.status == Job.Status.RUNNING and job.lease_until == late.lease_until:
                _fail(job, "its runner went silent" + (f" while {job.note}" if job.note else ""))
                job.trial.mark_stale()

    queued = Job.objects.filter(status=Job.Status.QUEUED, is_overdue=False)
    for waiting in queued.select_related("trial"):
        if waiting.queued_at and waiting.queued_at + waiting.trial.time_limit < now:
            with _locked(waiting) as job:
                if job.status == Job.Status.QUEUED:
                    _overdue(job)
                    job.trial.mark_stale()


@contextmanager
def _locked(stale: Job) -> Iterator[Job]:
    with transaction.atomic():
        stale.trial.project.lock()
        yield Job.objects.select_related("trial__project", "trial__head").get(pk=stale.pk)


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def _fail(job: Job, why: str, pause: timedelta | None = None) -> None:
    job.failures, job.note = job.failures + 1, why
    if job.failures < MAX_TRIES:
        dispatch.enqueue(job, pause)
    else:
        _give_up(job, f"gave up after {MAX_TRIES} tries: {why}")


def _overdue(job: Job) -> None:
    """Stop waiting for a job. If a verdict needs it, it stays queued for a late runner."""
    runner = "runner with a sandbox" if job.trial.needs_sandbox else "runner"
    why = f"no {runner} took it from the queue “{job.queue}” in time"
    is_background = job.trial.kind in (Trial.Kind.BISECT, Trial.Kind.NIGHTLY)
    if is_background or job.purpose != Job.Purpose.TEST:
        _give_up(job, why)
    else:
        job.is_overdue, job.note = True, why
        job.save()


def _give_up(job: Job, why: str) -> None:
    job.status, job.note, job.digest = Job.Status.GAVE_UP, why, ""
    job.finished_at = timezone.now()
    job.save()


def _mark_whole(job: Job) -> None:
    """Record whether this job's runs are complete, so that they can be reused as a base."""
    if job.only is not None:
        return
    sides = filter(None, [job.trial.head_id, job.trial.base_id])
    runs = Run.objects.filter(commit__in=list(sides), key=f"{job.run_key}attempt 1")
    runs.exclude(pk__in=runs.with_gaps()).update(whole=True)
