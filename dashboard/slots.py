"""Limits how many turns of a step work at once. One that waits on a remote does not count."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Semaphore

from django.db import connection

_held: ContextVar[Semaphore] = ContextVar("slots")


@contextmanager
def one_of(slots: Semaphore) -> Iterator[None]:
    """Wait for a free slot, and hold it."""
    with slots:
        token = _held.set(slots)
        try:
            yield
        finally:
            _held.reset(token)


@contextmanager
def waiting_on_a_remote() -> Iterator[None]:
    """Meanwhile a turn holds no slot and no database connection, so any number of them may wait."""
    if (slots := _held.get(None)) is None or connection.in_atomic_block:
        yield
        return
    connection.close()
    slots.release()
    try:
        yield
    finally:
        slots.acquire()
