"""Where a project's breaks, regressions and recoveries are sent, and what has been."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from dashboard.notifications import channels
from dashboard.notifications.models import Channel, Notification
from dashboard.projects.models import Project, Role
from dashboard.web.guard import paginate, project_view
from dashboard.web.settings.parts import button, cleaned, record, section
from ulpgate.errors import InputError


class NewChannel(forms.Form):
    kind = forms.TypedChoiceField(choices=Channel.Kind.choices, coerce=Channel.Kind)
    address = forms.CharField(max_length=2000)
    may_be_private = forms.BooleanField(required=False)


@project_view(Role.ADMIN)
def show(request: HttpRequest, project: Project) -> HttpResponse:
    sent = Notification.objects.filter(channel__project=project).select_related("channel")
    return section(
        request,
        project,
        "notifications",
        channels=project.channels.order_by("pk"),
        kinds=Channel.Kind.choices,
        paged=paginate(request, sent.order_by("-pk"), 20),
    )


@button("notifications")
def add(request: HttpRequest, project: Project) -> str:
    asked = cleaned(NewChannel(request.POST))
    if asked["may_be_private"] and not request.user.is_superuser:
        raise InputError("only a site admin may allow a private address")
    channel = channels.add(project, actor=request.user.get_username(), **asked)
    return f"Added {channel}. It is told what happens from now on."


@button("notifications")
def test(request: HttpRequest, project: Project, channel_id: int) -> str:
    channels.send_test(get_object_or_404(project.channels, pk=channel_id))
    return "A test is on its way. The list below shows how it goes."


@button("notifications")
def remove(request: HttpRequest, project: Project, channel_id: int) -> str:
    channel = get_object_or_404(project.channels, pk=channel_id)
    channels.remove(channel, request.user.get_username())
    return f"Removed {channel}."


@button("notifications")
def send_again(request: HttpRequest, project: Project, notification_id: int) -> str:
    notification = get_object_or_404(Notification, channel__project=project, pk=notification_id)
    channels.send_again(notification)
    record(request, project, f"had “{notification.event.title}” sent again")
    return "It will be sent again."
