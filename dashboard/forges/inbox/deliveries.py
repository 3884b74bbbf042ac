"""Records each webhook once, and applies it. Work that needs the forge's API is queued."""

import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.forges.events import (
    CommentDeleted,
    Commented,
    Event,
    PipelineChanged,
    PullChanged,
    Pushed,
    QueueChanged,
    Queued,
    RefreshRequested,
    StoredEvent,
)
from dashboard.forges.inbox import pulls
from dashboard.forges.models import Connection, Delivery, HeadHistory, Post
from dashboard.forges.outbox import posts
from dashboard.gate import verdicts
from dashboard.gate.models import StoredVerdict
from dashboard.jobs import merge_queue, trials
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Project
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten, storable

KEPT_FOR = timedelta(days=14)
"""Longer than any forge lets a delivery be sent again."""
PRUNED_AT_ONCE = 500


@transaction.atomic
def accept(project: Project, key: str, event: Event) -> None:
    project.lock()
    if isinstance(event, Commented | PipelineChanged):
        # Keyed by its own id, so that it takes effect once however many deliveries carry it.
        key = f"{event.kind} {event.id}"[:255]
    if isinstance(event, Commented) and (seen := _verdict_seen(project, event)):
        event = event.model_copy(update={"seen": seen.pk, "seen_serial": seen.serial})
    fields = {"description": shorten(str(event), 200), "event": StoredEvent(event)}
    delivery, is_new = project.deliveries.get_or_create(key=key, defaults=fields)
    if is_new:
        _apply(delivery, event)


def record_unhandled(project: Project, key: str, name: str, error: str = "") -> None:
    """Log a webhook that is irrelevant or malformed, for whoever is setting webhooks up."""
    fields = {
        "description": shorten(storable(name), 200),
        "status": Delivery.Status.FAILED if error else Delivery.Status.SKIPPED,
        "error": error,
    }
    project.deliveries.get_or_create(key=f"noted {key}", defaults=fields)


def request_refresh(project: Project, number: int) -> None:
    if _is_connected(project):
        accept(project, f"doubt {number} {uuid.uuid4()}", RefreshRequested(number=number))


@transaction.atomic
def replay(delivery: Delivery) -> None:
    """Apply a delivery again. An old state of a pull request still never replaces a newer one."""
    if delivery.event is None:
        raise InputError("this delivery holds nothing to act on")
    delivery.project.lock()
    delivery.refresh_from_db()
    assert delivery.event
    if delivery.is_obeyed_command:
        raise InputError("a command is obeyed once; give it again on the forge")
    _apply(delivery, delivery.event.root)


def prune() -> None:
    old = Delivery.objects.filter(received_at__lt=timezone.now() - KEPT_FOR)
    while batch := list(old.values_list("pk", flat=True)[:PRUNED_AT_ONCE]):
        Delivery.objects.filter(pk__in=batch).delete()


def _apply(delivery: Delivery, event: Event) -> None:
    project = delivery.project
    delivery.status, delivery.error, delivery.tries = Delivery.Status.DONE, "", 0
    match event:
        case PullChanged():
            if pulls.apply_webhook(project, event):
                request_refresh(project, event.number)
        case Pushed() if project.tracks(event.branch):
            head = history.commit(project, event.head)
            is_known = head.trials.filter(kind=Trial.Kind.COMMIT, plan__isnull=False).exists()
            trial = trials.open_for_commit(head, event.branch)
            if not project.repository:
                merge_queue.adopt(head, event.branch)
            if is_known and head != history.commits_on(project, event.branch).first():
                trials.replan(trial)  # A force-push may have gone back to it.
        case Pushed():
            stacked = Trial.objects.filter(project=project, branch=event.branch).open()
            for trial in stacked:
                trials.replan(trial)
            delivery.status = Delivery.Status.DONE if stacked else Delivery.Status.SKIPPED
        case Queued():
            _follow_queue(project, event)
        case PipelineChanged():
            _follow_pipeline(project, event)
        case CommentDeleted():
            ours = project.posts.filter(kind=Post.Kind.COMMENT, remote_id=event.id)
            for post in ours:
                posts.replay(post)
            delivery.status = Delivery.Status.DONE if ours else Delivery.Status.SKIPPED
        case _ if _is_connected(project):
            delivery.status, delivery.due_at = Delivery.Status.WAITING, timezone.now()
        case _:
            delivery.status = Delivery.Status.FAILED
            delivery.error = "the project has no connection through which to ask the forge"
    delivery.save()
    wake(BackgroundStep.POST)


def _follow_pipeline(project: Project, event: PipelineChanged) -> None:
    pull = project.pulls.filter(number=event.number or 0).select_related("head").first()
    which = Q(commit__sha__in=[event.head, pull.head.sha] if pull else [event.head])
    # An external pipeline is our own, unless we had nowhere to post.
    posts.resend_statuses(project, which & Q(shown_state="") if event.is_external else which)
    connection = Connection.objects.filter(project=project).first()
    if connection is None:
        return
    # Without our status this pipeline would let an old merge request through.
    for number, head in connection.dormant.items():
        if int(number) == event.number or head == event.head:
            request_refresh(project, int(number))
    # A webhook does not say whether a pipeline on a merge is a train's.
    if event.number and not (pull and pull.head.sha == event.head):
        accept(project, f"queue after pipeline {event.id}"[:255], QueueChanged())


def _follow_queue(project: Project, event: Queued) -> None:
    head = history.commit(project, event.head)
    known = head.trials.filter(kind=Trial.Kind.QUEUE, branch=event.branch).first()
    # A queue never reuses a commit, so a late event must not reopen a trial that has ended.
    trial = known or trials.open_for_commit(head, event.branch, Trial.Kind.QUEUE)
    if not known:
        base, numbers = history.commit(project, event.base), [event.number] if event.number else []
        Trial.objects.filter(pk=trial.pk).update(queue_base=base, queue_pulls=numbers)
        Trial.objects.filter(queue_base=head, active=True).mark_stale()
        if not project.repository:
            trials.move_base(trial, base)
    if event.is_over:
        trials.retire(trial)


def _verdict_seen(project: Project, comment: Commented) -> StoredVerdict | None:
    """The verdict that a comment's author could have read. None if head has changed since."""
    pull = project.pulls.filter(number=comment.number).first()
    if pull is None or HeadHistory.objects.filter(pull=pull, changed_at__gt=comment.time).exists():
        return None
    trial = verdicts.of_pull(pull)
    return verdicts.stored(trial) if trial else None


def _is_connected(project: Project) -> bool:
    return Connection.objects.filter(project=project).exists()
