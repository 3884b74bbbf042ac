"""The pages of a pull request and of a commit: a verdict, with its findings and results."""

from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.text import capfirst

from dashboard.gate import verdicts
from dashboard.gate.models import Exemption
from dashboard.jobs.models import Job, Trial
from dashboard.projects.models import Project
from dashboard.web import groups, hardware, tables
from dashboard.web.guard import asked, page, project_view
from dashboard.web.suites import JudgedSuite
from dashboard.web.tables import CaseRow
from ulpgate.judge.verdicts import waivable_waits
from ulpgate.messages.verdict import Progress, State, SuiteSummary

NOTABLE_ROWS = 15
FOLDED_ROWS = 15
MAX_PUSHES = 30
MAY_MERGE = {State.PASSED: "this may merge", State.BLOCKED: "this may not merge"}


@dataclass(frozen=True)
class SuiteSection:
    summary: SuiteSummary
    notable: list[CaseRow]
    folded: list[CaseRow]
    activity: str
    """What its runner is doing now."""

    @property
    def total(self) -> int:
        return self.summary.passed + self.summary.failed + self.summary.skipped

    @property
    def is_cut(self) -> bool:
        return self.total > len(self.notable) + len(self.folded)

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
        passed = f"{summary.passed} {'measured' if summary.traits.is_paired else 'passed'}"
        others = {"failed": summary.failed, "skipped": summary.skipped}
        counts = [passed, *(f"{count} {word}" for word, count in others.items() if count)]
        return ", ".join(counts) if self.total else ""

    @property
    def heading(self) -> str:
        return tables.heading(self.notable + self.folded)


@project_view()
def pull(request: HttpRequest, project: Project, number: int) -> HttpResponse:
    found = get_object_or_404(project.pulls.select_related("head"), number=number)
    trials = verdicts.loaded(found.trials.order_by("-started_at", "-pk"))
    if head := asked(request, "head"):
        trial = trials.filter(head__sha=head).order_by("-active", "-pk").first()
    else:
        trial = verdicts.of_pull(found)
    if trial is None and head:
        raise Http404
    return page(
        request,
        project,
        "pull",
        tab="pulls",
        pull=found,
        is_current=bool(trial and trial.active and trial.head_id == found.head_id),
        pushes=[(each, verdicts.summary(each)) for each in trials[:MAX_PUSHES]],
        waivers=Exemption.objects.filter(pull=found).in_force().order_by("-pk")[:20],
        audit=found.audit.order_by("-at")[:20],
        **_verdict(trial) if trial else {},
    )


@project_view()
def commit(request: HttpRequest, project: Project, sha: str) -> HttpResponse:
    found = get_object_or_404(project.commits, sha=sha.lower())
    trial = verdicts.of_commit(found)
    return page(request, project, "commit", commit=found, **_verdict(trial) if trial else {})


def _verdict(trial: Trial) -> dict[str, Any]:
    """The context of parts/verdict.html."""
    verdict, suites = verdicts.summary(trial), JudgedSuite.all_of(trial)
    found, unlisted = groups.groups(trial, suites)
    unfinished = list(trial.jobs.filter(status__in=[Job.Status.QUEUED, Job.Status.RUNNING]))
    activity = {(j.suite, j.target): j.note for j in unfinished if j.purpose == Job.Purpose.TEST}
    required = [each for each in verdict.suites if each.progress is not Progress.NOT_REQUIRED]
    waiting = sum(each.progress is Progress.WAITING for each in required)
    return {
        "trial": trial,
        "verdict": verdict,
        "may_merge": MAY_MERGE.get(verdict.state, "this may not merge yet"),
        "is_live": bool(verdict.state is State.PENDING or waiting or unfinished),
        "is_locating": any(job.purpose == Job.Purpose.LOCATE for job in unfinished),
        "finished": len(required) - waiting,
        "required": len(required),
        "holding": [group for group in found if group.first.holds],
        "others": [group for group in found if not group.first.holds],
        "unlisted": unlisted,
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
    notable = list(dict.fromkeys(row.finding.name for row in suite.findings[:NOTABLE_ROWS]))
    rest = [name for name in suite.first_names(FOLDED_ROWS + len(notable)) if name not in notable]
    rows = suite.rows(notable + rest[:FOLDED_ROWS])
    folded = [row for row in rows[len(notable) :] if not row.finding]
    return SuiteSection(suite.summary, rows[: len(notable)], folded, activity)
