"""ulpgate's own JSON, for results that no other format holds. docs/formats.md describes it."""

from collections.abc import Iterator

from pydantic import Field

from ulpgate.importers.raw_results import Item, Measure, RawResult
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile
from ulpgate.messages.results import Better, Outcome


class NativeMetric(JsonModel, extra="forbid"):
    name: str
    value: float
    unit: str = ""
    better: Better | None = None
    gated: bool | None = None


class NativeResult(JsonModel):
    case: str
    outcome: Outcome
    metrics: list[NativeMetric] = Field([], fail_fast=True)
    message: str = ""
    log: str = ""


class NativeFile(JsonModel):
    results: list[NativeResult] = Field(fail_fast=True)


def detect(file: UploadedFile) -> bool:
    match file.json:
        case {"results": [] | [{"case": _} | {"outcome": _}, *_]}:
            return True
    return False


def read(file: UploadedFile) -> Iterator[Item]:
    for result in file.json_as(NativeFile).results:
        first_is_judged = all(figure.gated is None for figure in result.metrics)
        measures = tuple(
            Measure(
                figure.name,
                figure.value,
                figure.unit,
                figure.better,
                gated=figure.gated or (first_is_judged and index == 0),
            )
            for index, figure in enumerate(result.metrics)
        )
        log = result.log or result.message
        yield RawResult(result.case, result.outcome, measures, log, result.message)
