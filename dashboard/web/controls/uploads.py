"""A project's uploads, each with a form to withdraw it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from dashboard.controls import withdrawing
from dashboard.jobs.models import Withdrawal
from dashboard.projects import history
from dashboard.projects.models import Project, Role
from dashboard.web.guard import asked, paginate, project_view
from dashboard.web.settings.parts import button, section

MAX_AWAITED = 10


@project_view()
def show(request: HttpRequest, project: Project) -> HttpResponse:
    rows, name = withdrawing.uploads_of(project), asked(request, "commit").strip()
    if name:
        rows = rows.filter(commit=history.find(project, name))
    withdrawn = Withdrawal.objects.filter(suite__project=project).select_related("suite", "commit")
    awaited = withdrawn.order_by("-pk")[:MAX_AWAITED]
    shown = paginate(request, rows)
    return section(request, project, "uploads", paged=shown, commit=name, awaited=awaited)


@button("uploads", Role.MAINTAINER)
def withdraw(request: HttpRequest, project: Project, upload_id: int) -> str:
    upload = get_object_or_404(withdrawing.uploads_of(project), pk=upload_id)
    reason = request.POST.get("reason", "")
    return withdrawing.withdraw(upload, reason, request.user.get_username())
