"""Who is calling the API."""

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from dashboard.jobs import leases, runners
from dashboard.jobs.models import Job, Runner
from dashboard.projects import access, tokens
from dashboard.projects.models import Project, Token


class ProjectToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        return tokens.find(token)


class RunnerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Runner | None:
        return runners.find(token)


class JobToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Job | None:
        assert request.resolver_match
        return leases.find(request.resolver_match.kwargs["job_id"], token)


def anyone(request: HttpRequest) -> bool:
    """Lets a caller with no token through, to be treated as a visitor to the pages would be."""
    return "Authorization" not in request.headers


READERS = [ProjectToken(), anyone]


def own_project(token: Token, slug: str) -> Project:
    if token.project.slug != slug:
        raise HttpError(404, "no such project, or this token is not one of its own")
    return token.project


def readable(request: HttpRequest, slug: str) -> Project:
    """The project, if the caller may read it. A private one gives the same 404 as a missing one."""
    token = getattr(request, "auth", None)
    if isinstance(token, Token) and token.project.slug == slug:
        return token.project
    if project := access.visible_to(request.user).filter(slug=slug).first():
        return project
    raise HttpError(404, "no such project, or it is private and needs one of its tokens")
