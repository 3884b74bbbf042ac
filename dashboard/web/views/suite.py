"""All of a suite's cases in one trial: searched, filtered, sorted and paged."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from dashboard.gate import verdicts
from dashboard.projects.models import Project
from dashboard.results import reading
from dashboard.web import tables
from dashboard.web.guard import asked, page, project_view
from dashboard.web.suites import JudgedSuite
from ulpgate.messages.results import Outcome

PAGE_SIZE = 100
SHOWS = {
    "": "All cases",
    "findings": "With a finding",
    "failed": "Failed",
    "passed": "Passed",
    "skipped": "Skipped",
}
SORTS = {"": "By name", "change": "Largest change first"}


def find(project: Project, trial_id: int, suite: str, target: str) -> JudgedSuite:
    trial = get_object_or_404(verdicts.loaded(project.trials.all()), pk=trial_id)
    for each in JudgedSuite.all_of(trial):
        if (each.source.suite, each.source.target) == (suite, target):
            return each
    raise Http404


@project_view()
def suite(request: HttpRequest, project: Project, trial_id: int) -> HttpResponseBase:
    found = find(project, trial_id, asked(request, "name"), asked(request, "target"))
    query, show, sort = (asked(request, key) for key in ("q", "show", "sort"))
    names = _names(found, query, show)
    if sort == "change":
        head, base = reading.attempts(found.source.head), reading.attempts(found.source.base)
        changes = tables.rows(names, head, base, {}, str)
        names = [row.name for row in sorted(changes, key=lambda row: -abs(row.diff or 0))]

    paged = Paginator(names, PAGE_SIZE).get_page(asked(request, "page"))
    rows = found.rows(list(paged))
    return page(
        request,
        project,
        "suite",
        trial=found.trial,
        summary=found.summary,
        rows=rows,
        heading=tables.heading(rows),
        paged=paged,
        filters={"q": query, "show": show, "sort": sort},
        shows=SHOWS,
        sorts=SORTS,
    )


def _names(suite: JudgedSuite, query: str, show: str) -> list[str]:
    if show == "findings":
        cases = suite.findings.filter(case__icontains=query).values_list("case", flat=True)
        return sorted({case.partition("/")[2] for case in cases})
    results = suite.results.filter(case__name__icontains=query)
    if show in SHOWS and show:
        results = results.filter(outcome__in=[show, Outcome.ERROR] if show == "failed" else [show])
    return sorted(set(results.values_list("case__name", flat=True)))
