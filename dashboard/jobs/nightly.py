"""Opens each project's nightly trial once a day. One that was missed starts late."""

from datetime import date, time, timedelta
from functools import lru_cache

from django.db import transaction
from django.utils import timezone

from dashboard.jobs import trials
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.mirror import mirror
from dashboard.projects.models import Commit, Project
from ulpgate.config import ulpgate_toml
from ulpgate.config.sections import FILE_NAME
from ulpgate.errors import InputError
from ulpgate.planning.git import Repository


def start_due() -> None:
    now = timezone.now()
    fetched = Project.objects.exclude(repository="").exclude(default_branch="")
    for project in fetched.exclude(trials__night=now.date()):
        tip = history.commits_on(project, project.default_branch).first()
        if not (tip and mirror(project).resolve(tip.sha)):
            continue  # `_hour` would cache a missing commit as having no schedule.
        if (hour := _hour(mirror(project), tip.sha, project.policy_toml)) is not None:
            _start(tip, now.date() - timedelta(days=0 if now.time() >= hour else 1))


@lru_cache(maxsize=1024)
def _hour(repository: Repository, sha: str, saved_policy: str) -> time | None:
    content = repository.read(sha, FILE_NAME)
    try:
        config = ulpgate_toml.parse(saved_policy.encode() if content is None else content)
    except InputError:  # The commit's own verdict says what is wrong.
        return None
    if config.nightly or any(suite.nightly for suite in config.suites.values()):
        return time.fromisoformat(config.nightly or "00:00")
    return None


@transaction.atomic
def _start(tip: Commit, night: date) -> None:
    project = tip.project
    project.lock()
    if not project.trials.filter(night__gte=night).exists():
        kind = Trial.Kind.NIGHTLY
        trials.replan(project.trials.create(kind=kind, night=night, head=tip, branch=tip.branch))
