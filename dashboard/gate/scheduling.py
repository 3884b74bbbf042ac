"""Finds the trials whose verdicts are stale, and chooses which to judge in a project's turn."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from django.db import connection
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from dashboard.gate import judging
from dashboard.gate.models import RULES_VERSION, StoredVerdict
from dashboard.jobs.models import MAX_PAUSE, Trial
from dashboard.projects.models import Activity, Project
from dashboard.turns import GO_ON, LATER, Turns

log = logging.getLogger(__name__)

BACKLOG_BATCH = 16
BACKLOG_TURN_SECONDS = 5
BACKFILL_GAP_SECONDS = 1.0
_URGENT = Q(active=True, kind__in=Trial.PROPOSED)


def stale_trials() -> QuerySet[Trial]:
    """Each part is found by an index, so that trials with nothing new cost nothing."""
    now, verdicts = timezone.now(), StoredVerdict.objects.values("trial")
    marked = Trial.objects.filter(stale_since__isnull=False).values("pk")
    skewed = verdicts.filter(judged_at__gt=now + MAX_PAUSE)
    return Trial.objects.filter(pk__in=marked.union(verdicts.filter(expires_at__lte=now), skewed))


def mark_old_rules() -> None:
    """After an upgrade, have the open changes judged by the new rules."""
    # Given a join, PostgreSQL would read every verdict.
    rules = Subquery(StoredVerdict.objects.filter(trial=OuterRef("pk")).values("rules"))
    old = Trial.objects.filter(_URGENT).alias(rules=rules).filter(rules__lt=RULES_VERSION)
    if ids := [pk for pk, since in old.values_list("pk", "stale_since") if not since]:
        Trial.objects.filter(pk__in=ids).mark_stale()


def _waiting() -> Iterable[int]:
    return stale_trials().values_list("project", flat=True).distinct()


def _take_turn(project: Project) -> float:
    """Judge the open changes that went stale last and first, then one trial of the backlog.

    So a push does not wait behind hundreds that one result made stale, and none waits for ever.
    """
    due = stale_trials().filter(project=project).values_list("pk", flat=True)
    changes = due.filter(_URGENT).order_by(F("stale_since").desc(nulls_last=True), "-pk")
    if has_judged := _judge_one(changes):
        _judge_one(changes.reverse())
    backlog = due.exclude(_URGENT).order_by("-active", "-pk")[:BACKLOG_BATCH]
    if not backlog.exists():
        return GO_ON if has_judged else LATER

    revision, burst = Activity.of(project).history, _bursts.get(project.pk)
    if burst and burst.pauses(revision):
        return GO_ON if has_judged else BACKFILL_GAP_SECONDS
    has_judged |= _judge_one(backlog)
    if (now := Activity.of(project).history) != revision:
        _bursts[project.pk] = _UploadBurst(now, time.monotonic(), time.monotonic())
    elif burst and not burst.is_over:
        burst.judged_at = time.monotonic()
    else:
        _bursts.pop(project.pk, None)
    return GO_ON if has_judged else LATER


def _judge_one(ids: "QuerySet[Trial, int]") -> bool:
    """Judge the first that can be. The rest are read only if the very first cannot."""
    first = list(ids[:1])
    for pk in chain(first, ids[1:] if first else ()):
        try:
            judging.judge(pk)
        except Exception:  # It stays pending and is tried again, without holding up the others.
            if not connection.is_usable():
                raise
            log.exception("could not judge trial %d", pk)
        else:
            return True
    return False


@dataclass
class _UploadBurst:
    """A project's results come faster than they are judged. Its backlog leaves them the CPU."""

    revision: int
    grew_at: float
    judged_at: float

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self.grew_at + BACKFILL_GAP_SECONDS

    def pauses(self, revision: int) -> bool:
        if revision != self.revision:
            self.revision, self.grew_at = revision, time.monotonic()
        return not self.is_over and time.monotonic() < self.judged_at + BACKLOG_TURN_SECONDS


_bursts: dict[int, _UploadBurst] = {}

judge_stale = Turns("judging", _waiting, _take_turn)
