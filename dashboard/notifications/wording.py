"""Makes the event for a break, a regression or a recovery."""

from collections.abc import Sequence
from typing import Any

from django.urls import reverse

from dashboard.notifications.events import CaseNews, CommitNews, Event
from dashboard.projects import links
from dashboard.projects.models import Project
from dashboard.trends import blame, case_series, metrics
from dashboard.trends.blame import Blame
from dashboard.trends.faults import Fault
from dashboard.trends.health import Health
from dashboard.trends.models import Shift
from ulpgate import wording

MAX_LISTED = 10


def of_break(project: Project, faults: Sequence[Fault]) -> Event:
    """For failures that came with one commit."""

    def news(fault: Fault) -> CaseNews:
        case, target = fault.finding.case, fault.finding.target
        url = links.absolute(links.case(project.slug, fault.trial.pk, case, target))
        return CaseNews(case=case, target=target, summary=fault.finding.summary, url=url)

    cases = [news(each) for each in faults[:MAX_LISTED]]
    return _blamed(project, "break", "broke", faults[0].blame, cases, len(faults))


def of_regression(project: Project, shifts: Sequence[Shift]) -> Event:
    """For losses that came with one commit."""

    def news(shift: Shift) -> CaseNews:
        case = case_series.id_of(shift.case)
        before, after = (
            metrics.quantity(value or 0, shift.metric, shift.unit)
            for value in (shift.before, shift.after)
        )
        change = wording.change(shift.fraction or 0)
        summary = f"{shift.status}: {shift.metric} went from {before} to {after} ({change})"
        query = {"case": case, "target": shift.target, "metric": shift.metric}
        url = links.absolute(reverse("trends", args=[project.slug], query=query))
        return CaseNews(case=case, target=shift.target, summary=summary, url=url)

    cases = [news(each) for each in shifts[:MAX_LISTED]]
    return _blamed(
        project, "regression", "regressed", blame.of_shift(shifts[0]), cases, len(shifts)
    )


def of_recovery(health: Health) -> Event:
    return _event(health.project, "recovery", f"is healthy again. {health.reason}")


def of_test(project: Project) -> Event:
    return _event(project, "test", "will send its breaks, regressions and recoveries here.")


def _blamed(
    project: Project, kind: str, verb: str, blamed: Blame, cases: list[CaseNews], total: int
) -> Event:
    culprit = None
    if commit := blamed.culprit:
        url = links.absolute(links.commit(project.slug, commit.sha))
        culprit = CommitNews(sha=commit.sha, subject=commit.subject, author=commit.author, url=url)
    return _event(
        project,
        kind,
        f"{verb} {blamed}.",
        culprit=culprit,
        last_good=blamed.last_good and blamed.last_good.sha,
        first_bad=blamed.first_bad.sha,
        cases=cases,
        more_cases=total - len(cases),
    )


def _event(project: Project, kind: Any, predicate: str, **more: Any) -> Event:
    slug, branch = project.slug, project.default_branch
    title = f"{slug}: {branch or 'the default branch'} {predicate}"
    url = links.absolute(links.overview(slug))
    return Event(event=kind, project=slug, branch=branch, title=title, url=url, **more)
