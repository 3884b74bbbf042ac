"""pytest-benchmark's JSON, from `--benchmark-json` or `--benchmark-save`."""

from collections.abc import Iterator

from pydantic import AliasChoices, Field

from ulpgate.importers.raw_results import Item, benchmark, cost
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile


class Stats(JsonModel):
    """In seconds."""

    median: float | None = None
    mean: float | None = None
    min: float | None = None
    max: float | None = None


class Benchmark(JsonModel):
    name: str = Field(validation_alias=AliasChoices("fullname", "name"))
    stats: Stats


class PytestFile(JsonModel):
    benchmarks: list[Benchmark] = Field(fail_fast=True)


def detect(file: UploadedFile) -> bool:
    match file.json:
        case {"benchmarks": [{"stats": dict()}, *_]} | {"benchmarks": list(), "machine_info": _}:
            return True
    return False


def read(file: UploadedFile) -> Iterator[Item]:
    for entry in file.json_as(PytestFile).benchmarks:
        judged = "mean" if entry.stats.median is None else "median"
        times = entry.stats.model_dump(exclude_none=True).items()
        yield benchmark(entry.name, (cost(name, time, "s", name == judged) for name, time in times))
