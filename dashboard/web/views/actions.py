"""The buttons on a pull request's page."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from dashboard.gate import actions
from dashboard.gate.models import Exemption
from dashboard.projects.models import Project, Pull, Role
from dashboard.web import actor, waivers
from dashboard.web.groups import EVERY_GROUP, wait_key
from dashboard.web.guard import as_number, project_view
from ulpgate.errors import InputError
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import Finding
from ulpgate.wording import count


def _button(act: Callable[[HttpRequest, Pull], str]) -> Any:
    """Make a maintainers' POST view, which refuses if the head has moved since the page loaded."""

    @project_view(Role.MAINTAINER)
    @require_POST
    @wraps(act)
    def view(request: HttpRequest, project: Project, number: int) -> HttpResponse:
        pull = get_object_or_404(project.pulls, number=number)
        try:
            if request.POST.get("head") != pull.head.sha:
                raise InputError("a newer commit has been pushed; look at that one first")
            messages.success(request, act(request, pull))
        except InputError as error:
            messages.error(request, f"Not done: {error}.")
        return redirect("pull", project.slug, number)

    return view


@_button
def rerun(request: HttpRequest, pull: Pull) -> str:
    actions.rerun(pull, actor.of(request))
    return "The suites will run again."


@_button
def approve(request: HttpRequest, pull: Pull) -> str:
    actions.approve(pull, actor.of(request), request.POST["head"])
    return f"Approved {pull.head.short} to run."


@_button
def waive(request: HttpRequest, pull: Pull) -> str:
    group, days, reason, serial = (
        request.POST.get(key, "") for key in ("group", "days", "reason", "serial")
    )

    def is_meant(finding: Finding) -> bool:
        return group in (digest(finding.group), EVERY_GROUP)

    shown = list(filter(is_meant, actions.holding(pull, as_number(serial))))
    later = sum(map(is_meant, actions.holding(pull))) - len(shown)
    if later and not shown:
        raise InputError("these findings have changed since the page was loaded; look again")
    shown += [each for each in actions.waits(pull) if wait_key(each) == group]
    in_force = Exemption.objects.filter(pull=pull, head=pull.head_id).in_force()
    waived = set(filter(is_meant, filter(None, in_force.values_list("finding", flat=True))))
    if waived and waived.issuperset(shown):  # The form was sent twice.
        return "That is waived already."
    fresh = [each for each in shown if each not in waived]
    actions.waive(pull, actor.of(request), fresh, reason, as_number(days))
    if later:
        return f"Waived what was shown, and not the {count(later, 'finding')} that came since."
    return "Waived. The verdict follows in a moment."


@_button
def end_waiver(request: HttpRequest, pull: Pull) -> str:
    asked = request.POST.get("grant") or request.POST.get("waiver", "")
    named = get_object_or_404(pull.waivers, pk=as_number(asked))
    meant = waivers.granted_with(named)
    ended = list((meant if "grant" in request.POST else meant.filter(pk=named.pk)).in_force())
    actions.end_waivers(pull, ended, actor.of(request))
    return "The waiver has ended." if len(ended) == 1 else f"{len(ended):,} waivers have ended."
