"""Finds the files of an earlier job, whose failures would seem to explain this job's exit code."""

import time
from collections.abc import Sequence
from pathlib import Path

from ulpgate.client.checkout import Checkout
from ulpgate.messages.file_names import is_log_name


def earliest_start(checkout: Checkout, commit: str) -> int:
    """The earliest that a run of the commit can have begun here, or 0 if git cannot tell.

    A checkout may keep no reflog, and a date in the future comes from a wrong clock.
    """
    dates = checkout.first_checked_out(commit), checkout.committed(commit)
    return max((date for date in dates if date and date <= time.time()), default=0)


def find(files: Sequence[tuple[str, bytes]], start: int, format: str | None) -> list[str]:
    """The names of a failed run's files that it did not write.

    A build tool may keep the results of tests that passed. So beside any new file but a log, an
    old one is left over only if it holds a failure.
    """
    old = {name: data for name, data in files if _is_older(Path(name), start)}
    if all(name in old or is_log_name(name) for name, _ in files):
        return list(old)
    return [name for name, data in old.items() if _holds_failure(name, data, format)]


def _is_older(path: Path, moment: int) -> bool:
    """Unpacking an artifact keeps its mtime, but not its ctime. Standard input has neither."""
    return path.exists() and max(path.stat().st_mtime, path.stat().st_ctime) < moment


def _holds_failure(name: str, data: bytes, format: str | None) -> bool:
    # These are slow to import, and few uploads need them.
    from ulpgate import importers
    from ulpgate.messages.results import RUN_CASE

    results = importers.read([(name, data)], format=format, exit_code=1).results
    return any(result.outcome.is_failure and result.case != RUN_CASE for result in results)
