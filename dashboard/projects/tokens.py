"""Bearer tokens. Only their digests are stored."""

import hashlib
import secrets

from django.db import transaction

from dashboard.projects.models import Project, Token
from ulpgate.errors import InputError


def new_secret(kind: str) -> str:
    return f"ulpgate_{kind}_{secrets.token_urlsafe(32)}"


def new_webhook_secret() -> str:
    return secrets.token_hex(32)


def digest(secret: str) -> str:
    # A fast hash is enough: unlike a password, a token has 256 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(project: Project, name: str, scope: Token.Scope) -> str:
    secret = new_secret("project")
    project.tokens.create(name=name, scope=scope, digest=digest(secret))
    return secret


@transaction.atomic
def issue_for(actor: str, project: Project, name: str, scope: Token.Scope) -> str:
    """Issue one for a person, who must be able to tell it from the others by its name."""
    if not 0 < len(name) <= 100 or not name.isprintable():
        raise InputError("a token's name has 1 to 100 printable characters")
    project.lock()
    if project.tokens.filter(name=name, revoked_at=None).exists():
        raise InputError(f"a token is called “{name}” already; choose another name, or revoke it")
    project.audit.create(actor=actor, action=f"made the token “{name}”, of scope {scope}")
    return issue(project, name, scope)


def find(secret: str) -> Token | None:
    live = Token.objects.filter(revoked_at=None).select_related("project")
    return live.filter(digest=digest(secret)).first()
