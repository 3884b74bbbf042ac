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
from ulpgate.messages.results import RUN_CASE, group_of
from ulpgate.messages.verdict import Progress
from ulpgate.wording import listing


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
    shards = sorted({run.shard for run in base})
    own = ([run.cases for run in base if run.shard == shard] for shard in shards)
    # Base's own uploads may be as unfinished as head's.
    for uploads in map(distinct_uploads, (*own, earlier())):
        absent = [cases for cases in uploads if attempts.keys().isdisjoint(cases)]
        if len(uploads) > 1 and absent:
            known = set[str]().union(*uploads)
            new = _without_groups(attempts.keys() - known) - _without_groups(
                attempts.keys() & known
            )
            if unmoved := [cases for cases in absent if not _without_groups(cases) <= new]:
                return listing([f"the file with {min(cases)}" for cases in unmoved])
    return ""


def _without_groups(cases: Iterable[str]) -> set[str]:
    """Tests' own names, less their file and parameters, by which a moved test is known."""
    return {name.removeprefix(f"{group_of(name)}.").partition("[")[0] for name in cases}


def distinct_uploads(uploads: Iterable[set[str]]) -> list[set[str]]:
    """Leave out reruns: an upload that shares a case with an earlier one is that file again."""
    found: list[set[str]] = []
    for cases in uploads:
        if cases and all(map(cases.isdisjoint, found)):
            found.append(cases)
    return found


def may_lack_a_file(
    head: Sequence[RunResults], base: Sequence[RunResults], usual_files: int
) -> bool:
    """Whether one of a suite's result files may be absent because its program failed.

    A program that crashes, or that `a && b` never starts, writes no file, and its tests would look
    deleted. Only an exit code of 0 rules that out.
    """
    usual_files = max(_files(base), usual_files)
    last_exits = {run.shard: run.written.exit_code for run in head if run.written and run.results}
    if usual_files > 1 and any(last_exits.values()):
        return True  # Counting would not tell, since the change may have added a program too.
    unsure = [shard for shard, code in last_exits.items() if code != 0]
    if any(_files(head, shard) < _files(base, shard) for shard in unsure):
        return True
    return bool(unsure) and _files(head) < usual_files


def _files(runs: Sequence[RunResults], shard: tuple[int, int] | None = None) -> int:
    return most_files(run.written for run in runs if shard in (None, run.shard))
