"""Making, renaming and deleting a project, its general settings, and its audit log."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from dashboard.controls import projects
from dashboard.jobs import reconfiguring
from dashboard.projects import links
from dashboard.projects.models import AuditEntry, Project, Role
from dashboard.projects.registration import add_project
from dashboard.web.guard import asked, page, paginate, project_view
from dashboard.web.settings import forms, handover
from dashboard.web.settings.general_form import General
from dashboard.web.settings.parts import button, record, section
from ulpgate.errors import InputError

MAX_DELETED = 20


@login_required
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
            return handover.redirect_with(request, token, "added", project.slug)
    deleted = AuditEntry.objects.filter(project=None).order_by("-pk")[:MAX_DELETED]
    return render(request, "web/settings/new.html", {"form": form, "deleted": deleted})


@project_view(Role.ADMIN)
@never_cache
def added(request: HttpRequest, project: Project) -> HttpResponse:
    uploads = links.absolute(links.uploads(project.slug))
    return handover.show_once(
        request,
        lambda token: page(request, project, "settings/added", token=token, uploads=uploads),
    )


@project_view(Role.ADMIN)
def edit(request: HttpRequest, project: Project) -> HttpResponse:
    if request.method != "POST":
        form = General(None, project, request.user.is_superuser)
    elif (form := _save(request, project)).is_valid():
        messages.success(request, "Saved." if form.edits else "Nothing was edited.")
        return redirect("settings", project.slug)
    warning = reconfiguring.is_policy_overridden(project) and reconfiguring.OVERRIDDEN
    return section(request, project, "settings", form=form, warning=warning)


@button("settings")
def rename(request: HttpRequest, project: Project) -> str:
    projects.rename(project, request.POST.get("slug", "").strip(), request.user.get_username())
    return f"Renamed. Give your CI the new name, {project.slug}; its tokens still work."


@button("settings")
def delete(request: HttpRequest, project: Project) -> HttpResponse:
    if request.POST.get("confirmation", "").strip() != project.slug:
        raise InputError(f"to delete the project, type its name, {project.slug}")
    projects.delete(project, request.user.get_username())
    messages.success(request, f"Deleted {project.slug}.")
    return redirect("index")


@project_view(Role.ADMIN)
def audit(request: HttpRequest, project: Project) -> HttpResponse:
    entries, query = project.audit.select_related("pull"), asked(request, "q")
    for word in query.split()[:10]:
        in_text = Q(action__icontains=word) | Q(diff__icontains=word)
        entries = entries.filter(in_text | Q(actor__icontains=word))
    shown = paginate(request, entries.order_by("-pk"))
    return section(request, project, "audit", paged=shown, query=query)


@transaction.atomic
def _save(request: HttpRequest, project: Project) -> General:
    """Under the lock, so that no other edit comes between the check for one and the write."""
    project.lock()
    project.refresh_from_db()
    form = General(request.POST, project, request.user.is_superuser)
    if form.is_valid():
        reconfiguring.change(project, form.edits, request.user.get_username())
    return form
