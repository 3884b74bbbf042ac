"""Notices that a folder was altered by other code than its own commit's.

Landlock keeps a file's content from another job, but not its permissions or times. Without this, a
change could make base fail as it does itself, and so be excused.
"""

import contextlib
import hashlib
import os
import stat
from pathlib import Path


def seal(folder: Path) -> None:
    _record(folder).write_text(_state(folder))


def is_broken(folder: Path) -> bool:
    try:
        return _record(folder).read_text() != _state(folder)
    except OSError:
        return True


def _record(folder: Path) -> Path:
    return Path(f"{folder}.seal")


def _state(folder: Path) -> str:
    found = hashlib.sha256()
    for parent, inner, files in os.walk(folder):
        inner.sort()
        for path in (Path(parent), *(Path(parent, name) for name in sorted(files))):
            with contextlib.suppress(OSError):  # What cannot be seen is missed in the digest.
                status = path.lstat()
                # A time of change cannot be set back. But it moves with each new hard link, and
                # an installer may link one file into many environments.
                is_linked = stat.S_ISREG(status.st_mode) and status.st_nlink > 1
                found.update(b"%d %d\n" % (status.st_mode, 0 if is_linked else status.st_ctime_ns))
    return found.hexdigest()
