"""Opens the trial of one bisection step. The caller holds the project's lock."""

from dashboard.jobs import dispatch
from dashboard.jobs.models import Job, Trial
from dashboard.projects.mirror import mirror
from dashboard.projects.models import Commit
from dashboard.results.series import SeriesKey
from ulpgate.errors import InputError
from ulpgate.messages.base import digest
from ulpgate.planning import plans
from ulpgate.planning.triggers import Occasion


def start(key: SeriesKey, case: str, base: Commit, head: Commit, policy: Commit) -> Trial:
    """Run one case on two commits, on the series' hardware, as `policy` was run."""
    repository, occasion = mirror(head.project), Occasion("nightly")
    backfilled = policy.trials.filter(is_backfill=True).exclude(plan=None).first()
    policy_sha = backfilled.plan.policy_sha if backfilled and backfilled.plan else policy.sha
    plan = plans.plan(repository, head.sha, base.sha, policy_sha, occasion, head.project.own_policy)
    work = {(each.suite, each.target): each for each in plan.work}.get((key.suite, key.target))
    if not (plan.policy and work) or work.is_upload:
        raise InputError(f"{policy.short} does not run {key.suite} on {key.target}")

    # Inactive, so that its verdict triggers no rerun, diagnosis or post.
    trial = head.project.trials.create(
        kind=Trial.Kind.BISECT, head=head, base=base, branch=head.branch, active=False
    )
    # A recipe of its own keeps these runs of one case from being reused for the whole suite.
    work = work.model_copy(update={"recipe": digest([work.recipe, trial.pk])})
    trial.plan = plan.model_copy(update={"work": (work,), "problem": None, "deferred": ()})
    trial.save(update_fields=["plan"])
    job = Job(
        trial=trial,
        suite=work.suite,
        target=work.target,
        recipe=work.recipe,
        only=[case],
        queue=plan.policy.targets[work.target].queue or work.target,
        hardware_key=key.hardware_key or "",
        priority=Job.Priority.BACKGROUND,
    )
    dispatch.enqueue(job)
    return trial
