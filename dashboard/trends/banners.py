"""The line that sums up a pull request or a commit, at the top of its page and in the API."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit
from dashboard.results.models import Result
from dashboard.trends import blame, case_series
from dashboard.trends.blame import Blame
from dashboard.trends.models import LARGEST_FIRST, Shift
from ulpgate.messages.results import Outcome
from ulpgate.messages.verdict import State
from ulpgate.wording import listing

MAX_LOSSES = 8
_MAY_MERGE = {State.PASSED: "this may merge", State.BLOCKED: "this may not merge"}


@dataclass(frozen=True)
class Banner:
    status: str
    title: str
    reason: str


def of_change(trial: Trial) -> Banner:
    verdict, pull = verdicts.summary(trial), trial.pull
    if pull and trial.head_id != pull.head_id and verdict.state is State.PENDING:
        return Banner("superseded", "Superseded", "Another push came before it was fully tested.")
    title = verdict.state.capitalize()
    if pull and pull.is_open and trial.active and trial.head_id == pull.head_id:
        title += f": {_MAY_MERGE.get(verdict.state, 'this may not merge yet')}"
    return Banner(verdict.state, title, verdict.reason)


def of_merged(
    commit: Commit, trial: Trial | None, blocking: Sequence[tuple[str, Blame]]
) -> Banner | None:
    """For a tracked branch's commit. Its verdict says what it has, and not whose fault that is.

    `blocking` has the cases that block it, each with the commit at fault.
    """
    verdict = verdicts.summary(trial) if trial else None
    brought = Shift.objects.filter(first_bad=commit).sudden_losses().order_by("kind", "pk")
    losses = brought.select_related("case__suite", "last_good", "first_bad")[:MAX_LOSSES]
    blamed = [*blocking, *((case_series.id_of(s.case), blame.of_shift(s)) for s in losses)]
    own = list(dict.fromkeys(case for case, found in blamed if found.culprit == commit))
    if own:
        return Banner(
            "failed", "At fault", f"What went wrong in {listing(own)} came with this commit."
        )
    if blamed:
        case, found = min(blamed, key=lambda each: each[1].clears(commit))
        reason = f"What is wrong in {case} came {found}."
        if found.clears(commit):
            return Banner("suspect", "Fails, but is not at fault", reason)
        return Banner("failed", "May be at fault", reason)
    if verdict is None:
        return None
    title = "Failed" if verdict.state is State.BLOCKED else verdict.state.capitalize()
    reason = as_said_of(verdict.reason, "This commit")
    if verdict.state is not State.PASSED:
        return Banner(verdict.state, title, reason)
    if older := _inherited_loss(commit):
        case, found = case_series.id_of(older.case), blame.of_shift(older)
        what = "failure" if older.kind == Shift.Kind.FAILURE else "regression"
        reason += f" It still has the {what} in {case} that came {found}."
    if older or any(each.failed for each in verdict.suites):
        return Banner("suspect", "Nothing new is wrong", reason)
    return Banner(verdict.state, title, reason)


def _inherited_loss(commit: Commit) -> Shift | None:
    """An open failure that came before a commit, or else the largest such regression."""
    found = Shift.objects.filter(project=commit.project_id, branch=commit.branch).open()
    earlier = found.filter(first_bad__position__lt=commit.position or 0)
    if not earlier.exists():
        return None
    # A failure that this commit mends stays open until the next scan.
    runs = commit.runs.filter(trusted=True)
    passes = Result.objects.filter(run__in=runs, outcome=Outcome.PASSED, case=OuterRef("case"))
    is_mended = Exists(passes.filter(run__target=OuterRef("target")))
    earlier = earlier.exclude(is_mended, kind=Shift.Kind.FAILURE)
    return earlier.sudden_losses().order_by("kind", LARGEST_FIRST).first()


def as_said_of(reason: str, subject: str) -> str:
    """A verdict's reason, for something other than a change that asks to be merged."""
    return reason.replace("This change", subject).replace("this change", subject.lower())
