"""Judges one trial: gathers its runs, applies the rules, and stores the verdict."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.gate import follow_up, storing, verdicts
from dashboard.gate.gathering import gather
from dashboard.gate.models import Basis, Exemption
from dashboard.jobs.models import Trial
from ulpgate.judge import verdicts as rules
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.messages.verdict import Progress, State, Verdict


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
    if (deadline := trial.started_at + trial.time_limit) > started and _is_waiting(verdict):
        ends.append(deadline)
    basis = Basis(sources=tuple(source for _, source in gathered))
    with transaction.atomic():
        if storing.store(trial, revision, verdict, basis, min(ends, default=None)):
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
