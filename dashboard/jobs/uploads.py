"""Stores results from a project's own CI."""

from django.db import transaction

from dashboard.jobs import dependents, upload_trials
from dashboard.jobs.models import Merge, Trial, Withdrawal
from dashboard.jobs.upload_origin import Origin
from dashboard.projects import history
from dashboard.projects.models import Project
from dashboard.results import ingest
from dashboard.results.models import Run
from ulpgate.importers import ParsedUpload
from ulpgate.messages.base import digest

EARLIER = "\nearlier"
"""Ends the key of the run that holds an upload's earlier attempts, such as a test's retries."""


def accept(project: Project, origin: Origin, key: str, parsed: ParsedUpload) -> tuple[Trial, bool]:
    """Store an upload atomically. Returns its trial, and False if it was a duplicate."""
    suite, _ = project.suites.get_or_create(name=origin.suite)
    commit, parent, base = (
        history.commit(project, sha) if sha else None
        for sha in (origin.commit, origin.parent, origin.base)
    )
    assert commit
    if commit.branch and not (origin.pr or origin.branch):
        origin = origin.model_copy(update={"branch": commit.branch})
    part, parts = origin.shard
    identity = {"commit": commit, "suite": suite, "target": origin.target, "part": part}
    identity |= {"parts": parts, "trusted": bool(origin.tracked_branch(project))}

    merged_with = base if origin.merged and origin.pr else None
    if merged_with:
        key = digest([key, origin.pr, merged_with.sha])
    long_logs = ingest.long_logs((*parsed.earlier, *parsed.results))
    if long_logs and not Run.objects.filter(**identity, key=key).exists():
        ingest.write_ahead(long_logs)

    with transaction.atomic():
        ingest.lock(suite)
        was_placed, stored = commit.runs.filter(trusted=True).exists(), []
        earlier_keys = []
        if was_placed or not identity["trusted"]:
            earlier_keys = list(Run.objects.filter(**identity).values_list("key", flat=True))
        if is_new := key not in earlier_keys:
            if parsed.earlier:
                stored.append(Run.objects.create(**identity, key=key + EARLIER, whole=True))
                ingest.store(stored[-1], parsed.earlier)
            fields = {"coverage": parsed.coverage, "written": parsed.written}
            stored.append(Run.objects.create(**identity, key=key, whole=True, **fields))
            ingest.store(stored[-1], parsed.results)

        project.lock()
        commit.refresh_from_db(fields=["parent", "branch", "position"])
        place = commit.parent_id, commit.position
        if parent and not commit.parent_id and not project.repository:
            commit.parent = parent
            commit.save(update_fields=["parent"])
        was_dropped = was_placed and not commit.branch  # By a force-push, so this upload is late.
        is_rerun = bool(earlier_keys)
        if origin.pr:
            trial = upload_trials.for_pull(project, origin, commit, base, is_rerun)
        else:
            trial = upload_trials.for_commit(project, origin, commit, base, was_dropped)
        if merged_with:
            Merge.objects.bulk_create(
                Merge(run=run, trial=trial, base=merged_with) for run in stored
            )
        if Withdrawal.objects.filter(**identity).delete()[0]:
            project.trials.active_changes().mark_stale()
        has_moved = place != (commit.parent_id, commit.position)
        if is_new or has_moved:
            run = stored[-1] if is_new else commit.runs.get(**identity, key=key)
            dependents.mark_for_upload(run, has_moved)
    return trial, is_new
