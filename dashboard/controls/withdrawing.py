"""Takes back an upload that should not have been sent. `gate.withdrawals` keeps that safe."""

from django.db import transaction
from django.db.models import Q, QuerySet

from dashboard.gate import judging, scheduling, verdicts
from dashboard.gate.models import StoredFinding
from dashboard.jobs import dependents
from dashboard.jobs.models import Trial, Withdrawal
from dashboard.jobs.uploads import EARLIER
from dashboard.projects.models import Project
from dashboard.results import artifacts, ingest
from dashboard.results.models import Artifact, Run
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten, storable
from ulpgate.messages.verdict import Kind, State

_HARMLESS = (Kind.EXISTING, Kind.FIXED, Kind.FASTER)


def uploads_of(project: Project) -> QuerySet[Run]:
    """One run for each upload, newest first."""
    runs = Run.objects.uploads().filter(suite__project=project).exclude(key__endswith=EARLIER)
    return runs.select_related("suite", "commit").defer("coverage", "own_gates").order_by("-pk")


def withdraw(upload: Run, reason: str, actor: str) -> str:
    """Delete an upload's results. The changes that were judged by it wait for it to come again."""
    if not (reason := shorten(" ".join(storable(reason).split()), 300)):
        raise InputError("give a reason, for whoever reads this later")
    # What may be withdrawn, and who must then wait, is read from verdicts, which must be current.
    changes = scheduling.stale_trials().filter(
        project=upload.suite.project_id, kind__in=Trial.PROPOSED
    )
    for pk in changes.filter(Q(active=True) | Q(head=upload.commit)).values_list("pk", flat=True):
        judging.judge(pk)
    _withdraw(upload, reason, actor)
    what = f"{upload.suite.name} for {upload.commit.short}"
    return f"Withdrew {what}. The changes that it judged wait until it is uploaded again."


@transaction.atomic
def _withdraw(upload: Run, reason: str, actor: str) -> None:
    suite, commit, project = upload.suite, upload.commit, upload.suite.project
    ingest.lock(suite)
    project.lock()
    place = {key: getattr(upload, key) for key in ("target", "part", "parts", "trusted")}
    runs = suite.runs.filter(commit=commit, key__in=[upload.key, upload.key + EARLIER], **place)
    if not runs.exists():
        raise InputError(f"upload {upload.pk} has been withdrawn already")
    _refuse_if_it_counts_against_a_change(upload)

    withdrawal, _ = Withdrawal.objects.get_or_create(commit=commit, suite=suite, **place)
    if upload.trusted:
        withdrawal.held.add(*_heads_held_by_its_suite(upload))
        _forget_shifts(upload)
    artifacts.remove(Artifact.objects.filter(run__in=runs))
    runs.only("pk").delete()

    dependents.mark_all(commit)
    project.trials.active_changes().mark_stale()
    project.trials.filter(verdict__basis__contains=commit.sha).mark_stale()  # It was their base.
    action = f"withdrew upload {upload.pk}, {suite.name} for {commit.short}: {reason}"
    project.audit.create(actor=actor, action=action)


def _refuse_if_it_counts_against_a_change(upload: Run) -> None:
    """Otherwise a failure could be swapped for a lucky second run, which a rerun cannot do."""
    changes = upload.commit.trials.filter(kind__in=Trial.PROPOSED)
    if upload.commit.branch:
        changes = changes.filter(kind=Trial.Kind.PULL, active=True)
    for trial in verdicts.loaded(changes):
        if verdicts.is_stale(trial) or (trial.project.repository and not _is_planned(trial)):
            raise InputError(f"{trial.head.short} has yet to be judged; try again once it is")

    name = upload.suite.name
    found = StoredFinding.objects.filter(verdict__trial__in=changes, target=upload.target)
    found = found.filter(Q(case=name) | Q(case__startswith=f"{name}/"))
    if first := found.exclude(kind__in=_HARMLESS).first():
        raise InputError(
            f"{first.case} is a finding of the change at {upload.commit.short}, so its uploads "
            f"of {name} stay; waive the finding, or push a new commit"
        )


def _is_planned(trial: Trial) -> bool:
    return trial.plan is not None and trial.plan_due is None


def _heads_held_by_its_suite(upload: Run) -> list[int]:
    """The open changes that this suite holds or may yet hold, since they are being judged."""
    own = (upload.suite.name, upload.target)

    def is_held(trial: Trial) -> bool:
        suites = verdicts.summary(trial).suites
        # A suite with no target stands for something that any suite may supply, such as coverage.
        holding = [each for each in suites if each.state is not State.PASSED]
        is_affected = any((each.suite, each.target) == own or not each.target for each in holding)
        return is_affected or verdicts.is_stale(trial)

    changes = verdicts.loaded(upload.suite.project.trials.active_changes())
    return [trial.head_id for trial in changes.filter(head__branch="") if is_held(trial)]


def _forget_shifts(upload: Run) -> None:
    """Undo what the scans concluded from this commit. The next scan finds what still holds."""
    shifts = upload.suite.project.shifts.filter(
        case__suite=upload.suite, target=upload.target, hardware_key=""
    )
    shifts.filter(Q(seen_at=upload.commit) | Q(unseen_at=upload.commit)).delete()
    shifts.filter(fixed_in=upload.commit).update(fixed_in=None)
