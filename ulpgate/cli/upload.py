"""`ulpgate upload`: sends result files from a project's own CI."""

import gzip
import hashlib
from collections.abc import Sequence
from typing import Annotated

import typer

from ulpgate import variables
from ulpgate.cli import files as arguments
from ulpgate.cli import server
from ulpgate.cli.console import AsJson, print_json, print_lines, printable, progress
from ulpgate.client import ci, left_over
from ulpgate.errors import InputError
from ulpgate.messages.base import digest, storable
from ulpgate.messages.file_names import short_names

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
    if exit_code and (build.job or variables.inherited().get("CI")):
        tested = checkout.head() if build.merged else build.commit
        old = left_over.find(contents, left_over.earliest_start(checkout, tested), format)
        contents = [(name, data) for name, data in contents if name not in old]
        for name in old:
            progress.print(printable(f"note: left out {name}, which is older than the checkout"))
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
