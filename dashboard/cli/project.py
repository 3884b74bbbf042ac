"""`ulpgate project`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from dashboard.cli import open_database
from ulpgate import variables
from ulpgate.cli.console import AsJson, print_json
from ulpgate.errors import InputError

app = typer.Typer(no_args_is_help=True, help="Register, connect and list projects.")

CREDENTIAL = variables.FORGE_CREDENTIAL.name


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
    slug: Annotated[str, typer.Argument(help="The project.")],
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


@app.command("list")
def list_() -> None:
    """List the projects."""
    open_database()
    from dashboard.projects.models import Project

    for project in Project.objects.order_by("slug"):
        print(project.slug, "public" if project.public else "private", project.repository, sep="\t")
