"""Reads from the environment which forges people may sign in with, and what proxies there are."""

import re
from typing import Any

from ulpgate import variables
from ulpgate.errors import InputError

DEFAULT_URLS = {
    "github": "https://github.com",
    "gitlab": "https://gitlab.com",
    "gitea": "https://gitea.com",
}


def providers() -> dict[str, dict[str, Any]]:
    """The value of allauth's SOCIALACCOUNT_PROVIDERS."""
    return {forge: found for forge in DEFAULT_URLS if (found := _provider(forge))}


def proxy_count(site_url: str) -> int:
    """The site does not terminate TLS, so an https address means at least one proxy."""
    text = variables.PROXIES.text() or ("1" if site_url.startswith("https:") else "0")
    if not re.fullmatch(r"[0-9]", text):
        raise InputError(f"ULPGATE_PROXIES is {text!r}; it must be a number from 0 to 9")
    return int(text)


def _provider(forge: str) -> dict[str, Any] | None:
    id_variable, secret_variable, url_variable = variables.sign_in(forge)
    client_id, secret = id_variable.text(), secret_variable.text()
    if not (client_id or secret):
        return None
    if not (client_id and secret):
        raise InputError(f"set both {id_variable.name} and {secret_variable.name}, or neither")
    url = (url_variable.text() or DEFAULT_URLS[forge]).rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{url_variable.name} is {url!r}; it must start with http:// or https://")

    # Accounts are filed under the forge's address: user 1 of another server is someone else.
    app = {"client_id": client_id, "secret": secret, "provider_id": url}
    provider: dict[str, Any] = {"APP": app, "OAUTH_PKCE_ENABLED": True}
    if url != DEFAULT_URLS[forge]:
        provider[f"{forge.upper()}_URL"] = url
    if forge == "gitea":
        provider["SCOPE"] = ["read:user"]  # With no scope, its token could do anything.
    return provider
