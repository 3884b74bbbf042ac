"""The dashboard's own Celery app, and the call that wakes a step of its background work."""

import contextlib
import logging
import threading
from enum import StrEnum

from celery import Celery
from django.db import transaction

from ulpgate.service.broker import celery_settings

log = logging.getLogger(__name__)

app = Celery("dashboard", fixups=[])
app.conf.update(celery_settings("dashboard"))


class BackgroundStep(StrEnum):
    """The Celery tasks. Each finds its work in the database, so messages carry no arguments."""

    PLAN = "plan"
    DISPATCH = "dispatch"
    JUDGE = "judge"
    POST = "post"
    NOTIFY = "notify"
    SCAN = "scan"
    NIGHTLY = "nightly"
    TIDY = "tidy"


class _Unsent(threading.local):
    """The steps that this thread has woken. A transaction sends each of them once."""

    def __init__(self) -> None:
        self.steps: set[BackgroundStep] = set()

    def send(self, step: BackgroundStep) -> None:
        if step in self.steps:
            self.steps.remove(step)
            send(app, step)


_unsent = _Unsent()


def wake(step: BackgroundStep) -> None:
    """Queue a step once this transaction commits. If the message is lost, the sweep repeats it."""
    _unsent.steps.add(step)
    transaction.on_commit(lambda: _unsent.send(step))


def send(broker: Celery, task: str, *arguments: int, queue: str | None = None) -> bool:
    try:
        broker.send_task(task, arguments, queue=queue, ignore_result=True)
    except Exception as error:  # Each transport has errors of its own, and none may lose work.
        log.warning("could not queue %s: %s", task, error)
        return False
    return True


def is_up() -> bool:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0).channel().close()
    except Exception:
        return False
    return True


def purge_queue() -> None:
    """Drop the messages that no worker has taken. Sending each step once more replaces them all."""
    with contextlib.suppress(Exception), app.pool.acquire(block=True) as broker:
        broker.default_channel.queue_purge(app.conf.task_default_queue)
