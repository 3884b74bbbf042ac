"""Words the shifts on tracked branches, acknowledges them, and reopens them."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.gate.actions import Actor
from dashboard.projects.models import Project
from dashboard.trends import case_series, metrics
from dashboard.trends.models import Shift
from ulpgate.messages.base import storable
from ulpgate.wording import change, listing


def summary(shift: Shift) -> str:
    """A failure's cause, or such as "latency went from 10.0 ms to 13.0 ms (+30.0%)"."""
    if not shift.metric:
        return shift.cause
    before, after = (
        metrics.quantity(each or 0, shift.metric, shift.unit)
        for each in (shift.before, shift.after)
    )
    size = "" if shift.fraction is None else f" ({change(shift.fraction)})"
    verb = "crept" if shift.kind == Shift.Kind.CREEP else "went"
    return f"{metrics.label(shift.metric)} {verb} from {before} to {after}{size}"


@transaction.atomic
def acknowledge(project: Project, actor: Actor, which: Q) -> int:
    """Acknowledge the open shifts that match, and count them. The caller checks permissions."""
    project.lock()
    matching = Shift.objects.filter(which, project=project).open()
    if chosen := list(matching.select_related("case__suite", "first_bad")):
        matching.update(acknowledged_by=actor.name, acknowledged_at=timezone.now())
        _audit(project, actor, "acknowledged", chosen)
    return len(chosen)


@transaction.atomic
def reopen(project: Project, actor: Actor, which: Q) -> int:
    """Take back the acknowledgement of the shifts that match, and count them."""
    project.lock()
    matching = Shift.objects.filter(which, project=project).exclude(acknowledged_at=None)
    if chosen := list(matching.select_related("case__suite", "first_bad")):
        matching.update(acknowledged_by="", acknowledged_at=None)
        _audit(project, actor, "reopened", chosen)
    return len(chosen)


def _audit(project: Project, actor: Actor, verb: str, chosen: Sequence[Shift]) -> None:
    cases = listing(list(dict.fromkeys(case_series.id_of(each.case) for each in chosen)))
    commits = listing(list(dict.fromkeys(each.first_bad.short for each in chosen)))
    action = f"{verb} the change in {cases} at {commits}"
    project.audit.create(actor=actor.name, action=storable(action))
