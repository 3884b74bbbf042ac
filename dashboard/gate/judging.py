"""Judges one trial: gathers its runs, applies the rules, and stores the verdict."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.gate import follow_up, storing, verdicts
from dashboard.gate.gathering import UNREAD_REPOSITORY, gather
from dashboard.gate.models import Basis, Exemption
from dashboard.jobs.models import Trial
from dashboard.projects.models import Activity
from ulpgate.judge import advice
from ulpgate.judge import verdicts as rules
from ulpgate.judge.baseline import Comparability
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.messages.verdict import Progress, State, Verdict
from ulpgate.planning.plans import NOT_BACKFILLED
from ulpgate.wording import listing


def judge(trial_id: int) -> None:
    # Read the revision first, so that results that arrive meanwhile leave this verdict stale.
    trial = verdicts.loaded(Trial.objects.all()).get(pk=trial_id)
    started = timezone.now()
    history = Activity.of(trial.project).history if trial.is_change else None
    # An unread repository is waived for one commit only, since nothing is known of the next.
    granted = [
        each
        for each in Exemption.objects.for_trial(trial).in_force()
        if each.case != UNREAD_REPOSITORY or each.ends_waits_of(trial)
    ]
    is_unread_waived = any(each.case == UNREAD_REPOSITORY for each in granted)
    gathered = gather(trial, is_unread_waived)
    suites = [suite for suite, _ in gathered]
    exemptions = [
        rules.ExemptionTerms(each.case, each.label, each.finding, each.ends_waits_of(trial))
        for each in granted
    ]
    plan = trial.plan if is_unread_waived or not trial.plan_due else None
    problems = plan.problems if plan else []

    verdict = rules.judge(suites, exemptions, problems)
    if skipped := _unreachable(trial, suites, verdict):
        reachable = [_not_required(each) if each.suite in skipped else each for each in suites]
        verdict = rules.judge(reachable, exemptions, problems)
    verdict = _unless_run_in_part(verdict)

    expiries = [each.until for each in granted if trial.active and trial.is_change]
    if (deadline := trial.started_at + trial.time_limit) > started and _is_waiting(verdict):
        expiries.append(deadline)
    basis = Basis(sources=tuple(judged for _, judged in gathered))
    has_stand_in = any(each.base.comparability is Comparability.STAND_IN for each in suites)
    with transaction.atomic():
        if storing.store(trial, verdict, basis, min(expiries, default=None)):
            trial.project.lock()
            unchanged = Trial.objects.filter(pk=trial.pk, revision=trial.revision)
            # Retiring a trial raises its revision, so it is still as active as it was read.
            if unchanged.update(stale_since=None, has_stand_in=has_stand_in) and trial.active:
                follow_up.start(trial, verdict, suites)
            is_news = has_stand_in and not trial.has_stand_in
            if is_news and Activity.of(trial.project).history != history:
                trial.mark_stale()  # Results came meanwhile, when nobody knew that it reads them.
            if not trial.is_change:
                Activity.count(trial.project_id, "verdicts")
            wake(BackgroundStep.POST)


def _unless_run_in_part(verdict: Verdict) -> Verdict:
    """A backfill of some suites does not pass a commit, which may well fail the others."""
    left_out = {s.suite for s in verdict.suites if s.note == NOT_BACKFILLED and not s.advisory}
    if verdict.state is not State.PASSED or not left_out:
        return verdict
    reason = f"Only a backfill has run this commit, and it left out {listing(sorted(left_out))}."
    update = {"state": State.UNDECIDED, "reason": reason, "advice": (advice.RUN_COMMIT,)}
    return verdict.model_copy(update=update)


def _is_waiting(verdict: Verdict) -> bool:
    is_pending = any(suite.state is State.PENDING for suite in verdict.suites)
    return is_pending or any(suite.progress is Progress.WAITING for suite in verdict.suites)


def _unreachable(trial: Trial, suites: Sequence[SuiteResults], verdict: Verdict) -> set[str]:
    """The suites held `after` one that did not pass. They would keep a verdict pending for ever."""
    failed = {s.suite for s in verdict.suites if s.state in (State.BLOCKED, State.UNDECIDED)}
    held = rest = trial.held_suites()
    while more := {s.suite for s in suites if s.suite in rest and failed & set(s.settings.after)}:
        failed, rest = failed | more, rest - more
    return held - rest


def _not_required(suite: SuiteResults) -> SuiteResults:
    return replace(suite, status=Status(Progress.NOT_REQUIRED, suite.status.note))
