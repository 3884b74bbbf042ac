"""The signed-in user as the gate's `Actor`, with their logins on forges."""

from django.contrib.auth.models import User
from django.http import HttpRequest

from dashboard.accounts import users
from dashboard.gate.actions import Actor


def of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User), "the view has let an anonymous visitor act"
    return Actor(request.user.username, users.forge_logins(request.user))
