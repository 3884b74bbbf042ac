"""Sends the queued notifications, each channel's in order, and retries for a day."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from dashboard import slots
from dashboard.notifications import transports
from dashboard.notifications.models import Notification
from dashboard.notifications.transports import NotSentError
from dashboard.projects.models import Project
from dashboard.turns import GO_ON, Turns

LEASE = timedelta(minutes=1)
LONGEST_PAUSE = timedelta(minutes=10)
GIVE_UP_AFTER = timedelta(days=1)
KEPT = timedelta(days=30)

Status = Notification.Status


def prune() -> None:
    Notification.objects.filter(due_at=None, created_at__lt=timezone.now() - KEPT).delete()


def _waiting() -> Iterable[int]:
    return _first_of_each_channel().values_list("channel__project", flat=True)


def _take_turn(project: Project) -> float:
    due = _first_of_each_channel().filter(channel__project=project)
    for notification in due.select_related("channel").order_by("pk"):
        _attempt(notification)
    return GO_ON


def _first_of_each_channel() -> QuerySet[Notification]:
    """So that a recovery never overtakes its break."""
    now, unsent = timezone.now(), Notification.objects.filter(due_at__isnull=False)
    firsts = unsent.values("channel").annotate(first=Min("pk")).values("first")
    is_due = Q(due_at__lte=now) | Q(due_at__gt=now + 2 * LONGEST_PAUSE)  # Or clock skew.
    return unsent.filter(is_due, pk__in=firsts)


def _attempt(notification: Notification) -> None:
    row, now = Notification.objects.filter(pk=notification.pk), timezone.now()
    tries = notification.tries + 1
    if not row.filter(tries=notification.tries).update(tries=tries, due_at=now + LEASE):
        return  # Another worker has taken it.
    try:
        with slots.waiting_on_a_remote():
            transports.send(notification.channel, notification.event)
    except NotSentError as error:
        if error.is_permanent or now - notification.created_at > GIVE_UP_AFTER:
            row.update(status=Status.FAILED, error=str(error), due_at=None)
        else:
            pause = min(timedelta(seconds=2 ** min(tries, 10)), LONGEST_PAUSE)
            row.update(error=str(error), due_at=timezone.now() + pause)
    else:
        row.update(status=Status.DONE, error="", due_at=None)


send_due = Turns("notifying", _waiting, _take_turn)
