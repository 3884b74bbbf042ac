"""What the settings and controls pages share: a sidebar, buttons, form errors and auditing."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_POST

from dashboard.accounts.interrupted import typed_fields
from dashboard.projects.models import Project, Role
from dashboard.web.guard import page, project_view
from ulpgate.errors import InputError, UlpgateError

Action = Callable[..., str | HttpResponse]

SECTIONS = {
    "settings": "General",
    "forge": "Forge",
    "members": "Members",
    "tokens": "Tokens",
    "notifications": "Notifications",
    "deliveries": "Deliveries",
    "outbox": "Outbox",
    "audit": "Audit log",
}
"""By the name of each one's route and template."""
CONTROLS = {
    "jobs": "Jobs",
    "uploads": "Uploads",
    "quarantines": "Quarantines",
    "retired": "Retired cases",
}
_TYPED = "typed"


def section(request: HttpRequest, project: Project, name: str, **context: Any) -> HttpResponse:
    """Render a page with its sidebar. `typed` has what a form that was just refused held."""
    folder, sections = ("settings", SECTIONS) if name in SECTIONS else ("controls", CONTROLS)
    context |= {
        "tab": next(iter(sections)),
        "area": folder,
        "section": name,
        "sections": sections,
        "title": sections[name],
        "typed": request.session.pop(_TYPED, {}),
    }
    response = page(request, project, f"{folder}/{name}", **context)
    add_never_cache_headers(response)  # Some of them show a secret.
    return response


def button(back: str, role: Role = Role.ADMIN) -> Callable[[Action], Any]:
    """Make a POST view of an action. Its message is shown on the page of the route `back`.

    An action may return a redirect of its own in place of a message.
    """

    def decorate(act: Action) -> Any:
        @project_view(role)
        @require_POST
        def view(request: HttpRequest, project: Project, /, **ids: int) -> HttpResponse:
            try:
                done = act(request, project, **ids)
            except UlpgateError as error:
                messages.error(request, f"Not done: {error}.")
                request.session[_TYPED] = dict(typed_fields(request))
                return redirect(back, project.slug)
            if isinstance(done, HttpResponse):
                return done
            messages.success(request, done)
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
