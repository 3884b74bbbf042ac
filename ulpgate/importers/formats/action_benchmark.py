"""The custom JSON of github-action-benchmark, whose direction is in the workflow, not the file."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ulpgate.importers.rows import Item, Measure, Row
from ulpgate.importers.source import Shape, Source
from ulpgate.messages.results import Outcome


class Entry(Shape):
    name: str
    value: float
    unit: str = ""


File = Annotated[list[Entry], Field(fail_fast=True)]


def detect(source: Source) -> bool:
    match source.json:
        case [{"name": _, "value": _} | {"name": _, "unit": _}, *_]:
            return True
    return False


def read(source: Source) -> Iterator[Item]:
    entries = source.json_as(File)
    units: dict[str, str] = {}
    for entry in entries:
        # One name may come again for another quantity, such as its memory after its time.
        is_first = units.setdefault(entry.name, entry.unit) == entry.unit
        case = entry.name if is_first else f"{entry.name} ({entry.unit})"
        yield Row(case, Outcome.PASSED, (Measure("value", entry.value, entry.unit, gated=True),))
