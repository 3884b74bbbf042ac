"""Renames and deletes a project."""

from django.db import IntegrityError, transaction

from dashboard.projects import mirror, registration
from dashboard.projects.models import AuditEntry, Project
from dashboard.results import artifacts
from dashboard.results.models import Artifact, Run
from ulpgate import folders
from ulpgate.errors import InputError

BATCH = 200


def rename(project: Project, slug: str, actor: str) -> None:
    """Its tokens and webhook keep working. Its old addresses do not."""
    registration.check_slug(slug)
    if slug == project.slug:
        raise InputError(f"it is called {slug!r} already")
    try:
        with transaction.atomic():
            project.lock()
            Project.objects.filter(pk=project.pk).update(slug=slug)
            action = f"renamed the project from {project.slug} to {slug}"
            project.audit.create(actor=actor, action=action)
            project.trials.active_changes().mark_stale()  # So that the forge gets the new links.
    except IntegrityError:
        raise InputError(f"there is already a project called {slug!r}") from None
    project.slug = slug


def delete(project: Project, actor: str) -> None:
    """Delete all that it holds. Only an audit entry, which belongs to the site, is left."""
    repository = mirror.mirror(project)
    with transaction.atomic():
        project.lock()
        stored = Artifact.objects.filter(run__suite__project=project)
        while artifacts.remove(stored[:BATCH]):
            pass
        runs = Run.objects.filter(suite__project=project)
        while batch := list(runs.values_list("pk", flat=True)[:BATCH]):
            Run.objects.filter(pk__in=batch).only("pk").delete()
        AuditEntry.objects.create(actor=actor, action=f"deleted the project {project.slug}")
        project.delete()
    folders.remove(repository.path)
