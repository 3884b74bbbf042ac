"""All of a suite's cases in one trial: searched, filtered, sorted and paged, or by operator."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from dashboard.gate import verdicts
from dashboard.projects.models import Project
from dashboard.results import reading
from dashboard.web import case_rows, hardware, live, operator_table, sections, tables
from dashboard.web.guard import asked, has_words, page, paginate, project_view
from dashboard.web.sections import SuiteSection
from dashboard.web.suites import JudgedSuite
from ulpgate.messages.results import Outcome, family_of
from ulpgate.messages.verdict import Kind

PAGE_SIZE = 100
SHOWS = {
    "": "All cases",
    "findings": "With a finding",
    "new": "With a new finding",
    "failed": "Failed",
    "passed": "Passed",
    "skipped": "Skipped",
}
SORTS = {"": "By name", "change": "Largest change first"}


def find(project: Project, trial_id: int, suite: str, target: str) -> JudgedSuite:
    trial = get_object_or_404(verdicts.loaded(project.trials.all()), pk=trial_id)
    named = [
        s for s in JudgedSuite.all_of(trial) if (s.runs.suite, s.runs.target) == (suite, target)
    ]
    if not named:
        raise Http404
    return min(named, key=lambda each: each.summary.state.rank)  # As in the grid.


def state(request: HttpRequest, project: Project, trial_id: int) -> object:
    return live.of_trials(project.trials.filter(pk=trial_id))


@project_view()
@live.follows(state)
def suite(request: HttpRequest, project: Project, trial_id: int) -> HttpResponse:
    found = find(project, trial_id, asked(request, "name"), asked(request, "target"))
    query, show, sort = (asked(request, key) for key in ("q", "show", "sort"))
    names, family = _names(found, query, show), asked(request, "family")
    names = [name for name in names if family in ("", family_of(name))]
    if sort == "change":
        head, base = reading.attempts(found.runs.head), reading.attempts(found.runs.base)
        findings = {each.finding.name: each.finding for each in found.findings.reverse()}
        unsorted = tables.rows(names, head, base, findings, str)
        names = [row.name for row in sorted(unsorted, key=_by_change)]

    paged = paginate(request, names, PAGE_SIZE)
    return page(
        request,
        project,
        "suite",
        trial=found.trial,
        summary=found.summary,
        rows=case_rows.of_suite(found, list(paged)),
        section=SuiteSection(
            found.summary, sections.activity(sections.jobs_under_way(found.trial))
        ),
        machines=hardware.machines([found]),
        paged=paged,
        family=family,
        filters={"q": query, "show": show, "sort": sort},
        shows=SHOWS,
        sorts=SORTS,
    )


@project_view()
@live.follows(state)
def operators(request: HttpRequest, project: Project, trial_id: int) -> HttpResponse:
    trial = get_object_or_404(verdicts.loaded(project.trials.all()), pk=trial_id)
    name = asked(request, "name")
    on_targets = [each for each in JudgedSuite.all_of(trial) if each.runs.suite == name]
    if not on_targets:
        raise Http404
    return page(
        request,
        project,
        "operators",
        trial=trial,
        suite=name,
        rates=[operator_table.pass_rate(each) for each in on_targets],
        rows=operator_table.rows(on_targets),
    )


def _by_change(row: tables.CaseRow) -> tuple[float, float]:
    """The largest first, and of those that rose from zero, the one that rose the most."""
    return -abs(row.diff or 0), -abs(row.head.value or 0) if row.diff else 0


def _names(suite: JudgedSuite, query: str, show: str) -> list[str]:
    """Those whose id has every word. A case that head lacks is known by its finding."""
    names = set()
    if show in ("", "findings", "new"):
        found = suite.findings.exclude(kind=Kind.EXISTING) if show == "new" else suite.findings
        names |= {case.partition("/")[2] for case in found.values_list("case", flat=True)}
    if show not in ("findings", "new"):
        results = suite.results
        if show in SHOWS and show:
            outcomes = [show, Outcome.ERROR] if show == "failed" else [show]
            results = results.filter(outcome__in=outcomes)
        names.update(results.values_list("case__name", flat=True))
    return sorted(name for name in names if has_words(f"{suite.runs.suite}/{name}", query))
