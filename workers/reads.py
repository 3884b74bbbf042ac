"""Finds which of a checkout's files a set-up has read, from their times of access."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def recorded(checkout: Path) -> Iterator[list[str]]:
    """The list is filled on leaving. It stays empty on a file system mounted `noatime`."""
    files = [path for path in _files(checkout) if not path.is_symlink()]
    for path in files:
        # With `relatime`, a read is noted only if the last one was before the last write.
        os.utime(path, ns=(0, path.stat().st_mtime_ns))
    read: list[str] = []
    yield read
    for path in files:
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_atime_ns:
                read.append(str(path.relative_to(checkout)))


def _files(checkout: Path) -> Iterator[Path]:
    for parent, inner, names in os.walk(checkout):
        inner[:] = (name for name in inner if name != ".git")
        yield from (Path(parent, name) for name in names if name != ".git")
