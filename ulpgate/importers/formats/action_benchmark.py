"""The custom JSON of github-action-benchmark, whose direction is in the workflow, not the file."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ulpgate.importers.raw_results import Item, Measure, RawResult
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile
from ulpgate.messages.results import Outcome


class ActionEntry(JsonModel):
    name: str
    value: float
    unit: str = ""


ActionFile = Annotated[list[ActionEntry], Field(fail_fast=True)]


def detect(file: UploadedFile) -> bool:
    match file.json:
        case [{"name": _, "value": _} | {"name": _, "unit": _}, *_]:
            return True
    return False


def read(file: UploadedFile) -> Iterator[Item]:
    entries = file.json_as(ActionFile)
    units: dict[str, str] = {}
    for entry in entries:
        # One name may come again for another quantity, such as its memory after its time.
        is_first = units.setdefault(entry.name, entry.unit) == entry.unit
        case = entry.name if is_first else f"{entry.name} ({entry.unit})"
        yield RawResult(
            case, Outcome.PASSED, (Measure("value", entry.value, entry.unit, gated=True),)
        )
