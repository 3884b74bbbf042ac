"""Sends one row of the outbox, written from how things stand at this moment."""

from collections.abc import Iterable
from dataclasses import astuple
from datetime import datetime, timedelta

from django.utils import timezone

from dashboard.forges.clients.forge import CommitStatus, Forge
from dashboard.forges.clients.transport import RefusedError
from dashboard.forges.models import Delivery, ForgeTask, Post
from dashboard.forges.outbox import comment
from dashboard.forges.outbox.posts import POSTED
from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import links
from dashboard.projects.models import Commit, Pull
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import State

QUIET = timedelta(seconds=10)
"""The least time between two writes that leave the head and the state as they were."""
MOMENT = timedelta(seconds=2)

SendOutcome = ForgeTask.Status | datetime
"""How it ended, or when to come back to it."""


def send(forge: Forge, post: Post) -> None:
    if post.commit:
        outcome = _status(forge, post, post.commit)
    else:
        assert post.pull
        outcome = (_reply if post.kind == Post.Kind.REPLY else _comment)(forge, post, post.pull)
    unchanged = Post.objects.filter(pk=post.pk, serial=post.serial)
    if isinstance(outcome, datetime):
        unchanged.update(due_at=outcome)
    else:
        unchanged.update(status=outcome, due_at=None, error="", tries=0)


def _status(forge: Forge, post: Post, commit: Commit) -> SendOutcome:
    """A forge keeps one status for a commit, so it is the worst of all that wait for it."""
    trials = list(
        verdicts.loaded(commit.trials.filter(active=True, kind__in=POSTED)).order_by("pk")
    )
    may_show_a_pass = post.shown_state in ("", State.PASSED)
    if worst := min(trials, key=lambda each: verdicts.summary(each).state.rank, default=None):
        status = _status_of(worst, trials)
        if verdicts.is_stale(worst) and not may_show_a_pass:
            return timezone.now() + MOMENT
        if status.state is State.PASSED and _awaits_refresh(post, status.pulls):
            return timezone.now() + MOMENT
        return _write_status(forge, post, status)

    closed = post.project.pulls.filter(head=commit, status=Pull.Status.CLOSED).first()
    if closed is None or not may_show_a_pass:
        return Post.Status.SKIPPED
    # A pass that was left standing could be borrowed by the next pull request with this head.
    url = links.absolute(links.pull(post.project.slug, closed.number))
    withdrawn = CommitStatus(
        commit.sha, State.PENDING, "Closed without merging.", url, (closed.number,)
    )
    return _write_status(forge, post, withdrawn)


def _status_of(worst: Trial, trials: list[Trial]) -> CommitStatus:
    verdict, slug, sha = verdicts.summary(worst), worst.project.slug, worst.head.sha
    whose = f"For {worst.branch}: " if len(trials) > 1 and worst.branch else ""
    page = links.pull(slug, worst.pull.number) if worst.pull else links.commit(slug, sha)
    numbers = tuple(each.pull.number for each in trials if each.pull)
    return CommitStatus(sha, verdict.state, whose + verdict.reason, links.absolute(page), numbers)


def _write_status(forge: Forge, post: Post, status: CommitStatus) -> SendOutcome:
    shown_state, content = status.state.value, digest(astuple(status))
    if unsent := _without_writing(post, shown_state, content):
        return unsent
    _forget(post, remote_id="")
    return _remember(post, shown_state, content, forge.post_status(status, post.remote_id))


def _comment(forge: Forge, post: Post, pull: Pull) -> SendOutcome:
    trial = verdicts.of_pull(pull)
    if trial is None or not trial.active:
        return Post.Status.SKIPPED
    if verdicts.is_stale(trial) or _awaits_refresh(post, [pull.number]):
        return timezone.now() + MOMENT
    verdict = verdicts.with_findings(trial)
    may_exist = post.remote_id or post.tries or post.sent_at
    # Only a new comment is mailed to the reviewers, so the first one waits for news.
    if not may_exist and not comment.has_news(trial, verdict):
        return Post.Status.SKIPPED
    body = comment.render(trial, verdict)
    shown_state, content = f"{trial.head.sha} {verdict.state}", digest(body)
    if unsent := _without_writing(post, shown_state, content):
        return unsent
    _forget(post, post.remote_id)
    marker = comment.marker(post.project.slug)
    return _remember(
        post, shown_state, content, _put(forge, pull.number, post.remote_id, marker, body)
    )


def _reply(forge: Forge, post: Post, pull: Pull) -> SendOutcome:
    marker = comment.marker(f"{post.project.slug} {post.key}")
    body = f"{marker}\n{post.text}"
    return _remember(post, "", "", _put(forge, pull.number, post.remote_id, marker, body))


def _put(forge: Forge, number: int, known: str, marker: str, body: str) -> str:
    """Edit the comment, or make it. The forge may have one whose making it never confirmed."""
    if known:
        try:
            forge.edit_comment(number, known, body)
            return known
        except RefusedError as error:
            if error.status not in (403, 404):  # It was deleted, or is another account's.
                raise
    if found := forge.own_comment(number, marker):
        forge.edit_comment(number, found, body)
        return found
    return forge.add_comment(number, body)


def _without_writing(post: Post, shown_state: str, content: str) -> SendOutcome | None:
    if content == post.shown_digest:
        return Post.Status.DONE
    if shown_state == post.shown_state and post.sent_at and timezone.now() < post.sent_at + QUIET:
        return post.sent_at + QUIET
    return None


def _forget(post: Post, remote_id: str) -> None:
    """A write can take effect though its answer is lost, so until that comes nothing is known."""
    Post.objects.filter(pk=post.pk).update(shown_state="", shown_digest="", remote_id=remote_id)


def _remember(post: Post, shown_state: str, content: str, remote_id: str) -> SendOutcome:
    stored = Post.objects.filter(pk=post.pk)
    stored.update(
        shown_state=shown_state, shown_digest=content, remote_id=remote_id, sent_at=timezone.now()
    )
    return Post.Status.DONE


def _awaits_refresh(post: Post, numbers: Iterable[int]) -> bool:
    return not Delivery.pulls_to_refresh(post.project).isdisjoint(numbers)
