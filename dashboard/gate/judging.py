"""Judges every trial whose verdict is behind, and stores the verdict."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from dashboard import bulk
from dashboard.background import BackgroundStep, wake
from dashboard.gate import follow_up, verdicts
from dashboard.gate.gathering import gather
from dashboard.gate.models import Basis, Exemption, StoredFinding, StoredVerdict
from dashboard.jobs.models import MAX_PAUSE, Trial
from dashboard.results.models import Run
from ulpgate.judge import verdicts as rules
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import Progress, State, Verdict

log = logging.getLogger(__name__)

RULES = 2
"""Raise it when a change to the rules can turn a stored pass into a hold."""
BACKLOG_BATCH = 16
BACKLOG_TURN_SECONDS = 5
BACKFILL_GAP_SECONDS = 1
_CHANGES = (Trial.Kind.PULL, Trial.Kind.QUEUE, Trial.Kind.BRANCH)
_FINDING_COLUMNS = ("verdict_id", "case", "target", "kind", "group", "since", "finding")


def behind() -> QuerySet[Trial]:
    return verdicts.with_revision(Trial.objects.all()).filter(
        Q(verdict=None)
        | ~Q(verdict__revision=F("present_revision"))
        | Q(verdict__expires_at__lte=timezone.now())
        | Q(verdict__judged_at__gt=timezone.now() + MAX_PAUSE)  # By a wrong clock.
        | Q(verdict__rules__lt=RULES, active=True, kind__in=_CHANGES)
    )


def judge_behind() -> None:
    failed: set[int] = set()
    for pk in _by_urgency(failed):
        try:
            judge(pk)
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
        due = behind().exclude(pk__in=failed).values_list("pk", flat=True)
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


def judge(trial_id: int) -> None:
    # Revisions are read first. What arrives during the judging leaves the verdict behind.
    trial = verdicts.loaded(Trial.objects.all()).get(pk=trial_id)
    revision = verdicts.revision(trial)
    started = timezone.now()
    gathered = gather(trial)
    suites = [suite for suite, _ in gathered]
    granted = list(Exemption.objects.for_trial(trial).in_force())
    exemptions = [
        rules.ExemptionTerms(each.case, each.label, each.finding, each.ends_waits_of(trial))
        for each in granted
    ]
    problems = trial.plan.problems if trial.plan and not trial.plan_due else []

    verdict = rules.judge(suites, exemptions, problems)
    if (settled := _without_stuck(trial, suites, verdict)) is not None:
        verdict = rules.judge(settled, exemptions, problems)

    ends = [each.until for each in granted if trial.active and trial.is_change]
    if (deadline := trial.started_at + trial.patience) > started and _is_waiting(verdict):
        ends.append(deadline)
    basis = Basis(sources=tuple(source for _, source in gathered))
    with transaction.atomic():
        if _store(trial, revision, verdict, basis, min(ends, default=None)):
            trial.project.lock()
            present = verdicts.with_revision(Trial.objects.filter(pk=trial.pk, active=True))
            if present.filter(Q(present_revision=revision)).exists():
                follow_up.start_what_waited(trial, verdict, suites)
            wake(BackgroundStep.POST)


def _is_waiting(verdict: Verdict) -> bool:
    is_pending = any(suite.state is State.PENDING for suite in verdict.suites)
    return is_pending or any(suite.progress is Progress.WAITING for suite in verdict.suites)


def _without_stuck(
    trial: Trial, suites: Sequence[SuiteResults], verdict: Verdict
) -> list[SuiteResults] | None:
    """A suite that waits for one that did not pass must not leave the verdict pending for ever."""
    stuck = {s.suite for s in verdict.suites if s.state in (State.BLOCKED, State.UNDECIDED)}
    held = trial.held_suites()
    behind_stuck: set[str] = set()
    while more := {s.suite for s in suites if s.suite in held and stuck & set(s.settings.after)}:
        behind_stuck, stuck, held = behind_stuck | more, stuck | more, held - more
    if not behind_stuck:
        return None
    return [
        replace(suite, status=Status(Progress.NOT_REQUIRED, suite.status.note))
        if suite.suite in behind_stuck
        else suite
        for suite in suites
    ]


def _store(
    trial: Trial, revision: int, verdict: Verdict, basis: Basis, expires_at: datetime | None
) -> bool:
    fields = {
        "revision": revision,
        "rules": RULES,
        "state": verdict.state,
        "summary": verdict.model_copy(update={"findings": ()}),
        "basis": basis,
        "judged_at": timezone.now(),
        "expires_at": expires_at,
    }
    if not _replace(trial, fields):
        return False
    serial = read.serial + 1 if (read := verdicts.stored(trial)) else 1
    old = StoredFinding.objects.filter(verdict=trial.pk)
    since = dict(old.values_list(Cast("finding", TextField()), "since"))
    old.delete()
    texts = ((finding, finding.model_dump_json()) for finding in verdict.findings)
    rows = (
        (trial.pk, f.case, f.target, f.kind.value, digest(f.group), since.get(text, serial), text)
        for f, text in texts
    )
    bulk.insert(StoredFinding, _FINDING_COLUMNS, rows)
    return True


def _replace(trial: Trial, fields: dict[str, Any]) -> bool:
    """False if another worker has judged it meanwhile. Should that be behind, it is found again."""
    if (read := verdicts.stored(trial)) is None:
        return StoredVerdict.objects.get_or_create(trial_id=trial.pk, defaults=fields)[1]
    unchanged = StoredVerdict.objects.filter(pk=trial.pk, serial=read.serial)
    return bool(unchanged.update(**fields, serial=read.serial + 1))
