"""`ulpgate upload`: sends result files from a project's own CI."""

import gzip
import hashlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ulpgate import variables
from ulpgate.cli import files as arguments
from ulpgate.cli import server
from ulpgate.cli.console import AsJson, print_json, print_lines
from ulpgate.client import ci
from ulpgate.errors import InputError
from ulpgate.messages.base import digest, storable
from ulpgate.messages.file_names import is_log_name, short_names

COMPRESS_OVER = 2**16


def upload(
    files: arguments.Files,
    suite: Annotated[
        str, typer.Option(metavar="NAME", help="The suite that the results belong to.")
    ],
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The hardware that they ran on.")
    ] = None,
    part: Annotated[
        str | None, typer.Option(metavar="I/N", help="Which shard this is, such as 2/4.")
    ] = None,
    run: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Names this attempt. Sending one twice stores it once."),
    ] = None,
    format: arguments.FormatName = None,
    exit_code: arguments.ExitCode = None,
    better: arguments.Direction = None,
    commit: server.CommitOption = None,
    pr: server.PullOption = None,
    base: server.Base = None,
    parent: server.Parent = None,
    branch: server.BranchOption = None,
    url: server.Url = "",
    token: server.TokenOption = "",
    project: server.ProjectOption = "",
    as_json: AsJson = False,
) -> None:
    """Send result files. Exits with 0 once they are stored, whatever they say."""
    client = server.connect(url, project, token)
    build, checkout = server.find_build(client, commit, pr), ci.checkout_of(variables.inherited())
    if build.unverified:
        advice = "test a git checkout of the commit, or name it with --commit"
        raise InputError(f"{build.unverified}; {advice}")
    contents = arguments.load(files, may_be_absent=bool(exit_code))
    # A shallow checkout of a merge lacks the pull request's head, and has only the merge's date.
    if exit_code and build.job and (committed := build.committed or checkout.committed("HEAD")):
        left_over = _left_over([path for path, _ in contents], committed)
        contents = [(path, data) for path, data in contents if path not in left_over]
    contents = contents or [("run.log", storable(f"the run wrote no {files[0]}\n").encode())]

    query = {
        "commit": build.commit,
        "suite": suite,
        "pr": build.pr,
        "base": checkout.resolve(base, "--base") if base else build.base,
        "merged": True if build.merged and not base else None,
        "parent": checkout.resolve(parent, "--parent") if parent else build.parent,
        "committed": build.committed if build.pr else None,
        "branch": branch or build.branch,
        "target": target,
        "part": part,
        "format": format,
        "exit_code": exit_code,
        "better": better and better.value,
    }
    hashes = [hashlib.sha256(data).hexdigest() for _, data in contents]
    query["run"] = run or digest([build.job, query, hashes])
    given = {key: value for key, value in query.items() if value not in (None, "")}
    status, answer = client.request("POST", "uploads", params=given, files=_parts(contents))

    if as_json:
        print_json(answer)
        return
    stored = "Stored" if status == 201 else "Already stored:"
    where = build.commit[:12] + (f" of pull request {build.pr}" if build.pr else "")
    print_lines(
        f"{stored} {answer.get('results')} results ({answer.get('format')}) for {where}",
        *(f"note: {note}" for note in answer.get("notes", ())),
        answer.get("url"),
    )


def _left_over(paths: Sequence[str], committed: int) -> set[str]:
    """The files of an earlier job, whose failures would seem to explain this one's exit code.

    A build tool may keep the results of tests that passed, so all stay if any but a log is new.
    """
    if committed > time.time():  # The author's clock is ahead of this one.
        return set()
    statuses = {path: Path(path).stat() for path in paths if path != "-"}
    old = {path for path, it in statuses.items() if max(it.st_mtime, it.st_ctime) < committed}
    return old if all(path in old or is_log_name(path) for path in paths) else set()


def _parts(contents: Sequence[tuple[str, bytes]]) -> list[tuple[str, tuple[str, bytes]]]:
    names = short_names([storable(path) for path, _ in contents])
    return [
        ("files", (name, _compressed(data)))
        for name, (_, data) in zip(names, contents, strict=True)
    ]


def _compressed(data: bytes) -> bytes:
    if len(data) <= COMPRESS_OVER or data.startswith(b"\x1f\x8b"):
        return data
    return gzip.compress(data, compresslevel=6, mtime=0)
