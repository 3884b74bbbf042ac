"""`ulpgate run`: the gate in a checkout."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from ulpgate.cli import verdicts
from ulpgate.cli.console import MAX_ROWS, AsJson, print_lines, printable, progress
from ulpgate.config import ulpgate_toml
from ulpgate.errors import InputError
from ulpgate.judge.to_locate import to_locate
from ulpgate.messages.results import Outcome
from ulpgate.planning.git import Repository
from ulpgate.wording import quantity
from workers.cli.activity import activity
from workers.job import local
from workers.job.report import Report

FIGURES_A_CASE = 3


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
    locate: Annotated[
        bool, typer.Option(help="Find each new failure's first wrong node, and write its bundle.")
    ] = True,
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
    for path in local.ignored_files(repository, plan):
        progress.print(printable(f"git ignores {path}, so no commit has it"))

    with activity("starting", logged=True) as announce:
        done = local.run(repository, plan, case or (), target or (), announce)
        report = Report(done, plan.head.sha)
        if locate and to_locate(done.verdict):
            # The search may take longer than the suites did, and cannot change the verdict.
            progress.print(printable(f"{done.verdict.reason} --no-locate would stop here."))
            report.locate()
    answer = done.verdict.public(plan.head.sha, plan.base.sha if plan.base else None)
    for finding, leads in zip(answer["findings"], report.leads(), strict=True):
        finding |= leads
    answer["cases"] = list(report.cases())
    if not as_json:
        _print_figures(answer["cases"], answer["findings"])
    raise typer.Exit(verdicts.show(answer, as_json))


def _print_figures(cases: list[dict[str, Any]], findings: list[dict[str, Any]]) -> None:
    """Each case's first figures, after base's. A large suite's would bury the verdict."""
    sizes = Counter(case["case"].partition("/")[0] for case in cases)
    shown = [case for case in cases if sizes[case["case"].partition("/")[0]] <= MAX_ROWS]
    held = {(it["case"], it["target"]): it["kind"] for it in findings if it["blocking"]}
    for case in shown:
        outcome = case["outcome"]
        if outcome == Outcome.PASSED:  # It may have run well, and scored worse than base.
            outcome = held.get((case["case"], case["target"]), outcome)
        measured = [metric for metric in case["metrics"] if metric["head"] is not None]
        figures = "; ".join(map(_figure, measured[:FIGURES_A_CASE]))
        line = f"{outcome:<10}{case['case']} on {case['target']}: {figures}"
        print_lines(line, style="dim")


def _figure(metric: dict[str, Any]) -> str:
    values = (metric[side] for side in ("base", "head") if metric[side] is not None)
    both = dict.fromkeys(quantity(value, metric["unit"]) for value in values)
    return f"{metric['metric'].replace('_', ' ')} {' → '.join(both)}"
