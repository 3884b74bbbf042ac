"""Gives a failed result its cause, from its log or else from its message."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ulpgate.config.sections import TriageRule
from ulpgate.importers import inner_failures
from ulpgate.importers.raw_results import RawResult
from ulpgate.messages.base import MAX_LINE, digest, storable
from ulpgate.messages.results import RUN_CASE, Category, Cause, Reach
from ulpgate.messages.upload_limits import MAX_LOG, MAX_TRIAGED
from ulpgate.triage import blame, triage

# What differs between two runs of one fault: addresses, ids, line numbers, times and folders.
_VOLATILE = re.compile(
    r"0x[0-9a-f]+|\b(?=[a-f]*\d)[0-9a-f-]{7,}|:\d+|\d+\.\d+(?:e-?\d+)?|\d+ ?m?s\b|(?<!\S)\S*[/\\]",
    re.IGNORECASE,
)
_GENERIC = re.compile(
    r"\W*+(?:(?:test |assertion ?)?(?:fail(?:ed|ure)?|error)?"
    r"|exit(?:ed)?(?: with)?(?: error)? (?:code|status) -?\d+)\W*",
    re.IGNORECASE,
)
_NUMBER = r"(-?\d{1,30}+(?:\.\d{1,30}+)?(?:e[-+]?\d{1,3})?)"
_COMPARISON = re.compile(
    rf"(?<![\w.]){_NUMBER}\)? (?:[<>=!]=|[<>]|vs\.?|(?:is )?not [a-z ]{{1,30}})"
    rf" (?:np\.\w+\()?{_NUMBER}"
)
# NumPy's and PyTorch's, pytest.approx's, and the values that pytest shows for an assertion.
_LARGEST_DIFFERENCE = re.compile(rf"(?:Max|Greatest) absolute difference[a-z ]*: {_NUMBER}")
_APPROX = re.compile(rf"Obtained: {_NUMBER}\s+(?:E\s+)?Expected: {_NUMBER}")
_SHOWN = re.compile(r"\n(E? *+assert .*)")


def is_generic(message: str) -> bool:
    """Whether a message would fit any failure, as `Failed` or `exited with error code 1` do."""
    return bool(_GENERIC.fullmatch(" ".join(message[:MAX_LINE].split())))


@dataclass
class Explainer:
    rules: Sequence[TriageRule]
    _known: dict[tuple[bytes, int | None], Cause] = field(default_factory=dict)

    def explain(self, raw: RawResult) -> tuple[Cause, str]:
        """The cause, and the log that its line number counts in."""
        cause = self._triage(raw.log, raw.exit_code)
        if raw.message and not cause.signature and cause.category is Category.UNKNOWN:
            cause = _from_message(raw.message, cause)
        cause = blame(cause, raw.log, is_whole_run=raw.case == RUN_CASE)
        # A crash ends its process, in whatever order the results were then written.
        is_crash = cause.category is Category.CRASH or cause.summary.startswith("panic:")
        is_fatal = is_crash and raw.reach is Reach.NONE
        gap = _gap(cause.line or "", raw.log)
        known = {
            "reach": Reach.OWN_GROUP if is_fatal else raw.reach,
            "untested": raw.untested,
            "parts": inner_failures.of(raw),
            "size": cause.size or gap,
            "gap": gap,
        }
        cause = cause.model_copy(update=known)
        log = "\n".join(filter(None, (raw.log or raw.message, raw.output)))
        return _truncate_around(cause, storable(log))

    def _triage(self, log: str, exit_code: int | None) -> Cause:
        log = storable(log)
        key = hashlib.sha256(log.encode()).digest(), exit_code
        if key not in self._known and len(self._known) < MAX_TRIAGED:
            self._known[key] = triage(log, exit_code, rules=self.rules)
        return self._known.get(key) or Cause()


def _gap(line: str, log: str) -> float | None:
    """How far apart the two sides of a failed comparison are, which its signature leaves out."""
    if "absolute difference" in log and (found := _LARGEST_DIFFERENCE.search(log)):
        gap = float(found[1])
    else:
        compared = "\n".join([line, *reversed(_SHOWN.findall(f"\n{log}"))])
        found = _APPROX.search(log) or _COMPARISON.search(compared)
        gap = abs(float(found[1]) - float(found[2])) if found else 0
    return gap if 0 < gap < math.inf else None


def _from_message(message: str, fallback: Cause) -> Cause:
    """Take the test's own message as the cause. It fits no rule, yet tells faults apart."""
    if is_generic(message):
        return fallback
    line = " ".join(message[:MAX_LINE].split())
    return Cause(line=line, note=fallback.note, signature=digest(_VOLATILE.sub("", line)))


def _truncate_around(cause: Cause, log: str) -> tuple[Cause, str]:
    if len(log) <= MAX_LOG:
        return cause, log
    middle = len(log)
    if cause.line_number:
        for count, newline in enumerate(re.finditer("^", log, re.MULTILINE), 1):
            if count == cause.line_number:
                middle = newline.start()
                break
    start = max(0, min(middle - MAX_LOG // 2, len(log) - MAX_LOG))
    number = cause.line_number and max(1, cause.line_number - log.count("\n", 0, start))
    return cause.model_copy(update={"line_number": number}), log[start : start + MAX_LOG]
