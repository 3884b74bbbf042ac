"""The dashboard's bare copy of a project's repository."""

import logging
from collections.abc import Callable

from django.conf import settings

from dashboard import slots
from dashboard.projects.models import Project
from ulpgate import paths
from ulpgate.errors import UlpgateError
from ulpgate.planning.git import GitError, Repository

log = logging.getLogger(__name__)

RETRY_SECONDS = 60


def mirror(project: Project) -> Repository:
    return Repository(settings.HOME / paths.MIRRORS / f"{project.pk}.git")


def fetch(project: Project, authorization: str = "") -> Repository:
    with slots.waiting_on_a_remote():
        repository = Repository.mirror(project.repository, mirror(project).path, authorization)
    if not project.default_branch and (branch := repository.default_branch()):
        project.default_branch = branch
        project.save(update_fields=["default_branch"])
    return repository


def is_lost(project: Project) -> bool:
    """Whether the project's mirror has gone missing, as after a restore from a backup."""
    if not (project.repository and project.trials.filter(plan__isnull=False).exists()):
        return False
    try:
        return not mirror(project).git("for-each-ref", "--count=1")  # A failed fetch leaves none.
    except GitError:
        return True


def lost() -> list[int]:
    return [project.pk for project in Project.objects.all() if is_lost(project)]


def fetch_lost(authorization: Callable[[Project], str], project: Project) -> float:
    try:
        fetch(project, authorization(project))
    except UlpgateError as error:
        log.warning("could not fetch %s: %s", project, error)
    return RETRY_SECONDS
