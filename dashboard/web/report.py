"""A trial's findings and results, as the pages of a pull request and of a commit both show them."""

from dataclasses import dataclass
from typing import Any

from django.utils.text import capfirst

from dashboard.gate import verdicts
from dashboard.jobs.models import Job, Trial
from dashboard.web import groups, hardware, tables
from dashboard.web.suites import JudgedSuite
from dashboard.web.tables import CaseRow
from ulpgate.judge.verdicts import waivable_waits
from ulpgate.messages.verdict import Progress, State, SuiteSummary

NOTABLE_ROWS = 15
FOLDED_ROWS = 15


@dataclass(frozen=True)
class SuiteSection:
    summary: SuiteSummary
    notable: list[CaseRow]
    folded: list[CaseRow]
    activity: str
    """What its runner is doing now."""
    has_more_findings: bool

    @property
    def total(self) -> int:
        return self.summary.passed + self.summary.failed + self.summary.skipped

    @property
    def is_cut(self) -> bool:
        shown = sum(bool(row.head.result) for row in self.notable + self.folded)
        return self.has_more_findings or self.total > shown

    @property
    def icon(self) -> str:
        if self.summary.progress is Progress.WAITING and self.summary.state is not State.BLOCKED:
            return State.PENDING
        return "quiet" if self.summary.progress is Progress.NOT_REQUIRED else self.summary.state

    @property
    def progress(self) -> str:
        """Its counts of cases once it is done, and otherwise why it is not."""
        summary = self.summary
        if summary.progress is Progress.NOT_REQUIRED:
            return f"Not required: {summary.note}"
        if summary.progress is not Progress.DONE:
            return capfirst(summary.note) + (self.activity and f": {self.activity}")
        has_loss = summary.state is State.BLOCKED and not summary.failed
        is_measured = summary.traits.is_paired or (has_loss and any(r.diff for r in self.notable))
        passed = f"{summary.passed} {'measured' if is_measured else 'passed'}"
        others = {"failed": summary.failed, "skipped": summary.skipped}
        counts = [passed, *(f"{count} {word}" for word, count in others.items() if count)]
        return ", ".join(counts) if self.total else ""

    @property
    def heading(self) -> str:
        return tables.heading(self.notable + self.folded)


def context(trial: Trial) -> dict[str, Any]:
    """The context of parts/verdict.html."""
    verdict, suites = verdicts.summary(trial), JudgedSuite.all_of(trial)
    found, unlisted = groups.groups(trial, suites)
    unfinished = list(trial.jobs.filter(status__in=[Job.Status.QUEUED, Job.Status.RUNNING]))
    activity = {(j.suite, j.target): j.note for j in unfinished if j.purpose == Job.Purpose.TEST}
    required = [each for each in verdict.suites if each.progress is not Progress.NOT_REQUIRED]
    waiting = sum(each.progress is Progress.WAITING for each in required)
    drawn = next((group for group in found if group.graph), None)
    return {
        "trial": trial,
        "verdict": verdict,
        "is_locating": any(job.purpose == Job.Purpose.LOCATE for job in unfinished),
        "finished": len(required) - waiting,
        "required": len(required),
        "holding": [group for group in found if group.first.holds],
        "others": [group for group in found if not group.first.holds],
        "drawn": drawn,
        "graph": drawn and drawn.graph,
        "unlisted": unlisted,
        "all_holding": groups.count_holding(trial) if unlisted and found[-1].first.holds else 0,
        "waits": [(groups.wait_key(each), each) for each in waivable_waits(verdict)],
        "sections": [
            _section(each, activity.get((each.runs.suite, each.runs.target), ""))
            for each in suites
            if each.runs.target
        ],
        "matrices": hardware.matrices(suites, list(trial.policy.targets) if trial.policy else []),
        "machines": hardware.machines(suites),
    }


def _section(suite: JudgedSuite, activity: str) -> SuiteSection:
    findings = list(suite.findings[: NOTABLE_ROWS + 1])
    notable = list(dict.fromkeys(row.finding.name for row in findings[:NOTABLE_ROWS]))
    rest = [name for name in suite.first_names(FOLDED_ROWS + len(notable)) if name not in notable]
    rows = suite.rows(notable + rest[:FOLDED_ROWS])
    folded = [row for row in rows[len(notable) :] if not row.finding]
    has_more = len(findings) > NOTABLE_ROWS
    return SuiteSection(suite.summary, rows[: len(notable)], folded, activity, has_more)
