"""A maintainer's actions: rerun, approve, waive, quarantine. The caller checks their rights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from dashboard.gate import verdicts
from dashboard.gate.models import Exemption, StoredFinding
from dashboard.jobs import trials
from dashboard.jobs.models import Trial
from dashboard.projects.models import Project, Pull
from dashboard.results.models import Case
from ulpgate.errors import InputError
from ulpgate.judge.verdicts import waivable_waits
from ulpgate.messages.base import shorten, storable
from ulpgate.messages.verdict import Finding
from ulpgate.wording import count, listing

DEFAULT_DAYS = 14
MAX_DAYS = 365


@dataclass(frozen=True)
class Actor:
    name: str
    aliases: tuple[str, ...] = ()
    """Their other names, such as their login on the forge."""

    def wrote(self, pull: Pull) -> bool:
        return pull.author.casefold() in {name.casefold() for name in (self.name, *self.aliases)}


def rerun(pull: Pull, actor: Actor, suite: str | None = None) -> None:
    with _audited(pull.project, pull, actor, f"ran {suite or 'every suite'} again"):
        trials.rerun(_current_trial(pull), suite)


def approve(pull: Pull, actor: Actor, sha: str) -> None:
    with _audited(pull.project, pull, actor, f"approved {pull.head.short} to run"):
        trials.approve(pull, sha)


def holding(pull: Pull, seen: int | None = None) -> list[Finding]:
    """The findings that hold the merge. With `seen`, only those already in that verdict serial."""
    stored = StoredFinding.objects.filter(verdict=_current_trial(pull).pk)
    stored = stored if seen is None else stored.filter(since__lte=seen)
    return [each for each in stored.values_list("finding", flat=True) if each.holds]


def waits(pull: Pull) -> list[Finding]:
    """The missing uploads that a waiver could stop waiting for, each as a finding."""
    return waivable_waits(verdicts.summary(_current_trial(pull)))


def waive(
    pull: Pull, actor: Actor, findings: list[Finding], reason: str, days: int = DEFAULT_DAYS
) -> None:
    _refuse_own(pull, actor)
    if not findings:
        raise InputError("no such finding holds this pull request")
    terms = _terms(actor, reason, days)
    cases = listing(list(dict.fromkeys(finding.case for finding in findings)))
    action = f"waived {cases} for {count(days, 'day')}: {terms['reason']}"
    with _audited(pull.project, pull, actor, action):
        terms |= {"project": pull.project, "pull": pull, "head": pull.head}
        Exemption.objects.bulk_create(Exemption(case=f.case, finding=f, **terms) for f in findings)
        pull.trials.filter(active=True).mark_stale()
        pull.project.trials.active_changes().filter(kind=Trial.Kind.QUEUE).mark_stale()


def quarantine(project: Project, actor: Actor, case: str, reason: str, days: int) -> None:
    suite, _, name = storable(case).partition("/")
    if not Case.objects.filter(suite__project=project, suite__name=suite, name=name).exists():
        raise InputError(f"this project has no case {shorten(case, 100)!r}")
    found = StoredFinding.objects.filter(verdict__trial__in=project.trials.open(), case=case)
    for each in found.select_related("verdict__trial__pull__project"):
        if each.finding.holds and (pull := each.verdict.trial.pull):
            _refuse_own(pull, actor)
    terms = _terms(actor, reason, days)
    action = f"quarantined {case} for {count(days, 'day')}: {terms['reason']}"
    with _audited(project, None, actor, action):
        project.exemptions.create(case=case, **terms)
        project.trials.active_changes().mark_stale()


def end(exemption: Exemption, actor: Actor) -> None:
    action = f"ended the {'waiver' if exemption.pull else 'quarantine'} of {exemption.case}"
    with _audited(exemption.project, exemption.pull, actor, action):
        Exemption.objects.filter(pk=exemption.pk).in_force().update(until=timezone.now())
        exemption.project.trials.active_changes().mark_stale()


def end_waivers(pull: Pull, waivers: Sequence[Exemption], actor: Actor) -> None:
    cases = listing(list(dict.fromkeys(each.case for each in waivers)))
    with _audited(pull.project, pull, actor, f"ended the waiver of {cases}"):
        ended = Exemption.objects.filter(pk__in=[each.pk for each in waivers]).in_force()
        if not ended.update(until=timezone.now()):
            raise InputError("that waiver had ended already; any that is listed below is newer")
        pull.project.trials.active_changes().mark_stale()


@contextmanager
def _audited(project: Project, pull: Pull | None, actor: Actor, action: str) -> Iterator[None]:
    with transaction.atomic():
        project.lock()
        if pull:
            pull.refresh_from_db()
        yield
        project.audit.create(pull=pull, actor=actor.name, action=storable(action))


def _refuse_own(pull: Pull, actor: Actor) -> None:
    if actor.wrote(pull) and not pull.project.allow_own_waivers:
        rule = "this project does not let authors waive their own findings"
        raise InputError(f"{rule}, and you wrote pull request {pull.number}")


def _current_trial(pull: Pull) -> Trial:
    if trial := verdicts.of_pull(pull):
        return trial
    raise InputError("this pull request has not been tested")


def _terms(actor: Actor, reason: str, days: int) -> dict[str, Any]:
    reason = shorten(" ".join(storable(reason).split()), 300)
    if not reason:
        raise InputError("give a reason, for whoever reads this later")
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"an exemption lasts from 1 to {MAX_DAYS} days")
    return {"actor": actor.name, "reason": reason, "until": timezone.now() + timedelta(days=days)}
