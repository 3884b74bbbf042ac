"""Gives a project a long past, by copying the rows of commits that have been judged."""

from django.db import transaction

from dashboard.gate.models import StoredVerdict
from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit
from dashboard.results.models import Run
from tests.support.payloads import sha

BATCH = 2000


def _copy(row, **changes):
    fields = {each.attname: getattr(row, each.attname) for each in row._meta.concrete_fields}
    return type(row)(**fields | {row._meta.pk.attname: None} | changes)


@transaction.atomic
def add(trial, count):
    """For a commit's trial, earlier commits. For a pull request's, earlier pushes."""
    head, run = trial.head, trial.head.runs.first()
    for start in range(1, count + 1, BATCH):
        commits = Commit.objects.bulk_create(
            _copy(head, sha=sha((trial.pk, back)), position=-back if head.branch else None)
            for back in range(start, min(start + BATCH, count + 1))
        )
        Run.objects.bulk_create(_copy(run, commit_id=each.pk) for each in commits)
        trials = Trial.objects.bulk_create(
            _copy(trial, head_id=each.pk, base_id=None, active=not trial.is_change)
            for each in commits
        )
        StoredVerdict.objects.bulk_create(_copy(trial.verdict, trial_id=each.pk) for each in trials)
