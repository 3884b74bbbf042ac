"""Keeps a runner's cache within its cap and its disk, by deleting what was least recently used."""

import contextlib
import fcntl
import logging
import math
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ulpgate import folders, paths, variables
from workers.host import process
from workers.host.workspace import FULL_DISK_BYTES

log = logging.getLogger(__name__)

MEASURE_SECONDS = 600
TRIM_TO = 0.8
SHORT_BYTES, SHORT_SHARE = 1e9, 0.05
"""A disk is short of space when less is free than both of these."""
_CHECKOUTS = "checkouts/*/"
# Mirrors stay, since checkouts borrow their objects.
_ENTRIES = (
    _CHECKOUTS,
    "cold-loads/*.jsonl",
    "environments/*/",
    "failed-builds/*.json",
    "generated/*/",
    "models/*/*/",
    "references/*.npz",
    "reports/*/",
    "verify/*/",
)


def cap() -> float:
    return variables.CACHE_GB.positive() * 1e9


def is_disk_full() -> bool:
    return _disk().free < FULL_DISK_BYTES


def is_disk_short() -> bool:
    return _disk().free < _short_bytes()


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """Mark the cache as in use by a job. It is trimmed only while no job is running."""
    with contextlib.ExitStack() as job:
        # This lock keeps new jobs waiting, or a busy machine would never be idle.
        with _locked("door", fcntl.LOCK_EX):
            is_over = _is_time_to_measure() and sum(map(_size, _entries())) > cap()
            if is_over or is_disk_short():
                with _locked("jobs", fcntl.LOCK_EX):
                    _trim(cap() * TRIM_TO)
                    _free_disk()
            job.callback(_tidy_after_job, time.time())
            job.enter_context(_locked("jobs", fcntl.LOCK_SH))
        yield


def checkout_lock(sha: str, *, is_exclusive: bool) -> contextlib.AbstractContextManager[None]:
    return _locked(f"checkouts/{sha}", fcntl.LOCK_EX if is_exclusive else fcntl.LOCK_SH)


def ready_mark(folder: Path) -> Path:
    """The file that marks a folder as complete. Its time is when the folder was last used."""
    return Path(f"{folder}.ready")


def _tidy_after_job(began: float) -> None:
    """Free space at once, since a site that shares the disk needs some to queue the next job."""
    with contextlib.suppress(BlockingIOError), _lock_file("jobs") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Or else the last job to end does this.
        was_full = is_disk_full()
        _free_disk()  # First, since the job may have had good reason to need more room.
        for checkout in paths.cache().glob(_CHECKOUTS) if was_full else ():
            if _last_used(checkout) >= began:
                _delete(checkout)


def _trim(room: float) -> None:
    for entry in sorted(_entries(), key=_last_used, reverse=True):
        room -= _size(entry)
        if room < 0:
            _delete(entry)


def _free_disk() -> None:
    if is_disk_short():
        wanted = max(2 * _short_bytes(), (1 - TRIM_TO) * min(cap(), _disk().total))
        for entry in sorted(_entries(), key=_last_used):
            if _disk().free < wanted:
                _delete(entry)


def _delete(entry: Path) -> None:
    log.info("the cache is short of room; deleting %s", entry)
    ready_mark(entry).unlink(missing_ok=True)
    if entry.is_dir():
        folders.remove(entry)
    else:
        entry.unlink()


def _disk() -> "shutil._ntuple_diskusage":
    paths.cache().mkdir(parents=True, exist_ok=True)
    return shutil.disk_usage(paths.cache())


def _short_bytes() -> float:
    return min(SHORT_BYTES, SHORT_SHARE * _disk().total)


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
    if (mark := ready_mark(entry)).exists():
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
    with _lock_file(name) as file:
        for seconds in process.ticks(math.inf):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, mode | fcntl.LOCK_NB)
                break
            time.sleep(seconds)
        yield


def _lock_file(name: str) -> IO[str]:
    path = paths.cache() / f"{name}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a")
