"""Turns what went wrong on a runner into a result with a cause."""

from collections.abc import Sequence
from pathlib import Path

from ulpgate.config.sections import TriageRule
from ulpgate.errors import InputError, UlpgateError
from ulpgate.judge.baseline import FELL_BACK
from ulpgate.messages.base import digest
from ulpgate.messages.results import BUILD, RUN_CASE, CaseResult, Category, Cause, Outcome, Party
from ulpgate.triage import blame, triage
from workers.host.process import Finished


class NoSignalError(UlpgateError):
    """A case could not be judged, through no fault of the change."""

    def __init__(self, message: str, party: Party = Party.REFERENCE, log: str = "") -> None:
        super().__init__(message)
        self.party = party
        self.log = log

    def result(self, case: str) -> CaseResult:
        cause = Cause(category=triage(str(self)).category, line=str(self), party=self.party)
        return CaseResult(case=case, outcome=Outcome.ERROR, cause=cause, log=self.log)


def failed_process(
    case: str, finished: Finished, rules: Sequence[TriageRule], party: Party = Party.CODE
) -> CaseResult:
    cause = triage(finished.log, finished.exit_code, rules=rules)
    cause = cause.model_copy(update={"party": party})
    cause = blame(cause, finished.log, is_whole_run=case in (BUILD, RUN_CASE))
    return CaseResult(case=case, outcome=Outcome.ERROR, cause=cause, log=finished.log)


def stated(category: Category, line: str) -> Cause:
    """A cause in our own words, which are the same wherever it occurs."""
    return Cause(category=category, line=line, signature=digest(line))


def unusable_file(error: InputError, checkout: Path) -> Cause:
    cause = stated(Category.MODEL_LOAD, str(error).replace(f"{checkout}/", ""))
    return cause.model_copy(update={"untested": True})


def fallback(reason: str) -> Cause:
    """The cause of a fallback to the CPU. Its signature ignores the count of nodes."""
    return Cause(category=Category.UNSUPPORTED, line=reason, signature=FELL_BACK)
