"""Decides which suites, on which targets, a trial is judged on."""

from collections.abc import Sequence

from dashboard.gate import usual_suites
from dashboard.gate.usual_suites import SuiteOnTarget
from dashboard.jobs.models import Trial
from dashboard.results.models import UPLOAD_RECIPE
from ulpgate.planning import plans
from ulpgate.planning.plans import DEFAULT_TARGET, Work


def work_for(trial: Trial) -> list[Work]:
    """The policy's work, the uploads that are expected of head, and any others that it has sent.

    The expected uploads are those listed in the project's settings, or else the target branch's
    usual ones.
    """
    planned = trial.plan.work if trial.plan else plans.awaited_uploads(trial.policy)
    # A suite that head adds to ulpgate.toml must not cancel an expected upload or replace it.
    added = trial.plan.added if trial.plan else ()
    required = [work for work in planned if work.suite not in added]
    expected = (_listed if trial.project.required_suites else _usual)(trial, required)
    arrived = set(trial.head_runs().uploads().values_list("suite__name", "target"))
    covered = {(work.suite, work.target) for work in planned if work in required or work.is_upload}
    extra = (expected | arrived) - covered
    kept = [work for work in planned if (work.suite, work.target) not in extra]
    # An upload is judged even if a runner's suite has its name and target.
    extra |= arrived - {(work.suite, work.target) for work in kept if work.is_upload}
    return kept + [Work(suite=s, target=t, recipe=UPLOAD_RECIPE) for s, t in sorted(extra)]


def _usual(trial: Trial, planned: Sequence[Work]) -> set[SuiteOnTarget]:
    """The target branch's usual uploads, apart from those that the policy names as uploads.

    If the policy requires any suite, an upload that no pull request has ever sent is taken to run
    on the branch alone, as a deployment's tests do, and is not expected.
    """
    named = {work.suite for work in planned}
    uploads = {work.suite for work in planned if work.is_upload}
    usual = {pair for pair in usual_suites.for_trial(trial) if pair[0] not in uploads}
    suites = trial.policy.suites if trial.policy else {}
    if all(suites[name].advisory for name in named):
        return usual
    return {pair for pair in usual if usual_suites.was_sent_by_a_change(trial, pair)}


def _listed(trial: Trial, planned: Sequence[Work]) -> set[SuiteOnTarget]:
    """The uploads in the settings. A bare name means a runner's suite, unless CI sends one too."""
    listed = trial.project.required_suites
    entries = (entry.partition("@") for entry in listed)
    pairs = {(suite, target or DEFAULT_TARGET) for suite, _, target in entries}
    suites = trial.policy.suites if trial.policy else {}
    run = (work.suite for work in planned if not (work.is_upload or suites[work.suite].advisory))
    of_runners = {(name, DEFAULT_TARGET) for name in run if name in listed}
    return pairs - (of_runners - usual_suites.for_trial(trial)) if of_runners else pairs
