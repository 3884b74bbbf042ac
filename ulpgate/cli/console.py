"""Output for every subcommand: answers on standard output, progress on standard error."""

import json
import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

T = TypeVar("T")
MAX_ROWS = 50
_COLOUR_OR_MOVE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")

# Markup is off so that users' text stays text. Style a part with rich.text.Text.
output = Console(markup=False, highlight=False, emoji=False)
progress = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for a program to read.")]


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def printable(text: str) -> str:
    """The text on one line, without the control codes that would steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def printable_lines(text: str) -> str:
    """Likewise for a log, which keeps its lines and tabs."""
    plain = _COLOUR_OR_MOVE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return "".join(each if each.isprintable() or each in "\n\t" else " " for each in plain)


def print_lines(*lines: str | None, style: str | None = None) -> None:
    """Each line that is not empty, unwrapped so that it can be copied whole."""
    for line in filter(None, lines):
        output.print(printable(line), style=style, soft_wrap=True)


def cell(text: str) -> Text:
    return Text(printable(text))


def print_table(
    headings: Sequence[str],
    items: Sequence[T],
    row: Callable[[T], Sequence[Text]],
    max_rows: int = MAX_ROWS,
) -> None:
    """The first items, and how many more there are. Nothing if there are none."""
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for item in items[:max_rows]:
        table.add_row(*row(item))
    if items:
        output.print(table)
    if len(items) > max_rows:
        output.print(f"… and {len(items) - max_rows} more; --json lists them all")
