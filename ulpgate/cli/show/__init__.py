"""`ulpgate show`: what a site's pages show, for a terminal or a program."""

import typer

from ulpgate.cli import remote
from ulpgate.cli.show import branches, jobs, results

app = typer.Typer(no_args_is_help=True, help="Read what a site knows of a project.")

for _function in (*results.COMMANDS, *branches.COMMANDS, *jobs.COMMANDS):
    remote.command(app)(_function)
