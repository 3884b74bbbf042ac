"""Sends a running site the signed webhooks that GitHub would send for the sample repository."""

import json
from typing import Any

import httpx
from django.utils import timezone

from dashboard.demo.sample import Sample, SampleBranch
from dashboard.forges.clients import github
from dashboard.projects.models import Project


def announce(url: str, project: Project, sample: Sample) -> None:
    """Each delivery keeps its id, so that a second start changes nothing."""
    repository = {"id": 1, "full_name": f"demo/{project.slug}", "default_branch": "main"}

    def deliver(client: httpx.Client, event: str, head: str, payload: dict[str, Any]) -> None:
        body = json.dumps({**payload, "repository": repository}).encode()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": f"{event}-{head}",
            "X-Hub-Signature-256": github.signature(project.webhook_secret, body),
        }
        client.post("/hooks/github", content=body, headers=headers).raise_for_status()

    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        for number, branch in enumerate(sample.branches, 1):
            deliver(client, "pull_request", branch.head, _opened(number, branch, repository))
        for head in sample.pushes:
            deliver(client, "push", head, {"ref": "refs/heads/main", "after": head})


def _opened(number: int, branch: SampleBranch, repository: dict[str, Any]) -> dict[str, Any]:
    return {
        "action": "opened",
        "pull_request": {
            "number": number,
            "title": branch.title,
            "state": "open",
            "html_url": "",
            "updated_at": timezone.now().isoformat(),
            "user": {"login": "ulpgate-demo"},
            "head": {"ref": branch.name, "sha": branch.head, "repo": repository},
            "base": {"ref": "main", "repo": repository},
        },
    }
