"""What the settings pages share: their sidebar, buttons, form errors and audit entries."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_POST

from dashboard.projects.models import Project, Role
from dashboard.web.guard import page, project_view
from ulpgate.errors import InputError, UlpgateError

SECTIONS = {
    "settings": "General",
    "forge": "Forge",
    "members": "Members",
    "tokens": "Tokens",
    "deliveries": "Deliveries",
    "outbox": "Outbox",
    "audit": "Audit log",
}
"""By the name of each one's route and template."""


def section(request: HttpRequest, project: Project, name: str, **context: Any) -> HttpResponse:
    context |= {"tab": "settings", "section": name, "sections": SECTIONS, "title": SECTIONS[name]}
    response = page(request, project, f"settings/{name}", **context)
    add_never_cache_headers(response)  # Some of them show a secret.
    return response


def button(back: str, role: Role = Role.ADMIN) -> Callable[[Callable[..., str]], Any]:
    """Make a POST view of an action. Its message is shown on the page of the route `back`."""

    def decorate(act: Callable[..., str]) -> Any:
        @project_view(role)
        @require_POST
        def view(request: HttpRequest, project: Project, /, **ids: int) -> HttpResponse:
            try:
                messages.success(request, act(request, project, **ids))
            except UlpgateError as error:
                messages.error(request, f"Not done: {error}.")
            return redirect(back, project.slug)

        return view

    return decorate


def cleaned(form: forms.Form) -> dict[str, Any]:
    """The form's values, or an InputError for its first error."""
    for name, errors in form.errors.items():
        raise InputError(f"{name}: {str(errors[0]).rstrip('.').lower()}")
    return form.cleaned_data


def record(request: HttpRequest, project: Project, action: str) -> None:
    project.audit.create(actor=request.user.get_username(), action=action)
