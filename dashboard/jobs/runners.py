"""Registers and revokes runners, and tracks which queues they are listening to."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.jobs.models import Job, Presence, Runner
from dashboard.projects import tokens
from ulpgate.errors import InputError
from ulpgate.service.protocol import VERSION, Hello

SILENCE = timedelta(seconds=60)


def register(name: str) -> str:
    """Issue a new token for this runner. It replaces any that it had."""
    if not 0 < len(name) <= 100 or not name.isprintable():
        raise InputError("a runner's name has 1 to 100 printable characters")
    secret = tokens.new_secret("runner")
    fresh = {"digest": tokens.digest(secret), "revoked_at": None}
    Runner.objects.update_or_create(name=name, defaults=fresh)
    return secret


@transaction.atomic
def revoke(name: str) -> None:
    if not Runner.objects.filter(name=name).update(revoked_at=timezone.now()):
        raise InputError(f"there is no runner called {name!r}")
    Job.objects.filter(runner__name=name).exclude(digest="").update(digest="")


def find(secret: str) -> Runner | None:
    return Runner.objects.filter(digest=tokens.digest(secret), revoked_at=None).first()


def greet(runner: Runner, hello: Hello) -> None:
    if hello.version > VERSION:
        raise InputError("this runner is newer than the site; upgrade the site first")
    if hello.version < VERSION:
        raise InputError("this runner is older than the site; upgrade ulpgate on the runner")
    if set(hello.queues).difference(live_queues()):
        wake(BackgroundStep.DISPATCH)
    for queue in hello.queues:
        seen = {"hardware": hello.hardware, "sandbox": hello.sandbox, "seen_at": timezone.now()}
        runner.presences.update_or_create(queue=queue[:64], defaults=seen)


def present() -> QuerySet[Presence]:
    return Presence.objects.filter(seen_at__gt=timezone.now() - SILENCE, runner__revoked_at=None)


def live_queues() -> dict[str, bool]:
    """The queues that a runner is listening to, and whether any of them there has a sandbox."""
    return dict(present().order_by("sandbox").values_list("queue", "sandbox"))
