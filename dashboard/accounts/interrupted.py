"""Gets a person back on track when a form is sent after their sign-in has ended, or reloaded.

What they typed is kept in their session, and offered again once they have signed in.
"""

from collections.abc import Callable
from pathlib import PurePosixPath

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import is_valid_path
from django.views.decorators.cache import never_cache

View = Callable[[HttpRequest], HttpResponse]

KEPT_SECONDS = 3600
MAX_KEPT_CHARACTERS = 100_000
_FORM = "interrupted_form"
_SECRETS = ("csrfmiddlewaretoken", "token", "private_key", "address")
"""The fields that are never kept, since sessions are stored in the clear."""


def middleware(view: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        response = view(request)
        route = request.resolver_match
        if not (route and "slug" in route.kwargs) or route.namespace == "api":
            return response
        if request.method == "GET" and response.status_code == 405:
            return redirect(_page_above(request.path))
        if request.method == "POST" and response.status_code in (403, 404) and _has_ended(request):
            _keep(request)
            return render(request, "account/signed_out.html", status=403)
        return response

    return respond


@login_required
@never_cache
def resume(request: HttpRequest) -> HttpResponse:
    """Show the kept form, with a button to send it. Nothing is done without that press."""
    if (kept := request.session.pop(_FORM, None)) is None:
        return redirect("index")
    request.session.set_expiry(None)
    return render(request, "account/resume.html", {**kept, "page": _page_above(kept["path"])})


def typed_fields(request: HttpRequest) -> list[tuple[str, str]]:
    """A form's names and values, as far as a session may hold them."""
    sent = (each for each in request.POST.lists() if each[0] not in _SECRETS)
    return [(name, value) for name, values in sent for value in values]


def _has_ended(request: HttpRequest) -> bool:
    """Whether one of the site's own forms came from someone who is not signed in."""
    is_ours = getattr(request, "csrf_processing_done", False)
    return is_ours and not (request.user.is_authenticated or "Authorization" in request.headers)


def _keep(request: HttpRequest) -> None:
    fields = typed_fields(request)
    if len(str(fields)) <= MAX_KEPT_CHARACTERS:
        request.session[_FORM] = {"path": request.path, "fields": fields}
        request.session.set_expiry(KEPT_SECONDS)


def _page_above(path: str) -> str:
    """The page that has the form which is sent to this address."""
    above = [str(each) for each in PurePosixPath(path).parents[:-2]]
    return next(filter(is_valid_path, above), f"/{PurePosixPath(path).parts[1]}/")
