"""All of a suite's cases in one trial: searched, filtered, sorted and paged."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from dashboard.gate import verdicts
from dashboard.projects.models import Project
from dashboard.results import reading
from dashboard.web import tables
from dashboard.web.guard import asked, page, paginate, project_view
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
        if (each.runs.suite, each.runs.target) == (suite, target):
            return each
    raise Http404


@project_view()
def suite(request: HttpRequest, project: Project, trial_id: int) -> HttpResponse:
    found = find(project, trial_id, asked(request, "name"), asked(request, "target"))
    query, show, sort = (asked(request, key) for key in ("q", "show", "sort"))
    names = _names(found, query, show)
    if sort == "change":
        head, base = reading.attempts(found.runs.head), reading.attempts(found.runs.base)
        unsorted = tables.rows(names, head, base, {}, str)
        names = [row.name for row in sorted(unsorted, key=lambda row: -abs(row.diff or 0))]

    paged = paginate(request, names, PAGE_SIZE)
    return page(
        request,
        project,
        "suite",
        trial=found.trial,
        summary=found.summary,
        rows=found.rows(list(paged)),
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
