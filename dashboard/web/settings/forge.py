"""The settings of a project's webhook, and of its connection to the forge's API."""

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_POST

from dashboard.forges import connections
from dashboard.forges.clients.forge import CHECK_NAME
from dashboard.forges.clients.registry import FORGES
from dashboard.forges.models import Connection, Post
from dashboard.projects import access, tokens
from dashboard.projects.models import Project, Role
from dashboard.web.guard import project_view
from dashboard.web.settings.parts import button, cleaned, record, section
from ulpgate.errors import InputError, UlpgateError


class ConnectionForm(forms.Form):
    url = forms.CharField(
        required=False,
        label="The forge's address",
        help_text="Such as https://github.com. Left empty, it is taken from the git URL.",
    )
    kind = forms.ChoiceField(
        required=False,
        label="Forge",
        choices=[("", "Find out from the address"), *((k, f.title) for k, f in FORGES.items())],
    )
    repository = forms.CharField(
        required=False,
        label="The repository's name there",
        help_text="Such as team/runtime. Left empty, it is taken from the git URL.",
    )
    token = forms.CharField(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="It is stored encrypted.",
    )
    app_id = forms.CharField(required=False, label="App id")
    private_key = forms.CharField(required=False)


@project_view(Role.ADMIN)
def show(request: HttpRequest, project: Project) -> HttpResponse:
    shown = Connection.objects.filter(project=project).values("kind", "url", "repository", "app_id")
    initial = dict(shown.first() or {"kind": connections.guess(project)["kind"]})
    return _page(request, project, ConnectionForm(initial=initial))


@project_view(Role.ADMIN)
@require_POST
def connect(request: HttpRequest, project: Project) -> HttpResponse:
    form = ConnectionForm(request.POST)
    try:
        _refuse_if_stale(request, project)
        messages.success(request, connections.connect(project, **cleaned(form)))
    except UlpgateError as error:
        messages.error(request, f"Not connected: {error}.")
        return _page(request, project, form)
    made = _connection(project)
    record(request, project, f"connected the project to {made.url}/{made.repository}")
    return redirect("forge", project.slug)


@button("forge")
def test(request: HttpRequest, project: Project) -> str:
    return connections.check(_connection(project))


@button("forge")
@transaction.atomic
def disconnect(request: HttpRequest, project: Project) -> str:
    _refuse_if_stale(request, project)
    record(request, project, f"disconnected the project from {_connection(project).url}")
    connections.disconnect(project)
    return "Disconnected. Nothing more will be posted to the forge."


@button("forge")
@transaction.atomic
def rotate(request: HttpRequest, project: Project) -> str:
    _refuse_if_stale(request, project)
    sharing, secret = _sharing_a_webhook(project), tokens.new_webhook_secret()
    if not all(access.has_role(request.user, each, Role.ADMIN) for each in sharing):
        raise InputError("other projects share this App's secret; ask a site admin")
    for each in sharing:
        each.webhook_secret = secret
        each.save(update_fields=["webhook_secret"])
        record(request, each, "replaced the webhook secret")
    return "The old secret is refused from now on. Give the forge the new one."


def _page(request: HttpRequest, project: Project, form: ConnectionForm) -> HttpResponse:
    connection = connections.of(project)
    guessed = connections.guess(project)
    for name in ("url", "repository"):
        form.fields[name].widget.attrs["placeholder"] = guessed[name]
    known = connection.kind if connection else guessed["kind"]
    forges = {kind: forge for kind, forge in FORGES.items() if known in ("", kind)}
    chosen = FORGES.get(form["kind"].value())
    return section(
        request,
        project,
        "forge",
        form=form,
        connection=connection,
        shown=_stamp(project),
        webhooks=[
            (forge.title, connections.webhook_url(kind), forge.webhook_events)
            for kind, forge in forges.items()
        ],
        needs=[
            (f"{forge.title} {credential}", rights)
            for forge in ([chosen] if chosen else FORGES.values())
            for credential, rights in forge.needs.items()
        ],
        refused=project.posts.filter(status=Post.Status.FAILED).order_by("stale_since").last(),
        last_delivery=project.deliveries.defer("event").order_by("pk").last(),
        check_name=CHECK_NAME,
    )


def _stamp(project: Project) -> str:
    """Changes with whatever this page's forms can edit, and gives no secret away."""
    edited = ("url", "repository", "token", "app_id", "private_key")
    connection = Connection.objects.filter(project=project).values_list(*edited).first()
    return salted_hmac(__name__, repr((connection, project.webhook_secret))).hexdigest()


def _refuse_if_stale(request: HttpRequest, project: Project) -> None:
    if request.POST.get("shown") not in (None, _stamp(project)):
        raise InputError("these settings have changed since the page was loaded; look again first")


def _connection(project: Project) -> Connection:
    if connection := connections.of(project):
        return connection
    raise InputError("the project is not connected to a forge")


def _sharing_a_webhook(project: Project) -> list[Project]:
    """A GitHub App has one webhook, and so one secret, for all its repositories."""
    own = connections.of(project)
    if not (own and own.app_id):
        return [project]
    return list(Project.objects.filter(connection__url=own.url, connection__app_id=own.app_id))
