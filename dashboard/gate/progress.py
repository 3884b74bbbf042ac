"""The status to show for a plan or a job: done, waiting (and for what), or given up."""

from collections.abc import Mapping

from dashboard.jobs import runners
from dashboard.jobs.models import Job, Trial
from ulpgate.judge import advice
from ulpgate.judge.suite import Status
from ulpgate.messages.verdict import Progress
from ulpgate.wording import listing

PLAN_TRIES = 4


def mark_outdated_waits() -> None:
    """Have a trial judged again if a runner has come or gone since it said why it waits."""
    live_queues = runners.live_queues()
    queued = Job.objects.filter(
        status=Job.Status.QUEUED,
        purpose=Job.Purpose.TEST,
        priority__lt=Job.Priority.BACKGROUND,
        trial__verdict__isnull=False,
    )
    for job in queued.select_related("trial__verdict", "trial__pull").defer("trial__plan"):
        note = of_job(job.trial, job, live_queues).note
        for suite in job.trial.verdict.summary.suites:
            is_own = (suite.suite, suite.target) == (job.suite, job.target)
            if is_own and suite.progress is Progress.WAITING and suite.note != note:
                job.trial.mark_stale()


def of_plan(trial: Trial) -> Status:
    if trial.plan_tries >= PLAN_TRIES:
        return Status(Progress.GAVE_UP, trial.plan_error, advice.REPOSITORY)
    if not trial.active:
        return Status(Progress.GAVE_UP, "cancelled")
    if trial.plan_error:
        return Status(Progress.WAITING, trial.plan_error, advice.REPOSITORY)
    return Status(Progress.WAITING, "reading it")


def of_job(trial: Trial, job: Job | None, live_queues: Mapping[str, bool]) -> Status:
    match job and job.status:
        case Job.Status.DONE:
            return Status()
        case Job.Status.GAVE_UP if job:
            return Status(Progress.GAVE_UP, job.note, advice.RUN_AGAIN)
        case Job.Status.RUNNING:
            return Status(Progress.WAITING, "running")
        case Job.Status.QUEUED if job and job.is_overdue:
            start = advice.START_SANDBOX if trial.needs_sandbox else advice.START_RUNNER
            return Status(Progress.GAVE_UP, job.note, start)
        case Job.Status.QUEUED if job and not live_queues.get(job.queue) and trial.needs_sandbox:
            note = f"a fork needs a sandbox, and no runner on the queue “{job.queue}” has one"
            return Status(Progress.WAITING, note, advice.START_SANDBOX)
        case Job.Status.QUEUED if job and job.queue not in live_queues:
            note = f"no runner is listening to the queue “{job.queue}”"
            return Status(Progress.WAITING, note, advice.START_RUNNER)
        case Job.Status.QUEUED if job and job.hardware_key:
            note = "queued for a second run on the same hardware"
            return Status(Progress.WAITING, note, advice.ANY_RUNNER)
        case Job.Status.QUEUED:
            return Status(Progress.WAITING, "queued")
        case Job.Status.HELD if trial.needs_approval:
            note = f"a maintainer must approve {trial.head.short}, from a fork"
            return Status(Progress.WAITING, note, advice.APPROVE)
        case Job.Status.HELD if job and trial.policy:
            after = trial.policy.suites[job.suite].after
            note = f"runs only after a pass of {listing(after)}" if after else "queued"
            return Status(Progress.WAITING, note)
    # Its own signature, so that no waiver of an earlier outage or commit covers a cancellation.
    note, signature = "cancelled before it finished", f"cancelled at {trial.head.sha}"
    return Status(Progress.GAVE_UP, note, advice.RUN_AGAIN, signature)
