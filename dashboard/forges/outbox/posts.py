"""Marks outbox rows as stale. A row says only what to update; `sending` renders the text."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import (
    Case,
    Exists,
    F,
    Func,
    IntegerField,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Value,
    When,
)
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.forges.models import OutboxCursor, Post
from dashboard.gate import verdicts
from dashboard.jobs.models import Job, Trial
from dashboard.projects.models import Commit, Project, Pull
from ulpgate.messages.base import digest, shorten
from ulpgate.messages.verdict import State

POSTED = (Trial.Kind.PULL, Trial.Kind.QUEUE)
"""A tracked branch's commit posts nothing: a pull request with that head could merge on it."""
_URGENCIES = {
    State.BLOCKED: Post.Urgency.BLOCK,
    State.UNDECIDED: Post.Urgency.BLOCK,
    State.PENDING: Post.Urgency.PENDING,
    State.PASSED: Post.Urgency.PASS,
}


def deciding_trials(commit: Commit) -> list[Trial]:
    """The trials that a commit's status stands for, the one with the worst verdict first."""
    trials = verdicts.loaded(commit.trials.filter(active=True, kind__in=POSTED)).order_by("pk")
    return sorted(trials, key=lambda each: verdicts.summary(each).state.rank)


def comment_state(trial: Trial, state: State) -> str:
    return f"{trial.head.sha} {state}"


def projects_with_changes() -> set[int]:
    ended = _ended().values_list("trial__project", flat=True)
    return {*_changed().values_list("project", flat=True).distinct(), *ended}


def mark_changed(project: Project) -> None:
    """Mark a trial's status and comment as stale when it begins, ends or gets a new verdict."""
    for pk, serial in list(_changed().filter(project=project).values_list("pk", "serial")):
        with transaction.atomic():
            _mark_trial_stale(pk)
            OutboxCursor.objects.update_or_create(trial_id=pk, defaults={"serial": serial})
    for pk in list(_ended().filter(trial__project=project).values_list("pk", flat=True)):
        with transaction.atomic():
            _mark_trial_stale(pk)
            OutboxCursor.objects.filter(pk=pk).delete()


def _changed() -> QuerySet[Any]:
    """The active trials whose `serial` is not the one that the outbox last saw."""
    is_current = Q(verdict__revision=F("revision")) & (
        Q(verdict__expires_at=None) | Q(verdict__expires_at__gt=timezone.now())
    )
    live = Trial.objects.filter(active=True, kind__in=POSTED, project__connection__isnull=False)
    # Locating a failure changes the comment, though never the verdict.
    located = Job.objects.filter(
        trial=OuterRef("pk"), purpose=Job.Purpose.LOCATE, status=Job.Status.DONE
    ).values(count=Func("pk", function="COUNT", output_field=IntegerField()))
    present = F("verdict__serial") + Subquery(located)
    serials = live.annotate(serial=Case(When(is_current, then=present), default=Value(0)))
    return serials.filter(Q(outbox_cursor=None) | ~Q(outbox_cursor__serial=F("serial")))


def _ended() -> QuerySet[OutboxCursor]:
    is_active = Exists(Trial.objects.filter(pk=OuterRef("pk"), active=True))
    return OutboxCursor.objects.filter(~is_active)


def reply(pull: Pull, text: str) -> None:
    """Queue a reply. The same text is sent once for each head, so that bots cannot loop."""
    fields = {
        "kind": Post.Kind.REPLY,
        "pull": pull,
        "text": text,
        "urgency": Post.Urgency.COMMENT,
        "description": shorten(f"reply on #{pull.number}: {text}", 200),
        "due_at": timezone.now(),
    }
    key = f"reply {digest([pull.number, pull.head.sha, text])}"
    pull.project.posts.get_or_create(key=key, defaults=fields)


@transaction.atomic
def replay(post: Post) -> None:
    """Send it again at once, rendered from the current verdict."""
    is_status = post.kind == Post.Kind.STATUS
    _mark_stale(post, Post.Urgency.WITHDRAWAL if is_status else Post.Urgency.COMMENT)
    Post.objects.filter(pk=post.pk).update(due_at=timezone.now(), shown_state="", shown_digest="")
    wake(BackgroundStep.POST)


def resend_statuses(project: Project, which: Q) -> None:
    for post in project.posts.filter(which, kind=Post.Kind.STATUS):
        replay(post)


def oldest_unsent() -> datetime | None:
    """When the oldest unsent row went stale."""
    unsent = Post.objects.filter(due_at__isnull=False)
    oldest: datetime | None = unsent.aggregate(oldest=Min("stale_since"))["oldest"]
    return oldest


def _mark_trial_stale(trial_id: int) -> None:
    trial = verdicts.loaded(Trial.objects.defer("plan")).get(pk=trial_id)
    trial.project.lock()
    posts, head, pull = trial.project.posts, trial.head, trial.pull
    fields = {"kind": Post.Kind.STATUS, "commit": head, "description": f"status of {head.short}"}
    status, _ = posts.get_or_create(key=f"status {head.sha}", defaults=fields)
    _mark_stale(status, _urgency_of_status(status, head))
    if pull:
        description = f"comment on #{pull.number}"
        fields = {"kind": Post.Kind.COMMENT, "pull": pull, "description": description}
        comment, _ = posts.get_or_create(key=f"comment {pull.number}", defaults=fields)
        state = verdicts.summary(trial).state
        is_news = comment.shown_state != comment_state(trial, state)
        _mark_stale(comment, Post.Urgency.COMMENT if is_news else _urgency_of_new_words(state))


def _urgency_of_status(post: Post, commit: Commit) -> Post.Urgency:
    trials = deciding_trials(commit)
    state = verdicts.summary(trials[0]).state if trials else State.PENDING
    if state == post.shown_state:
        return _urgency_of_new_words(state)
    is_unknown = not post.shown_state and (post.sent_at or post.tries)
    if state is not State.PASSED and (post.shown_state == State.PASSED or is_unknown):
        return Post.Urgency.WITHDRAWAL
    return _URGENCIES[state]


def _urgency_of_new_words(state: State) -> Post.Urgency:
    return Post.Urgency.PROGRESS if state is State.PENDING else Post.Urgency.REWORDING


def _mark_stale(row: Post, urgency: Post.Urgency) -> None:
    now, post = timezone.now(), Post.objects.filter(pk=row.pk)
    post.update(serial=F("serial") + 1, urgency=urgency)
    post.filter(due_at=None).update(stale_since=now, status=Post.Status.WAITING, tries=0)
    # A row that is backing off from an outage keeps its retry time.
    post.filter(Q(tries=0) | Q(status=Post.Status.FAILED)).update(due_at=now)
