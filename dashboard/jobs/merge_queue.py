"""Trusts a merge queue commit's uploads once that commit has landed on the branch."""

from dashboard.jobs import dependents
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit
from dashboard.results import ingest


def adopt(commit: Commit, branch: str) -> None:
    """Many teams do not run their CI again on the push. The caller holds the project's lock."""
    entry = commit.trials.filter(kind=Trial.Kind.QUEUE, branch=branch).first()
    # A pull request's head is never trusted: any pull request token can upload for it.
    if entry is None or commit.trials.filter(kind=Trial.Kind.PULL).exists():
        return
    if not commit.project.repository:
        commit.parent = commit.parent or entry.queue_base
        commit.save(update_fields=["parent"])
        history.place(commit.project, commit, branch)
    known = commit.runs.filter(trusted=True).values("key")
    for run in commit.runs.uploads().filter(trusted=False).exclude(key__in=known):
        ingest.trust(run)
    dependents.mark_all(commit)
    dependents.mark_for_placed(commit)
