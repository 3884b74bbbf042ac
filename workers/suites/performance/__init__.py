"""The performance suite: every model at every shape, with base and head timed side by side."""

from ulpgate.config.sections import PerformanceSuite
from workers.checks.assignment import Assignment, Results
from workers.suites.performance.cases import cases
from workers.suites.performance.paired_timing import PairedTiming


def run(settings: PerformanceSuite, assignment: Assignment) -> Results:
    every = list(cases(settings, assignment.roots))
    for case in every:
        if assignment.wants(case.name):
            assignment.announce(f"timing {case.name}")
            yield from PairedTiming(case, settings, assignment, cases=len(every)).run()
