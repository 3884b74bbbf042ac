"""Lets maintainers quarantine a case, so that for a while it blocks no merge."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from dashboard.gate import actions
from dashboard.gate.models import Exemption
from dashboard.projects.models import Project, Role
from dashboard.web import actor
from dashboard.web.guard import asked, page, paginate, project_view
from dashboard.web.settings import forms
from dashboard.web.settings.parts import button, cleaned


@project_view(Role.MAINTAINER)
def show(request: HttpRequest, project: Project) -> HttpResponse:
    in_force = Exemption.objects.filter(project=project, pull=None).in_force()
    rows = paginate(request, in_force.order_by("until", "pk"))
    form = forms.Quarantine(initial={"case": asked(request, "case")})
    return page(request, project, "settings/quarantines", tab="quarantines", paged=rows, form=form)


@button("quarantines", Role.MAINTAINER)
def add(request: HttpRequest, project: Project) -> str:
    actions.quarantine(project, actor.of(request), **cleaned(forms.Quarantine(request.POST)))
    return "Quarantined. The verdicts follow in a moment."


@button("quarantines", Role.MAINTAINER)
def end(request: HttpRequest, project: Project, quarantine_id: int) -> str:
    quarantine = get_object_or_404(project.exemptions, pull=None, pk=quarantine_id)
    actions.end(quarantine, actor.of(request))
    return "The quarantine has ended."
