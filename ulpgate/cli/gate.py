"""`ulpgate gate`: asks for the verdict on this commit, and exits with it."""

import time
from collections.abc import Collection
from typing import Annotated, Any

import typer

from ulpgate.cli import server
from ulpgate.cli.console import AsJson, printable, progress
from ulpgate.cli.verdicts import show
from ulpgate.client import ci
from ulpgate.client.api import Client, NotFoundError, UnreachableError
from ulpgate.errors import InputError

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 10
DEFAULT_TIMEOUT = 1800

Timeout = Annotated[int, typer.Option(min=0, metavar="SECONDS", help="The longest wait.")]


def gate(
    wait: Annotated[bool, typer.Option("--wait", help="Wait for an answer.")] = False,
    suite: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Stop waiting if this suite wants a second run. Repeat for more."
        ),
    ] = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    commit: server.CommitOption = None,
    pr: server.PullOption = None,
    url: server.Url = "",
    token: server.TokenOption = "",
    project: server.ProjectOption = "",
    as_json: AsJson = False,
) -> None:
    """Exit with 0 if this commit passed, 1 if it is blocked, and 3 if there is no answer yet."""
    client = server.connect(url, project, token)
    build = server.find_build(client, commit, pr)
    verdict = await_verdict(client, build, timeout, suite or ()) if wait else _ask(client, build)
    raise typer.Exit(show(verdict, as_json))


def await_verdict(
    client: Client, build: ci.Build, timeout: float, own: Collection[str] = ()
) -> dict[str, Any]:
    deadline = time.monotonic() + timeout
    pause, said = FIRST_PAUSE, None
    while True:
        try:
            verdict = _ask(client, build)
        except UnreachableError as error:
            verdict = _pending(build, str(error))
        # Waiting for a second run that is the caller's to make would never end.
        if verdict["state"] != "pending" or set(own).intersection(verdict.get("rerun", ())):
            return verdict
        if (left := deadline - time.monotonic()) <= 0:
            progress.print(f"Still pending after {timeout:g} s.")
            return verdict
        if (reason := verdict.get("reason") or "no verdict yet") != said:
            progress.print(f"Waiting: {printable(reason)}")
        time.sleep(min(pause, left))
        pause, said = min(pause * 1.5, LONGEST_PAUSE), reason


def _ask(client: Client, build: ci.Build) -> dict[str, Any]:
    subject = f"pulls/{build.pr}" if build.pr else f"commits/{build.commit}"
    try:
        _, verdict = client.request("GET", f"{subject}/verdict")
    except NotFoundError as error:
        _check_project(client)
        return _pending(build, f"nothing is known of {client.project}/{subject}: {error}")
    if not isinstance(verdict.get("state"), str):
        raise InputError("the answer is not a verdict; check --url or ULPGATE_URL")
    if (head := str(verdict.get("head") or "")) != build.commit:
        other = head[:12] or "no commit"
        return _pending(build, f"the server's verdict is on {other}, not on {build.commit[:12]}")
    return verdict


def _check_project(client: Client) -> None:
    """Fail at once on a wrong project or address. Only an unknown commit is worth waiting for."""
    try:
        client.request("GET", "pulls", params={"limit": 1})
    except NotFoundError as error:
        raise InputError(f"{client.project}: {error}; check --project, --token and --url") from None


def _pending(build: ci.Build, reason: str) -> dict[str, Any]:
    return {
        "state": "pending",
        "reason": reason,
        "advice": [],
        "head": build.commit,
        "base": None,
        "url": None,
        "rerun": [],
        "findings": [],
        "suites": [],
        "locating": False,
    }
