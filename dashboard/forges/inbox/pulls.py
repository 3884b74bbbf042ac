"""Keeps a pull request as its forge has it, whatever order the news arrives in."""

from typing import Any

from django.db import transaction

from dashboard.forges.clients.forge import Forge
from dashboard.forges.events import PullChanged
from dashboard.forges.models import HeadHistory
from dashboard.jobs import trials
from dashboard.projects import history
from dashboard.projects.models import Project, Pull

MAX_SUPERSEDED = 50

_DECIDING = ("status", "draft", "labels", "target_branch", "from_fork")
"""With the head, what a trial depends on. A new title must not put a verdict behind."""


def hear(project: Project, news: PullChanged) -> bool:
    """Apply a webhook, under the project's lock. True if only the forge can settle a doubt."""
    pull = project.pulls.filter(number=news.number).first()
    if pull is None or pull.forge_time is None or news.time > pull.forge_time:
        _apply(project, pull, news)
        return not (news.author or (pull and pull.author))
    if not _differs(pull, news):
        return False
    if news.time == pull.forge_time and not _is_earlier(pull, news):
        _apply(project, pull, news)
    return True


@transaction.atomic
def learn(project: Project, answer: PullChanged) -> None:
    """Apply the forge's own answer, unless a later webhook overtook it on its way."""
    project.lock()
    pull = project.pulls.filter(number=answer.number).first()
    if pull is None or pull.forge_time is None or answer.time >= pull.forge_time:
        _apply(project, pull, answer)
    elif not pull.author:
        project.pulls.filter(pk=pull.pk).update(author=answer.author)


def refresh(forge: Forge, number: int) -> None:
    learn(forge.connection.project, forge.pull(number))


def is_news(pull: Pull, answer: PullChanged) -> bool:
    return _differs(pull, answer) or (pull.forge_time, pull.author) != (answer.time, answer.author)


def _is_earlier(pull: Pull, news: PullChanged) -> bool:
    """For two states with the same time, which the forges give in whole seconds."""
    if news.is_opening or pull.status == Pull.Status.MERGED:
        return True
    if news.head == pull.head.sha or news.before == pull.head.sha:
        return False
    return news.head in HeadHistory.objects.get_or_create(pull=pull)[0].superseded


def _differs(pull: Pull, news: PullChanged) -> bool:
    state = _state(news)
    has_moved = news.head not in (None, pull.head.sha)
    return has_moved or any(getattr(pull, key) != state[key] for key in _DECIDING)


def _state(news: PullChanged) -> dict[str, Any]:
    state = news.model_dump(mode="json", include={*_DECIDING, "title", "url", "source_branch"})
    return state | {"forge_time": news.time} | ({"author": news.author} if news.author else {})


def _apply(project: Project, old: Pull | None, news: PullChanged) -> None:
    head = history.commit(project, news.head) if news.head else old and old.head
    if not head:
        return
    defaults = _state(news) | {"head": head}
    pull, _ = project.pulls.update_or_create(number=news.number, defaults=defaults)
    if old and not old.target_branch:
        # Uploads came first. Their trials hold the base that they named, so they carry on.
        pull.trials.filter(branch="").update(branch=pull.target_branch)
    if old is None or old.head != head or old.target_branch not in ("", pull.target_branch):
        heads, _ = HeadHistory.objects.get_or_create(pull=pull)
        earlier = [*heads.superseded, old and old.forge_time and old.head.sha, news.before]
        heads.superseded = [sha for sha in earlier if sha and sha != head.sha][-MAX_SUPERSEDED:]
        heads.changed_at = news.time
        heads.save()
    if old is None or _differs(old, news):
        trials.follow(pull)
