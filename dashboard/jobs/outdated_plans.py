"""Plans again the open changes whose policy or merge base a push to their target has changed.

Only the repository can tell which those are. From the push until it has been read, each has an
`unread_push_at`, and a pass reads as pending.
"""

from datetime import timedelta
from functools import cache

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.jobs import trials
from dashboard.jobs.models import MAX_PAUSE, Trial, TrialQuerySet
from dashboard.projects.models import Project
from ulpgate.config.sections import FILE_NAME
from ulpgate.planning import model_files, plans
from ulpgate.planning.git import Repository

LONGEST_UNREAD = timedelta(minutes=1)


def unchecked() -> TrialQuerySet:
    """One that is being planned is checked afterwards, as its plan may be from before the push."""
    # Given `plan_due=None`, SQLite would take that index and read every trial.
    return Trial.objects.filter(unread_push_at__isnull=False).exclude(plan_due__isnull=False)


def unread(project: Project) -> Q:
    """Matches the trials that a fetch that starts now can clear. A later push changes the time."""
    times = unchecked().filter(project=project).values_list("unread_push_at", flat=True)
    return Q(project=project, unread_push_at__in=list(times.distinct()))


@transaction.atomic
def check(project: Project, which: Q, repository: Repository) -> None:
    doubted = unchecked().filter(which)
    named = set(doubted.values_list("branch", flat=True))
    if branches := {each for each in named if _has_last_push(project, each, repository)}:
        project.lock()
        for branch in {each or project.default_branch for each in branches}:
            replan(project, branch, repository)
        doubted.filter(branch__in=branches).update(unread_push_at=None)


def _has_last_push(project: Project, branch: str, repository: Repository) -> bool:
    """A forge may announce a push before a fetch can get it."""
    branch = branch or project.default_branch
    unplanned = Trial.objects.filter(project=project, plan_due__isnull=False, plan=None)
    pushes = unplanned.filter(kind=Trial.Kind.COMMIT, branch=branch, is_backfill=False)
    since = timezone.now() - LONGEST_UNREAD
    pushed = pushes.filter(started_at__gt=since).order_by("pk").values_list("head__sha").last()
    return not pushed or repository.contains(repository.tip(branch) or "", *pushed)


def expire() -> None:
    """If a push cannot be read, plan them all again. That tells the forge, and shows the error."""
    now = timezone.now()
    is_late = Q(unread_push_at__lt=now - LONGEST_UNREAD) | Q(unread_push_at__gt=now + MAX_PAUSE)
    late = Trial.objects.filter(is_late)  # Also those whose own plan fails: a waiver may pass them.
    for project in Project.objects.filter(pk__in=late.values("project")):
        with transaction.atomic():
            project.lock()
            trials.replan_all(project, late.filter(project=project))


def replan(project: Project, branch: str, repository: Repository) -> None:
    """The caller holds the project's lock."""
    planned = trials.waiting_for(project, branch).filter(plan_due=None)
    if outdated := _outdated(project, planned, branch, repository):
        trials.replan_all(project, planned.filter(pk__in=outdated))


def _outdated(
    project: Project, planned: TrialQuerySet, branch: str, repository: Repository
) -> list[int]:
    """The merge base moves when the branch is force-pushed, or a stack's lower part is merged."""
    found = {pk: plan for pk, plan in planned.values_list("pk", "plan") if plan}
    if not (found and (tip := repository.tip(branch))):
        return []
    if not (found := {pk: plan for pk, plan in found.items() if plan.policy_sha != tip}):
        return []
    policy = plans.last_usable(repository, tip) or project.own_policy
    paths = [FILE_NAME, *model_files.of_policy(repository, tip, policy)]
    forks = repository.fork_points({plan.head.sha for plan in found.values()}, tip)

    @cache
    def files(sha: str) -> list[str | None]:
        return [repository.identity(sha, path) for path in paths]

    def has_moved(plan: plans.Plan) -> bool:
        head, base = plan.head.sha, plan.base and plan.base.sha
        return forks[head] != {base} and repository.merge_base(head, tip) not in (head, base)

    return [
        pk for pk, each in found.items() if files(each.policy_sha) != files(tip) or has_moved(each)
    ]
