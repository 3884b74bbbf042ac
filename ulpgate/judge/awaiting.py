"""Which of a suite's files have yet to come, or never will."""

from collections.abc import Callable, Iterable, Sequence

from ulpgate.judge import advice
from ulpgate.judge.attempts import (
    Attempts,
    RunResults,
    absent_parts,
    most_files,
)
from ulpgate.judge.suite import Status
from ulpgate.schema import RUN_CASE
from ulpgate.verdict import Progress


def awaited(what: str, is_late: bool, way_out: str = advice.UPLOAD) -> Status:
    if is_late:
        return Status(Progress.GAVE_UP, f"{what} in time", way_out)
    return Status(Progress.WAITING, f"{what} yet", way_out)


def absent_upload(
    head: Sequence[RunResults],
    attempts: Attempts,
    base: Sequence[RunResults],
    earlier: Callable[[], Sequence[set[str]]],
) -> str:
    """What a CI has yet to send. It may send a suite in shards, or as several uploads.

    `earlier` gives the cases of each upload for a recent commit of the branch.
    """
    if parts := absent_parts(head):
        return parts
    if any(each.outcome.is_failure for each in attempts.get(RUN_CASE, ())):
        return ""  # No more is coming from a run that died.
    if not attempts:
        return "test results" if any(run.results for run in base) else ""
    arrived = len(distinct_uploads(run.cases for run in head))
    own = [run.cases for run in base if run.parts == 1]
    # Base's own uploads may be as unfinished as head's.
    for uploads in map(distinct_uploads, (own, earlier())):
        absent = (cases for cases in uploads if attempts.keys().isdisjoint(cases))
        if len(uploads) > arrived > 0 and (cases := next(absent, None)):
            return f"the file with {min(cases)}"
    return ""


def distinct_uploads(uploads: Iterable[set[str]]) -> list[set[str]]:
    """One for each file. An upload that shares a case with an earlier one is its rerun."""
    found: list[set[str]] = []
    for cases in uploads:
        if cases and all(map(cases.isdisjoint, found)):
            found.append(cases)
    return found


def may_lack_a_file(head: Sequence[RunResults], usual_files: int) -> bool:
    """A program that dies, or that `a && b` never starts, leaves no file."""
    last_exits = {run.shard: run.written.exit_code for run in head if run.written and run.results}
    if usual_files > 1 and any(last_exits.values()):
        return True  # Counting would not tell, since the change may have added a program too.
    files = most_files(run.written for run in head)
    return files < usual_files and any(code != 0 for code in last_exits.values())
