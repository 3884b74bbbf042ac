"""Finds figures in what a tool printed, whatever a CI put before each line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from ulpgate.importers.raw_results import RawResult
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.triage.text import bare

NUMBER = r"(?P<value>[-+]?(?:\d{1,40}(?:[.,]\d{0,40})?(?:e[-+]?\d{1,3})?|nan|inf)(?![\d.,]\d))"
TIME = rf"{NUMBER} ?(?P<unit>[nuµμm]?s)"


def search(pattern: str, text: str) -> re.Match[str] | None:
    return next(matches(pattern, text), None)


def matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """A space in the pattern stands for any blanks, and ` ?` for any or none."""
    spaced = pattern.replace(" ?", r"[^\S\n]*+").replace(" ", r"[^\S\n]++")
    return re.finditer(spaced, text, re.IGNORECASE | re.MULTILINE | re.ASCII)


def value(found: re.Match[str]) -> float:
    return float(found["value"].replace(",", "."))


def lines(file: UploadedFile) -> Iterator[str]:
    """Each line, without the timestamp or prefix that a CI put before it."""
    file.limit("\n", "lines")
    return map(bare, file.plain.split("\n"))


def runs(text: str, *openings: str) -> Iterator[str]:
    """Split a log into runs, at the first of these opening patterns that occurs in it."""
    for opening in openings:
        if starts := [found.start() for found in matches(opening, text)]:
            cuts = [0, *starts[1:], len(text)]
            return (text[start:end] for start, end in pairwise(cuts))
    return iter([text])


def numbered(raw_results: Iterable[RawResult]) -> Iterator[RawResult]:
    """Add #2, #3… to repeated names. Such runs may differ in flags, so they stay apart."""
    seen: Counter[str] = Counter()
    for raw in raw_results:
        seen[raw.case] += 1
        yield raw if seen[raw.case] == 1 else replace(raw, case=f"{raw.case}#{seen[raw.case]}")


def model_name(path: str) -> str:
    name = re.split(r"[/\\]", path.strip("'\""))[-1]
    return name.rpartition(".")[0] or name


def last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()
