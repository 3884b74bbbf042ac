"""Keeps a runner's temporary files in one folder, so that even a killed runner's are deleted."""

import atexit
import fcntl
import os
import tempfile
from pathlib import Path

from ulpgate import folders, paths
from ulpgate.errors import InputError


def use_own_folder() -> None:
    """Have `tempfile` use a new folder, which is locked for as long as this process lives."""
    # They are found by links in the cache, since `tempfile` passes over a disk that is full.
    links = paths.cache() / "scratch"
    try:
        links.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"ULPGATE_CACHE: cannot write to {links}: {error.strerror}") from None
    for link in links.iterdir():
        if not _is_in_use(link):
            _delete(link)

    tempfile.tempdir = own = tempfile.mkdtemp(prefix="ulpgate-")
    fcntl.flock(os.open(own, os.O_DIRECTORY), fcntl.LOCK_EX)
    (link := links / Path(own).name).symlink_to(own)
    atexit.register(_delete, link)


def _is_in_use(link: Path) -> bool:
    try:
        descriptor = os.open(link, os.O_DIRECTORY)
    except OSError:
        return link.exists()  # Then it is another user's.
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def _delete(link: Path) -> None:
    if (folder := link.resolve()).name == link.name and link.is_symlink():
        folders.remove(folder)
    link.unlink(missing_ok=True)
