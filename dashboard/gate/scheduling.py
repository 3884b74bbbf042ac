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
_URGENT = Q(active=True, kind__in=[Trial.Kind.PULL, Trial.Kind.QUEUE, Trial.Kind.BRANCH])


def stale_trials() -> QuerySet[Trial]:
    return verdicts.with_revision(Trial.objects.all()).filter(
        Q(verdict=None)
        | ~Q(verdict__revision=F("present_revision"))
        | Q(verdict__expires_at__lte=timezone.now())
        | Q(verdict__judged_at__gt=timezone.now() + MAX_PAUSE)  # Clock skew.
        | Q(_URGENT, verdict__rules__lt=RULES_VERSION)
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
    """Stale trials' ids. Before each one of the backlog come all the stale open changes."""
    backlog: list[int] = []
    burst = _UploadBurst()
    while True:
        due = stale_trials().exclude(pk__in=failed).values_list("pk", flat=True)
        yield from (urgent := list(due.filter(_URGENT).order_by("-pk")))
        backlog = backlog or list(due.exclude(_URGENT).order_by("-active", "-pk")[:BACKLOG_BATCH])
        if backlog and burst.should_pause():
            time.sleep(0.1)
        elif backlog:
            yield backlog.pop(0)
        elif not urgent:
            return


class _UploadBurst:
    """Detects a burst of uploads, and slows the backlog meanwhile to leave the burst the CPU."""

    def __init__(self) -> None:
        self.newest = self._newest_run()
        self.ends_at = self.next_turn_at = 0.0

    def should_pause(self) -> bool:
        now = time.monotonic()
        if (newest := self._newest_run()) != self.newest:
            self.newest, self.ends_at = newest, now + BACKFILL_GAP_SECONDS
        if now < min(self.ends_at, self.next_turn_at):
            return True
        self.next_turn_at = now + BACKLOG_TURN_SECONDS
        return False

    def _newest_run(self) -> int | None:
        return Run.objects.values_list("pk", flat=True).last()
