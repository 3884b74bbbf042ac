"""Has projects take turns at a background step, so that none waits for another's work or remote."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections, connections

from dashboard import slots
from dashboard.projects.models import Project

log = logging.getLogger(__name__)

T = TypeVar("T")

GO_ON, LATER = 0.0, 5.0
"""What a turn returns: the seconds until its project's next one, unless the step is woken."""
SLICE_SECONDS = 0.25
"""A turn that takes longer is left to finish on its thread, and the next one starts beside it."""
STALL_SECONDS = 20
SLOTS = 12
"""How many turns of a step may work at once, each with a database connection."""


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
    is_stalled: bool = False


class RoundRobin:
    """Gives the next turn to the project that has gone longest without one."""

    def __init__(self, turns: Turns) -> None:
        self.turns = turns
        self.places: dict[int, _Place] = {}
        self.slots = threading.Semaphore(SLOTS)
        self.worker = ThreadPoolExecutor(1, turns.doing)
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
        self._note_ends_and_stalls()
        now = time.monotonic()
        waiting = {pk: self.places.setdefault(pk, _Place()) for pk in self.turns.waiting()}
        ready = [
            (place.started_at, pk)
            for pk, place in waiting.items()
            if not place.turn and place.rests_until <= now
        ]
        if not ready:
            return False
        place = waiting[pk := min(ready)[1]]
        place.started_at = now
        place.turn = self.worker.submit(self._take, pk)
        place.turn.add_done_callback(lambda _: self.has_news.set())
        if wait([place.turn], SLICE_SECONDS).not_done:
            self.replace_worker()
        return True

    def replace_worker(self) -> None:
        """The old one finishes its turn, closes its database connection and ends."""
        self.worker.submit(connections.close_all)
        self.worker.shutdown(wait=False)
        self.worker = ThreadPoolExecutor(1, self.turns.doing)

    def _take(self, project_id: int) -> float | None:
        with slots.one_of(self.slots):
            return attempt(lambda: self.turns.take(project_id))

    def _note_ends_and_stalls(self) -> None:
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
