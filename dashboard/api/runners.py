"""The routes that runners call. They are not for other programs, and may change."""

from typing import Any

from django.http import HttpResponse
from ninja import Body, Router

from dashboard.api.auth import JobToken, RunnerToken
from dashboard.jobs import leases, logs, runner_results, runners
from ulpgate.service.protocol import Diagnosis, Heartbeat, Hello, JobEnding, ResultChunk

router = Router(auth=JobToken())
_HIDDEN: dict[str, Any] = {"include_in_schema": False}


@router.post("/runners/hello", auth=RunnerToken(), **_HIDDEN)
def hello(request: Any, hello: Body[Hello]) -> None:
    runners.greet(request.auth, hello)


@router.post("/jobs/{int:job_id}/claim", auth=RunnerToken(), **_HIDDEN)
def claim(request: Any, job_id: int, hello: Body[Hello]) -> HttpResponse:
    runners.greet(request.auth, hello)
    lease = leases.claim(request.auth, hello)
    if lease is None:
        return HttpResponse(status=204)
    return HttpResponse(lease.model_dump_json(), content_type="application/json")


@router.post("/jobs/{int:job_id}/heartbeat", **_HIDDEN)
def heartbeat(request: Any, job_id: int, beat: Body[Heartbeat]) -> None:
    with leases.held(request.auth) as job:
        job.note = beat.activity
        logs.store(job, beat)


@router.post("/jobs/{int:job_id}/results", **_HIDDEN)
def results(request: Any, job_id: int, chunk: Body[ResultChunk]) -> None:
    runner_results.store_chunk(request.auth, chunk)


@router.post("/jobs/{int:job_id}/diagnoses", **_HIDDEN)
def diagnoses(request: Any, job_id: int, diagnosis: Body[Diagnosis]) -> None:
    runner_results.store_diagnosis(request.auth, diagnosis)


@router.post("/jobs/{int:job_id}/end", **_HIDDEN)
def end(request: Any, job_id: int, ending: Body[JobEnding]) -> None:
    leases.end(request.auth, ending)
