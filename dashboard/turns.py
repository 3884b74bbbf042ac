"""Has projects take turns at a background step, so that none waits for another's work or remote."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections, connection

from dashboard.projects.models import Project

log = logging.getLogger(__name__)

T = TypeVar("T")

GO_ON, LATER = 0.0, 5.0
"""What a turn returns: the seconds until its project's next one, unless the step is woken."""
SLICE_SECONDS = 0.25
"""A turn that takes longer is left to finish on its thread, and the next one starts beside it."""
SLOW_SECONDS, STALL_SECONDS = 4, 20
THREADS = 12
"""For each step. Projects whose last turn was slow may use only half, so some are always free."""


@dataclass(frozen=True)
class Turns:
    """A step that works for one project at a time."""

    doing: str
    """For the log, as in "planning"."""
    waiting: Callable[[], Iterable[int]]
    """The ids of the projects that have work."""
    work: Callable[[Project], float]
    """Does a small part of one project's work."""

    def __call__(self) -> None:
        """Do all the work on this thread, apart from what is put off."""
        resting: set[int] = set()
        while due := sorted(set(self.waiting()) - resting):
            resting.update(pk for pk in due if self.take(pk) != GO_ON)

    def take(self, project_id: int) -> float:
        project = Project.objects.filter(pk=project_id).first()
        return self.work(project) if project else LATER


@dataclass
class _Place:
    """One project's place in a round robin. The times are monotonic."""

    started_at: float = 0
    rests_until: float = 0
    turn: Future[float | None] | None = None
    is_slow: bool = False
    is_stalled: bool = False


class RoundRobin:
    """Gives the next turn to the project that has gone longest without one."""

    def __init__(self, turns: Turns) -> None:
        self.turns = turns
        self.places: dict[int, _Place] = {}
        self.pool = ThreadPoolExecutor(THREADS, turns.doing)
        self.woken = threading.Event()
        self.has_news = threading.Event()

    def wake(self) -> None:
        self.woken.set()
        self.has_news.set()

    def run_forever(self) -> None:
        while True:
            self.has_news.clear()
            if not attempt(self.give_turn):
                self.has_news.wait(self._until_a_rest_ends())

    def give_turn(self) -> bool:
        """False if no project can have one now."""
        if self.woken.is_set():
            self.woken.clear()
            for place in self.places.values():
                place.rests_until = 0
        busy = self._still_busy()
        now = time.monotonic()
        waiting = {pk: self.places.setdefault(pk, _Place()) for pk in self.turns.waiting()}
        ready = [
            (place.started_at, pk)
            for pk, place in waiting.items()
            if not place.turn
            and place.rests_until <= now
            and busy < (THREADS // 2 if place.is_slow else THREADS)
        ]
        if not ready:
            return False
        place = waiting[pk := min(ready)[1]]
        place.started_at = now
        place.turn = self.pool.submit(self._take, pk, place)
        place.turn.add_done_callback(lambda _: self.has_news.set())
        wait([place.turn], SLICE_SECONDS)
        return True

    def _take(self, project_id: int, place: _Place) -> float | None:
        rest = attempt(lambda: self.turns.take(project_id))
        place.is_slow = time.monotonic() > place.started_at + SLOW_SECONDS
        if place.is_slow:
            connection.close()  # Or each thread that an outage called for would keep one.
        return rest

    def _still_busy(self) -> int:
        """Note the turns that have ended or stalled, and count those that go on."""
        now = time.monotonic()
        for pk, place in self.places.items():
            if place.turn and place.turn.done():
                rest = place.turn.result()
                place.rests_until = now + (LATER if rest is None else rest)
                place.turn, place.is_stalled = None, False
            elif place.turn and not place.is_stalled and now > place.started_at + STALL_SECONDS:
                place.is_stalled = True
                project, seconds = Project.objects.filter(pk=pk).first(), now - place.started_at
                log.warning("%s for %s has stalled for %d s", self.turns.doing, project, seconds)
        return sum(bool(place.turn) for place in self.places.values())

    def _until_a_rest_ends(self) -> float | None:
        now = time.monotonic()
        rests = (place.rests_until - now for place in self.places.values())
        return min((rest for rest in rests if rest > 0), default=None)


def attempt(function: Callable[[], T]) -> T | None:
    """Run some background work. If it fails, that is logged, and the sweep comes again."""
    try:
        close_old_connections()
        return function()
    except (OperationalError, InterfaceError) as error:
        log.error("the database: %s", str(error).partition("\n")[0])
    except Exception:
        log.exception("background work failed")
    return None
