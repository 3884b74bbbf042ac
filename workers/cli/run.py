"""`ulpgate run`: the gate in a checkout."""

from pathlib import Path
from typing import Annotated

import typer

from ulpgate.cli import verdicts
from ulpgate.cli.console import AsJson, progress
from ulpgate.config import ulpgate_toml
from ulpgate.errors import InputError
from ulpgate.planning.git import Repository
from workers.cli.activity import activity
from workers.job import local


def run(
    base: Annotated[
        str | None,
        typer.Option(
            metavar="REF", help="The branch to merge into. Default: the remote's, or main."
        ),
    ] = None,
    case: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Run only this case or suite. Repeat for more."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only on this target. Repeat for more."),
    ] = None,
    policy: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(metavar="FILE", help="Stands for ulpgate.toml if base's branch has none."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Judge this checkout, uncommitted changes included, against its merge base."""
    if not (repository := Repository.around(Path.cwd())):
        raise InputError(f"{Path.cwd()} is not in a git checkout")
    plan = local.plan(repository, base, ulpgate_toml.parse(policy.read()) if policy else None)
    if plan.base and plan.base.sha == plan.head.sha:
        progress.print("There is no change: this is base. To judge its last commit: --base HEAD~")
    for change in plan.deferred:
        progress.print(f"Not in force until merged: this change {change}")

    with activity("starting", logged=True) as announce:
        verdict = local.run(repository, plan, case or (), target or (), announce)
    answer = verdict.public(plan.head.sha, plan.base.sha if plan.base else None)
    raise typer.Exit(verdicts.show(answer, as_json))
