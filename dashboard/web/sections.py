"""The tables under a verdict: each suite's on one target, and its cases across the targets."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from django.utils.text import capfirst

from dashboard import union
from dashboard.gate.models import StoredFinding
from dashboard.jobs.models import Job, Trial
from dashboard.results.models import Case
from dashboard.web import case_rows, tables
from dashboard.web.case_rows import Names
from dashboard.web.suites import JudgedSuite
from dashboard.web.tables import CaseRow
from ulpgate.messages.verdict import Kind, Progress, State, SuiteSummary

NOTABLE_ROWS = 15
FOLDED_ROWS = 15
MATRIX_ROWS = 30

Activity = Mapping[tuple[str, str], str]
"""By suite and target, what its runner is doing now."""
MatrixRow = tuple[str, list[CaseRow | None]]
"""A case on each target, with None where it was not tested."""


@dataclass(frozen=True)
class SuiteSection:
    summary: SuiteSummary
    activity: Activity
    notable: list[CaseRow] = field(default_factory=list)
    folded: list[CaseRow] = field(default_factory=list)
    has_more_findings: bool = False

    @property
    def total(self) -> int:
        return self.summary.passed + self.summary.failed + self.summary.skipped

    @property
    def is_cut(self) -> bool:
        shown = sum(bool(row.head.result) for row in self.notable + self.folded)
        return self.has_more_findings or self.total > shown

    @property
    def status(self) -> str:
        if self.summary.progress is Progress.WAITING and self.summary.state is not State.BLOCKED:
            return State.PENDING
        is_required = self.summary.progress is not Progress.NOT_REQUIRED
        return self.summary.state if is_required else "not required"

    @property
    def progress(self) -> str:
        """Its counts of cases once it is done, and otherwise why it is not."""
        summary = self.summary
        if summary.progress is Progress.NOT_REQUIRED:
            return f"Not required: {summary.note}"
        if summary.progress is not Progress.DONE:
            activity = self.activity.get((summary.suite, summary.target), "")
            return capfirst(summary.note) + (activity and f": {activity}")
        has_loss = summary.state is State.BLOCKED and not summary.failed
        is_measured = summary.traits.is_paired or (has_loss and any(r.diff for r in self.notable))
        passed = f"{summary.passed:,} {'measured' if is_measured else 'passed'}"
        others = {"failed": summary.failed, "skipped": summary.skipped}
        counts = [passed, *(f"{count:,} {word}" for word, count in others.items() if count)]
        return ", ".join(counts) if self.total else ""

    @property
    def heading(self) -> str:
        return tables.heading(self.notable + self.folded)


@dataclass(frozen=True)
class Matrix:
    suite: str
    targets: list[str]
    notable: list[MatrixRow]
    folded: list[MatrixRow]
    is_cut: bool


def activity(jobs: Iterable[tuple[str, str, str, str]]) -> Activity:
    """From `jobs_under_way`."""
    return {(suite, on): note for suite, on, purpose, note in jobs if purpose == Job.Purpose.TEST}


def jobs_under_way(trial: Trial) -> list[tuple[str, str, str, str]]:
    jobs = trial.jobs.filter(status__in=Job.UNDER_WAY)
    return list(jobs.values_list("suite", "target", "purpose", "note"))


def of_findings(trial: Trial, suites: Sequence[JudgedSuite], now: Activity) -> list[SuiteSection]:
    """Sections that have only the cases with a finding."""
    notable = _notable_names(suites)
    rows = case_rows.read(trial, {each: notable[each][:NOTABLE_ROWS] for each in suites})
    return [_section(each, now, notable[each], [], rows[each]) for each in suites]


def in_full(
    trial: Trial, suites: Sequence[JudgedSuite], now: Activity
) -> tuple[list[SuiteSection], list[Matrix]]:
    """Sections with some other cases folded in, and a matrix for each suite on several targets."""
    notable, first = _notable_names(suites), _first_names(suites)
    others = {s: [n for n in first[s] if n not in notable[s]][:FOLDED_ROWS] for s in suites}
    wanted = {each: notable[each][:NOTABLE_ROWS] + others[each] for each in suites}
    crossed = []
    for on_targets, columns in _across_targets(trial, suites):
        listed = (name for names in (notable, first) for each in on_targets for name in names[each])
        crossed.append((on_targets, columns, names := list(dict.fromkeys(listed))))
        for each in on_targets:
            wanted[each] = list(dict.fromkeys(wanted[each] + names[:MATRIX_ROWS]))

    rows = case_rows.read(trial, wanted)
    sections = [_section(each, now, notable[each], others[each], rows[each]) for each in suites]
    return sections, [_matrix(on, columns, names, rows) for on, columns, names in crossed if names]


def _notable_names(suites: Sequence[JudgedSuite]) -> dict[JudgedSuite, list[str]]:
    """The first cases with a finding. Many failures that base has too would bury the others."""
    queries = []
    for suite in suites:
        is_many = suite.summary.failed > NOTABLE_ROWS
        own = suite.findings.exclude(kind=Kind.EXISTING) if is_many else suite.findings
        queries.append(StoredFinding.objects.filter(pk__in=own.values("pk")[: MATRIX_ROWS + 1]))
    return {
        suite: list(dict.fromkeys(case.partition("/")[2] for _, case in rows))
        for suite, rows in zip(suites, union.rows_of_each(queries, "pk", "case"), strict=True)
    }


def _first_names(suites: Sequence[JudgedSuite]) -> Names:
    """The names of the first stored cases. Sorting them all would be slow in a huge suite."""
    stored = (each.results.order_by("run", "case").values("case") for each in suites)
    queries = [Case.objects.filter(pk__in=each[: MATRIX_ROWS + 1]) for each in stored]
    return {
        suite: [name for _, name in rows]
        for suite, rows in zip(suites, union.rows_of_each(queries, "pk", "name"), strict=True)
    }


def _section(
    suite: JudgedSuite, now: Activity, notable: list[str], others: list[str], rows: list[CaseRow]
) -> SuiteSection:
    by_name = {row.name: row for row in rows}
    shown = [by_name[name] for name in notable[:NOTABLE_ROWS]]
    folded = [by_name[name] for name in others if not by_name[name].finding]
    return SuiteSection(suite.summary, now, shown, folded, len(notable) > NOTABLE_ROWS)


def _across_targets(
    trial: Trial, suites: Sequence[JudgedSuite]
) -> Iterable[tuple[list[JudgedSuite], list[str]]]:
    """Each suite that has several targets, with them. Those that it leaves out count too."""
    by_name = defaultdict(list)
    for each in suites:
        if not each.summary.traits.has_families:  # Those have a page of their own for this.
            by_name[each.runs.suite].append(each)
    for on_targets in by_name.values():
        is_run_by_us = any(not each.summary.traits.is_uploaded for each in on_targets)
        configured = trial.policy.targets if trial.policy and is_run_by_us else ()
        columns = list(dict.fromkeys([*configured, *(each.runs.target for each in on_targets)]))
        if len(columns) > 1:
            yield on_targets, columns


def _matrix(
    on_targets: list[JudgedSuite], columns: list[str], names: list[str], rows: case_rows.Rows
) -> Matrix:
    cells = {(s.runs.target, r.name): r for s in on_targets for r in rows[s] if r.head.result}
    found = {row.name for each in on_targets for row in rows[each] if row.finding}
    lines = [(name, [cells.get((t, name)) for t in columns]) for name in names[:MATRIX_ROWS]]
    return Matrix(
        on_targets[0].runs.suite,
        columns,
        notable=[line for line in lines if line[0] in found],
        folded=[line for line in lines if line[0] not in found],
        is_cut=len(names) > MATRIX_ROWS,
    )
