"""What a format's module hands back: the file's contents, not yet checked or triaged."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.evidence import Scores
from ulpgate.messages.results import RUN_CASE, Better, Outcome, Reach


class Measure(NamedTuple):
    """A number in the unit that the file wrote it in."""

    name: str
    value: float
    unit: str = ""
    better: Better | None = None
    gated: bool = False


@dataclass(slots=True)  # Frozen, it would take five times as long to make.
class RawResult:
    case: str
    outcome: Outcome
    measures: tuple[Measure, ...] = ()
    log: str = ""
    """The text in which the cause of a failure is to be found."""
    message: str = ""
    """Why it failed or was skipped, where the file says so apart from the log."""
    output: str = ""
    """What else the case printed. It is kept, but may hold errors that are beside the point."""
    exit_code: int | None = None
    earlier: bool = False
    """Whether this is a failed attempt that another followed."""
    survived: bool = False
    """Whether the run is known to have gone on after this error."""
    untested: bool = False
    """Whether it stands for tests that could not be loaded."""
    reach: Reach = Reach.ANY
    failed_checks: int = 1
    scores: tuple[Scores, ...] = ()


Item = RawResult | LineCoverage | str
"""A format's `read` yields these. A string is a note for the uploader."""


def cut_short(sign: str, log: str = "") -> RawResult:
    return RawResult(RUN_CASE, Outcome.ERROR, log=log, message=f"the run was cut short: {sign}")


def cost(name: str, value: float, unit: str, gated: bool = False) -> Measure:
    return Measure(name, value, unit, Better.LOWER, gated)


def rate(name: str, value: float, unit: str = "/s", gated: bool = False) -> Measure:
    return Measure(name, value, unit, Better.HIGHER, gated)


def benchmark(case: str, measures: Iterable[Measure], log: str = "") -> RawResult:
    """A timing tool's result. A gated value that is 0 or absent means that the run failed."""
    measures = tuple(measures)
    judged = next((measure for measure in measures if measure.gated), None)
    if judged and judged.value > 0:
        return RawResult(case, Outcome.PASSED, measures)
    message = f"{judged.name} is {judged.value:g}" if judged else "the run reported no timing"
    return RawResult(case, Outcome.ERROR, log=log, message=message)
