"""Failures across a project: where one cause has been seen, and which cases are flaky."""

from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse

from dashboard.projects.models import Project
from dashboard.results import flakiness, series
from dashboard.results.models import Result, Run
from dashboard.trends.case_series import id_of
from dashboard.web.guard import page, project_view

MAX_SIGHTINGS = 50


@project_view()
def cause(request: HttpRequest, project: Project, signature: str) -> HttpResponse:
    results = Result.objects.filter(run__suite__project=project, signature=signature)
    # SQLite uses the partial index only if the query repeats its condition.
    results = results.filter(signature__gt="")
    first = results.select_related("run__commit", "case__suite").order_by("run").first()
    if first is None:
        raise Http404
    is_mismatch = first.cause and first.cause.per_case
    if is_mismatch:  # Wrong answers look alike, whatever their causes.
        results = results.filter(case=first.case_id)
    on_main = results.filter(run__trusted=True, run__commit__branch=project.default_branch)
    on_main = on_main.exclude(run__commit__position=None)
    counted = results.values_list("run").annotate(cases=Count("*")).order_by("-run")
    cases = dict(counted[:MAX_SIGHTINGS])
    runs = Run.objects.filter(pk__in=cases).select_related("commit", "suite", "machine")
    shown = runs.defer("coverage").prefetch_related("commit__trials__pull").order_by("-pk")
    return page(
        request,
        project,
        "cause",
        title=f"Wrong answers in {id_of(first.case)}" if is_mismatch else "One cause",
        first=first,
        first_on_main=on_main.select_related("run__commit")
        .order_by("run__commit__position")
        .first(),
        sightings=[
            (run, cases[run.pk], {each.pull for each in run.commit.trials.all() if each.pull})
            for run in shown
        ],
    )


@project_view()
def flaky(request: HttpRequest, project: Project) -> HttpResponse:
    ranking = flakiness.ranking(project)[:100]
    return page(request, project, "flaky", ranking=ranking, window=series.WINDOW)
