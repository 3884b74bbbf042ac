"""Stores the results and diagnoses that a runner sends, only under the job that it holds."""

import base64

from django.db import transaction

from dashboard.jobs import dependents, leases
from dashboard.jobs.models import Job
from dashboard.results import artifacts, ingest
from dashboard.results.models import Artifact, Result, Run
from ulpgate.errors import InputError
from ulpgate.service.protocol import Diagnosis, ResultChunk


def store_chunk(job: Job, chunk: ResultChunk) -> None:
    trial = job.trial
    commit = trial.head if chunk.side == "head" else trial.base
    if commit is None or job.purpose != Job.Purpose.TEST:
        raise InputError(f"this job was not asked for results on {chunk.side}")
    suite, _ = trial.project.suites.get_or_create(name=job.suite)
    is_merged = bool(commit.branch) if chunk.side == "base" else not trial.is_change
    # A suite that the change itself adds is the change's work, on whichever commit it runs.
    is_proposed = trial.is_change and trial.plan and job.suite in trial.plan.added
    defaults = {
        "recipe": job.recipe,
        "machine": ingest.machine(chunk.fingerprint),
        "runner": job.runner.name if job.runner else "",
        "harness": job.harness,
        "trusted": is_merged and not (trial.is_bisect_step or is_proposed),
    }
    ingest.write_ahead(ingest.long_logs(chunk.results))
    with transaction.atomic():
        ingest.lock(suite)
        key = f"{job.run_key}attempt {chunk.attempt}"
        run, _ = Run.objects.get_or_create(
            commit=commit, suite=suite, target=job.target, key=key, defaults=defaults
        )
        ingest.store(run, chunk.results)
        if chunk.coverage or chunk.written:
            run.coverage, run.written = chunk.coverage or run.coverage, chunk.written or run.written
            run.save(update_fields=["coverage", "written"])
        # The project's lock is taken last, so that webhooks do not wait for a large insert.
        with leases.held(job):
            if not trial.is_bisect_step:
                settings = trial.policy.suites.get(job.suite) if trial.policy else None
                dependents.mark_for_job(run, bool(settings and settings.traits.is_paired))


def store_diagnosis(job: Job, diagnosis: Diagnosis) -> None:
    if job.purpose != Job.Purpose.LOCATE or diagnosis.case not in job.only:
        raise InputError(f"this job was not asked to locate {diagnosis.case}")
    results = Result.objects.filter(
        run__commit=job.trial.head_id,
        run__suite__name=job.suite,
        run__target=job.target,
        run__recipe=job.recipe,
        case__name=diagnosis.case,
    )
    contents = {
        Artifact.Kind.LOCATED: diagnosis.located.model_dump_json().encode(),
        Artifact.Kind.BUNDLE: base64.b64decode(diagnosis.bundle),
    }
    with transaction.atomic():
        for run, case in results.values_list("run", "case"):
            for kind, content in contents.items():
                artifacts.attach(run, case, kind, content)
        with leases.held(job):
            pass  # It raises, and so undoes the above, if the job is no longer this runner's.
