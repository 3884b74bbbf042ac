"""Failures across a project: where one cause has been seen, and which cases are flaky."""

from dataclasses import dataclass

from django.db.models import Count, Min
from django.http import Http404, HttpRequest, HttpResponse

from dashboard.gate.models import Exemption
from dashboard.projects.models import Project, Pull
from dashboard.results import flakiness, series
from dashboard.results.models import Case, Result, Run
from dashboard.trends import blame
from dashboard.trends.blame import Blame
from dashboard.trends.case_series import id_of
from dashboard.web.guard import as_number, asked, page, project_view

MAX_SIGHTINGS = 50


@dataclass(frozen=True)
class Sighting:
    run: Run
    case: Case
    others: int
    """How many more cases of the run failed in this way."""

    @property
    def pulls(self) -> set[Pull]:
        return {each.pull for each in self.run.commit.trials.all() if each.pull}


@project_view()
def cause(request: HttpRequest, project: Project, signature: str) -> HttpResponse:
    results = Result.objects.filter(run__suite__project=project, signature=signature[:64])
    # SQLite uses the partial index only if the query repeats its condition.
    results = results.filter(signature__gt="")
    # Of wrong answers, only those of one case are shown: by default, of the first to have one.
    earliest = results.select_related("run__commit", "case__suite").order_by("run")
    first = earliest.filter(case=as_number(asked(request, "case"))).first() or earliest.first()
    if first is None:
        raise Http404
    is_mismatch = first.cause and first.cause.per_case
    if is_mismatch:  # Wrong answers look alike, whatever their causes.
        results = results.filter(case=first.case_id)
    else:
        first = earliest[0]
    on_main = results.filter(run__trusted=True, run__commit__branch=project.default_branch)
    on_main = on_main.exclude(run__commit__position=None)
    counted = results.values_list("run").annotate(Count("case"), Min("case")).order_by("-run")
    cases = {run: (count, case) for run, count, case in counted[:MAX_SIGHTINGS]}
    named = Case.objects.select_related("suite").in_bulk([case for _, case in cases.values()])
    runs = Run.objects.filter(pk__in=cases).select_related("commit", "suite", "machine")
    shown = runs.defer("coverage").prefetch_related("commit__trials__pull").order_by("-pk")
    return page(
        request,
        project,
        "cause",
        title=f"Wrong answers in {id_of(first.case)}" if is_mismatch else "One cause",
        first=first,
        origin=_origin(on_main.order_by("run__commit__position").first()),
        sightings=[Sighting(run, named[cases[run.pk][1]], cases[run.pk][0] - 1) for run in shown],
    )


def _origin(first: Result | None) -> Blame | None:
    """The commit that brought a cause, given its first sighting on a branch."""
    if first is None:
        return None
    run = first.run
    unknown = Blame(None, run.commit)
    found = blame.of_failure(run.commit, id_of(first.case), run.target) or unknown
    # If the case was failing for another cause before, that one's commit is not this one's.
    began = Result.objects.filter(run__commit=found.first_bad, case=first.case_id, signature__gt="")
    return unknown if began.exclude(signature=first.signature).exists() else found


@project_view()
def flaky(request: HttpRequest, project: Project) -> HttpResponse:
    ranking = flakiness.listed(project)
    quarantines = Exemption.objects.filter(project=project, pull=None).in_force()
    until = dict(quarantines.order_by("until").values_list("case", "until"))
    rows = [(each, until.get(each.case)) for each in ranking[:100]]
    return page(request, project, "flaky", ranking=rows, window=series.WINDOW)
