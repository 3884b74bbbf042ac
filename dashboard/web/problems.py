"""What the overview lists under a branch's health: its failures and its regressions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from dashboard.projects import links
from dashboard.trends import blame, case_series, shifts
from dashboard.trends.blame import Blame
from dashboard.trends.health import Health
from ulpgate.judge import deltas

LINES = 4
"""As many as let the overview fit one screen. The last is kept for a regression."""
MOST_SHIFTS = 200


@dataclass(frozen=True)
class Problem:
    """One line: a case, and how many others share its cause or its commit."""

    word: str
    case: str
    target: str
    url: str
    others: int
    summary: str
    blame: Blame


def failing(health: Health) -> Iterator[Problem]:
    for first, *others in health.by_cause[: LINES - 1]:
        finding, slug = first.finding, health.project.slug
        url = links.commit(slug, first.trial.head.sha)
        if finding.name:
            url = links.case(slug, first.trial.pk, finding.case, finding.target)
        word = "failed" if first.is_failure else deltas.word_for(finding)
        yield Problem(
            word, finding.case, finding.target, url, len(others), finding.summary, first.blame
        )


def regressions(health: Health, limit: int) -> Iterator[Problem]:
    """The largest first. One that the tip is blocked for is listed with the failures."""
    told = {
        (each.finding.case, each.finding.target) for each in health.faults if not each.is_failure
    }
    groups = defaultdict(list)
    for shift in health.regressions[:MOST_SHIFTS]:
        if (case_series.id_of(shift.case), shift.target) not in told:
            groups[shift.first_bad_id, shift.kind, shift.status].append(shift)
    for first, *others in list(groups.values())[:limit]:
        case = case_series.id_of(first.case)
        where = {"target": first.target, "metric": first.metric, "branch": first.branch}
        url = links.trend(health.project.slug, case, **where)
        summary, blamed = shifts.summary(first), blame.of_shift(first)
        yield Problem(first.status, case, first.target, url, len(others), summary, blamed)
