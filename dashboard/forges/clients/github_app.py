"""Signs in as a GitHub App, for a token that lasts an hour and opens one repository."""

import time
from dataclasses import replace
from typing import Any

import jwt

from dashboard.forges.clients.transport import Api, RefusedError
from dashboard.forges.models import Connection
from ulpgate.messages.base import digest
from ulpgate.wording import listing

TOKEN_SECONDS = 50 * 60
_NEEDED = {"checks": "write", "pull_requests": "write", "contents": "read", "issues": "read"}
_EVENTS = ("push", "pull_request", "issue_comment")

_tokens: dict[str, tuple[str, float]] = {}


class App:
    def __init__(self, connection: Connection, api: Api) -> None:
        self.connection = connection
        self.api = replace(api, authorization=lambda: f"Bearer {self._jwt()}")
        self.key = digest(
            [connection.url, connection.repository, connection.app_id, connection.private_key]
        )

    def token(self) -> str:
        token, renew_at = _tokens.get(self.key, ("", 0.0))
        if time.time() >= renew_at:
            path = f"/app/installations/{self._installation()['id']}/access_tokens"
            token = self.api.send("POST", path, self._own_repository())["token"]
            _tokens[self.key] = token, time.time() + TOKEN_SECONDS
        return token

    def account(self) -> str:
        return f"{self.api.get('/app')['slug']}[bot]"

    def check_rights(self) -> list[str]:
        _tokens.pop(self.key, None)  # A token keeps the permissions that it was made with.
        installation = self._installation()
        granted = installation["permissions"]
        if lacking := [
            f"{name} ({level})"
            for name, level in _NEEDED.items()
            if granted.get(name) not in (level, "write")
        ]:
            raise RefusedError(f"the App needs permission for {listing(lacking, 4)}")
        self.token()  # A suspended installation still lists its permissions.

        caveats = []
        if unheard := [name for name in _EVENTS if name not in installation.get("events", ())]:
            caveats.append(f"Subscribe the App to {listing(unheard)}.")
        if granted.get("statuses") != "write":
            caveats.append("To be chosen as the check's source, it needs Commit statuses: write.")
        return caveats

    def _own_repository(self) -> dict[str, object]:
        if self.connection.repository_id:
            return {"repository_ids": [int(self.connection.repository_id)]}
        return {"repositories": [self.connection.repository.rpartition("/")[2]]}

    def _installation(self) -> Any:
        if found := self.api.find(f"/repos/{self.connection.repository}/installation"):
            return found
        raise RefusedError(f"the App is not installed on {self.connection.repository}")

    def _jwt(self) -> str:
        now = int(time.time())  # A minute's margin at each end, for clock skew.
        claims = {"iss": self.connection.app_id, "iat": now - 60, "exp": now + 9 * 60}
        try:
            return jwt.encode(claims, self.connection.private_key, "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise RefusedError("the App's key is not an RSA private key in PEM form") from None
