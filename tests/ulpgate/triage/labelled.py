"""Reads the labelled logs, for the tests and for benchmarks/score_triage.py."""

from dataclasses import dataclass
from pathlib import Path

FILE = Path(__file__).with_name("labelled_logs.txt")
MARK = "▶"


@dataclass(frozen=True)
class LabelledLog:
    name: str
    exit_code: int
    category: str
    lines: list[str]
    line_number: int | None


def labelled_logs(file: Path = FILE) -> list[LabelledLog]:
    return [_parsed(entry) for entry in f"\n{file.read_text('utf-8')}".split("\n=== ")[1:]]


def _parsed(entry: str) -> LabelledLog:
    heading, *lines = entry.rstrip().split("\n")
    name, exit_code, category = heading.split(" | ")
    marked = next((n for n, line in enumerate(lines, 1) if line.startswith(MARK)), None)
    lines = [line.removeprefix(MARK) for line in lines]
    return LabelledLog(name, int(exit_code), category, lines, marked)
