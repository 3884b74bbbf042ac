"""`ulpgate control`: the site's controls. They need a token whose scope is `maintain`."""

from typing import Annotated

import typer

from ulpgate.cli import gate, remote, verdicts
from ulpgate.cli.console import printable, progress
from ulpgate.cli.remote import CaseArgument, JobArgument, Json, Site
from ulpgate.client.ci import Build

app = typer.Typer(no_args_is_help=True, help="Run, backfill, cancel, withdraw and retire.")


@remote.command(app)
def run(
    site: Site,
    ref: Annotated[str, typer.Argument(help="A SHA, its start, or a branch, as on the remote.")],
    wait: Annotated[bool, typer.Option("--wait", help="Wait, and exit with the verdict.")] = False,
    timeout: gate.Timeout = gate.DEFAULT_TIMEOUT,
) -> None:
    """Run a commit on the site's runners, or try a branch as a pull request."""
    started = site.post("runs", ref=ref)
    if not wait:
        _report(site, started)
        return
    progress.print(printable(started["detail"]))
    verdict = gate.await_verdict(site.client, Build(started["commits"][0]), timeout)
    raise typer.Exit(verdicts.show(verdict, site.as_json))


@remote.command(app)
def backfill(
    site: Site,
    first: Annotated[str, typer.Argument(help="The oldest commit, such as `main~30`.")],
    last: Annotated[str, typer.Argument(help="The newest, such as `main`.")],
    suite: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this suite. Repeat for more.")
    ] = None,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Take one commit in N.")] = 1,
) -> None:
    """Run a range of a tracked branch under today's configuration."""
    _report(site, site.post("backfills", first=first, last=last, suite=suite, every=every))


@remote.command(app)
def cancel(site: Site, id: JobArgument) -> None:
    """Stop a job. A verdict that needs it cannot pass until it has run again."""
    _report(site, site.post(f"jobs/{id}/cancel"))


@remote.command(app)
def cancel_backfill(site: Site) -> None:
    """Stop all that backfills have yet to run."""
    _report(site, site.post("backfills/cancel"))


@remote.command(app)
def withdraw(
    site: Site,
    id: Annotated[int, typer.Argument(min=1, help="An upload's id, from `ulpgate show uploads`.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the audit log.")],
) -> None:
    """Delete an upload's results. The changes that it judged wait for it to be sent again."""
    _report(site, site.post(f"uploads/{id}/withdraw", reason=reason))


@remote.command(app)
def retire(
    site: Site,
    id: CaseArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Put it back.")] = False,
) -> None:
    """Take a case that is gone, or always skipped, off the lists. No verdict changes."""
    _report(site, site.post("case/restore" if undo else "case/retire", id=id))


def _report(site: Site, answer: Json) -> None:
    site.print_lines(answer, answer["detail"], answer.get("url"))
