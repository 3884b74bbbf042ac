"""Changes a project's settings, and has the trials that they bear on planned or judged again."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from dashboard.jobs import trials
from dashboard.jobs.models import Job, Trial
from dashboard.projects.models import Project

_PLANNED_FROM = {"repository", "default_branch", "other_branches", "policy_toml"}
_JUDGED_FROM = {"required_suites"}


@transaction.atomic
def change(project: Project, values: Mapping[str, Any], actor: str) -> None:
    project.lock()
    project.refresh_from_db()
    changed = {key: value for key, value in values.items() if getattr(project, key) != value}
    for key, value in changed.items():
        before, after = _said(getattr(project, key)), _said(value)
        action = f"changed “{key.replace('_', ' ')}” from {before} to {after}"
        project.audit.create(actor=actor, action=action)
        setattr(project, key, value)
    project.save(update_fields=changed)

    awaited = Trial.objects.filter(project=project, active=True).exclude(
        kind__in=[Trial.Kind.COMMIT, Trial.Kind.NIGHTLY]
    )
    if changed.get("repository") == "":  # Nothing can be read, checked out or run any more.
        trials.cancel(Job.objects.filter(trial__project=project))
        project.trials.exclude(plan_due=None).update(plan_due=None, plan_error="")
        awaited.update(plan=None)
    if changed.keys() & _PLANNED_FROM:
        for trial in awaited.select_related("project").defer("plan"):
            trials.replan(trial)
    elif changed.keys() & _JUDGED_FROM:
        awaited.mark_stale()


def _said(value: str | bool | list[str]) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return (", ".join(value) if isinstance(value, list) else value) or "nothing"
