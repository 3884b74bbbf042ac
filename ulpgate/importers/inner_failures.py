"""Lists the places where one case failed. It may hold many checks, or be a program of tests."""

import re

from ulpgate.importers.raw_results import RawResult
from ulpgate.messages.base import digest

MAX_IDS = 500

_FAILED = re.compile(
    r"^[ \t]*+(?:\[  FAILED  \]|FAILED|--- FAIL:|FAIL:) ([^\d\s][^\s,]*+)"  # gtest, pytest, Go
    r"|^TEST CASE: +(.+)"  # doctest
    r'|error: in "([^"]+)"',  # Boost.Test
    re.MULTILINE,
)
_STATEMENT = re.compile(r"^> {3,}(.+)", re.MULTILINE)  # The line at which pytest stopped a test.
_COUNTED = re.compile(r"\b(\d{1,9}) failed\b")  # Catch2 names no test on a line of its own.
_STARTED = re.compile(r"^\[ RUN      \] (\S++)", re.MULTILINE)
_ENDED = re.compile(r"^\[ +(?:OK|FAILED|SKIPPED) +\] ([^\s,]++)", re.MULTILINE)


def of(raw: RawResult) -> tuple[str, ...]:
    """An id for each failure inside the case. Base excuses the case only if it has them all."""
    named = {found[found.lastindex or 0] for found in _FAILED.finditer(raw.log)}
    named.update(_STATEMENT.findall(raw.log)[:1])
    unfinished = {name.rstrip(",") for name in _STARTED.findall(raw.log)} - {
        *_ENDED.findall(raw.log)
    }
    count = max([raw.failed_checks, *map(int, _COUNTED.findall(raw.log)[-1:])])
    places = sorted(digest(name)[:6] for name in (*named, *(f"in {each}" for each in unfinished)))
    is_killed = raw.exit_code is not None and not 0 <= raw.exit_code < 124
    return (*map(str, range(min(count, MAX_IDS))), *places[:MAX_IDS], *["died"] * is_killed)
