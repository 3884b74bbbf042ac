"""Connects a project to its forge, and tests the connection."""

import re
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.forges.clients.registry import FORGES
from dashboard.forges.clients.transport import ForgeError, reading
from dashboard.forges.models import Connection, OutboxCursor
from dashboard.projects import links
from dashboard.projects.models import Project
from ulpgate.errors import InputError
from ulpgate.wording import listing

_ADDRESS = r"https?://([A-Za-z0-9_.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[\w.~-]+)*"
_NAME = r"(?!\.+(/|$))[A-Za-z0-9_.-]+"


def of(project: Project) -> Connection | None:
    return Connection.objects.filter(project=project).first()


def webhook_url(kind: str) -> str:
    return links.absolute(links.webhook(kind))


def connect(
    project: Project,
    kind: str,
    url: str,
    repository: str,
    *,
    token: str = "",
    app_id: str = "",
    private_key: str = "",
) -> str:
    """Test a connection, and save it only if it works. Returns what `check` says.

    With no token or key, the stored one is kept, unless it would go to another address.
    """
    new = _new_connection(project, kind, url.strip(), repository.strip())
    new.token, new.app_id, new.private_key = token.strip(), app_id.strip(), private_key.strip()
    old = of(project)
    if old and not (new.token or new.private_key) and (old.kind, old.url) == (new.kind, new.url):
        new.token, new.private_key = old.token, old.private_key
        new.app_id = new.app_id or old.app_id
    _check_credential(new)
    outcome = check(new)

    with transaction.atomic():
        project.lock()
        if old and (old.url, old.repository) == (new.url, new.repository):
            new.pk, new.created_at, new.last_trial = old.pk, old.created_at, old.last_trial
            new.busy_until = old.busy_until
            project.posts.exclude(due_at=None).update(due_at=timezone.now(), tries=0)
        else:
            disconnect(project)
        new.save()
        _share_the_apps_secret(new)
        wake(BackgroundStep.POST)
    return outcome


@transaction.atomic
def disconnect(project: Project) -> None:
    Connection.objects.filter(project=project).delete()
    OutboxCursor.objects.filter(trial__project=project).delete()
    project.posts.all().delete()
    project.deliveries.exclude(due_at=None).delete()


def check(connection: Connection) -> str:
    """Test a connection. Returns a line saying that it works, or raises UlpgateError."""
    forge = FORGES[connection.kind](connection)
    with reading(ForgeError, f"{connection.url} does not answer as {forge.title} does"):
        caveat, account = forge.check_rights(), forge.account()
    return f"Connected to {connection.repository} on {forge.title} as {account}. {caveat}".strip()


def git_authorization(project: Project) -> str:
    """The Authorization header for git. Empty unless the repository is on the forge's own host."""
    connection = of(project)
    if connection is None or not project.repository.lower().startswith(
        f"{connection.url.lower()}/"
    ):
        return ""
    with reading(ForgeError, "the forge's answer"):
        return FORGES[connection.kind](connection).git_authorization()


def _new_connection(project: Project, kind: str, url: str, repository: str) -> Connection:
    """What is not given is taken from the project's git URL."""
    if kind not in FORGES:
        raise InputError(f"{kind!r} is not a forge; there are {listing(list(FORGES), 9)}")
    host, path = _split_git_url(project.repository)
    url = (url or host or FORGES[kind].usual_url).rstrip("/")
    if not re.fullmatch(_ADDRESS, url) or len(url) > 255:
        raise InputError("give the forge's address, with no login, as in https://git.example.com")
    repository = repository or f"/{path}".removeprefix(urlsplit(url).path).strip("/")
    if not re.fullmatch(f"{_NAME}(/{_NAME})+", repository) or len(repository) > 255:
        raise InputError("give the repository's name on the forge, as in team/runtime")
    return Connection(project=project, kind=kind, url=url, repository=repository)


def _split_git_url(git_url: str) -> tuple[str, str]:
    """The likely address of a git URL's forge, and the path on it."""
    git_url = git_url.rstrip("/").removesuffix(".git")
    if web := re.fullmatch(r"(https?://[^/]+)/(.+)", git_url):
        return web[1], web[2]
    if ssh := re.fullmatch(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])(.+)", git_url):
        return f"https://{ssh[1]}", ssh[2]
    return "", ""


def _check_credential(connection: Connection) -> None:
    if connection.app_id or connection.private_key:
        if not FORGES[connection.kind].has_apps:
            raise InputError(f"{FORGES[connection.kind].title} has no Apps; give a token")
        has_id = re.fullmatch(r"[\w.]{1,64}", connection.app_id, re.ASCII)
        if connection.token or not (has_id and connection.private_key):
            raise InputError("give either a token, or an App's id and its private key")
    elif not re.fullmatch(r"[!-~]+", connection.token):
        raise InputError("give a token, which is one word of ASCII")


def _share_the_apps_secret(connection: Connection) -> None:
    """An App has one webhook for all its repositories, and so one secret."""
    alike = Connection.objects.filter(url=connection.url, app_id=connection.app_id)
    if connection.app_id and (other := alike.exclude(pk=connection.pk).order_by("pk").first()):
        connection.project.webhook_secret = other.project.webhook_secret
        connection.project.save(update_fields=["webhook_secret"])
