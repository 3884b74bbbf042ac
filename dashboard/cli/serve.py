"""`ulpgate serve`."""

import signal
import threading
from enum import StrEnum
from typing import Annotated

import typer

from dashboard.cli import open_database, site
from dashboard.cli.stack import Stack, local_url, require_free_port
from ulpgate import variables
from ulpgate.cli.console import progress
from ulpgate.service import startup


class Part(StrEnum):
    SITE = "site"
    TASKS = "tasks"
    SWEEP = "sweep"


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    worker: Annotated[
        bool, typer.Option("--worker", help="Add a runner for the queue `cpu` on this machine.")
    ] = False,
    only: Annotated[
        list[Part] | None, typer.Option(help="Run just this part, as one container would.")
    ] = None,
    sandbox: Annotated[
        bool, typer.Option("--sandbox", help="Have that runner confine code under test.")
    ] = False,
) -> None:
    """Migrate, then run the site, its own Celery worker and the sweep."""
    if sandbox and (only or not worker):
        raise typer.BadParameter("it needs --worker, and no --only", param_hint="--sandbox")
    if not variables.URL.text():
        variables.URL.set(local_url(host, port))  # Every child inherits it.
    if only:
        _run_parts(set(only), host, port)
        return

    require_free_port(host, port)
    open_database()
    with Stack(host, port, with_runner=worker, sandbox=sandbox) as stack:
        progress.print(f"ulpgate is at {variables.URL.text()}")
        while True:
            stack.supervise(1)


def _run_parts(parts: set[Part], host: str, port: int) -> None:
    is_on_its_own = not variables.SUPERVISED.text()
    startup.begin()
    open_database(migrate=is_on_its_own and Part.SITE in parts)
    if Part.SITE in parts:
        if len(parts) > 1:
            raise typer.BadParameter("the site needs a process to itself", param_hint="--only")
        site.run(host, port)
        return

    from dashboard import tasks

    stopping = threading.Event()
    if Part.TASKS not in parts:
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        tasks.sweep(stopping)
        return
    if Part.SWEEP in parts:
        threading.Thread(target=tasks.sweep, args=[stopping], daemon=True).start()
    tasks.work()
