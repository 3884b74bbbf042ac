"""lcov tracefiles (geninfo(1)). Only the line records count; the totals are often wrong."""

import re
from collections.abc import Iterator

from ulpgate.importers.raw_results import Item
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.base import MAX_LINE, storable
from ulpgate.messages.coverage import LineCoverage

_RECORD = re.compile(r"^[ \t]*+(SF:|DA:|end_of_record)(.*)", re.MULTILINE)
# Counts overflow to negatives in gcov, and come in exponent form from JavaScript.
_LINE = re.compile(r" *(\d{1,9}) *, *(-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?) *(?:,|$)")


def detect(file: UploadedFile) -> bool:
    return bool(re.search(r"^[ \t]*+SF:.+\n[ \t]*+(?:[A-Z]{2,4}:|end_of)", file.plain, re.M))


def read(file: UploadedFile) -> Iterator[Item]:
    file.limit("\n", "lines")
    yield LineCoverage.of(_hits(file))


def _hits(file: UploadedFile) -> Iterator[tuple[str, int, bool]]:
    text, path = file.plain, ""
    for record in _RECORD.finditer(text):
        if record[1] != "DA:":
            path = storable(record[2].strip()[-MAX_LINE:]) if record[1] == "SF:" else ""
        elif path and (line := _LINE.match(record[2].strip())):
            yield path, int(line[1]), float(line[2]) > 0
        else:
            cause = "DA must be a line number and a count" if path else "DA with no SF before it"
            raise file.fault(cause, text.count("\n", 0, record.start()) + 1)
    if path:
        raise file.fault("cut short: no end_of_record", text.rstrip().count("\n") + 1)
