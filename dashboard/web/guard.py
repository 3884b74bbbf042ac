"""What the views share: the check of access to a project, query parameters, and rendering."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.projects import access, tokens
from dashboard.projects.models import Project, Role
from dashboard.results.artifacts import StorageError
from ulpgate.messages.base import storable

P = ParamSpec("P")
ProjectView = Callable[Concatenate[HttpRequest, Project, P], HttpResponse]


def project_view(role: Role = Role.VIEWER) -> Callable[[ProjectView[P]], Any]:
    """Pass the view its project, if the user has the role. Outsiders get a 404, as for none."""

    def decorate(view: ProjectView[P]) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, slug: str, *args: Any, **kwargs: Any) -> HttpResponse:
            project = access.visible_to(request.user).filter(slug=slug).first()
            if (project := project or _by_token(request, slug)) is None:
                raise Http404
            if role is not Role.VIEWER and not access.has_role(request.user, project, role):
                raise PermissionDenied(f"Only a project's {role.label.lower()}s can do this.")
            try:
                return view(request, project, *args, **kwargs)
            except StorageError as error:
                return HttpResponse(str(error), "text/plain; charset=utf-8", status=507)

        return guarded

    return decorate


def page(request: HttpRequest, project: Project, name: str, **context: Any) -> HttpResponse:
    """Render a project's page. The current tab is the one of its name, unless `tab` is given."""
    shared = {
        "project": project,
        "tab": name,
        "can_maintain": access.has_role(request.user, project, Role.MAINTAINER),
        "can_administer": access.has_role(request.user, project, Role.ADMIN),
    }
    return render(request, f"web/{name}.html", shared | context)


def asked(request: HttpRequest, key: str, default: str = "") -> str:
    """A parameter of the query string, cleaned so that the database accepts it."""
    return storable(request.GET.get(key) or default)


def as_number(text: str) -> int:
    """The text as a number that fits a database integer, or 0 if it is not a number."""
    return int(text[:9]) if text.isdecimal() else 0


def has_words(text: str, query: str) -> bool:
    """Whether the text has every word of a search, in any case and order."""
    return not query or all(word in text.lower() for word in query.lower().split())


def paginate(request: HttpRequest, rows: Any, size: int = 50) -> Page[Any]:
    return Paginator(rows, size).get_page(asked(request, "page"))


def _by_token(request: HttpRequest, slug: str) -> Project | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    token = tokens.find(secret) if scheme.lower() == "bearer" else None
    return token.project if token and token.project.slug == slug else None
