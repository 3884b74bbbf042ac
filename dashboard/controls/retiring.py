"""Takes a case that no longer runs off the lists. No verdict changes, so nothing can pass by it."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.gate.actions import Actor
from dashboard.projects.models import Project
from dashboard.results.models import Case, Result, Run
from dashboard.trends import case_series, faults, shifts
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten, storable
from ulpgate.messages.results import Outcome

_ANSWERS = Result.objects.exclude(outcome=Outcome.SKIPPED)


def retired(project: Project) -> QuerySet[Case]:
    cases = Case.objects.filter(suite__project=project).exclude(retired_at=None)
    return cases.select_related("suite").order_by("-retired_at", "pk")


@transaction.atomic
def retire(project: Project, case_id: str, actor: str) -> str:
    """Its open regressions and failures are acknowledged with it."""
    project.lock()
    project.refresh_from_db()
    case = _named(project, case_id)
    if case.retired_at:
        raise InputError(f"{case_id} is retired already")
    if run := _latest_answer(project, case):
        raise InputError(
            f"{project.default_branch} still ran {case_id} at {run.commit.short}; "
            "remove it from the suite first, or quarantine it"
        )
    Case.objects.filter(pk=case.pk).update(retired_at=timezone.now())
    project.audit.create(actor=actor, action=f"retired {case_id}")
    shifts.acknowledge(project, Actor(actor), Q(case=case, branch=project.default_branch))
    return f"Retired {case_id}. It comes back if {project.default_branch} runs it again."


@transaction.atomic
def restore(project: Project, case_id: str, actor: str) -> str:
    if not retired(project).filter(pk=_named(project, case_id).pk).update(retired_at=None):
        raise InputError(f"{case_id} is not retired")
    project.audit.create(actor=actor, action=f"brought {case_id} back from retirement")
    return f"{case_id} is on the lists again."


def restore_answered() -> None:
    """Bring back each retired case that the default branch has run again."""
    later = Run.objects.filter(
        suite=OuterRef(OuterRef("suite")),
        trusted=True,
        created_at__gt=OuterRef(OuterRef("retired_at")),
        commit__branch=OuterRef(OuterRef("suite__project__default_branch")),
    )
    has_run = Exists(_ANSWERS.filter(case=OuterRef("pk"), run__in=later))
    Case.objects.exclude(retired_at=None).filter(has_run).update(retired_at=None)


def _named(project: Project, case_id: str) -> Case:
    if case := case_series.find_case(project, storable(case_id)):
        return case
    raise InputError(f"this project has no case {shorten(case_id, 100)!r}")


def _latest_answer(project: Project, case: Case) -> Run | None:
    """A run that answered it on the newest commit that its suite was measured at, on any target.

    A target for which the suite's uploads have stopped does not count.
    """
    on_branch = Run.objects.filter(
        commit__project=project, commit__branch=project.default_branch, trusted=True
    )
    for last in faults.last_runs(on_branch):
        if last.suite == case.suite.name and not last.is_gone:
            latest = on_branch.filter(target=last.target, commit__position=last.position)
            if answer := _ANSWERS.filter(run__in=latest, case=case).first():
                return answer.run
    return None
