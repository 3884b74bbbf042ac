"""Finds the trials whose verdicts are stale, and chooses which to judge next."""

import logging
import time
from collections.abc import Iterator

from django.db import connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from dashboard.gate import judging, verdicts
from dashboard.gate.models import RULES_VERSION
from dashboard.jobs.models import MAX_PAUSE, Trial
from dashboard.results.models import Run

log = logging.getLogger(__name__)

BACKLOG_BATCH = 16
BACKLOG_TURN_SECONDS = 5
BACKFILL_GAP_SECONDS = 1
_CHANGES = (Trial.Kind.PULL, Trial.Kind.QUEUE, Trial.Kind.BRANCH)


def stale_trials() -> QuerySet[Trial]:
    return verdicts.with_revision(Trial.objects.all()).filter(
        Q(verdict=None)
        | ~Q(verdict__revision=F("present_revision"))
        | Q(verdict__expires_at__lte=timezone.now())
        | Q(verdict__judged_at__gt=timezone.now() + MAX_PAUSE)  # By a wrong clock.
        | Q(verdict__rules__lt=RULES_VERSION, active=True, kind__in=_CHANGES)
    )


def judge_stale() -> None:
    failed: set[int] = set()
    for pk in _by_urgency(failed):
        try:
            judging.judge(pk)
        except Exception:  # It stays pending and is tried again, without holding up the others.
            if not connection.is_usable():
                raise
            log.exception("could not judge trial %d", pk)
            failed.add(pk)


def _by_urgency(failed: set[int]) -> Iterator[int]:
    """Every change that someone waits for has a turn before each trial of the backlog."""
    awaited = Q(active=True, kind__in=_CHANGES)
    backlog: list[int] = []
    backfill = _Backfill()
    while True:
        due = stale_trials().exclude(pk__in=failed).values_list("pk", flat=True)
        yield from (urgent := list(due.filter(awaited).order_by("-pk")))
        backlog = backlog or list(due.exclude(awaited).order_by("-active", "-pk")[:BACKLOG_BATCH])
        if backlog and backfill.has_right_of_way():
            time.sleep(0.1)
        elif backlog:
            yield backlog.pop(0)
        elif not urgent:
            return


class _Backfill:
    """While uploads follow one on another, the backlog leaves them the CPU, and only creeps on."""

    def __init__(self) -> None:
        self.newest = self._newest_run()
        self.over_at = self.turn_at = 0.0

    def has_right_of_way(self) -> bool:
        now = time.monotonic()
        if (newest := self._newest_run()) != self.newest:
            self.newest, self.over_at = newest, now + BACKFILL_GAP_SECONDS
        if now < min(self.over_at, self.turn_at):
            return True
        self.turn_at = now + BACKLOG_TURN_SECONDS
        return False

    def _newest_run(self) -> int | None:
        return Run.objects.values_list("pk", flat=True).last()
