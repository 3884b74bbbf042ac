"""Keeps an account's writes within GitHub's limits: 80 a minute, and 500 an hour.

GitHub also asks for a second between writes when there are many. Past a limit it takes none at all,
so the last part of each hour's allowance is kept for the statuses that stop a merge.
"""

from datetime import datetime, timedelta
from time import sleep

from django.db.models import QuerySet
from django.utils import timezone

from dashboard.forges.models import Connection, Post, Write
from ulpgate.messages.base import digest

HOUR = timedelta(hours=1)
GAP = timedelta(seconds=1)
BURST = 10
"""How many writes a minute need no gap. With one a second after those, that is 70 at most."""
HOURLY_SHARES = {
    Post.Urgency.WITHDRAWAL: 480,
    Post.Urgency.BLOCK: 460,
    Post.Urgency.PASS: 430,
    Post.Urgency.PENDING: 370,
    Post.Urgency.COMMENT: 370,
    Post.Urgency.REWORDING: 300,
    Post.Urgency.PROGRESS: 120,
}
"""A row is sent only while the last hour had fewer writes. A turn may overshoot by a burst."""
MAX_STATUSES = 950
"""GitHub takes 1,000 from a token for a commit, and then shows the last one for good."""


def await_slot(connection: Connection) -> None:
    """Count a write, and sleep until it may be made."""
    now = timezone.now()
    times = _times(connection, since=now - timedelta(minutes=1))
    slot = max(now, times[0] + GAP) if len(times) >= BURST else now
    Write.objects.create(account=_account(connection), at=slot)
    Write.objects.filter(at__lt=now - HOUR).delete()
    sleep((slot - now).total_seconds())


def defer_excess(connection: Connection, due: QuerySet[Post]) -> None:
    """Put off the rows whose share of the hour's writes is used up, until some of it is free."""
    times = _times(connection, since=timezone.now() - HOUR)
    for urgency, share in HOURLY_SHARES.items():
        if len(times) >= share:
            due.filter(urgency=urgency).update(
                due_at=times[share - 1] + HOUR + GAP,
                status=Post.Status.WAITING,
                tries=0,
                error="Waiting, to stay within GitHub's 500 writes an hour.",
            )


def _times(connection: Connection, since: datetime) -> list[datetime]:
    """When the account wrote, newest first. A time far ahead is put down to clock skew."""
    span = (since, timezone.now() + BURST * GAP)
    writes = Write.objects.filter(account=_account(connection), at__range=span)
    return list(writes.order_by("-at").values_list("at", flat=True))


def _account(connection: Connection) -> str:
    return digest([connection.url, connection.account])
