"""Reads one suite of a stored verdict back, a few rows at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import QuerySet

from dashboard.gate import verdicts
from dashboard.gate.models import JudgedRuns, StoredFinding
from dashboard.jobs.models import Trial
from dashboard.projects import links
from dashboard.results import packing, reading
from dashboard.results.models import Case, Result, Run
from dashboard.results.series import SeriesKey
from dashboard.web import tables
from dashboard.web.tables import CaseRow
from ulpgate.messages.results import Fingerprint, Outcome
from ulpgate.messages.verdict import SuiteSummary

SPARKLINE_COMMITS = 20


@dataclass(frozen=True)
class JudgedSuite:
    trial: Trial
    summary: SuiteSummary
    runs: JudgedRuns

    @classmethod
    def all_of(cls, trial: Trial) -> list["JudgedSuite"]:
        stored = verdicts.stored(trial)
        pairs = zip(stored.summary.suites, stored.basis.sources, strict=True) if stored else ()
        return [cls(trial, summary, runs) for summary, runs in pairs]

    @property
    def findings(self) -> QuerySet[StoredFinding]:
        own = StoredFinding.objects.filter(verdict=self.trial.pk, target=self.runs.target)
        return own.filter(case__startswith=f"{self.runs.suite}/")

    @property
    def results(self) -> QuerySet[Result]:
        return Result.objects.filter(run__in=self.runs.head)

    @cached_property
    def last_runs(self) -> dict[str, Run]:
        """The last run of each side that has one."""
        sides = {"base": self.runs.base, "head": self.runs.head}
        last = {side: runs[-1] for side, runs in sides.items() if runs}
        found = Run.objects.select_related("machine", "commit").defer("coverage")
        by_id = found.in_bulk(last.values())
        return {side: by_id[pk] for side, pk in last.items() if pk in by_id}

    def fingerprint(self, side: str) -> Fingerprint | None:
        run = self.last_runs.get(side)
        return run.machine.fingerprint if run and run.machine else None

    def first_names(self, limit: int) -> list[str]:
        """The names of the first stored cases. Sorting them all would be slow in a huge suite."""
        cases = self.results.order_by("run", "case").values_list("case", flat=True)[:limit]
        names = Case.objects.filter(pk__in=list(cases)).order_by("pk")
        return list(names.values_list("name", flat=True))

    def rows(self, names: Sequence[str]) -> list[CaseRow]:
        if not names:
            return []
        slug, suite, target = self.trial.project.slug, self.runs.suite, self.runs.target
        stored = self.findings.filter(case__in=[f"{suite}/{name}" for name in names]).reverse()
        made = tables.rows(
            names,
            reading.attempts(self.runs.head, names),
            reading.attempts(self.runs.base, names),
            {row.finding.name: row.finding for row in stored},
            lambda name: links.case(slug, self.trial.pk, f"{suite}/{name}", target),
        )
        past = self._past(made)
        return [replace(row, past=past.get(row.name, ())) for row in made]

    def _past(self, rows: Sequence[CaseRow]) -> dict[str, list[float]]:
        """Each case's main metric on the commits up to base, for its sparkline."""
        metrics = {row.name: row.metric.delta for row in rows if row.metric}
        base, head = self.trial.base, self.fingerprint("head")
        if not (metrics and base and base.branch) or not self.summary.traits.has_trends:
            return {}
        key = SeriesKey(self.runs.suite, self.runs.target, head.hardware_key if head else None)
        positions = key.recent(base, SPARKLINE_COMMITS)
        suite = self.last_runs["head"].suite_id
        cases = Case.objects.filter(suite=suite, name__in=metrics).in_bulk()
        results = Result.objects.filter(run__in=positions, case__in=cases, outcome=Outcome.PASSED)

        values: dict[str, dict[int, float]] = defaultdict(dict)
        for run, pk, packed in results.order_by("run").values_list("run", "case", "values"):
            case, numbers = cases[pk], packing.numbers(packed)
            wanted = [metrics[case.name].metric, metrics[case.name].unit]
            for column, number in zip(case.metrics, numbers, strict=False):
                if column[:2] == wanted:
                    values[case.name][positions[run]] = number
        return {name: [at[position] for position in sorted(at)] for name, at in values.items()}
