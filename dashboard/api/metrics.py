"""Prometheus metrics. They are read from the database, so any process of the site has them all."""

import hmac
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.conf import settings
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from dashboard.forges.models import Connection, Post
from dashboard.forges.outbox import posts
from dashboard.gate import scheduling
from dashboard.gate.models import StoredVerdict
from dashboard.jobs import planner, runners
from dashboard.jobs.models import Job, Trial
from ulpgate.messages.verdict import State

WINDOW = timedelta(hours=1)
QUANTILES = (0.5, 0.95, 1.0)

Samples = Iterable[tuple[dict[str, str], float]]


def metrics(request: HttpRequest) -> HttpResponse:
    given = request.headers.get("Authorization", "").removeprefix("Bearer ").encode()
    if not (given and hmac.compare_digest(given, settings.METRICS_TOKEN.encode())):
        detail = "send the site's ULPGATE_METRICS_TOKEN, as `Authorization: Bearer TOKEN`"
        return JsonResponse({"detail": detail}, status=401)
    return HttpResponse("".join(_lines()), "text/plain; version=0.0.4; charset=utf-8")


def _lines() -> Iterator[str]:
    for name, (meaning, samples) in GAUGES.items():
        yield f"# HELP ulpgate_{name} {meaning}\n# TYPE ulpgate_{name} gauge\n"
        for labels, value in samples():
            pairs = ",".join(f'{key}="{_escaped(text)}"' for key, text in labels.items())
            yield f"ulpgate_{name}{pairs and f'{{{pairs}}}'} {round(value, 3)}\n"


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def _jobs() -> Samples:
    unfinished = Job.objects.filter(status__in=Job.UNFINISHED)
    for queue, status, count in unfinished.values_list("queue", "status").annotate(Count("pk")):
        yield {"queue": queue, "status": status}, count


def _runners() -> Samples:
    for queue, count in runners.present().values_list("queue").annotate(Count("pk")):
        yield {"queue": queue}, count


def _queue_lag() -> Samples:
    queued = Job.objects.filter(status=Job.Status.QUEUED)
    for queue, oldest in queued.values_list("queue").annotate(Min("queued_at")):
        yield {"queue": queue}, _age(oldest)


def _queue_wait() -> Samples:
    started = Job.objects.filter(started_at__gt=timezone.now() - WINDOW)
    return _quantiles(started.values_list("queued_at", "started_at"))


def _time_to_verdict() -> Samples:
    lately = StoredVerdict.objects.filter(judged_at__gt=timezone.now() - WINDOW)
    decided = lately.filter(trial__active=True, trial__pull__isnull=False)
    spans = decided.exclude(state=State.PENDING).values_list("trial__started_at", "judged_at")
    return _quantiles(spans)


def _stale_verdicts() -> Samples:
    yield {}, scheduling.stale_trials().count()


def _outbox() -> Samples:
    yield {}, Post.objects.exclude(due_at=None).count()


def _outbox_lag() -> Samples:
    yield {}, _age(posts.oldest_unsent())


def _project_lag() -> Samples:
    waiting = {
        "plan": (planner.due(), "plan_due"),
        "judge": (Trial.objects.filter(stale_since__isnull=False), "stale_since"),
        "post": (Post.objects.filter(due_at__isnull=False), "stale_since"),
    }
    for step, (rows, since) in waiting.items():
        for slug, oldest in rows.values_list("project__slug").annotate(Min(since)):
            yield {"project": slug, "step": step}, max(0, _age(oldest))


def _failing_remotes() -> Samples:
    unplanned = Trial.objects.filter(plan_due__isnull=False, plan_tries__lt=planner.MAX_TRIES)
    unsent = Post.objects.filter(due_at__isnull=False, tries__gt=0)
    failing: dict[str, list[QuerySet[Any]]] = {
        "git": [unplanned.exclude(plan_error="")],
        "forge": [Connection.objects.exclude(error=""), unsent],
    }
    for remote, found in failing.items():
        slugs = {slug for rows in found for slug in rows.values_list("project__slug", flat=True)}
        yield from (({"project": slug, "remote": remote}, 1) for slug in sorted(slugs))


def _age(moment: datetime | None) -> float:
    return (timezone.now() - moment).total_seconds() if moment else 0


def _quantiles(spans: Iterable[tuple[datetime | None, datetime | None]]) -> Samples:
    seconds = [(end - start).total_seconds() for start, end in spans if start and end]
    # A job that is back in its queue was started before it was last queued.
    if seconds := [each for each in seconds if each >= 0]:
        yield from (({"quantile": f"{q:g}"}, float(np.quantile(seconds, q))) for q in QUANTILES)


GAUGES: dict[str, tuple[str, Callable[[], Samples]]] = {
    "jobs": ("Jobs that have not finished.", _jobs),
    "runners": ("Runners heard from in the last minute.", _runners),
    "queue_lag_seconds": ("How long the oldest queued job has waited.", _queue_lag),
    "queue_wait_seconds": ("From queued to started, in the last hour.", _queue_wait),
    "time_to_verdict_seconds": ("From a push to its verdict, in the last hour.", _time_to_verdict),
    "verdicts_behind": ("Verdicts that wait to be judged.", _stale_verdicts),
    "outbox": ("Checks and comments that wait to be posted.", _outbox),
    "outbox_lag_seconds": ("How long the oldest of those has waited.", _outbox_lag),
    "project_lag_seconds": ("How long a project's oldest work of a step has waited.", _project_lag),
    "remote_failing": ("1 while a project's git remote or forge fails.", _failing_remotes),
}
