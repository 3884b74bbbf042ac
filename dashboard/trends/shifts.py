"""Counts, dates and acknowledges the shifts on tracked branches."""

from itertools import takewhile

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.gate.actions import Actor
from dashboard.projects.models import Commit, Project
from dashboard.trends import case_series
from dashboard.trends.models import Shift
from ulpgate.messages.base import storable
from ulpgate.wording import listing


def open_count(project: Project) -> int:
    """How many regressions and unfixed failures nobody has acknowledged."""
    return Shift.objects.filter(project=project).open().count()


def since(project: Project, case_id: str, target: str) -> Commit | None:
    """The commit since which a case has failed on the default branch, bisected if possible."""
    case = case_series.find_case(project, case_id)
    found = case_series.read([case], project.default_branch, [target]) if case else []
    if not found:
        return None
    series = max(found, key=lambda each: each.points[-1].position)
    streak = list(takewhile(lambda point: not point.passed, reversed(series.points)))
    if not streak:
        return None
    recorded = project.shifts.filter(
        case=series.case,
        target=target,
        hardware_key=series.hardware_key,
        kind=Shift.Kind.FAILURE,
        fixed_in=None,
        seen_at__in=[point.commit for point in streak],
    )
    bisected = recorded.values_list("first_bad", flat=True).first()
    return Commit.objects.get(pk=bisected or streak[-1].commit)


@transaction.atomic
def acknowledge(project: Project, actor: Actor, which: Q) -> int:
    """Acknowledge the open shifts that match, and count them. The caller checks permissions."""
    project.lock()
    matching = Shift.objects.filter(which, project=project).open()
    chosen = list(matching.select_related("case__suite", "first_bad"))
    if not chosen:
        return 0
    matching.update(acknowledged_by=actor.name, acknowledged_at=timezone.now())
    cases = listing(list(dict.fromkeys(case_series.id_of(each.case) for each in chosen)))
    commits = listing(list(dict.fromkeys(each.first_bad.short for each in chosen)))
    action = f"acknowledged the change in {cases} at {commits}"
    project.audit.create(actor=actor.name, action=storable(action))
    return len(chosen)
