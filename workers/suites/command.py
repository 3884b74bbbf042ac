"""A suite that is the repository's own command, whose results the importers read."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from ulpgate import importers
from ulpgate.config.sections import CommandSuite, TriageRule
from ulpgate.errors import InputError
from ulpgate.importers import MAX_BYTES, TooLargeError, reach
from ulpgate.messages.results import RUN_CASE, CaseResult, Cause, Outcome
from workers.checks.assignment import Assignment, Output
from workers.host.failures import failed_process
from workers.host.output import MAX_LOG_BYTES
from workers.host.process import Finished
from workers.host.workspace import Workspace
from workers.suites.shell_script import ShellScript


def run(settings: CommandSuite, assignment: Assignment) -> Iterator[tuple[Workspace, Output]]:
    """Run the command on each side. It cannot be told its cases, so unwanted ones are dropped."""
    for workspace in assignment.workspaces:
        assignment.announce(f"running {settings.command}")
        with workspace.exclusive_lock():
            reported = _results(settings, workspace, assignment.triage_rules)
        for each in reported:
            if (
                not isinstance(each, CaseResult)
                or each.case == RUN_CASE
                or assignment.wants(each.case)
            ):
                yield workspace, each


def _results(
    settings: CommandSuite, workspace: Workspace, rules: Sequence[TriageRule]
) -> Sequence[Output]:
    before = _stamps(workspace.root, settings.results)
    finished = workspace.shell(
        ShellScript(settings.command).with_early_exit_marker, settings.timeout
    )
    files = []
    try:
        if settings.results:
            files = _written(workspace.root, settings.results, before)
        else:
            files = [("the command's output", _printed(finished, settings.format))]
        report = importers.read(
            files, format=settings.format, exit_code=finished.exit_code, rules=rules
        )
    except InputError as error:
        if finished.exit_code and not (settings.results and files):
            return [failed_process(RUN_CASE, finished, rules)]
        return [_no_results(str(error), finished)]
    # The importers saw the result files, but what explains the exit code is in the output.
    results = [
        failed_process(RUN_CASE, finished, rules)
        if result.case == RUN_CASE and finished.exit_code
        else result
        for result in report.results
    ]
    is_glob = glob.has_magic(settings.results or "")
    script, written = ShellScript(settings.command, files[0][0], is_glob), report.written
    if finished.exit_code and not any(result.case == RUN_CASE for result in results):
        if reach.has_stray_sanitizer_report(finished.log, results):
            results.append(failed_process(RUN_CASE, finished, rules))
        elif script.has_later_check(finished.log):
            results.append(_later_check(script, finished, rules))
        elif is_glob and script.may_have_skipped_tests(len(files)):
            results += importers.stopped_run(results)
    if reach.stops_early(settings.command.replace("--no-fail-fast", "") + f"\n{finished.log}"):
        results += importers.stopped_run(results)
    if not finished.exit_code and script.can_hide_a_failure:
        written = written.model_copy(update={"exit_code": None})
    return [*report.earlier, *results, *filter(None, [report.coverage]), written]


def _later_check(
    script: ShellScript, finished: Finished, rules: Sequence[TriageRule]
) -> CaseResult:
    """The failure of a step after the tests, which itself failed or never ran."""
    if script.goes_on_after_tests:
        return failed_process(RUN_CASE, finished, rules)
    reason = "a failed test ended the command before its last step; make that a suite of its own"
    return _no_results(reason, finished)


def _printed(finished: Finished, format: str | None) -> bytes:
    printed = finished.log.encode()
    if len(printed) > MAX_LOG_BYTES and format != "log":  # Its middle has been left out.
        raise TooLargeError("the command prints too much; write it to a file, and set `results`")
    return printed


def _no_results(reason: str, finished: Finished) -> CaseResult:
    cause = Cause(line=reason, untested=True)
    return CaseResult(case=RUN_CASE, outcome=Outcome.ERROR, cause=cause, log=finished.log)


Stamps = dict[Path, tuple[int, ...]]


def _stamps(root: Path, pattern: str | None) -> Stamps:
    """What tells a file from the one that had its name before.

    Old files are not deleted, since the glob may match a user's own. The change time cannot be
    set back, so even a copy that keeps its source's times is seen to be new.
    """
    stamps: Stamps = {}
    for name in glob.glob(pattern, root_dir=root, recursive=True) if pattern else ():  # noqa: PTH207
        path = root / name
        # A link out of the checkout would put any file of the runner's in a result.
        if path.is_file() and path.resolve().is_relative_to(root.resolve()):
            status = path.stat()
            stamps[path] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return stamps


def _written(root: Path, pattern: str, before: Stamps) -> list[tuple[str, bytes]]:
    fresh = sorted(path for path, now in _stamps(root, pattern).items() if now != before.get(path))
    if not fresh:
        raise InputError(f"the command wrote no file that matches {pattern}")
    try:
        if sum(path.stat().st_size for path in fresh) > MAX_BYTES:
            raise TooLargeError(f"{pattern}: the files are over {MAX_BYTES // 2**20} MiB together")
        return [(str(path.relative_to(root)), path.read_bytes()) for path in fresh]
    except OSError as error:
        raise InputError(f"{pattern}: {error.strerror}") from None
