"""The subcommands of `ulpgate show` that are about one pull request or commit."""

import sys
from enum import StrEnum
from operator import itemgetter
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from ulpgate import wording
from ulpgate.cli import verdicts
from ulpgate.cli.console import printable_lines
from ulpgate.cli.remote import CaseArgument, Columns, Json, LimitOption, PullNumber, RefOption, Site
from ulpgate.errors import InputError

TargetOption = Annotated[str, typer.Option(metavar="NAME", help="Only on this target.")]
RefArgument = Annotated[str, typer.Argument(help="A SHA, its start, or a branch.")]


class PullStatus(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"
    ALL = "all"


def difference(delta: Json) -> str:
    """Such as "latency 10.0 ms → 13.0 ms (+30.0%)"."""
    sides = (delta[side] for side in ("base", "head") if delta[side] is not None)
    values = " → ".join(wording.quantity(value, delta["unit"]) for value in sides)
    if delta["head"] is None:  # Or base's value would be taken for head's.
        values += " → none"
    change = "" if delta["change"] is None else f" ({wording.change(delta['change'])})"
    return f"{delta['metric']} {values}{change}"


_CASES: Columns = {
    "case": itemgetter("case"),
    "target": itemgetter("target"),
    "result": lambda row: ", ".join(row["kinds"]) or row["outcome"] or "absent",
    "figures": lambda row: "; ".join(map(difference, row["metrics"])),
}


def pulls(
    site: Site,
    status: Annotated[PullStatus, typer.Option(help="Which to list.")] = PullStatus.OPEN,
    limit: LimitOption = 100,
) -> None:
    """List pull requests, with their verdicts."""
    columns = {key: itemgetter(key) for key in ("number", "state", "title", "reason")}
    site.print_list(site.pages("pulls", limit, status=status.value), columns)


def verdict(site: Site, pr: PullNumber = None, commit: RefOption = "") -> None:
    """Show a verdict and its findings. It exits as `ulpgate gate` does."""
    _require_one(pr, commit)
    subject = f"pulls/{pr}" if pr else f"commits/{quote(commit, safe='')}"
    raise typer.Exit(verdicts.show(site.get(f"{subject}/verdict"), site.as_json))


def cases(
    site: Site,
    pr: PullNumber = None,
    commit: RefOption = "",
    match: Annotated[str, typer.Option(metavar="TEXT", help="Only ids that have this.")] = "",
    target: TargetOption = "",
    limit: LimitOption = 100,
) -> None:
    """List every case, passing ones too, with its figures beside base's."""
    _require_one(pr, commit)
    site.print_list(
        site.pages("cases", limit, pr=pr, commit=commit, q=match, target=target), _CASES
    )


def case(
    site: Site,
    id: CaseArgument,
    pr: PullNumber = None,
    commit: RefOption = "",
    target: TargetOption = "",
) -> None:
    """Show one case: its findings, figures, first wrong node, and how to reproduce it."""
    found = _case(site, id, pr, commit, target)
    site.print_lines(
        found,
        f"{found['case']} on {found['target']}: {found['outcome'] or 'absent'}",
        *(f"{each['kind']}: {each['summary']}" for each in found["findings"]),
        *map(difference, found["metrics"]),
        *verdicts.leads(found),
        found["url"],
    )


def log(
    site: Site,
    id: CaseArgument,
    pr: PullNumber = None,
    commit: RefOption = "",
    target: TargetOption = "",
) -> None:
    """Print a case's log."""
    if not (url := _case(site, id, pr, commit, target)["log_url"]):
        raise InputError(f"{id} printed nothing, or its log is no longer kept")
    text = site.client.download(url).decode(errors="replace")
    if site.as_json:
        site.print_lines({"log": text})
    else:
        sys.stdout.write(printable_lines(text))


def bundle(
    site: Site,
    id: CaseArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write.")] = Path("bundle.zip"),
    pr: PullNumber = None,
    commit: RefOption = "",
    target: TargetOption = "",
) -> None:
    """Download a failing case's reproducer."""
    if not (url := _case(site, id, pr, commit, target)["bundle_url"]):
        raise InputError(f"{id} has no reproducer; the first failing case of a cause gets one")
    try:
        out.write_bytes(site.client.download(url))
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from None
    site.print_lines({"path": str(out)}, f"Wrote {out}. Its README.txt says how to run it.")


def compare(site: Site, base: RefArgument, head: RefArgument, limit: LimitOption = 100) -> None:
    """Set two commits' stored results side by side."""
    answer = site.pages("compare", limit, base=base, head=head)
    site.print_list(answer, _CASES)
    if not site.as_json:
        site.print_lines(answer, *answer["caveats"], f"{answer['headline']}. {answer['reason']}")


def exemptions(site: Site, limit: LimitOption = 100) -> None:
    """List the waivers and quarantines that are in force."""
    columns: Columns = {
        "case": itemgetter("case"),
        "where": lambda row: f"#{row['pr']}" if row["pr"] else "everywhere",
        "by": itemgetter("actor"),
        "until": lambda row: row["until"][:10],
        "reason": itemgetter("reason"),
    }
    site.print_list(site.pages("exemptions", limit), columns)


def _case(site: Site, id: str, pr: int | None, commit: str, target: str) -> Json:
    _require_one(pr, commit)
    return site.get("case", id=id, pr=pr, commit=commit, target=target)


def _require_one(pr: int | None, commit: str) -> None:
    if bool(pr) == bool(commit):
        raise InputError("give either --pr or --commit")


COMMANDS = (pulls, verdict, cases, case, log, bundle, compare, exemptions)
