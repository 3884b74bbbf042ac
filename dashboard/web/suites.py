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
from ulpgate.judge.attempts import Attempts
from ulpgate.messages.results import Fingerprint, Outcome
from ulpgate.messages.verdict import SuiteSummary

SPARKLINE_COMMITS = 20


@dataclass(frozen=True)
class JudgedSuite:
    trial: Trial
    summary: SuiteSummary
    source: JudgedRuns

    @classmethod
    def all_of(cls, trial: Trial) -> list["JudgedSuite"]:
        stored = verdicts.stored(trial)
        pairs = zip(stored.summary.suites, stored.basis.sources, strict=True) if stored else ()
        return [cls(trial, summary, source) for summary, source in pairs]

    @property
    def findings(self) -> QuerySet[StoredFinding]:
        own = StoredFinding.objects.filter(verdict=self.trial.pk, target=self.source.target)
        return own.filter(case__startswith=f"{self.source.suite}/")

    @property
    def results(self) -> QuerySet[Result]:
        return Result.objects.filter(run__in=self.source.head)

    @cached_property
    def runs(self) -> dict[str, Run]:
        """The last run of each side that has one."""
        sides = {"base": self.source.base, "head": self.source.head}
        last = {side: runs[-1] for side, runs in sides.items() if runs}
        found = Run.objects.select_related("machine", "commit").defer("coverage")
        by_id = found.in_bulk(last.values())
        return {side: by_id[pk] for side, pk in last.items() if pk in by_id}

    def fingerprint(self, side: str) -> Fingerprint | None:
        run = self.runs.get(side)
        return run.machine.fingerprint if run and run.machine else None

    def first_names(self, limit: int) -> list[str]:
        """Without sorting a suite that may be huge."""
        cases = self.results.order_by("run", "case").values_list("case", flat=True)[:limit]
        names = Case.objects.filter(pk__in=list(cases)).order_by("pk")
        return list(names.values_list("name", flat=True))

    def rows(self, names: Sequence[str]) -> list[CaseRow]:
        if not names:
            return []
        suite, target = self.source.suite, self.source.target
        stored = self.findings.filter(case__in=[f"{suite}/{name}" for name in names]).reverse()
        made = tables.rows(
            names,
            self._attempts(self.source.head, names),
            self._attempts(self.source.base, names),
            {row.finding.name: row.finding for row in stored},
            lambda name: links.case(
                self.trial.project.slug, self.trial.pk, f"{suite}/{name}", target
            ),
        )
        past = self._past(made)
        return [replace(row, past=past.get(row.name, ())) for row in made]

    def _attempts(self, runs: Sequence[int], names: Sequence[str]) -> Attempts:
        return reading.attempts(runs, names) if runs else {}

    def _past(self, rows: Sequence[CaseRow]) -> dict[str, list[float]]:
        metrics = {row.name: row.head.metric for row in rows if row.head.metric}
        base, head = self.trial.base, self.fingerprint("head")
        if not (metrics and base and base.branch) or not self.summary.traits.has_trends:
            return {}
        stream = SeriesKey(
            self.source.suite, self.source.target, head.hardware_key if head else None
        )
        positions = stream.recent(base, SPARKLINE_COMMITS)
        cases = Case.objects.filter(suite=self.runs["head"].suite_id, name__in=metrics).in_bulk()
        results = Result.objects.filter(run__in=positions, case__in=cases, outcome=Outcome.PASSED)

        values: dict[str, dict[int, float]] = defaultdict(dict)
        for run, pk, packed in results.order_by("run").values_list("run", "case", "values"):
            case, numbers = cases[pk], packing.numbers(packed)
            wanted = [metrics[case.name].name, metrics[case.name].unit]
            for column, number in zip(case.metrics, numbers, strict=False):
                if column[:2] == wanted:
                    values[case.name][positions[run]] = number
        return {name: [at[key] for key in sorted(at)] for name, at in values.items()}
