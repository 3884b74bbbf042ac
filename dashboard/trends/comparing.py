"""Gathers any two commits' results, so that the gate's judge can compare them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from django.utils import timezone

from dashboard.jobs.models import Trial
from dashboard.projects.models import Activity, Commit
from dashboard.results import reading
from dashboard.results.branch import BranchReader
from dashboard.results.models import Run
from dashboard.results.series import SeriesKey
from ulpgate.config.sections import Config, UploadSuite
from ulpgate.judge import gathering
from ulpgate.judge.attempts import Attempts, RunResults
from ulpgate.judge.baseline import Comparability
from ulpgate.judge.coverage_goal import CoverageGoal
from ulpgate.judge.gathering import BaseRuns
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.messages.results import CaseResult
from ulpgate.messages.verdict import Progress

UNPAIRED = "the two were not timed side by side, so a difference in speed is shown and not judged"


class Sides:
    """The runs of base and of head that are compared, for one suite on one target."""

    def __init__(self, on_base: Sequence[Run], on_head: Sequence[Run]) -> None:
        """Choose the latest, most alike pair: by hardware first, then job, then recipe."""
        pairs = [(base, head) for head in on_head for base in on_base]
        base, head = max(reversed(pairs), key=lambda pair: _likeness(*pair), default=(None, None))
        self.base = _attempts_like(base or next(reversed(on_base), None), on_base)
        self.head = _attempts_like(head or next(reversed(on_head), None), on_head)
        self.same_hardware, self.same_job, self.same_recipe = (
            _likeness(base, head) if base and head else (True, False, False)
        )

    def read(self, names: Sequence[str]) -> tuple[Attempts, Attempts]:
        """Base's and head's results of these cases."""
        base, head = (
            reading.attempts([run.pk for run in runs], names) for runs in (self.base, self.head)
        )
        if not self.same_job:
            head = {name: [*map(_without_pairing, results)] for name, results in head.items()}
        return base, head

    def head_runs(self) -> list[RunResults]:
        runs = reading.runs(self.head)
        if self.same_job:
            return runs
        return [
            replace(run, results={name: _without_pairing(r) for name, r in run.results.items()})
            for run in runs
        ]


@dataclass(frozen=True)
class Inputs:
    """What a comparison is made from. Two are equal only if they would give the same one."""

    version: str
    base: Commit = field(compare=False)
    sides: dict[tuple[str, str], Sides] = field(compare=False)
    policy: Config = field(compare=False)

    @classmethod
    def of(cls, base: Commit, head: Commit) -> Self:
        planned = head.trials.exclude(plan=None).exclude(kind=Trial.Kind.BISECT).order_by("pk")
        plan = planned.values_list("plan", flat=True).last()
        policy = (plan and plan.policy) or head.project.own_policy or Config()
        on_base, on_head = _runs(base), _runs(head)
        runs = [run for on in (on_base, on_head) for each in on.values() for run in each]
        version = (
            [(each.pk, each.revision) for each in (base, head)],
            [(run.pk, run.created_at) for run in runs],
            # Any result for a tracked commit may alter the history, or what a metric means.
            Activity.of(head.project).history,
            policy.model_dump_json(),
            f"{timezone.now():%Y-%m-%d %H}",  # An upload that has stopped coming expires.
        )
        sides = {key: Sides(on_base[key], on_head[key]) for key in sorted({*on_base, *on_head})}
        return cls(repr(version), base, sides, policy)


def gather(inputs: Inputs) -> list[SuiteResults]:
    return [_suite(inputs.base, *key, each, inputs.policy) for key, each in inputs.sides.items()]


def _suite(base: Commit, name: str, target: str, found: Sides, policy: Config) -> SuiteResults:
    settings = policy.suites.get(name) or UploadSuite()
    # Nobody waits for this comparison, or runs anything again for it.
    suite = SuiteResults(name, target, settings, is_final=True)
    if not (found.base and found.head):
        note = f"{'head' if found.base else 'base'} has no results, so it is not compared"
        return replace(suite, status=Status(Progress.NOT_REQUIRED, note))

    head = found.head_runs()
    before = BaseRuns(
        reading.runs(found.base, is_base=True),
        same_cases=found.same_recipe,
        branch=BranchReader.up_to(SeriesKey(name, target, _hardware(found.base[-1])), base),
    )
    results = (result for run in head for result in run.results.values())
    is_timed = any(result.evidence and result.evidence.samples for result in results)
    if not found.same_hardware:
        caveat = "the two were run on different hardware"
        before = replace(before, comparability=Comparability.APPROXIMATE, caveat=caveat)
    elif is_timed and not found.same_job:
        suite = replace(suite, status=Status(note=UNPAIRED))
    return gathering.gather(suite, head, before, CoverageGoal())


def _runs(commit: Commit) -> defaultdict[tuple[str, str], list[Run]]:
    runs = commit.runs.select_related("suite", "machine").order_by("pk")
    found = defaultdict(list)
    # An untrusted run on a tracked branch is a pull request's upload or a bisection step.
    for run in runs.filter(trusted=True) if commit.branch else runs:
        found[run.suite.name, run.target].append(run)
    return found


def _hardware(run: Run) -> str | None:
    return run.machine.hardware_key if run.machine else None


def _likeness(base: Run, head: Run) -> tuple[bool, bool, bool]:
    same_job = not head.is_upload and base.key == head.key and base.pk != head.pk
    return _hardware(base) == _hardware(head), same_job, base.recipe == head.recipe


def _attempts_like(chosen: Run | None, runs: Sequence[Run]) -> list[Run]:
    if chosen is None:
        return []
    return [r for r in runs if (r.recipe, _hardware(r)) == (chosen.recipe, _hardware(chosen))]


def _without_pairing(result: CaseResult) -> CaseResult:
    """Drop the paired comparisons, which hold only against the base of the same job."""
    if not (result.evidence and result.evidence.comparisons):
        return result
    evidence = result.evidence.model_copy(update={"comparisons": (), "operators": ()})
    return result.model_copy(update={"evidence": evidence})
