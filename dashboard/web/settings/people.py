"""Who and what may use a project: its members and its tokens."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone

from dashboard.accounts import users
from dashboard.projects import access, members, tokens
from dashboard.projects.models import Project, Role, Token
from dashboard.web.guard import as_number, paginate, project_view
from dashboard.web.settings import forms, handover
from dashboard.web.settings.parts import button, cleaned, record, section
from ulpgate.errors import InputError


@project_view(Role.ADMIN)
def show_members(request: HttpRequest, project: Project) -> HttpResponse:
    rows = project.members.select_related("user").order_by("-role", "user__username")
    return section(request, project, "members", paged=paginate(request, rows), roles=Role.choices)


@button("members")
def grant(request: HttpRequest, project: Project) -> str | HttpResponse:
    asked = cleaned(forms.Grant(request.POST))
    user, role = users.named(asked["name"]), asked["role"]
    done = f"The role of {user.username} is now {role.label.lower()}."
    return _set_role(request, project, user, role, done)


@button("members")
def remove(request: HttpRequest, project: Project, member_id: int) -> str | HttpResponse:
    user = get_object_or_404(project.members, pk=member_id).user
    done = f"Removed {user.username}. Tokens belong to the project, so those they saw still work."
    return _set_role(request, project, user, None, done)


@project_view(Role.ADMIN)
def show_tokens(request: HttpRequest, project: Project) -> HttpResponse:
    rows = paginate(request, project.tokens.order_by(F("revoked_at").desc(nulls_first=True), "-pk"))
    context = {"paged": rows, "scopes": Token.Scope.choices}
    return handover.show_once(
        request, lambda secret: section(request, project, "tokens", secret=secret, **context)
    )


@button("tokens")
def issue(request: HttpRequest, project: Project) -> HttpResponse:
    asked = cleaned(forms.NewToken(request.POST))
    secret = tokens.issue_for(request.user.get_username(), project, **asked)
    return handover.redirect_with(request, secret, "tokens", project.slug)


@button("tokens")
@transaction.atomic
def revoke(request: HttpRequest, project: Project, token_id: int) -> str:
    token = get_object_or_404(project.tokens, pk=token_id)
    if not project.tokens.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        raise InputError(f"“{token.name}” was revoked already")
    record(request, project, f"revoked the token “{token.name}”")
    return f"Revoked “{token.name}”."


@transaction.atomic
def _set_role(
    request: HttpRequest, project: Project, user: User, role: Role | None, done: str
) -> str | HttpResponse:
    """Only if they still have the role that the form showed, which for a new member is none."""
    by = request.user
    project.lock()
    present = project.members.filter(user=user).first()
    if (present.role if present else 0) != as_number(request.POST.get("shown_role", "")):
        standing = (
            f"has the role of {present.get_role_display().lower()}" if present else "has no role"
        )
        raise InputError(f"{user.username} {standing} now; see the list below")
    members.set_role(project, user, role, by.get_username(), keep_an_admin=not by.is_superuser)
    if access.has_role(by, project, Role.ADMIN):
        return done
    messages.success(request, done)  # They have stepped down, and cannot see this page.
    return redirect("index")
