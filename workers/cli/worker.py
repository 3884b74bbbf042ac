"""`ulpgate worker`: a runner."""

import contextlib
from typing import Annotated

import typer

from ulpgate.errors import InputError
from ulpgate.service import startup
from workers.host import cache, scratch
from workers.host.gpus import gpus
from workers.host.sandbox import self_test
from workers.host.sandbox.rules import Sandbox
from workers.runner.app import serve
from workers.runner.claiming import Claimer
from workers.runner.site import Site, SiteRefusedError, SiteUnreachableError


def worker(
    queue: Annotated[
        list[str], typer.Option(metavar="NAME", help="A queue to take jobs from. Repeat for more.")
    ],
    device: Annotated[
        list[int] | None,
        typer.Option(
            min=0, metavar="N", help="A GPU's index. Repeat to run one job on each GPU at a time."
        ),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", envvar="ULPGATE_URL", metavar="URL", help="The site's address."),
    ] = None,
    sandbox: Annotated[
        bool, typer.Option("--sandbox", help="Confine code under test, or refuse to start.")
    ] = False,
) -> None:
    """Run jobs on this machine.

    On another machine than the site's, set REDIS_URL, ULPGATE_URL and ULPGATE_RUNNER_TOKEN.
    """
    devices = sorted(set(device or ()))
    if devices and devices[-1] >= len(gpus()):
        raise InputError(f"--device {devices[-1]}: this machine has {len(gpus())} GPUs")
    cache.cap()  # A bad setting is refused now, and not in every job.
    scratch.use_own_folder()
    if sandbox:
        self_test.enable(Sandbox.from_variables())
    startup.begin()
    runner = Claimer(Site.find(url), queue, devices)
    try:
        with contextlib.suppress(SiteUnreachableError):  # It may yet come up.
            runner.site.send("runners/hello", runner.hello(), timeout=10)
    except SiteRefusedError as error:
        raise InputError(str(error)) from None
    serve(runner)
