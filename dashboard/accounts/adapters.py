"""Where ulpgate departs from allauth: no sign-up form, no e-mail, and user names of our making."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest

from dashboard.accounts import users
from ulpgate.messages.base import storable


class LocalAccounts(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "The name or the password is wrong.",
        "enter_current_password": "That is not your present password.",
        "too_many_login_attempts": "Too many attempts have failed. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_client_ip(self, request: HttpRequest) -> str:
        try:
            return str(super().get_client_ip(request))
        except ImproperlyConfigured:  # This request came through fewer proxies than most do.
            return str(request.META["REMOTE_ADDR"])

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        # allauth's key includes the Host header, whose port an attacker could vary. Ours has the
        # password's hash, so that resetting the password lifts a lockout.
        name = storable(credentials.get("username", "")).lower()
        return f"{name} {User.objects.filter(username=name).values_list('password').first()}"


class ForgeAccounts(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """A person is known by their id on the forge. A first sign-in makes an account with no role."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return True

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        sociallogin.email_addresses = []
        account = sociallogin.account
        account.extra_data = {"login": users.login_of(account)}
        if account.pk:
            account.save(update_fields=["extra_data"])

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: Any) -> Any:
        return sociallogin.user  # Take no name or e-mail address from the forge.

    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> Any:
        account, forge = sociallogin.account, sociallogin.provider.id
        name = f"{users.login_of(account).lower()[:100]}@{forge}"
        # A login that was given up on the forge can be taken by a stranger.
        serial, unique = 1, name
        while User.objects.filter(username=unique).exists():
            serial += 1
            unique = f"{name}-{serial}"
        sociallogin.user.username = unique
        return super().save_user(request, sociallogin)
