"""What a runner is told when it claims a job."""

from dashboard.jobs.models import Job, Trial
from dashboard.results.branch import BranchReader
from dashboard.results.models import Result, Run, RunQuerySet
from dashboard.results.series import SeriesKey
from ulpgate.judge.baseline import can_be_reused
from ulpgate.messages.results import Cause
from ulpgate.planning.plans import Work
from ulpgate.service.protocol import JobSpec


def for_job(job: Job) -> JobSpec:
    trial = job.trial
    assert trial.plan
    own = (each for each in trial.plan.work if (each.suite, each.target) == (job.suite, job.target))
    work = next(own, Work(suite=job.suite, target=job.target, recipe=job.recipe))
    spec = JobSpec.for_work(trial.project.repository, trial.plan, work)

    branch = BranchReader.up_to(SeriesKey(job.suite, job.target, job.ran_on), trial.base)
    flaky = branch.flaky_and_repeated()[0] if branch else set()
    is_paired = spec.settings.traits.is_paired or job.purpose == Job.Purpose.LOCATE
    # When a failure is retried, base runs again too, since its result may be as unreliable.
    is_retry = job.finished_at and _failures(_runs(job, trial.head_id))
    is_asked_for = job.completions and job.runs_base
    needs_base = is_paired or is_retry or is_asked_for or not _can_reuse(job, trial.base_id)
    return spec.model_copy(
        update={
            "purpose": job.purpose,
            "only": None if job.only is None else tuple(job.only),
            "run_base": bool(trial.is_change and trial.base and needs_base),
            "is_base_merged": bool(trial.base and trial.base.branch),
            "retry": tuple(sorted({name for name, _ in flaky})),
            "request": f"{trial.pk} {trial.started_at.isoformat()} {job.completions}",
        }
    )


def has_reusable_results(job: Job) -> bool:
    """Whether the job can be skipped: head already ran this way, as a base or in another trial."""
    trial = job.trial
    is_first_time = job.purpose == Job.Purpose.TEST and not job.finished_at and not job.claims
    if not is_first_time or trial.kind == Trial.Kind.NIGHTLY:
        return False
    if not trial.is_change:
        return _runs(job, trial.head_id).filter(whole=True, trusted=True).exists()
    return _can_reuse(job, trial.base_id) and _can_reuse(job, trial.head_id)


def _can_reuse(job: Job, commit: int | None) -> bool:
    runs = _runs(job, commit)
    whole = runs.filter(whole=True)
    if runs.filter(pk__gt=whole.order_by("-pk").values("pk")[:1]).with_gaps().exists():
        return False  # Only a later run clears an outage, or a build that failed by accident.
    return can_be_reused(_failures(whole), whole.count())


def _runs(job: Job, commit: int | None) -> RunQuerySet:
    runs = Run.objects.filter(commit=commit or 0)
    return runs.measured_alike(job.suite, job.target, job.recipe, job.ran_on, job.harness)


def _failures(runs: RunQuerySet) -> list[Cause]:
    failed = Result.objects.filter(run__in=runs, signature__isnull=False)
    return [cause or Cause() for cause in failed.values_list("cause", flat=True)]
