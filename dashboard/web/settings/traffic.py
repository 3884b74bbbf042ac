"""What has come from the forge and what is to go there, with errors and a way to try again."""

from typing import Any

from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from dashboard.forges.inbox import deliveries
from dashboard.forges.models import ForgeTask
from dashboard.forges.outbox import posts
from dashboard.projects.models import Project, Role
from dashboard.web.guard import asked, project_view
from dashboard.web.settings.parts import button, paged, record, section

SHOWS = {"": "All", "errors": "With an error", **dict(ForgeTask.Status.choices)}


@project_view(Role.ADMIN)
def show_deliveries(request: HttpRequest, project: Project) -> HttpResponseBase:
    rows = project.deliveries.annotate(at=F("received_at"))
    return _listing(request, project, "deliveries", rows)


@project_view(Role.ADMIN)
def show_outbox(request: HttpRequest, project: Project) -> HttpResponseBase:
    return _listing(request, project, "outbox", project.posts.annotate(at=F("stale_since")))


@button("settings/deliveries")
def replay_delivery(request: HttpRequest, project: Project, delivery_id: int) -> str:
    delivery = get_object_or_404(project.deliveries, pk=delivery_id)
    deliveries.replay(delivery)
    record(request, project, f"replayed the delivery “{delivery.description}”")
    return f"Replayed “{delivery.description}”."


@button("settings/outbox")
def replay_post(request: HttpRequest, project: Project, post_id: int) -> str:
    post = get_object_or_404(project.posts, pk=post_id)
    posts.replay(post)
    record(request, project, f"had the {post.description} sent again")
    return f"The {post.description} will be sent again."


def _listing(
    request: HttpRequest, project: Project, name: str, rows: QuerySet[Any]
) -> HttpResponseBase:
    show = asked(request, "show")
    if show == "errors":
        rows = rows.exclude(error="")
    elif show in ForgeTask.Status.values:
        rows = rows.filter(status=show)
    shown = paged(request, rows.order_by("-at", "-pk"))
    return section(request, project, name, paged=shown, shows=SHOWS, show=show)
