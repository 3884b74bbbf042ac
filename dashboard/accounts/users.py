"""Makes and finds accounts."""

import re
import secrets
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from ulpgate.errors import InputError
from ulpgate.messages.base import shorten, storable


def add(name: str, password: str, is_site_admin: bool = False) -> User:
    """A local account. Its name has no `@`, which marks the accounts from a forge."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise InputError(f"{name!r} is not a name: use up to 64 of a-z, 0-9, '.', '-' and '_'")
    user = User(username=name.lower(), is_superuser=is_site_admin)
    try:
        with transaction.atomic():
            set_password(user, password)
    except IntegrityError:
        raise InputError(f"there is already an account called {user.username!r}") from None
    return user


def named(name: str) -> User:
    if user := User.objects.filter(username=storable(name).strip().lower()).first():
        return user
    raise InputError(
        f"there is no account called {shorten(name, 64)!r}; "
        "a forge's user has one, such as alice@github, after signing in once"
    )


def new_password() -> str:
    return secrets.token_hex(12)


def set_password(user: User, password: str) -> None:
    """This ends every session that the account has open."""
    if "@" in user.username:
        raise InputError(f"{user.username} signs in with a forge, and has no password")
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from None
    user.set_password(password)
    user.save()


def forge_logins(user: User) -> tuple[str, ...]:
    return tuple(login_of(account) for account in SocialAccount.objects.filter(user=user))


def login_of(account: Any) -> str:
    """GitHub and Gitea call it `login`, and GitLab `username`."""
    profile = account.extra_data
    return storable(str(profile.get("login") or profile.get("username") or account.uid))
