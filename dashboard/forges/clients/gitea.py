"""Gitea, whose webhooks and API are GitHub's but for what is here."""

import hmac
from typing import Any
from urllib.parse import quote

from dashboard.forges.clients.forge import Headers
from dashboard.forges.clients.github import GitHub, signature


class Gitea(GitHub):
    title = "Gitea"
    usual_url = ""
    has_apps = False
    event_header = "X-Gitea-Event"
    delivery_headers = ("X-Gitea-Delivery",)
    page_size = {"limit": 50}

    @classmethod
    def is_signed(cls, headers: Headers, body: bytes, secret: str) -> bool:
        given = "sha256=" + headers.get("X-Gitea-Signature", "")
        return hmac.compare_digest(given.encode(), signature(secret, body).encode())

    @classmethod
    def is_foreign(cls, head: Any, base: Any) -> bool:
        # Any reader can push to refs/for/main. That opens a pull request with no fork or branch.
        return super().is_foreign(head, base) or head["ref"].startswith("refs/pull/")

    def api_root(self) -> str:
        return f"{self.connection.url}/api/v1"

    def check_rights(self) -> str:
        super().check_rights()
        if self.api.get(self.repo)["permissions"]["admin"]:
            return ""
        return "Commands in comments need it to be an administrator of the repository."

    def tip(self, branch: str) -> str | None:
        found = self.api.find(f"{self.repo}/branches/{quote(branch)}")
        return str(found["commit"]["id"]) if found else None
