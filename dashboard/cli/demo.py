"""`ulpgate demo`."""

import time
from typing import Annotated

import typer

from dashboard.cli import open_database
from dashboard.cli.stack import Stack, is_free, require_free_port
from dashboard.demo import sample
from ulpgate import paths, variables
from ulpgate.cli.console import AsJson, print_json, progress

HOST = "127.0.0.1"
PORTS = range(8000, 8100)


def demo(
    small: Annotated[
        bool, typer.Option("--small", help="Tiny seeded models, and no downloads.")
    ] = False,
    exit_when_done: Annotated[
        bool, typer.Option("--exit", help="Stop once everything is measured.")
    ] = False,
    no_trends: Annotated[
        bool, typer.Option("--no-trends", help="Do not go on to measure every commit of main.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The default is the first free from 8000.")
    ] = None,
    as_json: AsJson = False,
    sandbox: Annotated[
        bool, typer.Option("--sandbox", help="Have its runner confine code under test.")
    ] = False,
) -> None:
    """Take a sample repository's pull requests through the whole system, measuring as it goes."""
    began = time.monotonic()

    def clock() -> str:
        return f"{time.monotonic() - began:.0f} s"

    port = port or next((each for each in PORTS if is_free(HOST, each)), PORTS[0])
    require_free_port(HOST, port)
    # Unless a home is named, the demo's public project stays out of the real one.
    variables.HOME.set_default(str(paths.home() / "demo"))
    variables.URL.set(f"http://{HOST}:{port}")
    open_database()
    from dashboard.demo import trends, watch, webhooks
    from dashboard.projects.models import Project
    from dashboard.projects.registration import add_project

    slug = "demo-small" if small else "demo"
    folder = paths.home() / f"{slug}-repository"
    made = sample.make(folder, small)
    project = Project.objects.filter(slug=slug).first() or add_project(slug, str(folder), True)[0]

    with (
        (paths.home() / "demo.log").open("ab") as log,
        Stack(HOST, port, True, log, sandbox=sandbox) as stack,
    ):
        webhooks.announce(stack.url, project, made)
        progress.print(f"The demo is at {stack.url}/{slug}/", style="bold")
        models = "tiny, with seeded weights" if small else "real, and downloaded once (0.8 GB)"
        progress.print(f"Its models are {models}. Its repository is {folder}")
        watch.until_judged(project, lambda: stack.supervise(1), clock)
        progress.print(f"All is judged, main too, after {clock()}.")
        if not no_trends:
            progress.print(trends.backfill(project, made))
            watch.until_measured(project, lambda: stack.supervise(1))
            progress.print(f"The trends are filled in, after {clock()}.")
        if as_json:
            print_json(watch.report(project))
        if not exit_when_done:
            progress.print(f"The site stays at {stack.url}/{slug}/ until Ctrl-C.")
            while True:
                stack.supervise(1)
