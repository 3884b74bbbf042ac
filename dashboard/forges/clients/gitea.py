"""Gitea. Its webhooks and API are GitHub's, apart from the differences here."""

from typing import Any

from dashboard.forges.clients.forge import QueueEntry
from dashboard.forges.clients.github import GitHub


class Gitea(GitHub):
    title = "Gitea"
    needs = {
        "token": "The scopes write:repository, write:issue and read:user, of an account that is "
        "an administrator of the repository."
    }
    webhook_events = "Pushes, pull requests, and pull requests' synchronising, labels and comments."
    usual_url = ""
    has_apps = False
    limits_writes = False
    event_header = "X-Gitea-Event"
    delivery_headers = ("X-Gitea-Delivery",)
    signature_header, signature_prefix = "X-Gitea-Signature", ""
    page_size = {"limit": 50}
    sha_key = "id"
    # Malformed, because Gitea answers 500 if it gets as far as looking for the commit or issue.
    void_status, void_comment = {"state": 0}, {"body": 0}

    @classmethod
    def is_from_fork(cls, head: Any, base: Any) -> bool:
        # Any reader can push to refs/for/main. That opens a pull request with no fork or branch.
        return super().is_from_fork(head, base) or head["ref"].startswith("refs/pull/")

    def api_root(self) -> str:
        return f"{self.connection.url}/api/v1"

    def check_rights(self) -> list[str]:
        super().check_rights()
        if self.api.get(self.repo)["permissions"]["admin"]:
            return []
        return ["Commands in comments need it to be an administrator of the repository."]

    def queue_entries(self) -> list[QueueEntry]:
        return []
