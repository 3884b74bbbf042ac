"""The result files named on a command line, and the flags that say how to read them."""

import glob
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ulpgate.errors import InputError
from ulpgate.messages.results import Better
from ulpgate.messages.upload_limits import MAX_BYTES, TooLargeError

Files = Annotated[
    list[str], typer.Argument(metavar="FILE", help="Files or globs; - is standard input.")
]
FormatName = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help="The files' format, where it is not detected."),
]
ExitCode = Annotated[
    int | None, typer.Option(metavar="N", help="The exit code of the run that wrote them.")
]
Direction = Annotated[
    Better | None,
    typer.Option(case_sensitive=False, help="Which way is better, where a file does not say."),
]


def load(patterns: Sequence[str], *, may_be_absent: bool = False) -> list[tuple[str, bytes]]:
    """The name and content of each file. A run that failed may not have written them all."""
    files = []
    room = MAX_BYTES
    paths = (path for pattern in patterns for path in _expand(pattern, may_be_absent))
    for path in dict.fromkeys(paths):
        data = _content(path, room + 1)
        if (room := room - len(data)) < 0:
            raise TooLargeError(f"{path}: the files are over {MAX_BYTES // 2**20} MiB together")
        files.append(("stdin" if path == "-" else path, data))
    return files


def _expand(pattern: str, may_be_absent: bool) -> list[str]:
    if pattern == "-" or Path(pattern).exists():
        return [pattern]
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207 (Path.glob takes no absolute glob)
    if not (paths := sorted(path for path in found if Path(path).is_file())) and not may_be_absent:
        raise InputError(f"{pattern}: no such file")
    return paths


def _content(path: str, most: int) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read(most)
    try:
        with Path(path).open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
