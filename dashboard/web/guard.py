"""Finds the project that an address names, for those who may see it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from dashboard.projects import access, tokens
from dashboard.projects.models import Project, Role
from ulpgate.messages.base import storable

P = ParamSpec("P")
ProjectView = Callable[Concatenate[HttpRequest, Project, P], HttpResponseBase]


def project_view(role: Role = Role.VIEWER) -> Callable[[ProjectView[P]], Any]:
    """A private project looks the same as none to those who may not read it."""

    def decorate(view: ProjectView[P]) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, slug: str, *args: Any, **kwargs: Any) -> HttpResponseBase:
            project = access.visible_to(request.user).filter(slug=slug).first()
            if (project := project or _by_token(request, slug)) is None:
                raise Http404
            if role is not Role.VIEWER and not access.has_role(request.user, project, role):
                raise PermissionDenied(f"Only a project's {role.label.lower()}s can do this.")
            return view(request, project, *args, **kwargs)

        return guarded

    return decorate


def page(request: HttpRequest, project: Project, name: str, **context: Any) -> HttpResponseBase:
    context |= {
        "project": project,
        "can_maintain": access.has_role(request.user, project, Role.MAINTAINER),
        "can_administer": access.has_role(request.user, project, Role.ADMIN),
    }
    return render(request, f"web/{name}.html", context)


def asked(request: HttpRequest, key: str, default: str = "") -> str:
    """A parameter of the address, safe to put in a query."""
    return storable(request.GET.get(key) or default)


def number(text: str) -> int:
    """A parameter as a number that is safe to put in a query, or 0."""
    return int(text[:9]) if text.isdecimal() else 0


def _by_token(request: HttpRequest, slug: str) -> Project | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    token = tokens.find(secret) if scheme.lower() == "bearer" else None
    return token.project if token and token.project.slug == slug else None
