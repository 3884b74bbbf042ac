"""What MIGraphX's accuracy_checker.py and `migraphx-driver verify` print.

Both can exit with 0 after a failure, and the driver can go on to report success.
"""

import math
import re
from collections.abc import Iterator

from ulpgate.importers import logs
from ulpgate.importers.formats.migraphx_perf import OPENINGS, model
from ulpgate.importers.raw_results import Item, Measure, RawResult, cost
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.results import Outcome

_CHECKER_VERDICT = "(?:PASSED: MIGraphX meets|FAILED: MIGraphX is not within) tolerance.*"
_PASSED = "PASSED: MIGraphX meets tolerance|MIGraphX verification passed"
_FAILED = (
    r"FAILED: MIGraphX is not|FAILED: .{0,500}\n.{0,200}?(?:RMS Error:|error: -?[\dn]|Shape mis)"
)
_LOGGER = re.compile(r"^.{0,100}?\[(?:ERROR|WARN|INFO)\] \[[\w./]{1,200}:\d+\] ", re.MULTILINE)
_ERRORS = {"rms_error": r"RMS Error:|^error:", "max_error": "Max diff(?:erence)?:"}


def detect(file: UploadedFile) -> bool:
    return any(logs.search(pattern, file.plain) for pattern in (_PASSED, _FAILED))


def read(file: UploadedFile) -> Iterator[Item]:
    checks = (check for run in logs.runs(file.plain, *OPENINGS) for check in _checks(run))
    return logs.numbered(map(_result, checks))


def without_logger(log: str) -> str:
    """Strip the time, level and source line that newer versions put before each message."""
    return _LOGGER.sub("", log)


def errors(log: str) -> Iterator[Measure]:
    """The worst of each error figure in a failed check."""
    for name, label in _ERRORS.items():
        values = [logs.value(found) for found in logs.matches(f"(?:{label}) {logs.NUMBER}", log)]
        if values and all(map(math.isfinite, values)):
            yield cost(name, max(values), "")


def _checks(text: str) -> Iterator[str]:
    start = 0
    for verdict in logs.matches(_CHECKER_VERDICT, text):
        yield text[start : verdict.end()]
        start = verdict.end()
    if start == 0:
        yield text


def _result(log: str) -> RawResult:
    name, log = model(log) or "accuracy", without_logger(log)
    if logs.search(_FAILED, log) or logs.search("(?-i:FAILED): ", log):
        return RawResult(name, Outcome.FAILED, tuple(errors(log)), log, "not within tolerance")
    if logs.search(_PASSED, log):
        return RawResult(name, Outcome.PASSED)
    return RawResult(name, Outcome.ERROR, log=log, message="the check gave no verdict")
