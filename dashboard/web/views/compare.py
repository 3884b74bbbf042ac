"""Any two commits' results, side by side."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from dashboard.projects import history
from dashboard.projects.models import Commit, Project
from dashboard.trends import comparing
from dashboard.trends.comparing import Sides
from dashboard.web import tables
from dashboard.web.guard import asked, page, paginate, project_view
from ulpgate.errors import InputError
from ulpgate.judge.suite import SuiteResults
from ulpgate.judge.verdicts import judge
from ulpgate.messages.base import shorten
from ulpgate.messages.results import Outcome
from ulpgate.messages.verdict import Finding, Kind, State

PAGE_SIZE = 100
HEADLINES = {State.PASSED: "No worse than base", State.BLOCKED: "Worse than base"}

Key = tuple[str, str]
"""A suite and a target."""


@dataclass(frozen=True)
class ComparedSuite:
    suite: str
    target: str
    rows: list[tables.CaseRow]


@project_view()
def compare(request: HttpRequest, project: Project) -> HttpResponse:
    form = {key: asked(request, key).strip() for key in ("base", "head", "q")}
    measured = history.commits_on(project, project.default_branch).filter(revision__gt=0)
    context = {"form": form, "recent": measured[:30]}
    if not (form["base"] and form["head"]):
        return page(request, project, "compare", **context)
    try:
        base, head = _find(project, form["base"]), _find(project, form["head"])
    except InputError as error:
        response = page(request, project, "compare", problem=str(error), **context)
        response.status_code = 404
        return response

    sides = comparing.sides(base, head)
    suites = comparing.gather(base, head, sides)
    verdict = judge(suites)
    findings: dict[Key, dict[str, Finding]] = defaultdict(dict)
    for finding in verdict.findings:
        findings[finding.suite, finding.target].setdefault(finding.name, finding)
    ranked = sorted(
        (_rank(suite, name, findings[suite.suite, suite.target]), (suite.suite, suite.target), name)
        for suite in suites
        for name in {*suite.base.attempts, *suite.head}
        if form["q"].lower() in f"{suite.suite}/{name}".lower()
    )
    paged = paginate(request, ranked, PAGE_SIZE)
    by_suite: dict[Key, list[str]] = defaultdict(list)
    for _, key, name in paged:
        by_suite[key].append(name)
    return page(
        request,
        project,
        "compare",
        base=base,
        head=head,
        verdict=verdict,
        headline=HEADLINES.get(verdict.state, "Undecided"),
        is_compared=any(suite.head for suite in suites),
        caveats=[each for each in verdict.suites if each.note or each.baseline],
        sections=[
            _section(project, k, sides[k], names, findings[k]) for k, names in by_suite.items()
        ],
        paged=paged,
        **context,
    )


def _rank(suite: SuiteResults, name: str, findings: dict[str, Finding]) -> int:
    """Findings come first, whatever their suite, and skipped cases last."""
    if name in findings:
        return findings[name].kind.rank
    return len(Kind) + all(each.outcome is Outcome.SKIPPED for each in suite.head.get(name, ()))


def _find(project: Project, name: str) -> Commit:
    """The commit that a prefix of a SHA names, or the last measured one of a tracked branch."""
    found = list(history.commits_on(project, name).filter(revision__gt=0)[:1])
    if not found and re.fullmatch(r"[0-9a-fA-F]{4,64}", name):
        found = list(project.commits.filter(sha__startswith=name.lower())[:2])
    if len(found) != 1:
        how_many = "More than one commit starts with" if found else "No commit here is called"
        raise InputError(f"{how_many} “{shorten(name, 70)}”.")
    return found[0]


def _section(
    project: Project, key: Key, sides: Sides, names: list[str], findings: dict[str, Finding]
) -> ComparedSuite:
    suite, target = key

    def trend(name: str) -> str:
        query = {"case": f"{suite}/{name}", "target": target}
        return reverse("trends", args=[project.slug], query=query)

    base, head = sides.read(names)
    return ComparedSuite(suite, target, tables.rows(names, head, base, findings, trend))
