"""Making a project, its general settings, and its audit log."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from dashboard.jobs import reconfiguring
from dashboard.projects import links
from dashboard.projects.models import Project, Role
from dashboard.projects.registration import add_project
from dashboard.web.guard import asked, page, paginate, project_view
from dashboard.web.settings import forms
from dashboard.web.settings.parts import record, section
from ulpgate.errors import InputError


@login_required
@never_cache
def new_project(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only a site admin can add a project.")
    form = forms.NewProject(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            project, token = add_project(**form.cleaned_data)
        except InputError as error:
            form.add_error(None, f"Not added: {error}.")
        else:
            record(request, project, "added the project")
            uploads = links.absolute(links.uploads(project.slug))
            return page(request, project, "settings/added", token=token, uploads=uploads)
    return render(request, "web/settings/new.html", {"form": form})


@project_view(Role.ADMIN)
def edit(request: HttpRequest, project: Project) -> HttpResponse:
    form = forms.General(
        request.POST if request.method == "POST" else None,
        initial={key: getattr(project, key) for key in forms.General.base_fields},
        is_site_admin=request.user.is_superuser,
    )
    if not form.is_valid():
        return section(request, project, "settings", form=form)
    reconfiguring.change(project, form.cleaned_data, request.user.get_username())
    messages.success(request, "Saved.")
    return redirect("settings", project.slug)


@project_view(Role.ADMIN)
def audit(request: HttpRequest, project: Project) -> HttpResponse:
    entries, query = project.audit.select_related("pull"), asked(request, "q")
    if query:
        entries = entries.filter(action__icontains=query) | entries.filter(actor__icontains=query)
    shown = paginate(request, entries.order_by("-pk"))
    return section(request, project, "audit", paged=shown, query=query)
