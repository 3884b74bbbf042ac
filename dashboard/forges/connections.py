"""Connects a project to its forge, and tests the connection."""

import re
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.forges.clients.registry import FORGES
from dashboard.forges.clients.transport import ForgeError, RefusedError, reading
from dashboard.forges.inbox import catch_up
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

    With no `kind`, the address tells which forge it is. With no token or key, the stored one is
    kept, unless it would go to another address.
    """
    new = _new_connection(project, kind, url.strip(), repository.strip())
    new.token, new.app_id, new.private_key = token.strip(), app_id.strip(), private_key.strip()
    old = of(project)
    if old and not (new.token or new.private_key) and old.url == new.url:
        new.token, new.private_key = old.token, old.private_key
        new.app_id = new.app_id or old.app_id
    _check_credential(new)
    new.kind = _kind_that_answers(new)
    outcome = check(new)

    with transaction.atomic():
        project.lock()
        if old and _is_same_repository(old, new):
            new.pk, new.created_at, new.last_trial = old.pk, old.created_at, old.last_trial
            new.busy_until, new.dormant = old.busy_until, old.dormant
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
        caveats, connection.account = forge.check_rights(), forge.account()
        catch_up.with_repository(forge)
    line = f"Connected to {connection.repository} on {forge.title} as {connection.account}."
    return " ".join([line, *caveats])


def guess(project: Project) -> dict[str, str]:
    """The forge, its address and the repository's name, as far as the git URL shows them."""
    url, repository = _split_git_url(project.repository)
    named = (kind for kind in FORGES if kind in (urlsplit(url).hostname or "").split("."))
    return {"kind": next(named, ""), "url": url, "repository": repository}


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
    if kind and kind not in FORGES:
        raise InputError(f"{kind!r} is not a forge; there are {listing(list(FORGES), 9)}")
    host, path = _split_git_url(project.repository)
    url = (url or host or (kind and FORGES[kind].usual_url)).rstrip("/")
    url = url.removesuffix(".git").removesuffix(f"/{repository}")  # The repository's own address.
    if not re.fullmatch(_ADDRESS, url) or len(url) > 255:
        raise InputError("give the forge's address, with no login, as in https://git.example.com")
    repository = repository or f"/{path}".removeprefix(urlsplit(url).path).strip("/")
    if not re.fullmatch(f"{_NAME}(/{_NAME})+", repository) or len(repository) > 255:
        raise InputError("give the repository's name on the forge, as in team/runtime")
    return Connection(project=project, kind=kind, url=url, repository=repository)


def _kind_that_answers(connection: Connection) -> str:
    """Ask each forge's API who the credential is. The three lie at different paths."""
    if connection.app_id:
        return next(kind for kind, forge in FORGES.items() if forge.has_apps)
    refusals, chosen = [], connection.kind
    for kind in sorted(FORGES, key=lambda each: each != chosen):
        forge = FORGES[kind](connection)
        try:
            with reading(RefusedError, f"{connection.url} does not answer as {forge.title} does"):
                forge.account()
        except RefusedError as error:
            if kind == chosen and error.status in (401, 403):
                raise
            refusals.append(error)
            continue
        if chosen and kind != chosen:
            raise InputError(f"{connection.url} is {forge.title}, not {FORGES[chosen].title}")
        return kind
    if chosen:
        raise refusals[0]
    no_forge = InputError(f"no forge answers at {connection.url}; give its address, with any path")
    raise next((error for error in refusals if error.status in (401, 403)), no_forge)


def _is_same_repository(old: Connection, new: Connection) -> bool:
    has_same_id = old.repository_id and old.repository_id == new.repository_id
    has_same_name = old.repository.lower() == new.repository.lower()
    return old.url == new.url and bool(has_same_id or has_same_name)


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
        if connection.kind and not FORGES[connection.kind].has_apps:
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
