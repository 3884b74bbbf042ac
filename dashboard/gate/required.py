"""The suites that a trial is judged on, each on one target."""

from collections.abc import Sequence

from dashboard.gate import usual_suites
from dashboard.gate.usual_suites import SuiteOnTarget
from dashboard.jobs.models import Trial
from ulpgate.planning import plans
from ulpgate.planning.plans import DEFAULT_TARGET, Work


def work_for(trial: Trial) -> list[Work]:
    """What the policy asks for, and whatever else head has uploaded."""
    planned = trial.plan.work if trial.plan else plans.awaited_uploads(trial.policy)
    # A suite that head brings can neither lift the need for an upload, nor take its place.
    added = trial.plan.added if trial.plan else ()
    required = [work for work in planned if work.suite not in added]
    expected = _listed(trial) or _usual(trial, required)
    arrived = set(trial.head_runs().filter(recipe="").values_list("suite__name", "target"))
    taken = {(work.suite, work.target) for work in planned if work in required or not work.recipe}
    extra = (expected | arrived) - taken
    kept = [work for work in planned if (work.suite, work.target) not in extra]
    # An upload is judged even if a runner's suite has its name and target.
    extra |= arrived - {(work.suite, work.target) for work in kept if not work.recipe}
    return kept + [Work(suite=suite, target=target, recipe="") for suite, target in sorted(extra)]


def _usual(trial: Trial, planned: Sequence[Work]) -> set[SuiteOnTarget]:
    """Naming one suite in the policy, to tune it, does not lift the need for the others.

    Beside a policy, though, an upload that no pull request has ever made is the branch's own.
    """
    named = {work.suite for work in planned}
    uploads = {work.suite for work in planned if work.is_upload}
    usual = {pair for pair in usual_suites.for_trial(trial) if pair[0] not in uploads}
    suites = trial.policy.suites if trial.policy else {}
    if all(suites[name].advisory for name in named):
        return usual
    return {pair for pair in usual if usual_suites.was_sent_by_a_change(trial, pair)}


def _listed(trial: Trial) -> set[SuiteOnTarget]:
    entries = (entry.partition("@") for entry in trial.project.required_suites)
    return {(suite, target or DEFAULT_TARGET) for suite, _, target in entries}
