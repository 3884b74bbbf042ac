"""Failures across a project: where one cause has been seen, and which cases are flaky."""

from django.db.models import Count
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase

from dashboard.projects.models import Project
from dashboard.results import flakiness, series
from dashboard.results.models import Result, Run
from dashboard.web.guard import page, project_view

MAX_SIGHTINGS = 50


@project_view()
def cause(request: HttpRequest, project: Project, signature: str) -> HttpResponseBase:
    results = Result.objects.filter(run__suite__project=project, signature=signature)
    # The second test is the index's own condition, without which SQLite would not use it.
    results = results.filter(signature__gt="")
    first = results.select_related("run__commit", "case__suite").order_by("run").first()
    if first is None:
        raise Http404
    is_mismatch = first.cause and first.cause.per_case
    if is_mismatch:  # Wrong answers look alike, whatever their causes.
        results = results.filter(case=first.case_id)
    case = f"{first.case.suite.name}/{first.case.name}"
    on_main = results.filter(run__trusted=True, run__commit__branch=project.default_branch)
    counted = results.values_list("run").annotate(cases=Count("*")).order_by("-run")
    cases = dict(counted[:MAX_SIGHTINGS])
    runs = Run.objects.filter(pk__in=cases).select_related("commit", "suite", "machine")
    shown = runs.defer("coverage").prefetch_related("commit__trials__pull").order_by("-pk")
    return page(
        request,
        project,
        "cause",
        title=f"Wrong answers in {case}" if is_mismatch else "One cause",
        first=first,
        first_on_main=on_main.exclude(run__commit__position=None)
        .select_related("run__commit")
        .order_by("run__commit__position")
        .first(),
        sightings=[
            (run, cases[run.pk], {each.pull for each in run.commit.trials.all() if each.pull})
            for run in shown
        ],
    )


@project_view()
def flaky(request: HttpRequest, project: Project) -> HttpResponseBase:
    ranking = flakiness.ranking(project)[:100]
    return page(request, project, "flaky", tab="flaky", ranking=ranking, window=series.WINDOW)
