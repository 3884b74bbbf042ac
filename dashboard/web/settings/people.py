"""Who and what may use a project: its members and its tokens."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.views.decorators.http import require_POST

from dashboard.accounts import users
from dashboard.projects import members, tokens
from dashboard.projects.models import Project, Role, Token
from dashboard.web.guard import paginate, project_view
from dashboard.web.settings import forms
from dashboard.web.settings.parts import button, cleaned, record, section
from ulpgate.errors import InputError


@project_view(Role.ADMIN)
def show_members(request: HttpRequest, project: Project) -> HttpResponse:
    rows = project.members.select_related("user").order_by("-role", "user__username")
    return section(request, project, "members", paged=paginate(request, rows), roles=Role.choices)


@button("members")
def grant(request: HttpRequest, project: Project) -> str:
    asked = cleaned(forms.Grant(request.POST))
    user, role = users.named(asked["name"]), asked["role"]
    _set_role(request, project, user, role)
    return f"The role of {user.username} is now {role.label.lower()}."


@button("members")
def remove(request: HttpRequest, project: Project, member_id: int) -> str:
    user = get_object_or_404(project.members, pk=member_id).user
    _set_role(request, project, user, None)
    return f"Removed {user.username}. Tokens belong to the project, so those they saw still work."


@project_view(Role.ADMIN)
def show_tokens(request: HttpRequest, project: Project) -> HttpResponse:
    return _tokens_page(request, project)


@project_view(Role.ADMIN)
@require_POST
def issue(request: HttpRequest, project: Project) -> HttpResponse:
    """Show the new token at once, since a redirect would need its secret to be stored."""
    try:
        asked = cleaned(forms.NewToken(request.POST))
    except InputError as error:
        messages.error(request, f"Not done: {error}.")
        return _tokens_page(request, project)
    with transaction.atomic():
        secret = tokens.issue(project, **asked)
        record(request, project, f"made the token “{asked['name']}”, of scope {asked['scope']}")
    return _tokens_page(request, project, secret)


@button("tokens")
@transaction.atomic
def revoke(request: HttpRequest, project: Project, token_id: int) -> str:
    token = get_object_or_404(project.tokens, pk=token_id)
    if project.tokens.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        record(request, project, f"revoked the token “{token.name}”")
    return f"Revoked “{token.name}”."


def _set_role(request: HttpRequest, project: Project, user: User, role: Role | None) -> None:
    by = request.user
    members.set_role(project, user, role, by.get_username(), keep_an_admin=not by.is_superuser)


def _tokens_page(request: HttpRequest, project: Project, secret: str = "") -> HttpResponse:
    rows = paginate(request, project.tokens.order_by(F("revoked_at").desc(nulls_first=True), "-pk"))
    scopes = Token.Scope.choices
    return section(request, project, "tokens", paged=rows, secret=secret, scopes=scopes)
