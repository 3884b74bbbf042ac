"""Lists the webhook deliveries and the outbox, with their errors and a button to retry."""

from typing import Any

from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from dashboard.forges.inbox import deliveries
from dashboard.forges.models import ForgeTask
from dashboard.forges.outbox import posts
from dashboard.projects.models import Project, Role
from dashboard.web.guard import asked, paginate, project_view
from dashboard.web.settings.parts import button, record, section

SHOWS = {"": "All", "errors": "With an error", **dict(ForgeTask.Status.choices)}


@project_view(Role.ADMIN)
def show_deliveries(request: HttpRequest, project: Project) -> HttpResponse:
    rows = project.deliveries.annotate(at=F("received_at"))
    return _listing(request, project, "deliveries", "replay_delivery", rows)


@project_view(Role.ADMIN)
def show_outbox(request: HttpRequest, project: Project) -> HttpResponse:
    rows = project.posts.annotate(at=F("stale_since"))
    return _listing(request, project, "outbox", "replay_post", rows)


@button("deliveries")
def replay_delivery(request: HttpRequest, project: Project, delivery_id: int) -> str:
    delivery = get_object_or_404(project.deliveries, pk=delivery_id)
    deliveries.replay(delivery)
    record(request, project, f"replayed the delivery “{delivery.description}”")
    return f"Replayed “{delivery.description}”."


@button("outbox")
def replay_post(request: HttpRequest, project: Project, post_id: int) -> str:
    post = get_object_or_404(project.posts, pk=post_id)
    posts.replay(post)
    record(request, project, f"had the {post.description} sent again")
    return f"The {post.description} will be sent again."


def _listing(
    request: HttpRequest, project: Project, name: str, replay: str, rows: QuerySet[Any]
) -> HttpResponse:
    show = asked(request, "show")
    if show == "errors":
        rows = rows.exclude(error="")
    elif show in ForgeTask.Status.values:
        rows = rows.filter(status=show)
    shown = paginate(request, rows.order_by("-at", "-pk"))
    return section(request, project, name, paged=shown, shows=SHOWS, show=show, replay=replay)
