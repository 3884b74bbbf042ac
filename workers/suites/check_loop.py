"""The loop of each suite whose cases are checks: prepare a case once, and run it on each side."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property

from ulpgate.errors import InputError
from ulpgate.messages.results import CaseResult
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.host.failures import NoSignalError


class CheckedCase(ABC):
    name: str

    @abstractmethod
    def prepare(self) -> Check:
        """Raises NoSignalError if, through no fault of the change, there can be no check."""

    @cached_property
    def check(self) -> Check:
        return self.prepare()

    def result(self, checker: Checker) -> CaseResult:
        """A suite overrides this to skip a case, or to add to what its check found."""
        return checker.run(self.check)


def run(cases: Iterable[CheckedCase], assignment: Assignment) -> Results:
    with ExitStack() as stack:
        checkers = [stack.enter_context(Checker(w, assignment)) for w in assignment.workspaces]
        for case in cases:
            assignment.announce(f"checking {case.name}")
            for checker in checkers:
                try:
                    result = case.result(checker)
                except NoSignalError as error:
                    result = error.result(case.name)
                checker.runtime.close_if_large()
                yield checker.workspace, result


def checks(cases: Iterable[CheckedCase]) -> Iterator[Check]:
    """Those that can be prepared."""
    for case in cases:
        with suppress(NoSignalError, InputError):
            yield case.check
