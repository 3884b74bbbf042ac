"""Writes a file of the cache so that another process sees all of it or none."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ulpgate.messages.results import Party
from workers.host.failures import NoSignalError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the file's folder. A disk that is full or read-only is the runner's fault."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise NoSignalError(f"could not write {path}: {error.strerror}", Party.RUNNER) from error


@contextmanager
def whole_file(path: Path, draft: str = "") -> Iterator[BinaryIO]:
    """Write atomically. Under a lock, pass `draft` to reuse one temporary file's name."""
    unfinished = path.with_name(f".{draft or uuid.uuid4().hex}.part")
    with writing(path):
        try:
            with unfinished.open("wb") as file:
                yield file
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
