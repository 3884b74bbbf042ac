"""Follows the demo's work in the terminal."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import QuerySet
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from dashboard.gate import verdicts
from dashboard.jobs.models import Job, Trial
from dashboard.projects.models import Project
from dashboard.trends import bisection, blame, case_series, scanning, shifts
from dashboard.trends.models import Shift
from ulpgate.cli.console import progress
from ulpgate.messages.verdict import Progress as SuiteProgress
from ulpgate.messages.verdict import State

_COLOURS = {State.PASSED: "green", State.BLOCKED: "red"}


def until_judged(project: Project, pause: Callable[[], None], clock: Callable[[], str]) -> None:
    """Print each pull request's verdict as it becomes final, and then what has changed on main."""
    trials = project.trials.filter(is_backfill=False)
    unshown = set(project.pulls.values_list("pk", flat=True))
    for _ in _while_busy(project, pause, trials):
        decided = trials.filter(pull__in=unshown).exclude(verdict__state=State.PENDING)
        if not decided.exists():
            continue
        for trial in filter(_is_final, _active(decided)):
            progress.print(_line(trial))
            unshown -= {trial.pull_id}
        if not unshown:
            progress.print(f"Every pull request has its verdict, after {clock()}.")
    for change in _changes(project):
        progress.print(_change_line(change))


def until_measured(project: Project, pause: Callable[[], None]) -> None:
    """Return once the backfill has ended too."""
    for _ in _while_busy(project, pause, project.trials.all()):
        pass


def _while_busy(
    project: Project, pause: Callable[[], None], trials: QuerySet[Trial]
) -> Iterator[None]:
    """Show these trials' progress until nothing is left. Yields each time that it looks."""
    jobs, last_activity = Job.objects.filter(trial__in=trials), ""
    busy = jobs.filter(status__in=Job.UNDER_WAY)
    running = jobs.filter(status=Job.Status.RUNNING).select_related("trial").defer("trial__plan")
    activity = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), activity)
    with Progress(*columns, console=progress, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=None)
        while True:
            pause()
            left = busy.count()
            is_judged = not left and all(map(_is_final, _active(trials)))
            yield
            # Judging may just have queued a job, so ask again.
            if is_judged and not busy.exists() and not _is_searching(project):
                return
            doing, done = _activity(running.first()), jobs.filter(status=Job.Status.DONE).count()
            bar.update(task, completed=done, total=done + left, description=doing, refresh=True)
            if not progress.is_terminal and (job := doing.partition(":")[0]) != last_activity:
                last_activity = job
                progress.print(f"[{done}/{done + left}] {job or 'judging'}")


def _active(trials: QuerySet[Trial]) -> QuerySet[Trial]:
    return verdicts.loaded(trials.filter(active=True).defer("plan").order_by("pk"))


def report(project: Project) -> dict[str, Any]:
    pulls = []
    for trial in verdicts.loaded(Trial.objects.filter(project=project).open()).order_by("pull"):
        assert trial.pull
        base = trial.base.sha if trial.base else None
        verdict = verdicts.with_findings(trial).public(trial.head.sha, base)
        pulls.append({"number": trial.pull.number, "branch": trial.pull.source_branch, **verdict})
    changes = [
        {
            "case": case_series.id_of(each.case),
            "kind": each.kind,
            "commit": each.first_bad.sha,
            "subject": each.first_bad.subject,
            "suspects": blame.of_shift(each).suspects,
        }
        for each in _changes(project)
    ]
    return {"pulls": pulls, "changes": changes}


def _is_searching(project: Project) -> bool:
    return project.pk in scanning.behind() or bisection.is_busy(project)


def _changes(project: Project) -> QuerySet[Shift]:
    return Shift.objects.filter(project=project).open().order_by("first_bad__position", "pk")


def _change_line(change: Shift) -> Text:
    blamed = blame.of_shift(change)
    subject = f" “{blamed.culprit.subject}”" if blamed.culprit else ""
    case = case_series.id_of(change.case)
    line = f"{case}: {shifts.summary(change)}; it came {blamed}{subject}"
    return Text.assemble(("main ", "bold"), line)


def _is_final(trial: Trial) -> bool:
    summary = verdicts.summary(trial)
    waits = any(suite.progress is SuiteProgress.WAITING for suite in summary.suites)
    return summary.state is not State.PENDING and not waits


def _line(trial: Trial) -> Text:
    assert trial.pull
    summary = verdicts.summary(trial)
    state = (f"{summary.state:<8}", f"bold {_COLOURS.get(summary.state, 'yellow')}")
    return Text.assemble(
        f"#{trial.pull.number} {trial.pull.source_branch:<21}", state, summary.reason
    )


def _activity(job: Job | None) -> str:
    if job is None:
        return ""
    name = job.trial.pull.source_branch if job.trial.pull else f"main at {job.trial.head.short}"
    verb = "locating in " if job.purpose == Job.Purpose.LOCATE else ""
    verb = "bisecting " if job.trial.is_bisect_step else verb
    return f"{name}, {verb}{job.suite}: {job.note}"
