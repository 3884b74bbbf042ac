"""The suites of a stored verdict, each on one target, with the runs that it was judged from."""

from dataclasses import dataclass

from django.db.models import QuerySet

from dashboard.gate import verdicts
from dashboard.gate.models import JudgedRuns, StoredFinding
from dashboard.jobs.models import Trial
from dashboard.results.models import Result, Run
from ulpgate.messages.results import Fingerprint
from ulpgate.messages.verdict import SuiteSummary


@dataclass(frozen=True, eq=False)
class JudgedSuite:
    trial: Trial
    summary: SuiteSummary
    runs: JudgedRuns
    last_runs: dict[str, Run]
    """The last run of each side, if a runner made it."""

    @classmethod
    def all_of(cls, trial: Trial) -> list["JudgedSuite"]:
        if (stored := verdicts.stored(trial)) is None:
            return []
        sources = stored.basis.sources
        last = [pk for each in sources for pk in (*each.base[-1:], *each.head[-1:])]
        of_runners = Run.objects.filter(pk__in=last).exclude(machine=None).only("runner", "machine")
        by_id = {run.pk: run for run in of_runners.prefetch_related("machine")}

        def last_runs(runs: JudgedRuns) -> dict[str, Run]:
            sides = {"base": runs.base, "head": runs.head}
            return {side: by_id[ids[-1]] for side, ids in sides.items() if ids and ids[-1] in by_id}

        pairs = zip(stored.summary.suites, sources, strict=True)
        return [cls(trial, summary, runs, last_runs(runs)) for summary, runs in pairs]

    @property
    def findings(self) -> QuerySet[StoredFinding]:
        own = StoredFinding.objects.filter(verdict=self.trial.pk, target=self.runs.target)
        return own.filter(case__startswith=f"{self.runs.suite}/")

    @property
    def results(self) -> QuerySet[Result]:
        return Result.objects.filter(run__in=self.runs.head)

    def fingerprint(self, side: str) -> Fingerprint | None:
        run = self.last_runs.get(side)
        return run.machine.fingerprint if run and run.machine else None
