"""Carries a new token across a redirect, so that reloading its page does not make another.

It travels in a cookie, since only a token's digest may be stored.
"""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

_COOKIE = "new_token"
_SECONDS = 60


def redirect_with(request: HttpRequest, token: str, route: str, slug: str) -> HttpResponse:
    response = redirect(route, slug)
    options = {"max_age": _SECONDS, "path": response.url, "samesite": "Strict", "httponly": True}
    response.set_signed_cookie(_COOKIE, token, response.url, secure=request.is_secure(), **options)
    return response


def show_once(request: HttpRequest, render: Callable[[str], HttpResponse]) -> HttpResponse:
    """`render` is given the token that has just been made, or else an empty string."""
    token = request.get_signed_cookie(_COOKIE, "", request.path, _SECONDS)
    response = render(token or "")
    if token:
        response.delete_cookie(_COOKIE, request.path)
    return response
