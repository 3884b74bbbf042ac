"""Polls the forge for changes whose webhooks were lost. GitHub does not retry a delivery."""

from django.db import transaction
from django.db.models import F, Max, Q

from dashboard.forges.clients.forge import Forge
from dashboard.forges.events import Pushed
from dashboard.forges.inbox import deliveries, pulls
from dashboard.forges.models import Connection, Delivery
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Pull

REFRESHES_AT_ONCE = 50


def with_forge(forge: Forge) -> None:
    project = forge.connection.project
    ours = project.pulls.select_related("head")
    unlisted = {pull.number: pull for pull in ours.filter(status=Pull.Status.OPEN)}
    branches = {project.default_branch}
    # Connecting must not set off a run and a comment on every old pull request.
    since = forge.connection.created_at.replace(microsecond=0)
    for answer in forge.open_pulls():
        pull = unlisted.pop(answer.number, None) or ours.filter(number=answer.number).first()
        if pulls.is_outdated(pull, answer) if pull else answer.time >= since:
            pulls.apply_fetched(project, answer)
        branches.add(answer.target_branch)
    for number in sorted(unlisted.keys() - Delivery.pulls_to_refresh(project))[-REFRESHES_AT_ONCE:]:
        deliveries.request_refresh(project, number)

    tested = project.trials.filter(kind=Trial.Kind.COMMIT)
    for branch in sorted(filter(project.tracks, filter(None, branches))):
        tip = forge.tip(branch)
        last = history.commits_on(project, branch).first() if project.repository else None
        has_moved = last and last.sha != tip  # Perhaps back to a commit that is known.
        if tip and (has_moved or not tested.filter(branch=branch, head__sha=tip).exists()):
            key = f"tip {tip} after {last and last.short} {branch}"
            deliveries.accept(project, key[:255], Pushed(branch=branch, head=tip))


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
