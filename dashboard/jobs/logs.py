"""Stores and reads what a job prints while it runs."""

from dashboard.jobs.models import Job, LogChunk
from ulpgate.messages.base import storable
from ulpgate.service.protocol import MAX_LOG_CHUNK, Heartbeat

KEPT_CHUNKS = 300
"""Of each try. A failing case's whole log is kept with its result."""


def store(job: Job, beat: Heartbeat) -> None:
    if not beat.log:
        return
    text = storable(beat.log[-MAX_LOG_CHUNK:])
    chunk = LogChunk(job=job, claim=job.claims, number=beat.log_number, text=text)
    LogChunk.objects.bulk_create([chunk], ignore_conflicts=True)
    job.log.filter(claim=job.claims, number__lte=beat.log_number - KEPT_CHUNKS).delete()


def read(job: Job, after: int = 0) -> tuple[str, int]:
    """The text since a cursor that an earlier call gave, and the next cursor."""
    chunks = dict(job.log.filter(pk__gt=after).order_by("pk").values_list("pk", "text"))
    return "".join(chunks.values()), max(chunks, default=after)
