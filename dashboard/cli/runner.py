"""`ulpgate runner`."""

from typing import Annotated

import typer

from dashboard.cli import open_database
from ulpgate.cli.console import AsJson, print_json

app = typer.Typer(no_args_is_help=True, help="Register and revoke runners.")

RunnerName = Annotated[str, typer.Argument(help="The runner's name, as the pages show it.")]


@app.command()
def add(name: RunnerName, as_json: AsJson = False) -> None:
    """Print a token for a runner's ULPGATE_RUNNER_TOKEN. It replaces any that the runner had."""
    open_database()
    from dashboard.jobs import runners

    token = runners.register(name)
    print_json({"token": token}) if as_json else print(token)


@app.command()
def revoke(name: RunnerName) -> None:
    """End a runner's token. Its jobs go to other runners."""
    open_database()
    from dashboard.jobs import runners

    runners.revoke(name)
