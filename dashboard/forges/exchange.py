"""Runs each project's pending calls to its forge, one worker at a time."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial

from django.db import DatabaseError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.forges.clients.forge import Forge
from dashboard.forges.clients.registry import FORGES
from dashboard.forges.clients.transport import MAX_PAUSE, TIMEOUT, ForgeError, RefusedError
from dashboard.forges.events import Commented, QueueChanged, RefreshRequested, RerunPressed
from dashboard.forges.inbox import catch_up, commands, pulls
from dashboard.forges.models import Connection, Delivery, ForgeTask, Post
from dashboard.forges.outbox import pacing, posts, sending
from dashboard.jobs.models import Trial
from dashboard.projects.models import Project
from dashboard.turns import GO_ON, LATER, Turns
from ulpgate.errors import InputError

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=3 * TIMEOUT)
"""Outlasts any one request, so that a turn is taken over only from a worker that has died."""
TASKS_PER_TURN = 20
SENDING_PER_TURN = timedelta(seconds=2)
"""After this the rows are put in order again."""
CATCH_UP_EVERY = timedelta(minutes=5)
LONGEST_PAUSE = timedelta(hours=2)
"""No forge asks for a longer pause, so a turn that ends later is put down to clock skew."""
RETRY_AFTER_REFUSAL = timedelta(minutes=5)


class LostTurnError(Exception):
    pass


class Turn:
    """A lease on one project's forge. It keeps writes in order, and prevents duplicate comments."""

    def __init__(self, connection: Connection) -> None:
        self.pk, self.until = connection.pk, connection.busy_until

    def hold(self, until: datetime) -> bool:
        unchanged = Connection.objects.filter(pk=self.pk, busy_until=self.until)
        if is_ours := bool(unchanged.update(busy_until=until)):
            self.until = until
        return is_ours

    def renew(self) -> None:
        now = timezone.now()
        if self.until - now < LEASE - timedelta(seconds=5) and not self.hold(now + LEASE):
            raise LostTurnError


def _waiting() -> set[int]:
    return posts.projects_with_changes() | set(_with_work().values_list("project", flat=True))


def _with_work() -> QuerySet[Connection]:
    now, own = timezone.now(), Q(project=OuterRef("project"))
    has_work = (
        Q(catch_up_at__lte=now)
        | Q(project__in=Delivery.objects.filter(due_at__lte=now).values("project"))
        | Q(project__in=Post.objects.filter(due_at__lte=now).values("project"))
        | Exists(Trial.objects.filter(own, pk__gt=OuterRef("last_trial")))
    )
    is_free = Q(busy_until__lte=now) | Q(busy_until__gt=now + LONGEST_PAUSE)
    return Connection.objects.filter(has_work, is_free)


def _take_turn(project: Project) -> float:
    posts.mark_changed(project)
    connection = _with_work().filter(project=project).select_related("project").first()
    return LATER if connection and not _call_forge(connection) else GO_ON


def _call_forge(connection: Connection) -> bool:
    """False if the forge is best left alone until the next sweep."""
    turn, pause = Turn(connection), 0.0
    if not turn.hold(timezone.now() + LEASE):
        return False
    try:
        forge = FORGES[connection.kind](connection, partial(_before_request, connection, turn))
        catch_up.refresh_after_uploads(connection)
        for task in _due_tasks(forge):
            task()
    except ForgeError as error:
        log.warning("the forge of %s: %s", connection.project, error)
        pause = _pause_after(error, connection)
        return False
    except LostTurnError:
        return False
    finally:
        turn.hold(timezone.now() + timedelta(seconds=pause))
    if connection.rate_limits:
        Connection.objects.filter(pk=connection.pk).update(rate_limits=0)
    return True


def _before_request(connection: Connection, turn: Turn, method: str) -> None:
    if method != "GET" and FORGES[connection.kind].limits_writes:
        pacing.await_slot(connection)
    turn.renew()


def _pause_after(error: ForgeError, connection: Connection) -> float:
    """What the forge asks for, doubled for each rate limit in a row. GitHub may ban otherwise."""
    if error.status not in (403, 429):
        return error.pause
    Connection.objects.filter(pk=connection.pk).update(rate_limits=connection.rate_limits + 1)
    return min(error.pause * 2.0 ** min(connection.rate_limits, 10), MAX_PAUSE)


def _due_tasks(forge: Forge) -> Iterator[Callable[[], None]]:
    """In order: polling and deliveries, which change verdicts; then the outbox."""
    project = forge.connection.project
    if forge.connection.catch_up_at <= timezone.now():
        yield partial(_catch_up, forge)
    waiting = project.deliveries.filter(due_at__lte=timezone.now()).order_by("pk")
    for delivery in waiting[:TASKS_PER_TURN]:
        yield partial(_attempt, delivery, partial(_handle, forge, delivery))
    posts.mark_changed(project)
    now = timezone.now()
    due = project.posts.filter(due_at__lte=now)
    if forge.limits_writes:
        pacing.defer_excess(forge.connection, due)
    # A failure ends the turn, so a row that keeps failing must not stay at the front.
    in_order = due.alias(is_stuck=Q(tries__gt=2)).order_by("is_stuck", "urgency", "due_at")
    for post in in_order[:TASKS_PER_TURN]:
        yield partial(_attempt, post, partial(sending.send, forge, post))
        if timezone.now() > now + SENDING_PER_TURN:
            return


def _catch_up(forge: Forge) -> None:
    stored = Connection.objects.filter(pk=forge.connection.pk)
    error = _error_of(partial(catch_up.with_forge, forge))
    is_transient = error and not isinstance(error, RefusedError)
    delay = timedelta(minutes=1) if is_transient else CATCH_UP_EVERY
    stored.update(catch_up_at=timezone.now() + delay, error=str(error or ""))
    if error and error.pause:
        raise error


def _handle(forge: Forge, delivery: Delivery) -> None:
    stored = Delivery.objects.filter(pk=delivery.pk)

    def finish(error: str = "") -> None:
        status = Delivery.Status.FAILED if error else Delivery.Status.DONE
        stored.update(status=status, error=error, due_at=None)

    try:
        match event := delivery.event and delivery.event.root:
            case RefreshRequested():
                pulls.refresh(forge, event.number)
            case QueueChanged():
                catch_up.with_queues(forge)
            case Commented():
                commands.run_comment(forge, event, finish)
            case RerunPressed():
                commands.rerun_commit(forge, event)
    except (InputError, RefusedError) as error:
        finish(str(error))
    else:
        finish()


def _attempt(task: ForgeTask, work: Callable[[], None]) -> None:
    """Run a task, and schedule a retry if it fails. A transient error also ends the turn."""
    if (error := _error_of(work)) is None:
        return
    is_refused = isinstance(error, RefusedError)
    type(task)._default_manager.filter(pk=task.pk).update(
        status=ForgeTask.Status.FAILED if is_refused else ForgeTask.Status.WAITING,
        error=str(error),
        tries=task.tries + 1,
        due_at=timezone.now() + (RETRY_AFTER_REFUSAL if is_refused else task.backoff),
    )
    if not is_refused:
        raise error


def _error_of(work: Callable[[], None]) -> ForgeError | None:
    try:
        work()
    except ForgeError as error:
        return error
    except (LostTurnError, DatabaseError):
        raise
    except Exception as error:  # Such as a proxy's page in place of JSON. The others go on.
        log.exception("could not deal with a forge")
        return ForgeError(f"{type(error).__name__}: {error}")
    return None


take_turns = Turns("posting", _waiting, _take_turn)
