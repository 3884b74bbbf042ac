"""Sends one row of the outbox, rendered from the current verdict."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, replace
from datetime import datetime, timedelta
from functools import partial

from django.db.models import F
from django.utils import timezone

from dashboard.forges.clients.forge import CommitStatus, Forge
from dashboard.forges.clients.transport import NowhereToPostError, RefusedError
from dashboard.forges.models import Delivery, ForgeTask, Post
from dashboard.forges.outbox import comment, pacing, posts
from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import links
from dashboard.projects.models import Commit, Pull
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import State

MIN_INTERVAL = timedelta(seconds=10)
"""The least time between two writes of one head and state. Every third write adds as much."""
MAX_INTERVAL = timedelta(minutes=10)
RECHECK_DELAY = timedelta(seconds=2)

SendOutcome = ForgeTask.Status | datetime
"""The row's final status, or when to try it again."""


def send(forge: Forge, post: Post) -> None:
    note = ""
    if post.commit:
        try:
            outcome = _status(forge, post, post.commit)
        except NowhereToPostError as error:
            outcome, note = Post.Status.SKIPPED, str(error)
    else:
        assert post.pull
        outcome = (_reply if post.kind == Post.Kind.REPLY else _comment)(forge, post, post.pull)
    unchanged = Post.objects.filter(pk=post.pk, serial=post.serial)
    if isinstance(outcome, datetime):
        unchanged.update(due_at=outcome)
    else:
        unchanged.update(status=outcome, due_at=None, error=note, tries=0)


def _status(forge: Forge, post: Post, commit: Commit) -> SendOutcome:
    """Post a commit's status. A forge keeps only one, so it is the worst of its active trials'."""
    if not (trials := posts.deciding_trials(commit)):
        return _end_status(forge, post, commit)
    status = _status_of(trials[0], trials)
    if verdicts.is_stale(trials[0]) and not _may_show_a_pass(post):
        return timezone.now() + RECHECK_DELAY
    if _is_a_pass_in_doubt(trials):
        return timezone.now() + RECHECK_DELAY
    if status.state is State.PASSED and _awaits_refresh(post, status.pulls):
        return timezone.now() + RECHECK_DELAY
    return _write_status(forge, post, status)


def _end_status(forge: Forge, post: Post, commit: Commit) -> SendOutcome:
    """Tidy up after a commit that nobody waits for any more."""
    closed = post.project.pulls.filter(head=commit, status=Pull.Status.CLOSED).first()
    outcome: SendOutcome = Post.Status.SKIPPED
    if closed and _may_show_a_pass(post):
        # Withdraw a closed pull request's pass, or another with the same head could merge on it.
        url = links.absolute(links.pull(post.project.slug, closed.number))
        reason = "Closed without merging."
        withdrawn = CommitStatus(commit.sha, State.PENDING, reason, url, (closed.number,))
        outcome = _write_status(forge, post, withdrawn)
        post.refresh_from_db(fields=["remote_id"])
    if (left := forge.cancel_status(post.remote_id)) != post.remote_id:
        Post.objects.filter(pk=post.pk).update(remote_id=left, shown_digest="")
    return outcome


def _is_a_pass_in_doubt(trials: list[Trial]) -> bool:
    """Whether only an unread push keeps them from passing. That is soon over, so is not told."""
    others = (each for each in trials if verdicts.is_stale(each) or not verdicts.awaits_push(each))
    are_passed = all(verdicts.summary(each).state is State.PASSED for each in others)
    return are_passed and any(map(verdicts.awaits_push, trials))


def _may_show_a_pass(post: Post) -> bool:
    return post.shown_state in ("", State.PASSED)


def _status_of(worst: Trial, trials: list[Trial]) -> CommitStatus:
    verdict, slug, sha = verdicts.summary(worst), worst.project.slug, worst.head.sha
    prefix = f"For {worst.branch}: " if len(trials) > 1 and worst.branch else ""
    page = links.pull(slug, worst.pull.number) if worst.pull else links.commit(slug, sha)
    numbers = tuple(sorted(each.pull.number for each in trials if each.pull))
    return CommitStatus(sha, verdict.state, prefix + verdict.reason, links.absolute(page), numbers)


def _write_status(forge: Forge, post: Post, status: CommitStatus) -> SendOutcome:
    if forge.limits_writes and not forge.connection.app_id and post.writes >= pacing.MAX_STATUSES:
        reason = f"{forge.title} takes no more statuses for this commit. Push another."
        status = replace(status, state=State.UNDECIDED, description=reason)
    write = partial(forge.post_status, status, post.remote_id)
    return _write(post, status.state.value, digest(astuple(status)), write, kept_id="")


def _comment(forge: Forge, post: Post, pull: Pull) -> SendOutcome:
    trial = verdicts.of_pull(pull)
    if trial is None or not trial.active:
        return Post.Status.SKIPPED
    if (
        verdicts.is_stale(trial)
        or verdicts.awaits_push(trial)
        or _awaits_refresh(post, [pull.number])
    ):
        return timezone.now() + RECHECK_DELAY
    verdict = verdicts.with_findings(trial)
    may_exist = post.remote_id or post.tries or post.sent_at
    # Only a new comment is emailed to reviewers, so the first waits until it has news.
    if not may_exist and not comment.has_news(trial, verdict):
        return Post.Status.SKIPPED
    body = comment.render(trial, verdict)
    write = partial(_upsert_comment, forge, post, pull, comment.marker(post.project.slug), body)
    state = posts.comment_state(trial, verdict.state)
    return _write(post, state, digest(body), write, post.remote_id)


def _reply(forge: Forge, post: Post, pull: Pull) -> SendOutcome:
    marker = comment.marker(f"{post.project.slug} {post.key}")
    remote_id = _upsert_comment(forge, post, pull, marker, f"{marker}\n{post.text}")
    Post.objects.filter(pk=post.pk).update(remote_id=remote_id, sent_at=timezone.now())
    return Post.Status.DONE


def _upsert_comment(forge: Forge, post: Post, pull: Pull, marker: str, body: str) -> str:
    """Edit our comment, or create it. Search first: a creation's response may have been lost."""
    if post.remote_id:
        try:
            forge.edit_comment(pull.number, post.remote_id, body)
            return post.remote_id
        except RefusedError as error:
            if error.status not in (403, 404):  # It was deleted, or is another account's.
                raise
    if found := forge.own_comment(pull.number, marker):
        forge.edit_comment(pull.number, found, body)
        return found
    return forge.add_comment(pull.number, body)


def _write(
    post: Post, state: str, content: str, write: Callable[[], str], kept_id: str
) -> SendOutcome:
    """Call `write`, unless the forge already shows this or was sent the same state just now."""
    if content == post.shown_digest:
        return Post.Status.DONE
    interval = min(MIN_INTERVAL * (1 + post.writes // 3), MAX_INTERVAL)
    if state == post.shown_state and post.sent_at and timezone.now() < post.sent_at + interval:
        return post.sent_at + interval
    row = Post.objects.filter(pk=post.pk)
    # A write may take effect even if its response is lost. Only `kept_id` stays valid if so.
    row.update(shown_state="", shown_digest="", remote_id=kept_id)
    remote_id = write()
    shown = {"shown_state": state, "shown_digest": content, "remote_id": remote_id}
    row.update(**shown, sent_at=timezone.now(), writes=F("writes") + 1)
    return Post.Status.DONE


def _awaits_refresh(post: Post, numbers: Iterable[int]) -> bool:
    return not Delivery.pulls_to_refresh(post.project).isdisjoint(numbers)
