"""Adds a project, and finds one by its slug."""

import os
import re
from pathlib import Path

from django.db import IntegrityError, transaction

from dashboard.projects import tokens
from dashboard.projects.models import Project, Token
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten, storable

# The first parts of the site's own addresses, and some that it may come to need.
RESERVED = {
    *("accounts", "admin", "api", "docs", "healthz", "hooks", "login", "logout", "media"),
    *("metrics", "new", "projects", "readyz", "runners", "settings", "static"),
}


def add_project(slug: str, repository: str = "", public: bool = False) -> tuple[Project, str]:
    """The project, and a token that can upload and read."""
    check_slug(slug)
    try:
        with transaction.atomic():
            project = Project.objects.create(
                slug=slug,
                repository=checked_repository(repository),
                public=public,
                webhook_secret=tokens.new_webhook_secret(),
            )
            return project, tokens.issue(project, "first token", Token.Scope.UPLOAD)
    except IntegrityError:
        raise InputError(f"there is already a project called {slug!r}") from None


def check_slug(slug: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", slug):
        raise InputError(f"{slug!r} is not a slug: use up to 64 of a-z, 0-9, '-' and '_'")
    if slug in RESERVED:
        raise InputError(f"{slug!r} is one of the site's own addresses; choose another slug")


def named(slug: str) -> Project:
    if project := Project.objects.filter(slug=storable(slug)).first():
        return project
    raise InputError(f"there is no project called {slug!r}")


def is_remote(address: str) -> bool:
    """Whether git reaches it over the network. `x://` and `x::` would start a helper program."""
    return bool(re.fullmatch(r"((https?|ssh|git)://[\w\[]|\w[\w.@-]*:(?!:|//))\S*", address))


def checked_repository(address: str) -> str:
    if re.match(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", address):
        raise InputError("leave the login out of the repository's URL, which runners are given")
    if not address or is_remote(address) or address.startswith("file://"):
        return address
    if not os.path.isdir(address):  # noqa: PTH112 (Path's raises for a name that is too long)
        raise InputError(f"{shorten(address, 100)!r} is neither a git URL nor a folder")
    return str(Path(address).resolve())
