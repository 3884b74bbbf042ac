"""Finds whose webhook this is, by its signature and its repository, and reads it."""

import hashlib
import json
from functools import cache
from typing import Any
from urllib.parse import parse_qs

from django.utils import timezone

from dashboard.forges.clients.forge import Forge, Headers, Identity
from dashboard.forges.clients.transport import reading
from dashboard.forges.inbox import deliveries
from dashboard.forges.models import Connection
from dashboard.projects.models import Project
from ulpgate.errors import InputError
from ulpgate.messages.base import digest, shorten


def signers(forge: type[Forge], headers: Headers, body: bytes) -> list[Project]:
    """The projects whose secret signed it. Several share one when they use the same GitHub App."""
    is_signed = cache(lambda secret: bool(secret) and forge.is_signed(headers, body, secret))
    projects = Project.objects.select_related("connection")
    unneeded = ("connection__token", "connection__private_key")
    return [each for each in projects.defer(*unneeded) if is_signed(each.webhook_secret)]


def receive(forge: type[Forge], headers: Headers, body: bytes, signed: list[Project]) -> str:
    """Handle a webhook, and return a line for the forge's log. Raises InputError if malformed."""
    name = headers.get(forge.event_header, "")
    given = next(filter(None, map(headers.get, forge.delivery_headers)), None)
    key = digest([name, given or hashlib.sha256(body).hexdigest()])
    try:
        with reading(InputError, f"not a payload that {forge.title} sends"):
            if not name:
                raise KeyError(forge.event_header)
            payload = _parsed(body)
            repository = forge.repository_in(payload)
            event = forge.event(name, payload)
    except InputError as error:
        for project in signed:
            deliveries.record_unhandled(project, key, name or "webhook", str(error))
        raise

    matching = [each for each in signed if _is_for(each, repository, is_alone=len(signed) == 1)]
    renamed = Connection.objects.filter(project__in=matching if repository.name else [])
    renamed.exclude(repository__iexact=repository.name).update(catch_up_at=timezone.now())
    for project in matching:
        if event:
            deliveries.accept(project, key, event)
        else:
            deliveries.record_unhandled(project, key, name)
    if not matching:
        for project in filter(_has_its_own_webhook, signed):
            why = f"it is about {shorten(repository.name, 255)}, not this project's repository"
            deliveries.record_unhandled(project, key, name, why)
        return "ignored: no project with this secret is connected to that repository"
    return "accepted" if event else "ignored: nothing in it concerns ulpgate"


def _parsed(body: bytes) -> Any:
    """GitHub's default is a form. The body tells which it is more reliably than the header."""
    if body.startswith(b"payload="):
        return json.loads(parse_qs(body.decode())["payload"][0])
    return json.loads(body)


def _is_for(project: Project, repository: Identity, is_alone: bool) -> bool:
    if not (name := repository.name.lower()):
        return is_alone
    if connection := getattr(project, "connection", None):
        is_same = repository.id and repository.id == connection.repository_id
        return bool(is_same or connection.repository.lower() == name)
    address = project.repository.lower().rstrip("/").removesuffix(".git")
    return is_alone or address.endswith((f"/{name}", f":{name}"))


def _has_its_own_webhook(project: Project) -> bool:
    """An App's webhook also carries other teams' repositories, which are not ours to list."""
    connection = getattr(project, "connection", None)
    return bool(connection and not connection.app_id)
