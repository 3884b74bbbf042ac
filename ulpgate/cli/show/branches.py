"""The subcommands of `ulpgate show` that are about a tracked branch."""

from operator import itemgetter
from typing import Annotated
from urllib.parse import quote

import typer

from ulpgate import wording
from ulpgate.cli.console import MAX_ROWS, Exit
from ulpgate.cli.remote import CaseArgument, Columns, Json, LimitOption, Site, print_rows
from ulpgate.cli.show.results import TargetOption

Branch = Annotated[str, typer.Option(metavar="NAME", help="Another than the default branch.")]

_EXITS = {"healthy": Exit.PASSED, "failing": Exit.FAILED}


def branch(
    site: Site, name: Annotated[str, typer.Argument(help="Another than the default one.")] = ""
) -> None:
    """Show a branch's health. Exits with 0 if healthy, 1 if failing, and 3 if that is unknown."""
    if name:
        health = site.get(f"branches/{quote(name, safe='')}")
    else:
        (health,) = site.get("branches", limit=1)["items"]
    problems = health["faults"][:MAX_ROWS] + health["regressions"]
    site.print_lines(
        health,
        *(f"{each['case']}: {each['summary']}{_came(each['blame'])}" for each in problems),
        f"{health['state'].upper()}: {health['reason']}",
        health["url"],
    )
    raise typer.Exit(_EXITS.get(health["state"], Exit.UNDECIDED))


def commits(site: Site, branch: Branch = "", limit: LimitOption = 100) -> None:
    """List a branch's commits, each with its verdict beside the one before."""
    columns: Columns = {
        "commit": lambda row: row["sha"][:7],
        "state": lambda row: row["state"] or "not run",
        "subject": itemgetter("subject"),
        "at fault for": lambda row: row["at_fault"] and wording.listing(row["at_fault"]),
    }
    site.print_list(site.pages("commits", limit, branch=branch), columns)


def series(
    site: Site,
    id: CaseArgument,
    branch: Branch = "",
    target: TargetOption = "",
    commits: Annotated[int, typer.Option(min=1, metavar="N", help="How far back.")] = 300,
) -> None:
    """Show a case's figures at each measured commit, oldest first."""
    trend = site.get("series", case=id, branch=branch, target=target, commits=commits)
    rows = [
        each | {"target": line["target"]} for line in trend["series"] for each in line["points"]
    ]
    site.print_lines(trend, None if rows else f"It has no results on {trend['branch']}.")
    if site.as_json:
        return

    def figures(row: Json) -> str:
        values = row["values"]
        given = (each for each in trend["metrics"] if each["name"] in values)
        return "; ".join(
            f"{m['name']} {wording.quantity(values[m['name']], m['unit'])}" for m in given
        )

    columns: Columns = {
        "commit": lambda row: row["commit"]["sha"][:7],
        "target": itemgetter("target"),
        "result": itemgetter("outcome"),
        "figures": figures,
    }
    print_rows(rows, columns)


def changes(
    site: Site,
    branch: Branch = "",
    everything: Annotated[
        bool, typer.Option("--all", help="Also gains, and what is mended or acknowledged.")
    ] = False,
    limit: LimitOption = 100,
) -> None:
    """List a branch's open regressions and failures, with the commits at fault."""
    columns: Columns = {
        "case": itemgetter("case"),
        "status": itemgetter("status"),
        "what": itemgetter("summary"),
        "came": lambda row: row["blame"]["summary"],
    }
    show = "all" if everything else "open"
    site.print_list(site.pages("changes", limit, branch=branch, show=show), columns)


def flaky(site: Site, limit: LimitOption = 100) -> None:
    """List the flaky cases."""
    columns = {key: itemgetter(key) for key in ("case", "target", "attempts", "failures", "flips")}
    site.print_list(site.pages("flaky", limit), columns)


def _came(blame: Json | None) -> str:
    if blame is None:
        return ""
    subject = blame["culprit"] and blame["culprit"]["subject"]
    return f"; it came {blame['summary']}" + (f" “{subject}”" if subject else "")


COMMANDS = (branch, commits, series, changes, flaky)
