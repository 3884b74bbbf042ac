"""What the pages ask about the changes on tracked branches."""

from itertools import takewhile

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.gate.actions import Actor
from dashboard.projects.models import Commit, Project
from dashboard.trends import lines
from dashboard.trends.models import Change
from ulpgate.messages.base import storable
from ulpgate.wording import listing


def open_count(project: Project) -> int:
    """The losses and standing failures that nobody has acknowledged."""
    return Change.objects.filter(project=project).open().count()


def since(project: Project, case_id: str, target: str) -> Commit | None:
    """Where a failure that stands on the default branch began, as well as that is known."""
    case = lines.find_case(project, case_id)
    found = lines.read(case, project.default_branch, [target]) if case else []
    if not found:
        return None
    line = max(found, key=lambda each: each.points[-1].position)
    streak = list(takewhile(lambda point: not point.passed, reversed(line.points)))
    if not streak:
        return None
    recorded = project.changes.filter(
        case=line.case,
        target=target,
        hardware_key=line.hardware_key,
        kind=Change.Kind.FAILURE,
        mended=None,
        seen_at__in=[point.commit for point in streak],
    )
    bisected = recorded.values_list("first_bad", flat=True).first()
    return Commit.objects.get(pk=bisected or streak[-1].commit)


@transaction.atomic
def acknowledge(project: Project, actor: Actor, which: Q) -> int:
    """How many of these were still open. The caller has checked the actor's right to."""
    project.lock()
    unread = Change.objects.filter(which, project=project).open()
    chosen = list(unread.select_related("case__suite", "first_bad"))
    if not chosen:
        return 0
    unread.update(acknowledged_by=actor.name, acknowledged_at=timezone.now())
    cases = listing(list(dict.fromkeys(lines.id_of(each.case) for each in chosen)))
    commits = listing(list(dict.fromkeys(each.first_bad.short for each in chosen)))
    action = f"acknowledged the change in {cases} at {commits}"
    project.audit.create(actor=actor.name, action=storable(action))
    return len(chosen)
