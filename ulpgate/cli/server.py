"""The flags that say which server, project and change a command is about."""

from typing import Annotated, Any

import typer

from ulpgate import variables
from ulpgate.cli.console import progress
from ulpgate.client import ci
from ulpgate.client.api import Client, NotFoundError


def _setting(name: str, help: str) -> Any:
    return typer.Option(f"--{name.lower()}", envvar=f"ULPGATE_{name}", metavar=name, help=help)


def _found(metavar: str, help: str, **more: Any) -> Any:
    panel = "Found from CI when left out"
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel, **more)


Url = Annotated[str, _setting("URL", "The server's address.")]
TokenOption = Annotated[str, _setting("TOKEN", "The project's token.")]
ProjectOption = Annotated[str, _setting("PROJECT", "The project's slug.")]
CommitOption = Annotated[str | None, _found("SHA", "The commit tested.")]
PullOption = Annotated[int | None, _found("N", "Its pull request.", min=1)]
Base = Annotated[str | None, _found("SHA", "The base commit.")]
Parent = Annotated[str | None, _found("SHA", "Its first parent.")]
BranchOption = Annotated[str | None, _found("NAME", "The branch it is on.")]


def connect(url: str, project: str, token: str) -> Client:
    return Client(url.strip(), project.strip(), token.strip(), on_retry=progress.print)


def find_build(client: Client, commit: str | None, pr: int | None) -> ci.Build:
    """What this job is testing. On a merge train that the server follows, the train's commit."""
    build = ci.find(variables.inherited(), commit, pr)
    if not build.train or commit or pr:
        return build
    try:
        client.request("GET", f"commits/{build.train}/verdict")
    except NotFoundError:
        return build
    return ci.Build(build.train, base=build.base, job=build.job)
