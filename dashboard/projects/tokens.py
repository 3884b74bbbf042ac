"""Bearer tokens. Only their digests are stored."""

import hashlib
import secrets

from dashboard.projects.models import Project, Token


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


def find(secret: str) -> Token | None:
    live = Token.objects.filter(revoked_at=None).select_related("project")
    return live.filter(digest=digest(secret)).first()
