"""Finds which files a set-up has read, and which folders it listed, from their times of access."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def recorded(checkout: Path) -> Iterator[list[str]]:
    """The list is filled on leaving. Where reads leave no trace (`noatime`), it has every file."""
    files = [path for path in _paths(checkout) if not path.is_symlink()]
    for path in files:
        # With `relatime`, a read is noted only if the last one was before the last write.
        os.utime(path, ns=(0, path.stat().st_mtime_ns))
    read: list[str] = []
    are_reads_seen = _notes_reads(checkout.parent)
    yield read
    for path in files:
        with contextlib.suppress(FileNotFoundError):
            if not are_reads_seen or path.stat().st_atime_ns:
                read.append(str(path.relative_to(checkout)) + "/" * path.is_dir())


def _notes_reads(folder: Path) -> bool:
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        path = Path(file.name)
        path.write_text("read me")
        os.utime(path, ns=(0, path.stat().st_mtime_ns))
        path.read_text()
        return bool(path.stat().st_atime_ns)


def _paths(checkout: Path) -> Iterator[Path]:
    for parent, inner, names in os.walk(checkout):
        inner[:] = (name for name in inner if name != ".git")
        yield Path(parent)
        yield from (Path(parent, name) for name in names if name != ".git")
