"""Quarantines a case, so that for a while it holds no merge, or retires one that is gone."""

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from dashboard.controls import retiring
from dashboard.gate import actions
from dashboard.gate.actions import DEFAULT_DAYS, MAX_DAYS
from dashboard.gate.models import Exemption, ExemptionQuerySet
from dashboard.projects.models import Project, Role
from dashboard.web import actor
from dashboard.web.guard import asked, paginate, project_view
from dashboard.web.settings.parts import button, cleaned, section
from ulpgate.errors import InputError


class OneCase(forms.Form):
    case = forms.CharField()


class Quarantine(OneCase):
    reason = forms.CharField(max_length=300)
    days = forms.IntegerField(min_value=1, max_value=MAX_DAYS)


@project_view()
def show_quarantines(request: HttpRequest, project: Project) -> HttpResponse:
    rows = paginate(request, _quarantines(project).order_by("until", "pk"))
    days = {"days": DEFAULT_DAYS, "max_days": MAX_DAYS}
    return section(request, project, "quarantines", paged=rows, case=asked(request, "case"), **days)


@button("quarantines", Role.MAINTAINER)
@transaction.atomic
def quarantine(request: HttpRequest, project: Project) -> str:
    terms = cleaned(Quarantine(request.POST))
    project.lock()
    if known := _quarantines(project).filter(case=terms["case"]).first():
        raise InputError(f"{known.case} is already {known.label}")
    actions.quarantine(project, actor.of(request), **terms)
    return "Quarantined. The verdicts follow in a moment."


@button("quarantines", Role.MAINTAINER)
def end_quarantine(request: HttpRequest, project: Project, quarantine_id: int) -> str:
    shown = get_object_or_404(project.exemptions, pull=None, pk=quarantine_id)
    if not _quarantines(project).filter(pk=shown.pk).exists():
        raise InputError("that quarantine has ended already")
    # Earlier releases let a case be in several at once.
    for each in _quarantines(project).filter(case=shown.case):
        actions.end(each, actor.of(request))
    return "The quarantine has ended."


@project_view()
def show_retired(request: HttpRequest, project: Project) -> HttpResponse:
    rows = paginate(request, retiring.retired(project))
    return section(request, project, "retired", paged=rows, case=asked(request, "case"))


@button("retired", Role.MAINTAINER)
def retire(request: HttpRequest, project: Project) -> str:
    case = cleaned(OneCase(request.POST))["case"]
    return retiring.retire(project, case, request.user.get_username())


@button("retired", Role.MAINTAINER)
def restore(request: HttpRequest, project: Project) -> str:
    case = cleaned(OneCase(request.POST))["case"]
    return retiring.restore(project, case, request.user.get_username())


def _quarantines(project: Project) -> ExemptionQuerySet:
    return Exemption.objects.filter(project=project, pull=None).in_force()
