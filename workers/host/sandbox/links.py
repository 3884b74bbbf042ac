"""Removes the symbolic links through which a commit could have the runner read for it."""

import logging
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

log = logging.getLogger(__name__)


def cut(folders: Sequence[Path], harmless: Sequence[Path]) -> None:
    """Remove each link in these folders that leads neither into them nor to a harmless place."""
    allowed = [place.resolve() for place in (*folders, *harmless, Path(os.devnull))]
    links = [link for folder in folders if folder.is_dir() for link in _links(folder)]
    for link, target in [(link, Path(os.path.realpath(link))) for link in links]:
        if not any(map(target.is_relative_to, allowed)):
            log.warning("removing %s, which leads out of the sandbox", link)
            link.unlink(missing_ok=True)


def _links(top: Path) -> Iterator[Path]:
    folders = [top]
    while folders:
        folder = folders.pop()
        # A folder that cannot be listed or changed would keep its links.
        if (mode := folder.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            folder.chmod(mode | stat.S_IRWXU)
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield Path(entry.path)
                elif entry.is_dir():
                    folders.append(Path(entry.path))
