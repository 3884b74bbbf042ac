"""Reads the repository for each trial that is due, and records the jobs that it requires."""

import logging
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from dashboard.jobs import dependents, dispatch, merge_queue, outdated_plans, pull_heads, trials
from dashboard.jobs.models import MAX_PAUSE, Job, Trial
from dashboard.projects import history, mirror
from dashboard.projects.models import Project
from dashboard.turns import GO_ON, LATER, Turns
from ulpgate.errors import UlpgateError
from ulpgate.planning import plans
from ulpgate.planning.git import GitError, Repository
from ulpgate.planning.plans import Plan, Work
from ulpgate.planning.triggers import Occasion

log = logging.getLogger(__name__)

MAX_TRIES = 30
BATCH = 20
_PRIORITIES = {
    Trial.Kind.PULL: Job.Priority.CHANGE,
    Trial.Kind.QUEUE: Job.Priority.CHANGE,
    Trial.Kind.BRANCH: Job.Priority.CHANGE,
    Trial.Kind.COMMIT: Job.Priority.COMMIT,
}


def turns(authorization: Callable[[Project], str] = lambda _: "") -> Turns:
    """`authorization` gives the HTTP header's value with which a private repository is fetched."""
    return Turns("planning", _waiting, partial(_take_turn, authorization))


def due() -> QuerySet[Trial]:
    now = timezone.now()
    is_due = Q(plan_due__lte=now) | Q(plan_due__gt=now + 2 * MAX_PAUSE)  # Or clock skew.
    return Trial.objects.filter(is_due, plan_tries__lt=MAX_TRIES)


def _waiting() -> set[int]:
    found = (due(), outdated_plans.unchecked())
    return {pk for each in found for pk in each.values_list("project", flat=True)}


def _take_turn(authorization: Callable[[Project], str], project: Project) -> float:
    """Plan a batch. A push comes before those that are planned again, and a backfill comes last."""
    own = due().filter(project=project)
    in_order = own.alias(is_old=Q(plan__isnull=False)).order_by("is_backfill", "is_old", "pk")
    waiting = sorted(in_order.select_related("head", "pull")[:BATCH], key=lambda each: each.pk)
    pushes = outdated_plans.unread(project)
    try:
        repository = mirror.fetch(project, authorization(project)).remembering()
    except UlpgateError as error:
        log.warning("could not fetch %s: %s", project, error)
        _retry_later(own.defer("plan"), str(error))
        return LATER
    outdated_plans.check(project, pushes, repository)
    for trial in waiting:
        trial.project = project
        try:
            _record(trial, repository, _require_failed_work(trial, _read(trial, repository)))
        except GitError as error:
            _retry_later([trial], str(error))
        except Exception as error:  # One trial's fault must not hold up the others.
            log.exception("could not plan trial %d", trial.pk)
            _retry_later([trial], f"{type(error).__name__}: {error}")
    is_push_missing = not waiting and outdated_plans.unchecked().filter(pushes).exists()
    return LATER if is_push_missing else GO_ON


def _read(trial: Trial, repository: Repository) -> Plan:
    head, branch = trial.head.sha, trial.branch or trial.project.default_branch
    if not repository.resolve(head):
        raise GitError(f"the repository has no commit {head[:12]}")
    tip = repository.tip(branch)
    if tip is None:
        raise GitError(f"the repository has no branch {branch!r}")

    if trial.is_change:
        pull = trial.pull
        is_only_uploaded = trial.kind == Trial.Kind.BRANCH and not trial.is_try
        occasion = Occasion("branch" if is_only_uploaded else "pull")
        if pull:
            occasion = Occasion("pull", pull.draft, pull.labels)
        # Once head is merged its merge base is head itself, which would excuse every failure.
        base = repository.merge_base(head, tip)
        if base == head and trial.plan and trial.plan.base:
            base = trial.plan.base.sha
        elif base == head and trial.is_try:
            base = repository.first_parents(head, 1)[0].parent
        plan = plans.plan(repository, head, base, tip, occasion, trial.project.own_policy)
        return _with_default_sandbox(plan, trial, repository)

    if repository.merge_base(head, tip) != head:
        raise GitError(f"commit {head[:12]} is not on the branch {branch!r}")
    parent = repository.first_parents(head, 1)[0].parent
    is_nightly = trial.kind == Trial.Kind.NIGHTLY
    occasion = Occasion(
        "nightly" if is_nightly else "commit", night=trial.night, only_suites=trial.only_suites
    )
    policy_sha = tip if trial.is_backfill else head
    return plans.plan(repository, head, parent, policy_sha, occasion, trial.project.own_policy)


def _with_default_sandbox(plan: Plan, trial: Trial, repository: Repository) -> Plan:
    """A fork chooses its target branch, so the default branch's `sandbox_forks` holds for all."""
    default = trial.project.default_branch
    tip = repository.tip(default) if trial.branch not in ("", default) else None
    policy = plans.last_usable(repository, tip) if tip else None
    return (
        plan.model_copy(update={"sandbox_forks": True}) if policy and policy.sandbox_forks else plan
    )


def _require_failed_work(trial: Trial, plan: Plan) -> Plan:
    """Keep a suite required, though its label is gone, if it failed and its recipe has changed.

    Results of the old recipe are not judged, so the failure would otherwise be forgotten.
    """
    failed = trial.head_runs().from_runners().filter(results__signature__isnull=False)

    def kept(work: Work) -> Work:
        earlier = failed.filter(suite__name=work.suite, target=work.target)
        is_left_out = work.not_required and not work.is_upload
        if is_left_out and earlier.exclude(recipe=work.recipe).exists():
            return work.model_copy(update={"not_required": ""})
        return work

    return plan.model_copy(update={"work": tuple(map(kept, plan.work))})


@transaction.atomic
def _record(trial: Trial, repository: Repository, plan: Plan) -> None:
    project = trial.project
    project.lock()
    for branch in dict.fromkeys([project.default_branch, trial.branch]):
        if branch and project.tracks(branch):
            history.import_branch(project, repository, branch)
    history.describe(trial.head, repository)
    if (pull := trial.pull) and pull.forge_time is None:
        # No webhook has said whether it is from a fork. Assume so if no branch here has head.
        pull.from_fork = not repository.is_on_a_branch(trial.head.sha)
        pull.save(update_fields=["from_fork"])
        pull_heads.correct(pull, repository)
    old_base, is_first_plan = trial.base_id, trial.plan is None
    trial.plan, trial.base = plan, history.commit(project, plan.base.sha) if plan.base else None

    unchanged = Trial.objects.filter(pk=trial.pk, plan_due=trial.plan_due)
    if not unchanged.update(plan=plan, plan_due=None, plan_error=""):
        return  # It was retired, or asked for again, while the repository was being read.
    trials.move_base(trial, trial.base)
    if trial.is_change and old_base and old_base != trial.base_id:
        # The finished jobs compared head with the old base, so they must run again.
        trials.hold(trial.jobs.filter(purpose=Job.Purpose.TEST))
    needed = [work for work in plan.work if not (work.is_upload or work.not_required)]
    for work in needed:
        _require_job(trial, plan, work)
    wanted = {(work.suite, work.target, work.recipe) for work in needed}
    unwanted = [j.pk for j in trial.jobs.all() if (j.suite, j.target, j.recipe) not in wanted]
    trials.cancel(trial.jobs.filter(pk__in=unwanted))
    dispatch.release(trial, passed=())
    trial.mark_stale()
    if trial.kind == Trial.Kind.COMMIT:
        if is_first_plan:
            dependents.mark_for_placed(trial.head)
        merge_queue.adopt(trial.head, trial.branch)
        outdated_plans.replan(project, trial.branch, repository)
    elif trial.kind == Trial.Kind.QUEUE and plan.base:
        _note_queued_pulls(trial, repository.commits_between(plan.base.sha, plan.head.sha))
    elif trial.pull and trial.pull.source_branch and not trial.pull.from_fork:
        outdated_plans.replan(project, trial.pull.source_branch, repository)


def _require_job(trial: Trial, plan: Plan, work: Work) -> None:
    assert plan.policy
    priority = _PRIORITIES.get(Trial.Kind(trial.kind), Job.Priority.BACKGROUND)
    job, _ = trial.jobs.get_or_create(
        suite=work.suite,
        target=work.target,
        recipe=work.recipe,
        purpose=Job.Purpose.TEST,
        defaults={
            "queue": plan.policy.targets[work.target].queue or work.target,
            "priority": Job.Priority.BACKGROUND if trial.is_backfill else priority,
        },
    )
    if job.status == Job.Status.CANCELLED:
        job.status = Job.Status.HELD
        job.save(update_fields=["status"])


def _note_queued_pulls(trial: Trial, commits: list[str]) -> None:
    """Record the pull requests whose heads are in a queue's commit, as they are unless squashed."""
    inside = trial.project.pulls.filter(head__sha__in=commits, target_branch=trial.branch)
    numbers = {*trial.queue_pulls, *inside.values_list("number", flat=True)}
    Trial.objects.filter(pk=trial.pk).update(queue_pulls=sorted(numbers))


def _retry_later(failed: Iterable[Trial], error: str) -> None:
    for trial in failed:
        pause = timedelta(seconds=min(2 * 2**trial.plan_tries, MAX_PAUSE.total_seconds()))
        with transaction.atomic():
            Trial.objects.filter(pk=trial.pk, plan_due=trial.plan_due).update(
                plan_due=timezone.now() + pause, plan_tries=trial.plan_tries + 1, plan_error=error
            )
            trial.mark_stale()
