"""Runs a commit or a range of commits on request, and cancels jobs."""

from collections.abc import Sequence

from django.db import transaction

from dashboard.forges import connections
from dashboard.jobs import trials
from dashboard.jobs.models import Job, Trial
from dashboard.projects import history, mirror
from dashboard.projects.models import Commit, Project
from ulpgate.config.sections import FILE_NAME, Config
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten
from ulpgate.planning import plans
from ulpgate.planning.git import Repository
from ulpgate.wording import count, listing

MAX_BACKFILL = 300
_NO_POLICY = f"there is nothing to run: commit a {FILE_NAME}, or save one in the project's settings"


def run(project: Project, ref: str, actor: str) -> Trial:
    """Run a commit, or a branch's tip. One that has run before runs again, and both runs count.

    An unmerged commit with no open pull request is tried as one into the default branch.
    """
    repository = _fetch(project)
    sha = _resolve(repository, ref)
    policy = _policy(project, repository, project.default_branch)
    if not (policy or repository.blob(sha, FILE_NAME)):
        raise InputError(_NO_POLICY)
    with transaction.atomic():
        project.lock()
        _import(project, repository, ref)
        commit = history.commit(project, sha)
        if commit.branch:
            trial, action = _own_trial(commit), f"ran {commit.short} of {commit.branch}"
        elif of_pull := Trial.objects.filter(head=commit).open().first():
            trial, action = of_pull, "ran every suite again"
        elif repository.is_on_a_branch(sha):
            trial = _try(commit, repository)
            action = f"tried {ref} at {commit.short} as a pull request"
        else:  # It may be a fork's code, which runs only once approved.
            raise InputError(f"{commit.short} is on no branch, and heads no open pull request")
        trials.rerun(trial)
        project.audit.create(actor=actor, action=action, pull=trial.pull)
    return trial


def backfill(
    project: Project, first: str, last: str, actor: str, suites: Sequence[str] = (), every: int = 1
) -> list[Trial]:
    """Run a range of a tracked branch, ends included, under the policy that its tip has today.

    The jobs wait behind all others. Results that such a run has already given are reused.
    """
    repository = _fetch(project)
    shas = [_resolve(repository, ref) for ref in (first, last)]
    with transaction.atomic():
        project.lock()
        _import(project, repository, last)
        start, end = (history.commit(project, sha) for sha in shas)
        commits = _range(start, end)[::every]
        if len(commits) > MAX_BACKFILL:
            raise InputError(
                f"that is {len(commits):,} commits, and {MAX_BACKFILL} is the most at a time; "
                "shorten the range, or take every second or tenth"
            )
        policy = _checked(_policy(project, repository, end.branch), suites)
        opened = [_backfill_trial(commit, suites, policy) for commit in commits]
        what = f"{listing(suites) if suites else 'every suite'} on {count(len(opened), 'commit')}"
        project.audit.create(actor=actor, action=f"backfilled {what}, {start.short} to {end.short}")
    return opened


def describe_run(trial: Trial) -> str:
    if not trial.is_try:
        return f"{trial.head.short} will run."
    return (
        f"{trial.head.short} will run as a pull request into {trial.branch}. "
        "That cancels any such run of its branch's earlier commits."
    )


def describe_backfill(opened: Sequence[Trial]) -> str:
    return f"{count(len(opened), 'commit')} will run, after all other work."


@transaction.atomic
def cancel(job: Job, actor: str) -> str:
    """Stop a job. What it has found still counts, and its suite is undecided until run again."""
    trial = job.trial
    trial.project.lock()
    job.refresh_from_db()
    if job.status not in Job.UNFINISHED:
        raise InputError(f"job {job.pk} has ended already")
    trials.cancel(trial.jobs.filter(pk=job.pk))
    trial.mark_stale()
    action = f"cancelled job {job.pk}, {job.suite} on {job.target} at {trial.head.short}"
    trial.project.audit.create(actor=actor, action=action, pull=trial.pull)
    return f"Cancelled job {job.pk}. A verdict that needs it cannot pass until it has run again."


@transaction.atomic
def cancel_backfill(project: Project, actor: str) -> str:
    """Stop all that backfills have yet to run. A job that a push had asked for goes on."""
    project.lock()
    backfilled = Trial.objects.filter(project=project, is_backfill=True)
    jobs = Job.objects.filter(trial__project=project).of_backfills()
    unplanned = backfilled.exclude(plan_due=None)
    ids = {*jobs.values_list("trial", flat=True), *unplanned.values_list("pk", flat=True)}
    if not ids:
        raise InputError("no backfill is running")
    trials.cancel(jobs)
    unplanned.filter(plan=None).update(active=False)
    unplanned.update(plan_due=None, plan_error="")
    backfilled.filter(pk__in=ids).mark_stale()
    what = f"the backfill of {count(len(ids), 'commit')}"
    project.audit.create(actor=actor, action=f"cancelled {what}")
    return f"Cancelled {what}. The results that have come are kept."


def _fetch(project: Project) -> Repository:
    if not project.repository:
        raise InputError("the project has no repository to run; an admin can set one")
    return mirror.fetch(project, connections.git_authorization(project))


def _resolve(repository: Repository, ref: str) -> str:
    if sha := repository.tip(ref) or repository.resolve(ref):
        return sha
    raise InputError(f"the repository has no commit or branch {shorten(ref, 100)!r}")


def _import(project: Project, repository: Repository, ref: str) -> None:
    """Bring up to date the default branch, and `ref` too if it names a tracked one."""
    for branch in filter(project.tracks, dict.fromkeys([project.default_branch, ref])):
        history.import_branch(project, repository, branch)


def _policy(project: Project, repository: Repository, branch: str) -> Config | None:
    tip = repository.tip(branch)
    return (tip and plans.last_usable(repository, tip)) or project.own_policy


def _own_trial(commit: Commit) -> Trial:
    trial = trials.open_for_commit(commit, commit.branch)
    trial.only_suites = []
    trial.save(update_fields=["only_suites"])
    return trial


def _try(commit: Commit, repository: Repository) -> Trial:
    """It takes the place of any try of an earlier commit of its branch, as a push would."""
    for earlier in commit.project.trials.filter(is_try=True, active=True).exclude(head=commit):
        if repository.contains(commit.sha, earlier.head.sha):
            trials.retire(earlier)
    trial = trials.open_for_commit(commit, commit.project.default_branch, Trial.Kind.BRANCH)
    trial.is_try = True
    trial.save(update_fields=["is_try"])
    return trial


def _range(start: Commit, end: Commit) -> list[Commit]:
    """Newest first, so that the most useful end of a trend fills in first."""
    for commit in (start, end):
        if not commit.branch:
            raise InputError(f"{commit.short} is not in a tracked branch's first-parent history")
    if start.branch != end.branch:
        raise InputError(f"{start.short} is on {start.branch}, and {end.short} on {end.branch}")
    if commits := list(history.up_to(end).filter(position__gte=start.position)):
        return commits
    raise InputError(f"{start.short} comes after {end.short}; name the older commit first")


def _checked(policy: Config | None, asked: Sequence[str]) -> Config:
    """The policy, if runners can run all that is asked for under it."""
    suites = policy.suites if policy else {}
    runnable = [name for name, suite in suites.items() if not suite.traits.is_uploaded]
    if not (policy and runnable):
        raise InputError(_NO_POLICY)
    if unknown := [name for name in asked if name not in runnable]:
        names = ", ".join(runnable)
        raise InputError(f"runners have no suite {shorten(unknown[0], 64)!r}; they run {names}")
    return policy


def _backfill_trial(commit: Commit, suites: Sequence[str], policy: Config) -> Trial:
    """A backfill only ever adds suites to those that a commit was already asked to run."""
    known = commit.trials.filter(kind=Trial.Kind.COMMIT, branch=commit.branch).first()
    is_tip = commit == history.commits_on(commit.project, commit.branch).first()
    runs_all = not suites or is_tip or (known and not known.only_suites)
    trial = trials.open_for_commit(commit, commit.branch)
    usual = {name for name, suite in policy.suites.items() if not suite.nightly}
    wanted = {*trial.only_suites, *suites, *(usual if runs_all else ())}
    trial.is_backfill, trial.only_suites = True, [] if wanted == usual else sorted(wanted)
    trial.save(update_fields=["is_backfill", "only_suites"])
    trials.replan(trial)
    return trial
