"""Makes the event for a break, a regression or a recovery."""

from collections.abc import Sequence
from typing import Any

from dashboard.notifications.events import CaseNews, CommitNews, Event
from dashboard.projects import links
from dashboard.projects.models import Project
from dashboard.trends import blame, case_series, shifts
from dashboard.trends.blame import Blame
from dashboard.trends.faults import Fault
from dashboard.trends.health import Health
from dashboard.trends.models import Shift

MAX_LISTED = 10


def of_break(project: Project, faults: Sequence[Fault]) -> Event:
    """For failures that came with one commit."""

    def news(fault: Fault) -> CaseNews:
        case, target = fault.finding.case, fault.finding.target
        url = links.absolute(links.case(project.slug, fault.trial.pk, case, target))
        return CaseNews(case=case, target=target, summary=fault.finding.summary, url=url)

    cases = [news(each) for each in faults[:MAX_LISTED]]
    return _blamed(project, "break", "broke", faults[0].blame, cases, len(faults))


def of_regression(project: Project, losses: Sequence[Shift]) -> Event:
    """For losses that came with one commit."""

    def news(shift: Shift) -> CaseNews:
        case = case_series.id_of(shift.case)
        path = links.trend(project.slug, case, target=shift.target, metric=shift.metric)
        summary, url = f"{shift.status}: {shifts.summary(shift)}", links.absolute(path)
        return CaseNews(case=case, target=shift.target, summary=summary, url=url)

    cases = [news(each) for each in losses[:MAX_LISTED]]
    return _blamed(
        project, "regression", "regressed", blame.of_shift(losses[0]), cases, len(losses)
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
