"""The quality suite: a model's score on a data set, for changes that are meant to alter numbers."""

import contextlib
from collections.abc import Iterator

from ulpgate.config.sections import QualitySuite
from ulpgate.errors import InputError
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.host.failures import NoSignalError
from workers.models.groups import expanded
from workers.suites.quality.case import QualityCase


def run(settings: QualitySuite, assignment: Assignment) -> Results:
    for case in _cases(settings, assignment):
        assignment.announce(f"scoring {case.model.name}")
        yield from case.results()


def checks(settings: QualitySuite, assignment: Assignment) -> Iterator[Check]:
    for case in _cases(settings, assignment):
        with contextlib.suppress(NoSignalError, InputError):
            yield case.check


def _cases(settings: QualitySuite, assignment: Assignment) -> Iterator[QualityCase]:
    for model in expanded(settings.models, assignment.roots):
        if assignment.wants(model.name):
            yield QualityCase(model, assignment, settings.timeout)
