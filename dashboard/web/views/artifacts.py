"""A result's log, to read or to download, and its reproducer."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from dashboard.projects.models import Project
from dashboard.results import artifacts, reading
from dashboard.results.models import Artifact, Result
from dashboard.web import logs
from dashboard.web.guard import as_number, asked, page, project_view
from ulpgate.triage import log_view

MAX_LINES = 2000


@project_view()
@require_safe
def result_page(request: HttpRequest, project: Project, run_id: int, case_id: int) -> HttpResponse:
    return redirect(logs.case_page(project.slug, _result(project, run_id, case_id)))


@project_view()
def log(request: HttpRequest, project: Project, run_id: int, case_id: int) -> HttpResponse:
    result = _result(project, run_id, case_id)
    focus = result.cause.line_number if result.cause else None
    unfold = as_number(asked(request, "unfold"))
    lines = log_view.view(reading.log(result), focus, MAX_LINES, unfold)
    return page(request, project, "log", result=result, lines=lines)


@project_view()
def raw_log(request: HttpRequest, project: Project, run_id: int, case_id: int) -> HttpResponse:
    text = reading.log(_result(project, run_id, case_id))
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@project_view()
def bundle(request: HttpRequest, project: Project, run_id: int, case_id: int) -> HttpResponse:
    result = _result(project, run_id, case_id)
    if (stored := reading.artifact(result, Artifact.Kind.BUNDLE)) is None:
        raise Http404
    name = f"{slugify(result.case.name)}-{result.run.commit.short}.zip"
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return HttpResponse(artifacts.read(stored), content_type="application/zip", headers=headers)


def _result(project: Project, run_id: int, case_id: int) -> Result:
    if (result := reading.find(project, run_id, case_id)) is None:
        raise Http404
    return result
