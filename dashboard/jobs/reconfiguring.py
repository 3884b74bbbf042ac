"""Changes a project's settings, and has the affected trials planned or judged again."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from dashboard.jobs import trials
from dashboard.jobs.models import Job
from dashboard.projects.models import Project

_PLANNED_FROM = {"repository", "default_branch", "other_branches", "policy_toml"}
_JUDGED_FROM = {"required_suites"}


@transaction.atomic
def change(project: Project, values: Mapping[str, Any], actor: str) -> None:
    project.lock()
    project.refresh_from_db()
    changed = {key: value for key, value in values.items() if getattr(project, key) != value}
    for key, value in changed.items():
        before, after = _shown(getattr(project, key)), _shown(value)
        action = f"changed “{key.replace('_', ' ')}” from {before} to {after}"
        project.audit.create(actor=actor, action=action)
        setattr(project, key, value)
    project.save(update_fields=changed)

    open_trials = project.trials.active_changes()
    if changed.get("repository") == "":  # Nothing can be read, checked out or run any more.
        trials.cancel(Job.objects.filter(trial__project=project))
        project.trials.exclude(plan_due=None).update(plan_due=None, plan_error="")
        open_trials.update(plan=None)
    if changed.keys() & _PLANNED_FROM:
        for trial in open_trials.select_related("project").defer("plan"):
            trials.replan(trial)
    elif changed.keys() & _JUDGED_FROM:
        open_trials.mark_stale()


def _shown(value: str | bool | list[str]) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return (", ".join(value) if isinstance(value, list) else value) or "nothing"
