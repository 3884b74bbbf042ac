"""Keeps each pull request in step with its forge, whatever order the webhooks arrive in."""

from typing import Any

from django.db import transaction

from dashboard.forges.clients.forge import Forge
from dashboard.forges.events import PullChanged
from dashboard.forges.models import Connection, HeadHistory
from dashboard.jobs import trials
from dashboard.projects import history
from dashboard.projects.models import Project, Pull

MAX_SUPERSEDED = 50

_TRIAL_INPUTS = ("status", "draft", "labels", "target_branch", "from_fork")
"""What a trial depends on, besides the head. A new title must not make a verdict stale."""


def apply_webhook(project: Project, event: PullChanged) -> bool:
    """Apply a webhook unless it is old. The caller holds the project's lock.

    Returns True if the forge must be asked: the order is unclear, or the author is unknown.
    """
    pull = project.pulls.filter(number=event.number).first()
    if pull is None and is_dormant(Connection.objects.filter(project=project).first(), event):
        return False
    if pull is None or pull.forge_time is None or event.time > pull.forge_time:
        _apply(project, pull, event)
        return not (event.author or (pull and pull.author))
    if not _differs(pull, event):
        return False
    if event.time == pull.forge_time and not _is_earlier(pull, event):
        _apply(project, pull, event)
    return True


@transaction.atomic
def apply_fetched(project: Project, latest: PullChanged) -> None:
    """Apply a state fetched from the API, unless a newer webhook has arrived meanwhile."""
    project.lock()
    pull = project.pulls.filter(number=latest.number).first()
    if pull is None or pull.forge_time is None or latest.time >= pull.forge_time:
        _apply(project, pull, latest)
    elif not pull.author:
        project.pulls.filter(pk=pull.pk).update(author=latest.author)


def refresh(forge: Forge, number: int) -> None:
    apply_fetched(forge.connection.project, forge.pull(number))


def is_dormant(connection: Connection | None, event: PullChanged) -> bool:
    """Whether it was open before the project was connected, and has had no push since."""
    head = connection.dormant.get(str(event.number)) if connection else None
    is_still_open = event.status == Pull.Status.OPEN and not event.is_opening
    return is_still_open and head is not None and head == event.head


def is_outdated(pull: Pull, latest: PullChanged) -> bool:
    return _differs(pull, latest) or pull.forge_time != latest.time or pull.author != latest.author


def _is_earlier(pull: Pull, event: PullChanged) -> bool:
    """Whether an event precedes the stored state, when their whole-second timestamps tie."""
    if event.is_opening or pull.status == Pull.Status.MERGED:
        return True
    if event.head == pull.head.sha or event.before == pull.head.sha:
        return False
    return event.head in HeadHistory.objects.get_or_create(pull=pull)[0].superseded


def _differs(pull: Pull, event: PullChanged) -> bool:
    state = _state(event)
    has_moved = event.head not in (None, pull.head.sha)
    return has_moved or any(getattr(pull, key) != state[key] for key in _TRIAL_INPUTS)


def _state(event: PullChanged) -> dict[str, Any]:
    state = event.model_dump(mode="json", include={*_TRIAL_INPUTS, "title", "url", "source_branch"})
    return state | {"forge_time": event.time} | ({"author": event.author} if event.author else {})


def _apply(project: Project, old: Pull | None, event: PullChanged) -> None:
    head = history.commit(project, event.head) if event.head else old and old.head
    if not head:
        return
    defaults = _state(event) | {"head": head}
    pull, _ = project.pulls.update_or_create(number=event.number, defaults=defaults)
    if old and not old.target_branch:
        # Uploads came before any webhook. Keep their trials, which hold the base that they named.
        pull.trials.filter(branch="").update(branch=pull.target_branch)
    if old is None or old.head != head or old.target_branch not in ("", pull.target_branch):
        heads, _ = HeadHistory.objects.get_or_create(pull=pull)
        earlier = [*heads.superseded, old and old.forge_time and old.head.sha, event.before]
        heads.superseded = [sha for sha in earlier if sha and sha != head.sha][-MAX_SUPERSEDED:]
        heads.changed_at = event.time
        heads.save()
    if old is None or _differs(old, event):
        trials.follow(pull)
