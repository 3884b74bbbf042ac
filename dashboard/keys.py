"""Writes files that only their owner can read, and keeps the site's secret key in one."""

import os
import secrets
from pathlib import Path
from tempfile import NamedTemporaryFile

from filelock import FileLock

from ulpgate import paths, variables


def write_private(path: Path, text: str) -> None:
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def secret_key() -> str:
    """From the environment, or else made on first use. There is no default."""
    if key := variables.SECRET_KEY.text():
        return key
    path = paths.home() / "secret-key"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            write_private(path, secrets.token_urlsafe(48))
    return path.read_text()
