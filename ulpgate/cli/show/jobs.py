"""The subcommands of `ulpgate show` that are about jobs, uploads and runners."""

import sys
import time
from enum import StrEnum
from operator import itemgetter
from typing import Annotated

import typer

from ulpgate.cli.console import printable, printable_lines, progress
from ulpgate.cli.remote import Columns, JobArgument, Json, LimitOption, PullNumber, RefOption, Site

FOLLOW_SECONDS = 2


class JobStatus(StrEnum):
    HELD = "held"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    GAVE_UP = "gave_up"
    CANCELLED = "cancelled"


_UNFINISHED = (JobStatus.HELD, JobStatus.QUEUED, JobStatus.RUNNING)


def jobs(
    site: Site,
    pr: PullNumber = None,
    commit: RefOption = "",
    status: Annotated[JobStatus | None, typer.Option(help="Only those in this state.")] = None,
    limit: LimitOption = 100,
) -> None:
    """List jobs, newest first."""
    columns: Columns = {
        **{key: itemgetter(key) for key in ("id", "status", "suite", "target")},
        "for": _occasion,
        "note": itemgetter("note"),
    }
    site.print_list(site.pages("jobs", limit, pr=pr, commit=commit, status=status), columns)


def job(
    site: Site,
    id: JobArgument,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until it ends.")] = False,
) -> None:
    """Print a job's log."""
    cursor, texts = 0, []
    while True:
        answer = site.get(f"jobs/{id}", after=cursor)
        cursor = answer["cursor"]
        if site.as_json:
            texts.append(answer["log"])
        else:
            print(printable_lines(answer["log"]), end="", flush=True)
        if not (follow and answer["status"] in _UNFINISHED):
            break
        time.sleep(FOLLOW_SECONDS)
    site.print_lines(answer | {"log": "".join(texts)})
    note = answer["note"] and f": {answer['note']}"
    progress.print(
        printable(f"{answer['suite']} for {_occasion(answer)}: {answer['status']}{note}")
    )


def uploads(site: Site, commit: RefOption = "", limit: LimitOption = 100) -> None:
    """List uploads, newest first."""
    columns: Columns = {
        "id": itemgetter("id"),
        "commit": lambda row: row["commit"][:7],
        **{key: itemgetter(key) for key in ("suite", "target", "part")},
        "sent (UTC)": lambda row: row["created_at"][:16].replace("T", " "),
    }
    site.print_list(site.pages("uploads", limit, commit=commit), columns)


def runners(site: Site, limit: LimitOption = 100) -> None:
    """List the runners of the project's queues."""
    columns: Columns = {
        **{key: itemgetter(key) for key in ("queue", "name")},
        "state": lambda row: "online" if row["online"] else "offline",
        "hardware": lambda row: ", ".join(row["hardware"].values()),
    }
    site.print_list(site.pages("runners", limit), columns)


def policy(site: Site) -> None:
    """Print the ulpgate.toml that is kept on the site."""
    answer = site.get("policy")
    site.print_lines(answer)
    if not site.as_json:
        sys.stdout.buffer.write(f"{answer['toml']}\n".encode())


def _occasion(job: Json) -> str:
    return f"#{job['pr']}" if job["pr"] else f"{job['occasion']} {job['commit'][:7]}"


COMMANDS = (jobs, job, uploads, runners, policy)
