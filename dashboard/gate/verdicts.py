"""Reads a trial's verdict. Pages, the API and the outbox all use it, so none shows a stale pass."""

from collections.abc import Iterable, Sequence

from django.db.models import QuerySet
from django.utils import timezone

from dashboard.gate.models import JudgedRuns, StoredVerdict
from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit, Pull
from dashboard.results.reading import CaseOnTarget
from ulpgate.messages.verdict import State, Verdict

_JUDGING = "Waiting for the latest results to be judged."


def loaded(trials: QuerySet[Trial]) -> QuerySet[Trial]:
    """Join all that `summary` reads, so that it comes from one consistent query."""
    return trials.select_related("verdict", "project", "pull", "head", "base")


def of_pull(pull: Pull) -> Trial | None:
    return loaded(pull.trials.filter(head=pull.head_id, branch=pull.target_branch)).first()


def of_commit(commit: Commit) -> Trial | None:
    """A tracked commit's own trial. For any other commit, its open trial with the worst verdict."""
    whole_suites = commit.trials.exclude(kind=Trial.Kind.BISECT)
    trials: Sequence[Trial] = list(loaded(whole_suites.order_by("-pk")))
    for kinds in ([Trial.Kind.COMMIT], [Trial.Kind.PULL, Trial.Kind.QUEUE]):
        if found := [trial for trial in trials if trial.kind in kinds and trial.active]:
            return min(found, key=lambda trial: summary(trial).state.rank)
    return next(iter(trials), None)


def stored(trial: Trial) -> StoredVerdict | None:
    return getattr(trial, "verdict", None)


def sources(trial: Trial) -> tuple[JudgedRuns, ...]:
    """The runs that its stored verdict was judged from, for each suite and target."""
    verdict = stored(trial)
    return verdict.basis.sources if verdict else ()


def head_runs(trial: Trial, cases: Iterable[CaseOnTarget]) -> dict[CaseOnTarget, Sequence[int]]:
    """For each case, head's runs of its suite on its target."""
    runs = {(each.suite, each.target): each.head for each in sources(trial)}
    return {case: runs.get(case[:2], ()) for case in cases}


def is_stale(trial: Trial) -> bool:
    verdict = stored(trial)
    if verdict is None or verdict.revision != trial.revision:
        return True
    return bool(verdict.expires_at and verdict.expires_at <= timezone.now())


def awaits_push(trial: Trial) -> bool:
    """Whether it has passed by a policy that a push to its target branch may have changed."""
    verdict = stored(trial)
    return bool(trial.unread_push_at and verdict and verdict.state == State.PASSED)


def summary(trial: Trial) -> Verdict:
    """The verdict without its findings. It is `pending` while newer results await judging."""
    verdict = stored(trial)
    if verdict is None:
        return Verdict(state=State.PENDING, reason=_JUDGING)
    if is_stale(trial):
        # A running suite keeps making the verdict stale, so keep saying what it is waiting for.
        reason = verdict.summary.reason if verdict.state == State.PENDING else _JUDGING
        advice = verdict.summary.advice if verdict.state == State.PENDING else ()
        update = {"state": State.PENDING, "reason": reason, "advice": advice, "rerun": ()}
        return verdict.summary.model_copy(update=update)
    if awaits_push(trial):
        reason = f"Reading the latest push to {trial.branch or trial.project.default_branch}."
        return verdict.summary.model_copy(update={"state": State.PENDING, "reason": reason})
    return verdict.summary


def with_findings(trial: Trial) -> Verdict:
    while (verdict := stored(trial)) is not None:
        findings = tuple(verdict.findings.values_list("finding", flat=True))
        if StoredVerdict.objects.filter(pk=trial.pk, serial=verdict.serial).exists():
            return summary(trial).model_copy(update={"findings": findings})
        trial = loaded(Trial.objects.all()).get(pk=trial.pk)  # Judged again between the reads.
    return summary(trial)
