"""The queues that a project uses, and the runners that listen to them."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from dashboard.jobs import runners as presence
from dashboard.jobs.models import Job, Presence
from dashboard.projects.models import Project
from dashboard.results.models import Run
from dashboard.web import live
from dashboard.web.guard import page, project_view

RECENT_JOBS = 500


@dataclass(frozen=True)
class Listener:
    presence: Presence
    is_online: bool
    jobs: list[Job]
    software: dict[str, str]
    """As it was in its last run for this project."""


@dataclass(frozen=True)
class Queue:
    name: str
    depth: int
    listeners: list[Listener]

    @property
    def is_served(self) -> bool:
        return any(listener.is_online for listener in self.listeners)


def _state(request: HttpRequest, project: Project) -> object:
    jobs = Job.objects.filter(status__in=Job.UNDER_WAY)
    # A runner is heard every few seconds, which is no news while it stays online.
    online = presence.present().order_by("pk").values_list("pk", "sandbox")
    return [*online, *jobs.order_by("pk").values_list("pk", "status", "note")]


@project_view()
@live.follows(_state)
def runners(request: HttpRequest, project: Project) -> HttpResponse:
    recent = Job.objects.filter(trial__project=project).order_by("-pk")[:RECENT_JOBS]
    names = sorted(set(recent.values_list("queue", flat=True)))
    queues = [_queue(project, name) for name in names]
    return page(request, project, "runners", queues=queues)


def _queue(project: Project, name: str) -> Queue:
    jobs, online = Job.objects.filter(queue=name), set(presence.present())
    running = jobs.filter(status=Job.Status.RUNNING).select_related("trial__pull", "trial__head")
    known = Presence.objects.filter(queue=name, runner__revoked_at=None)
    listeners = []
    for each in known.select_related("runner"):
        runs = Run.objects.filter(suite__project=project, runner=each.runner.name)
        last = runs.select_related("machine").defer("coverage").order_by("pk").last()
        software = last.machine.fingerprint.software if last and last.machine else {}
        own = [job for job in running if job.runner_id == each.runner_id]
        listeners.append(Listener(each, each in online, own, software))
    return Queue(name, jobs.filter(status=Job.Status.QUEUED).count(), listeners)
