"""`ulpgate project`."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from django.db.models import F

from dashboard.cli import ACTOR, open_database
from ulpgate import variables
from ulpgate.cli.console import AsJson, print_json, printable, progress
from ulpgate.encoding import encoding_of
from ulpgate.errors import InputError

app = typer.Typer(no_args_is_help=True, help="Register and administer projects.")

CREDENTIAL = variables.FORGE_CREDENTIAL.name
Slug = Annotated[str, typer.Argument(help="The project.")]


class Scope(StrEnum):
    READ = "read"
    PULLS = "pulls"
    UPLOAD = "upload"
    MAINTAIN = "maintain"


class ChannelKind(StrEnum):
    WEBHOOK = "webhook"
    CHAT = "chat"
    MAIL = "mail"


@app.command()
def add(
    slug: Annotated[str, typer.Argument(help="Its name in addresses, such as `my-runtime`.")],
    repo: Annotated[
        str, typer.Option(metavar="URL", help="Its git URL. Uploads work without one.")
    ] = "",
    public: Annotated[bool, typer.Option("--public", help="Let anyone read it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Register a project, and print its token and webhook secret."""
    open_database()
    from dashboard.projects.registration import add_project

    project, token = add_project(slug, repo, public)
    if as_json:
        print_json({"slug": slug, "token": token, "webhook_secret": project.webhook_secret})
    else:
        print(f"Added {slug}. The token can upload and read, and is shown only now.")
        print(f"token:          {token}\nwebhook secret: {project.webhook_secret}")


@app.command()
def connect(
    slug: Slug,
    forge: Annotated[
        str, typer.Option(help="github, gitlab or gitea. Otherwise its address tells.")
    ] = "",
    url: Annotated[str, typer.Option(help="The forge's address, if not the git URL's.")] = "",
    name: Annotated[
        str, typer.Option(metavar="OWNER/REPO", help="The repository, if not the git URL's.")
    ] = "",
    app_id: Annotated[str, typer.Option(help="Sign in as this GitHub App.")] = "",
    credential_file: Annotated[
        Path | None,
        typer.Option(help=f"The token, or the App's key. Otherwise ${CREDENTIAL}, or a prompt."),
    ] = None,
) -> None:
    """Connect a project to its forge. With no option, test the connection that it has."""
    open_database()
    from dashboard.forges import connections
    from dashboard.projects import registration

    project = registration.named(slug)
    stored = connections.of(project)
    if stored and not (forge or url or name or app_id or credential_file):
        print(connections.check(stored))
        return
    secret = _credential(credential_file, is_key=bool(app_id))
    token, key = ("", secret) if app_id else (secret, "")
    credentials = {"token": token, "app_id": app_id, "private_key": key}
    print(connections.connect(project, forge.lower(), url, name, **credentials))
    made = connections.of(project)
    assert made
    print(f"webhook URL:    {connections.webhook_url(made.kind)}")
    print(f"webhook secret: {project.webhook_secret}")


def _credential(file: Path | None, is_key: bool) -> str:
    """Read it from a file, the environment or a prompt. A flag would show in process lists."""
    if file:
        try:
            return file.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise InputError(f"{file}: {getattr(error, 'strerror', 'it is not text')}") from None
    if given := variables.FORGE_CREDENTIAL.text():
        return given
    if is_key or not sys.stdin.isatty():
        raise InputError(f"give the credential with --credential-file, or in {CREDENTIAL}")
    return str(typer.prompt("Token", hide_input=True, err=True))


@app.command()
def token(
    slug: Slug,
    name: Annotated[str, typer.Argument(help="What will use it.")],
    scope: Annotated[Scope, typer.Option(help="What it may do.")] = Scope.READ,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print it once."""
    open_database()
    from dashboard.projects import registration, tokens
    from dashboard.projects.models import Token

    secret = tokens.issue_for(ACTOR, registration.named(slug), name, Token.Scope(scope))
    print_json({"token": secret}) if as_json else print(secret)


@app.command()
def policy(
    slug: Slug,
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="An empty one removes the policy.")],
) -> None:
    """Keep a ulpgate.toml on the site, for a repository that has none."""
    open_database()
    from dashboard.jobs import reconfiguring
    from dashboard.projects import registration

    project, content = registration.named(slug), file.read()
    try:
        toml = re.sub(r"\r\n?", "\n", content.decode(encoding_of(content))).strip()
    except UnicodeError:
        raise InputError(f"{file.name} is not UTF-8") from None
    reconfiguring.check_policy(toml, bool(project.repository))
    reconfiguring.change(project, {"policy_toml": toml}, ACTOR)
    print(f"Saved the policy of {slug}." if toml else f"{slug} keeps no policy now.")
    if reconfiguring.is_policy_overridden(project):
        progress.print(reconfiguring.OVERRIDDEN, style="yellow")


@app.command()
def notify(
    slug: Slug,
    kind: ChannelKind,
    address: Annotated[str, typer.Argument(help="A URL, or a mail address.")],
    allow_private: Annotated[
        bool, typer.Option("--allow-private", help="Let it be on this machine's own network.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Send the default branch's breaks, regressions and recoveries somewhere."""
    open_database()
    from dashboard.notifications import channels
    from dashboard.notifications.models import Channel
    from dashboard.projects import registration

    added = channels.add(
        registration.named(slug), Channel.Kind(kind), address, ACTOR, allow_private
    )
    if as_json:
        print_json({"secret": added.secret or None})
    else:
        print(f"Added {added}." + (added.secret and f"\nsecret: {added.secret}"))


@app.command()
def rename(slug: Slug, new: Annotated[str, typer.Argument(help="Its new slug.")]) -> None:
    """Rename a project. Its tokens and webhook keep working, and its old addresses do not."""
    open_database()
    from dashboard.controls import projects
    from dashboard.projects import registration

    projects.rename(registration.named(slug), new, ACTOR)
    print(f"Renamed {slug} to {new}.")


@app.command()
def delete(
    slug: Slug, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Delete a project, with all its results, logs, tokens and roles."""
    open_database()
    from dashboard.controls import projects
    from dashboard.projects import registration

    project = registration.named(slug)
    if not (yes or (sys.stdin.isatty() and typer.confirm(f"Delete {slug} for good?", err=True))):
        raise InputError(f"{slug} was not deleted; confirm it with --yes")
    projects.delete(project, ACTOR)
    print(f"Deleted {slug}.")


@app.command()
def audit(slug: Slug, as_json: AsJson = False) -> None:
    """Print a project's audit log, oldest first."""
    open_database()
    from dashboard.projects import registration

    entries = registration.named(slug).audit.order_by("pk")
    rows = entries.values("at", "actor", "action", "diff", pr=F("pull__number"))
    if as_json:
        print_json([{**row, "at": row["at"].isoformat()} for row in rows])
        return
    for row in rows:
        where = f" (#{row['pr']})" if row["pr"] else ""
        print(printable(f"{row['at']:%Y-%m-%d %H:%M} {row['actor']} {row['action']}{where}"))


@app.command("list")
def list_() -> None:
    """List the projects."""
    open_database()
    from dashboard.projects.models import Project

    for project in Project.objects.order_by("slug"):
        print(project.slug, "public" if project.public else "private", project.repository, sep="\t")
