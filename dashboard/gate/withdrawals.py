"""Makes a change wait for a withdrawn upload that it would have been judged by.

Without this, withdrawing a baseline would let the loss that it showed pass. The wait ends when
the upload is sent again, or is waived.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dashboard.gate.models import JudgedRuns
from dashboard.jobs.models import Trial, Withdrawal
from dashboard.projects import history
from dashboard.projects.models import Commit
from dashboard.results.branch import BranchReader
from dashboard.results.series import SeriesKey
from ulpgate.judge.awaiting import awaited
from ulpgate.judge.suite import Status
from ulpgate.stats.history import MIN_HISTORY


def waits(
    trial: Trial, judged: Sequence[JudgedRuns], is_late: bool
) -> Iterator[tuple[str, Status]]:
    """Each suite that lacks such an upload, with what to say about it."""
    if not trial.is_change:
        return
    sent = {(each.suite, each.target): each for each in judged if each.head}
    withdrawn = Withdrawal.objects.filter(suite__project=trial.project_id)
    commits = defaultdict(set)
    for each in withdrawn.select_related("suite", "commit"):
        runs = sent.get((each.suite.name, each.target))
        if (
            each.commit_id == trial.head_id
            or (runs and _was_baseline(each, trial, runs))
            or each.held.filter(pk=trial.head_id).exists()
        ):
            commits[each.suite.name].add(each.commit.short)
    for suite, shorts in sorted(commits.items()):
        what = f"withdrawn for {', '.join(sorted(shorts))}, and not uploaded again"
        yield suite, awaited(what, is_late)


def _was_baseline(withdrawal: Withdrawal, trial: Trial, runs: JudgedRuns) -> bool:
    """Whether it was for base, its stand-in or a commit between, or leaves too short a history."""
    commit = withdrawal.commit
    if not withdrawal.trusted:
        return commit == trial.base and not commit.branch
    used = trial.project.commits.filter(sha=runs.base_sha or "").first()
    if commit == trial.base or commit.position is None:
        return commit == trial.base
    if used and commit.position < (used.position or 0) and not _lacks_history(runs, used):
        return False
    return any(history.lineage(each).filter(pk=commit.pk).exists() for each in _bases(trial))


def _lacks_history(runs: JudgedRuns, base: Commit) -> bool:
    """Whether the suite has gated metrics, and too few past values to tell a loss from noise."""
    series = SeriesKey(runs.suite, runs.target, inherits=True)
    if len(set(series.recent(base, MIN_HISTORY).values())) >= MIN_HISTORY:
        return False
    return bool(BranchReader(series, base).gated_metrics())


def _bases(trial: Trial) -> list[Commit]:
    """The tracked commits from which the search for a baseline may have started."""
    named = [trial.base, trial.merged_with, trial.queue_base]
    named += [merge.base for merge in trial.merges.select_related("base")]
    bases = [each for each in named if each]
    tracked = [each for each in bases if each.position is not None]
    if bases and tracked == bases:
        return tracked
    branch = trial.branch or trial.project.default_branch
    return [*tracked, *history.commits_on(trial.project, branch)[:1]]
