"""Lists the places where one case failed. It may hold many checks, or be a program of tests."""

import re

from ulpgate.importers.raw_results import RawResult
from ulpgate.messages.base import digest

MAX_IDS = 500

# A line's start is written `\n`: a search skips to that, where it would try `^` at each character.
_FAILED = re.compile(
    r"\n[ \t]*+(?:\[  FAILED  \]|FAILED|--- FAIL:|FAIL:) ([^\d\s][^\s,]*+)"  # gtest, pytest, Go
    r"|\nTEST CASE: +(.+)"  # doctest
)
_BOOST = re.compile(r'error: in "([^"]+)"')
_STATEMENT = re.compile(r"\n> {3,}(.+)")  # The line at which pytest stopped a test.
_COUNTED = re.compile(r"\b(\d{1,9}) failed\b")  # Catch2 names no test on a line of its own.
_STARTED = re.compile(r"\n\[ RUN      \] (\S++)")
_ENDED = re.compile(r"\n\[ +(?:OK|FAILED|SKIPPED) +\] ([^\s,]++)")


def of(raw: RawResult) -> tuple[str, ...]:
    """An id for each failure inside the case. Base excuses the case only if it has them all."""
    log = f"\n{raw.log}"
    failed = _FAILED.finditer(log) if "FAIL" in log or "TEST CASE" in log else ()
    named = {found[found.lastindex or 0] for found in failed}
    named.update(_BOOST.findall(log), _STATEMENT.findall(log)[:1])
    unfinished = {name.rstrip(",") for name in _STARTED.findall(log)}
    unfinished.difference_update(_ENDED.findall(log) if unfinished else ())
    counted = _COUNTED.findall(log) if " failed" in log else []
    count = max([raw.failed_checks, *map(int, counted[-1:])])
    places = sorted(digest(name)[:6] for name in (*named, *(f"in {each}" for each in unfinished)))
    is_killed = raw.exit_code is not None and not 0 <= raw.exit_code < 124
    return (*map(str, range(min(count, MAX_IDS))), *places[:MAX_IDS], *["died"] * is_killed)
