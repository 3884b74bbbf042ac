"""Keeps a runner's cache under its cap, by deleting what has gone unused for longest."""

import contextlib
import fcntl
import logging
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

from ulpgate import folders, paths, variables
from workers.host import process

log = logging.getLogger(__name__)

MEASURE_SECONDS = 600
TRIM_TO = 0.8
# Mirrors stay, since checkouts borrow their objects.
_ENTRIES = (
    "checkouts/*/",
    "environments/*/",
    "generated/*/",
    "models/*/*/",
    "references/*.npz",
    "reports/*/",
    "verify/*/",
)


def cap() -> float:
    return variables.CACHE_GB.positive() * 1e9


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """Mark the cache as in use by a job. It is trimmed only while no job is running."""
    with contextlib.ExitStack() as job:
        # This lock keeps new jobs waiting, or a busy machine would never be idle.
        with _locked("door", fcntl.LOCK_EX):
            if _is_time_to_measure() and sum(map(_size, _entries())) > cap():
                with _locked("jobs", fcntl.LOCK_EX):
                    _trim(cap() * TRIM_TO)
            job.enter_context(_locked("jobs", fcntl.LOCK_SH))
        yield


def _trim(room: float) -> None:
    for entry in sorted(_entries(), key=_last_used, reverse=True):
        room -= _size(entry)
        if room < 0:
            log.info("the cache is full; deleting %s", entry)
            Path(f"{entry}.ready").unlink(missing_ok=True)
            folders.remove(entry) if entry.is_dir() else entry.unlink()


def _entries() -> list[Path]:
    return [entry for pattern in _ENTRIES for entry in paths.cache().glob(pattern)]


def _statuses(entry: Path) -> Iterator[os.stat_result]:
    files = (Path(parent, name) for parent, _, names in os.walk(entry) for name in names)
    for file in files if entry.is_dir() else [entry]:
        with contextlib.suppress(FileNotFoundError):  # A running job has removed it.
            yield file.lstat()


def _size(entry: Path) -> int:
    return sum(status.st_size for status in _statuses(entry))


def _last_used(entry: Path) -> float:
    """A build's mark is touched on each use. Elsewhere, the time of reading is good to a day."""
    if (mark := Path(f"{entry}.ready")).exists():
        return mark.stat().st_mtime
    return max((max(each.st_atime, each.st_mtime) for each in _statuses(entry)), default=0)


def _is_time_to_measure() -> bool:
    stamp = paths.cache() / "measured"
    if stamp.exists() and time.time() - stamp.stat().st_mtime < MEASURE_SECONDS:
        return False
    stamp.touch()
    return True


@contextlib.contextmanager
def _locked(name: str, mode: int) -> Iterator[None]:
    paths.cache().mkdir(parents=True, exist_ok=True)
    with (paths.cache() / f"{name}.lock").open("a") as file:
        for seconds in process.ticks(math.inf):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, mode | fcntl.LOCK_NB)
                break
            time.sleep(seconds)
        yield
