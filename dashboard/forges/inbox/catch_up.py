"""Polls the forge for changes whose webhooks were lost. GitHub does not retry a delivery."""

from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Max, Q
from django.utils import timezone

from dashboard.forges.clients.forge import Forge
from dashboard.forges.events import Pushed, Queued
from dashboard.forges.inbox import deliveries, pulls
from dashboard.forges.models import Connection, Delivery, Post
from dashboard.forges.outbox import posts
from dashboard.jobs import trials
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Pull

REFRESHES_AT_ONCE = 50
COMMENTS_AT_ONCE = 10
QUEUE_LAG = timedelta(minutes=1)
"""How long after its webhook a queue's commit may still be missing from the forge's list."""


def with_forge(forge: Forge) -> None:
    with_repository(forge)
    _with_branches(forge, _with_pulls(forge))
    if forge.connection.project.trials.filter(active=True, kind__in=posts.POSTED).exists():
        _with_pipelines(forge)
        with_queues(forge)
        _with_comments(forge)


def with_repository(forge: Forge) -> None:
    """Learn the repository's id, and follow it if it has been renamed or moved."""
    connection, found = forge.connection, forge.identity()
    name = found.name or connection.repository
    if connection.pk and name.lower() != connection.repository.lower():
        action = f"followed the repository from {connection.repository} to {name}"
        connection.project.audit.create(actor="ulpgate", action=action)
    connection.repository, connection.repository_id = name, found.id
    Connection.objects.filter(pk=connection.pk).update(repository=name, repository_id=found.id)


def with_queues(forge: Forge) -> None:
    """Open a trial for each commit in a merge queue, and end those of commits that have left."""
    project, settled = forge.connection.project, timezone.now() - QUEUE_LAG
    entries, known = forge.queue_entries(), project.trials.filter(kind=Trial.Kind.QUEUE)
    for entry in entries:
        if known.filter(head__sha=entry.head, branch=entry.branch).exists():
            continue
        if (base := forge.queue_base(entry, entries)) and base != entry.head:
            event = Queued(**asdict(entry), base=base, is_over=False)
            deliveries.accept(project, f"queued {entry.head} {entry.branch}"[:255], event)
    with transaction.atomic():
        project.lock()
        old = known.filter(active=True, created_at__lt=settled)
        for trial in old.exclude(head__sha__in=[entry.head for entry in entries]):
            trials.retire(trial)


def _with_pulls(forge: Forge) -> set[str]:
    """Returns the branches that the open pull requests are for."""
    connection, project = forge.connection, forge.connection.project
    ours = project.pulls.select_related("head")
    unlisted = {pull.number: pull for pull in ours.filter(status=Pull.Status.OPEN)}
    branches, dormant = set(), {}
    # Connecting must not set off a run and a comment on every old pull request.
    since = connection.created_at.replace(microsecond=0)
    for answer in forge.open_pulls():
        pull = unlisted.pop(answer.number, None) or ours.filter(number=answer.number).first()
        is_old = answer.time < since or pulls.is_dormant(connection, answer)
        # One that shares its head with another would otherwise merge on the other's status.
        if pull is None and is_old and not ours.filter(head__sha=answer.head or "").exists():
            dormant[str(answer.number)] = answer.head
        elif pull is None or pulls.is_outdated(pull, answer):
            pulls.apply_fetched(project, answer)
        branches.add(answer.target_branch)
    Connection.objects.filter(pk=connection.pk).update(dormant=dormant)
    for number in sorted(unlisted.keys() - Delivery.pulls_to_refresh(project))[-REFRESHES_AT_ONCE:]:
        deliveries.request_refresh(project, number)
    return branches


def _with_branches(forge: Forge, targets: set[str]) -> None:
    project = forge.connection.project
    tested = project.trials.filter(kind=Trial.Kind.COMMIT)
    for branch in sorted(filter(project.tracks, filter(None, {project.default_branch, *targets}))):
        tip = forge.tip(branch)
        last = history.commits_on(project, branch).first() if project.repository else None
        has_moved = last and last.sha != tip  # Perhaps back to a commit that is known.
        if tip and (has_moved or not tested.filter(branch=branch, head__sha=tip).exists()):
            key = f"tip {tip} after {last and last.short} {branch}"
            deliveries.accept(project, key[:255], Pushed(branch=branch, head=tip))


def _with_pipelines(forge: Forge) -> None:
    project = forge.connection.project
    heads = dict(project.pulls.filter(status=Pull.Status.OPEN).values_list("number", "head__sha"))
    for pipeline in forge.recent_pipelines():
        if pipeline.number in heads or pipeline.head in heads.values():
            deliveries.accept(project, pipeline.id, pipeline)


def _with_comments(forge: Forge) -> None:
    """Look for a few of our comments, picked at random. GitLab never reports a deletion."""
    sent = forge.connection.project.posts.filter(
        kind=Post.Kind.COMMENT, due_at=None, pull__status=Pull.Status.OPEN
    ).exclude(remote_id="")
    for post in sent.select_related("pull").order_by("?")[:COMMENTS_AT_ONCE]:
        assert post.pull
        if all(each.id != post.remote_id for each in forge.comments(post.pull.number)):
            posts.replay(post)


@transaction.atomic
def refresh_after_uploads(connection: Connection) -> None:
    """Ask the forge about pull requests and heads that uploads have named, and no webhook has."""
    project = connection.project
    project.lock()
    new = project.trials.filter(pk__gt=connection.last_trial)
    if (last := new.aggregate(last=Max("pk"))["last"]) is None:
        return
    is_ahead = Q(active=False, created_at__gt=F("pull__updated_at"))
    unreported = new.filter(Q(pull__forge_time=None) | is_ahead, pull__status=Pull.Status.OPEN)
    for number in set(unreported.values_list("pull__number", flat=True)):
        deliveries.request_refresh(project, number)
    Connection.objects.filter(pk=connection.pk).update(last_trial=last)
