"""Works out from the order of a file's results whether the run went on after each failure."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ulpgate.importers.raw_results import RawResult
from ulpgate.messages.results import CaseResult, Outcome, Reach, group_of

ORDERLY_EXITS = (None, 0, 1, 8)
"""What a test runner exits with when it ran to its end. 8 is CTest's."""

# pytest's words for `-x` and `--maxfail`, and other runners' flags for the same.
_STOPS_EARLY = re.compile(
    r"stopping after \d+ failures?|--stop-on-failure|-fail[-_]?fast\b|_fail_fast\b|--bail\b"
)


def stops_early(text: str) -> bool:
    """Whether a log, or a command, says that a failure ends the run."""
    return bool(_STOPS_EARLY.search(text))


def has_stray_sanitizer_report(log: str, results: Sequence[CaseResult]) -> bool:
    """A sanitizer can fail a run at its exit, for a leak or a race that no test has failed for."""
    is_in_a_case = any("Sanitizer" in each.log for each in results)
    return not is_in_a_case and bool(re.search(r"(?:ERROR|WARNING): \w+Sanitizer", log))


def with_reach(raw_results: Sequence[RawResult]) -> list[RawResult]:
    """Set each failure's `reach`. One that stopped the run is last in the file or in its group."""
    if not any(raw.outcome.is_failure for raw in raw_results):
        return list(raw_results)
    ran = [raw for raw in raw_results if raw.outcome is not Outcome.SKIPPED and not raw.earlier]
    last_of = {group_of(raw.case): raw for raw in ran}

    def reach(raw: RawResult) -> Reach:
        if raw.untested or raw.earlier or raw is ran[-1]:
            return Reach.ANY
        if (group := group_of(raw.case)) == group_of(ran[-1].case):
            return Reach.LATER_GROUPS
        return Reach.OWN_GROUP if raw is last_of[group] else Reach.NONE

    return [
        replace(raw, reach=reach(raw)) if raw.outcome.is_failure else raw for raw in raw_results
    ]
