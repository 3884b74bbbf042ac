"""Changes a project's settings, and has the affected trials planned or judged again."""

import re
from collections.abc import Mapping
from difflib import unified_diff
from typing import Any

from django.db import transaction

from dashboard.jobs import trials
from dashboard.jobs.models import Job, Trial
from dashboard.projects import history, mirror
from dashboard.projects.models import Project
from ulpgate.config import ulpgate_toml
from ulpgate.config.sections import FILE_NAME
from ulpgate.errors import InputError
from ulpgate.planning import plans

MAX_POLICY_CHARACTERS = 50_000
OVERRIDDEN = (
    f"This policy is not in force: the default branch has a {FILE_NAME}, which comes first."
)
_UPLOAD = 'kind = "upload"'
_PLANNED_FROM = {"repository", "default_branch", "other_branches", "policy_toml"}
_JUDGED_FROM = {"required_suites"}


@transaction.atomic
def change(project: Project, values: Mapping[str, Any], actor: str) -> None:
    project.lock()
    project.refresh_from_db()
    changed = {key: value for key, value in values.items() if getattr(project, key) != value}
    for key, value in changed.items():
        project.audit.create(actor=actor, **_audit_fields(key, getattr(project, key), value))
        setattr(project, key, value)
    project.save(update_fields=changed)

    open_trials = project.trials.active_changes()
    if changed.get("repository") == "":  # Nothing can be read, checked out or run any more.
        trials.cancel(Job.objects.filter(trial__project=project))
        project.trials.exclude(plan_due=None).update(plan_due=None, plan_error="")
        open_trials.update(plan=None, unread_push_at=None)
    if changed.keys() & _PLANNED_FROM:
        trials.replan_all(project, open_trials)
    elif changed.keys() & _JUDGED_FROM:
        open_trials.mark_stale()
    if "policy_toml" in changed and project.repository:
        tip = history.commits_on(project, project.default_branch)[:1]
        for trial in project.trials.filter(kind=Trial.Kind.COMMIT, head__in=list(tip)):
            trials.replan(trial)


def check_policy(toml: str, has_repository: bool) -> None:
    """Raise an InputError, which names the key, if the site could not follow this policy."""
    if len(toml) > MAX_POLICY_CHARACTERS:
        raise InputError(f"the policy may have {MAX_POLICY_CHARACTERS:,} characters at most")
    try:
        policy = ulpgate_toml.parse(toml.encode())
    except InputError as error:
        problem = str(error).removeprefix(f"{FILE_NAME}: ")
        if not has_repository:  # Any other kind would be refused next.
            problem = re.sub(r"give it a `command`, or a `kind`.*", f"give it {_UPLOAD}", problem)
        raise InputError(problem) from None
    if has_repository:
        return
    if run := [name for name, suite in policy.suites.items() if not suite.traits.is_uploaded]:
        raise InputError(f"suites.{run[0]}: with no repository to run, it must have {_UPLOAD}")
    if policy.coverage.patch is not None:
        raise InputError("coverage.patch: with no repository, the changed lines are unknown")


def is_policy_overridden(project: Project) -> bool:
    """Whether the default branch, as last fetched, has a file that overrides the saved policy."""
    if not (project.policy_toml and project.repository):
        return False
    repository = mirror.mirror(project)
    tip = repository.tip(project.default_branch)
    return bool(tip and plans.last_usable(repository, tip))


def _audit_fields(key: str, before: Any, after: Any) -> dict[str, str]:
    if key != "policy_toml":
        return {
            "action": f"changed “{key.replace('_', ' ')}” from {shown(before)} to {shown(after)}"
        }
    lines = unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=1)
    return {"action": "changed the policy", "diff": "\n".join(list(lines)[2:])}


def shown(value: str | bool | list[str]) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return (", ".join(value) if isinstance(value, list) else value) or "nothing"
