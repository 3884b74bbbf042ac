"""A table of name, value and unit, which any script can write. docs/formats.md describes it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ulpgate.importers import units
from ulpgate.importers.raw_results import Item, Measure, RawResult
from ulpgate.importers.table import Record, find_header, records
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.results import Better, Outcome

_COLUMNS = ("name", "value", "unit")


def detect(file: UploadedFile) -> bool:
    return find_header(file, _COLUMNS) is not None


def read(file: UploadedFile) -> Iterator[Item]:
    cases = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    for row in records(file, _COLUMNS):
        if not (name := row.cells["name"]):
            raise row.fault("name is empty")
        # Rows that share a name may differ in a column that is not read, so they stay apart.
        seen[name, _metric(row)] += 1
        count = seen[name, _metric(row)]
        cases[name if count == 1 else f"{name}#{count}"].append(row)
    return (_result(case, rows) for case, rows in cases.items())


def _result(case: str, rows: Sequence[Record]) -> RawResult:
    measures = []
    for row in rows:
        metric, value, unit = _metric(row), row.number("value"), row.word("unit")
        if value is None:
            return RawResult(case, Outcome.ERROR, message=f"the table gives no {metric}")
        if value <= 0 and units.normalise(unit)[0] == "s":  # How scripts mark a run that failed.
            return RawResult(case, Outcome.ERROR, message=f"{metric} is {value:g} {unit}")
        measures.append(Measure(metric, value, unit, _better(row), gated=True))
    return RawResult(case, Outcome.PASSED, tuple(measures))


def _metric(row: Record) -> str:
    return row.word("metric") or "value"


def _better(row: Record) -> Better | None:
    word = row.word("better").lower()
    if word not in ("", *Better):
        raise row.fault("better must be lower, higher or empty")
    return Better(word) if word else None
