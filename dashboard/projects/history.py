"""Keeps a tracked branch's commits in git's order, whatever order they are reported in."""

import re
from collections import Counter
from collections.abc import Iterator

from django.db.models import Q, QuerySet

from dashboard.projects.models import Activity, Commit, Project
from ulpgate.messages.base import storable
from ulpgate.planning.git import LogEntry, Repository

MAX_IMPORTED = 5000
MAX_ANCESTORS = 100
MAX_FORKS = 3


def commit(project: Project, sha: str) -> Commit:
    return project.commits.get_or_create(sha=sha)[0]


def find(project: Project, name: str) -> Commit | None:
    """A tracked branch's tip, or the one commit whose SHA starts with `name`."""
    found = list(commits_on(project, storable(name))[:1]) if name else []
    if not found and re.fullmatch(r"[0-9a-fA-F]{4,64}", name):
        found = list(project.commits.filter(sha__startswith=name.lower())[:2])
    return found[0] if len(found) == 1 else None


def commits_on(project: Project, branch: str) -> QuerySet[Commit]:
    """A tracked branch's commits, newest first."""
    return project.commits.filter(branch=branch, position__isnull=False).order_by("-position")


def up_to(last: Commit) -> QuerySet[Commit]:
    """A tracked commit and those before it, newest first."""
    earlier = Commit.objects.filter(project=last.project_id, branch=last.branch)
    return earlier.filter(position__lte=last.position or 0).order_by("-position")


def lineage(last: Commit) -> QuerySet[Commit]:
    """Like `up_to`, but continuing into the branch that this one was cut from."""
    ranges, end = Q(), last
    for _ in range(MAX_FORKS):
        ranges |= Q(branch=end.branch, position__lte=end.position or 0)
        first = up_to(end).select_related("parent").last()
        fork = first.parent if first else None
        if not (
            first and fork and fork.position is not None and fork.position < (first.position or 0)
        ):
            break
        end = fork
    return Commit.objects.filter(ranges, project=last.project_id).order_by("-position")


def ancestors(start: Commit) -> Iterator[Commit]:
    """Its first parents, nearest first, as far as they are known."""
    for _ in range(MAX_ANCESTORS):
        if start.parent is None:
            return
        yield (start := start.parent)


def drop_replaced(added: Commit, branch: str) -> list[int]:
    """Take the commits that a force-push replaced off the branch, and return their ids.

    For a project with no repository, where the only sign is a new child of an older commit.
    """
    if added.branch or added.parent_id is None:
        return []
    dropped: list[int] = []
    parents = [added.parent_id]
    own = Commit.objects.filter(project=added.project_id, branch=branch)
    while parents := list(own.filter(parent__in=parents).values_list("pk", flat=True)):
        own.filter(pk__in=parents).update(branch="", position=None)
        dropped += parents
        Activity.count(added.project_id, "history")
    return dropped


def describe(target: Commit, repository: Repository) -> None:
    """Save a commit's subject, author and time from the repository."""
    _fill(target, repository.first_parents(target.sha, 1)[0])
    target.save(update_fields=["subject", "author", "committed_at"])


def import_branch(project: Project, repository: Repository, branch: str) -> None:
    """Record a branch's first-parent history from the mirror, dropping force-pushed commits."""
    tip = repository.tip(branch)
    if tip is None or getattr(commits_on(project, branch).first(), "sha", None) == tip:
        return
    entries, depth = repository.first_parents(tip, MAX_IMPORTED), repository.depth(tip)
    shas = [entry.sha for entry in entries]
    known = {each.sha: each for each in project.commits.filter(sha__in=shas)}
    new = [Commit(project=project, sha=sha) for sha in shas if sha not in known]
    Commit.objects.bulk_create(new, ignore_conflicts=True)
    known = {each.sha: each for each in project.commits.filter(sha__in=shas)}

    changed = []
    for back, entry in enumerate(entries):
        each = known[entry.sha]
        # Branches share their early commits, which count as the default branch's.
        is_free = not each.branch or branch in (each.branch, project.default_branch)
        if is_free and (each.branch, each.position) != (branch, depth - back):
            each.branch, each.position = branch, depth - back
            each.parent = known.get(entry.parent or "")
            changed.append(_fill(each, entry))
    fields = ["branch", "position", "parent", "subject", "author", "committed_at"]
    Commit.objects.bulk_update(changed, fields, batch_size=200)
    imported = commits_on(project, branch).filter(position__gt=depth - len(entries))
    imported.exclude(sha__in=shas).update(branch="", position=None)
    Activity.count(project.pk, "history")


def place(project: Project, added: Commit, branch: str) -> None:
    """With no repository: position a commit after its parent, or else in order of arrival."""
    if branch == project.default_branch and _extend(project, added):
        return
    for each in filter(None, (added.parent, added)):
        if not each.branch:
            Commit.objects.filter(pk=each.pk, branch="").update(branch=branch)
    rows = project.commits.filter(branch=branch).values_list("pk", "parent", "position")
    parents = {pk: parent for pk, parent, _ in rows}
    before = {pk: position for pk, _, position in rows}

    order: dict[int, int] = {}
    for newest in sorted(before, key=lambda pk: (before[pk] is None, before[pk] or 0, pk)):
        unplaced: dict[int, None] = {}
        pk: int | None = newest
        while pk in parents and pk not in order and pk not in unplaced:
            unplaced[pk], pk = None, parents[pk]
        for pk in reversed(unplaced):
            order[pk] = len(order)

    # Keep the numbering that most commits already have, so that a backfill rewrites few rows.
    shifts = Counter(was - order[pk] for pk, was in before.items() if was is not None)
    shift = max(shifts, key=shifts.__getitem__, default=0)
    fork = parents.get(next(iter(order), 0))
    if fork and (cut := project.commits.get(pk=fork).position) is not None:
        shift = max(shift, cut + 1)  # A branch's numbers go on from where it was cut.
    moved = [
        Commit(pk=pk, position=i + shift) for pk, i in order.items() if before[pk] != i + shift
    ]
    Commit.objects.bulk_update(moved, ["position"], batch_size=500)
    if moved:
        Activity.count(project.pk, "history")
    added.refresh_from_db(fields=["branch", "position"])


def _extend(project: Project, added: Commit) -> bool:
    """Add a new child of the default branch's tip, the usual case, without reading the branch."""
    if added.branch or not added.parent_id:
        return False
    tip = commits_on(project, project.default_branch).values_list("pk", "position").first()
    if not tip or tip[0] != added.parent_id:
        return False
    branch, position = project.default_branch, (tip[1] or 0) + 1
    if not Commit.objects.filter(pk=added.pk, branch="").update(branch=branch, position=position):
        return False
    added.branch, added.position = branch, position
    Activity.count(project.pk, "history")
    return True


def _fill(target: Commit, entry: LogEntry) -> Commit:
    target.subject, target.author = storable(entry.subject), storable(entry.author)
    target.committed_at = entry.committed_at
    return target
