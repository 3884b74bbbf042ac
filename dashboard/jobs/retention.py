"""Deletes old artifacts and pull request results in batches. A tracked branch's results stay."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.jobs.models import LogChunk, Trial
from dashboard.projects.models import Commit
from dashboard.results import artifacts
from dashboard.results.models import Artifact, Run

BATCH = 200


def tidy() -> None:
    days = settings.KEEP_DAYS
    _remove(Artifact.objects.filter(run__commit__in=_abandoned(days["pull_artifacts"])))

    started = timezone.now() - timedelta(days=days["pull_artifacts"])
    LogChunk.objects.filter(job__started_at__lt=started).delete()

    expired = _abandoned(days["pull_results"])
    for commit in expired:
        _remove(Artifact.objects.filter(run__commit=commit))
        # A commit's runs go together, or a passing attempt could outlive the failing one.
        with transaction.atomic():
            commit.project.lock()
            if expired.filter(pk=commit.pk).exclude(runs__artifacts__isnull=False).exists():
                commit.runs.only("pk").delete()

    old = timezone.now() - timedelta(days=days["branch_artifacts"])
    _remove(Artifact.objects.filter(run__created_at__lt=old).exclude(run__commit__in=_in_use()))


def _remove(expired: QuerySet[Artifact]) -> None:
    while artifacts.remove(expired[:BATCH]):
        pass


def _in_use() -> QuerySet[Commit]:
    """The heads and bases of open pull requests and of merge queues."""
    waiting = Trial.objects.filter(active=True, kind__in=[Trial.Kind.PULL, Trial.Kind.QUEUE])
    bases = waiting.exclude(base=None).values("base")
    return Commit.objects.filter(Q(pk__in=waiting.values("head")) | Q(pk__in=bases))


def _abandoned(days: float) -> QuerySet[Commit]:
    """Commits on no tracked branch that are not in use, and have had no activity for `days`.

    They are found by their runs, so those that have been emptied cost nothing.
    """
    since = timezone.now() - timedelta(days=days)
    lately_closed = Q(pull__head=OuterRef("pk"), pull__updated_at__gte=since)
    wanted = Trial.objects.filter(Q(kind__in=Trial.TRACKED) | lately_closed, head=OuterRef("pk"))
    fresh = Run.objects.filter(commit=OuterRef("pk"), created_at__gte=since)
    old = Run.objects.filter(trusted=False, created_at__lt=since).values("commit")
    untracked = Commit.objects.filter(~Exists(wanted), ~Exists(fresh), branch="", pk__in=old)
    return untracked.exclude(pk__in=_in_use())
