"""Adds, tests and removes a project's channels. The caller checks the actor's rights."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.notifications import addresses, transports, watching, wording
from dashboard.notifications.models import Channel, Notification
from dashboard.projects import tokens
from dashboard.projects.models import Project
from ulpgate.errors import InputError

MAX_CHANNELS = 10


def add(
    project: Project, kind: Channel.Kind, address: str, actor: str, may_be_private: bool = False
) -> Channel:
    """It is told what happens from now on. Only a site admin may set `may_be_private`."""
    label = _checked_label(kind, address := address.strip(), may_be_private)
    if not project.channels.exists():
        watching.look_at(project)
    with transaction.atomic():
        project.lock()
        known = list(project.channels.all())
        if any(each.address == address for each in known):
            raise InputError("the project sends to that address already")
        if len(known) >= MAX_CHANNELS:
            raise InputError(f"a project may have {MAX_CHANNELS} channels at most")
        channel = project.channels.create(
            kind=kind,
            address=address,
            label=label,
            secret=tokens.new_webhook_secret() if kind is Channel.Kind.WEBHOOK else "",
            may_be_private=may_be_private,
        )
        allowed = ", which may be a private address" if may_be_private else ""
        project.audit.create(actor=actor, action=f"added notifications by {channel}{allowed}")
    return channel


@transaction.atomic
def remove(channel: Channel, actor: str) -> None:
    channel.project.audit.create(actor=actor, action=f"removed notifications by {channel}")
    channel.delete()


def send_test(channel: Channel) -> None:
    channel.notifications.create(event=wording.of_test(channel.project))
    wake(BackgroundStep.NOTIFY)


def send_again(notification: Notification) -> None:
    """Only one that has failed, so that none arrives twice."""
    failed = Notification.objects.filter(pk=notification.pk, status=Notification.Status.FAILED)
    if not failed.update(status=Notification.Status.WAITING, due_at=timezone.now()):
        raise InputError("that message has been sent, or is about to be")
    wake(BackgroundStep.NOTIFY)


def _checked_label(kind: Channel.Kind, address: str, may_be_private: bool) -> str:
    if kind is not Channel.Kind.MAIL:
        url = addresses.parse(address)
        addresses.resolve(url, may_be_private)
        return url.host
    if not settings.EMAIL_HOST:
        raise InputError(transports.NO_MAIL)
    try:
        validate_email(address)
    except ValidationError:
        raise InputError("that is not one mail address") from None
    return address[:255]
