"""Runs one case: fresh processes of base and head, until the answer is clear or time is up."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ulpgate.config.sections import TimedSuite
from ulpgate.messages.evidence import Evidence, OperatorTime
from ulpgate.stats import paired
from ulpgate.stats.paired import Need, PairedRule, ProcessPair
from workers.checks.assignment import Assignment, Results
from workers.host import cores
from workers.suites.performance.cases import TimedCase
from workers.suites.performance.operators import operator_times
from workers.suites.performance.sampling import sample
from workers.suites.performance.side import ProcessTimings, SideFailedError, TimedSide

SLICES = 40
"""One pair of processes is sampled for this part of a case's time."""
ALONE_SECONDS, ALONE_PROCESSES = 3, 3


def rules(
    settings: TimedSuite, cases: int, timed: Sequence[str] = TimedCase.timed
) -> tuple[PairedRule, ...]:
    """What counts as a loss. Metrics with only one value a process need a larger effect."""
    asked = settings.min_effect / 100
    return (
        *(PairedRule(metric, asked, spread=0.01, cases=cases) for metric in timed),
        PairedRule("load_time", max(asked, 0.5), spread=0.15, least=0.1, cases=cases),
        PairedRule("peak_memory", max(asked, 0.1), spread=0.02, least=16 * 2**20, cases=cases),
        PairedRule("device_memory", max(asked, 0.1), spread=0.02, least=64 * 2**20, cases=cases),
    )


class PairedTiming:
    def __init__(
        self, case: TimedCase, settings: TimedSuite, assignment: Assignment, cases: int
    ) -> None:
        self.case = case
        self.settings = settings
        self.assignment = assignment
        self.rules = rules(settings, cases, case.timed)

    def run(self) -> Results:
        with TemporaryDirectory(prefix="ulpgate-") as folder:
            sides = [
                TimedSide(workspace, self.case, self.assignment, self.settings.timeout)
                for workspace in self.assignment.workspaces
            ]
            for number, side in enumerate(sides):
                with suppress(SideFailedError):
                    side.prepare(Path(folder, f"{number}.npz"))
            with cores.reserved(self.assignment.target.threads) as chosen:
                self._measure(sides, chosen)
                is_paired = len(_not_failed(sides)) == 2
                evidence = self._evidence(sides[0], sides[1], chosen) if is_paired else Evidence()
        for side in sides:
            yield side.workspace, side.result(evidence if side is sides[-1] else Evidence())

    def _measure(self, sides: Sequence[TimedSide], chosen: Sequence[int]) -> None:
        began, cost = time.monotonic(), 0.0
        while running := _not_failed(sides):
            started = time.monotonic()
            if not self._goes_on(running, finish=started + cost - began):
                return
            budget = self.settings.seconds if len(running) == 2 else ALONE_SECONDS
            # Whichever side starts first does so second in the next pair.
            order = running[::-1] if len(running[0].processes) % 2 else running
            with suppress(SideFailedError):
                sample(order, chosen, budget / SLICES)
            cost = time.monotonic() - started

    def _goes_on(self, sides: Sequence[TimedSide], finish: float) -> bool:
        """Whether to measure once more, which would end `finish` seconds into the case."""
        processes = len(sides[0].processes)
        if not processes:
            return True
        if len(sides) == 1:
            return processes < ALONE_PROCESSES and finish < min(
                self.settings.seconds, ALONE_SECONDS
            )
        need = max(
            paired.need(pairs, rule, settle=rule.metric in self.case.timed)
            for rule, pairs in self._pairs(*sides).items()
        )
        time_for = {
            Need.NOTHING: 0,
            Need.CLARITY: self.settings.seconds,
            Need.CONFIRMATION: max(self.settings.seconds, self.settings.timeout),
        }
        return finish < time_for[need]

    def _pairs(self, base: TimedSide, head: TimedSide) -> dict[PairedRule, list[ProcessPair]]:
        processes = list(zip(base.processes, head.processes, strict=True))
        return {
            rule: pairs
            for rule in self.rules
            if (pairs := [pair for both in processes if (pair := _pair(rule.metric, *both))])
        }

    def _evidence(self, base: TimedSide, head: TimedSide, chosen: Sequence[int]) -> Evidence:
        pairs = self._pairs(base, head)
        comparisons = tuple(paired.compare(pairs[rule], rule) for rule in pairs)
        notes = [f"Pairs of fresh processes, timed in turns: {len(head.processes)}."]
        notes += sorted(self.case.notes)
        operators: tuple[OperatorTime, ...] = ()
        if comparisons[0].confirmed and self.case.has_profile:
            self.assignment.announce(f"profiling {self.case.name}")
            operators = operator_times(base, head, chosen, self.settings.seconds / 4)
            if not operators:
                notes.append("The runtime gave no profile, so the loss is not split by operator.")
        return Evidence(comparisons=comparisons, operators=operators, notes=tuple(notes))


def _not_failed(sides: Sequence[TimedSide]) -> list[TimedSide]:
    return [side for side in sides if not side.failure]


def _pair(metric: str, base: ProcessTimings, head: ProcessTimings) -> ProcessPair | None:
    if metric in head.turns:
        return ProcessPair.of_turns(*([*map(median, it.turns[metric])] for it in (base, head)))
    before, after = getattr(base, metric), getattr(head, metric)
    return ProcessPair.of_values(before, after) if before and after else None
