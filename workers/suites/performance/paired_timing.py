"""Runs one case: fresh processes of base and head, until the answer is clear or time is up."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ulpgate.config.sections import TimedSuite
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import WITH_COPIES
from ulpgate.stats import paired
from ulpgate.stats.paired import Need
from ulpgate.wording import quantity
from workers.checks.assignment import Assignment, Results
from workers.host import cores
from workers.suites.performance import answers, comparisons
from workers.suites.performance.cases import TimedCase
from workers.suites.performance.operators import operator_times
from workers.suites.performance.sampling import sample
from workers.suites.performance.side import SideFailedError, TimedSide
from workers.suites.performance.timings import COMPILE_TIME

SLICES = 40
"""One pair of processes is sampled for this part of a case's time."""
ALONE_SECONDS, ALONE_PROCESSES = 3, 3
CACHED = (
    "Head's first process took {} to compile, and the timed ones far less, as with a cache on"
    " disk. Keep that in TMPDIR for the compilation itself to be judged."
)


class PairedTiming:
    def __init__(
        self, case: TimedCase, settings: TimedSuite, assignment: Assignment, cases: int
    ) -> None:
        self.case = case
        self.settings = settings
        self.assignment = assignment
        self.cases = cases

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
                doubts = answers.check(timed) if (timed := _not_failed(sides)) else []
                evidence = Evidence()
                if len(_not_failed(sides)) == 2:
                    evidence = self._evidence(sides[0], sides[1], chosen, doubts)
        # Unless base took the varied inputs, they may be no valid ones, and would excuse any head.
        are_refused = sides[0].failure and any(side.has_refused_inputs for side in sides)
        if are_refused and (case := self.case.unvaried()):
            yield from PairedTiming(case, self.settings, self.assignment, self.cases).run()
            return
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
        every = comparisons.pairs_of(sides[0], sides[1], self.settings, self.cases)
        # The whole call is worth settling only where it is all that can be compared.
        settled = {*self.case.timed, *[WITH_COPIES] * (sides[0].timed != sides[1].timed)}
        need = max(paired.need(every[it], it, settle=it.metric in settled) for it in every)
        time_for = {
            Need.NOTHING: 0,
            Need.CLARITY: self.settings.seconds,
            Need.CONFIRMATION: max(self.settings.seconds, self.settings.timeout),
        }
        return finish < time_for[need]

    def _evidence(
        self, base: TimedSide, head: TimedSide, chosen: Sequence[int], doubts: Sequence[str]
    ) -> Evidence:
        pairs = comparisons.pairs_of(base, head, self.settings, self.cases)
        cached = head.cached_compile_time()
        unproven = ("load_time", COMPILE_TIME) if cached else ()
        found = tuple(
            each.model_copy(update={"improved": False})
            if doubts or each.metric in unproven
            else each
            for each in comparisons.compare(base, pairs)
        )
        notes = [f"Pairs of fresh processes, timed in turns: {len(head.processes)}."]
        notes += [*sorted(self.case.notes), *doubts]
        notes += [comparisons.OTHER_METHOD] * (base.timed != head.timed)
        notes += [CACHED.format(quantity(cached, "s"))] if cached else []
        profile = Evidence()
        if found[0].confirmed and self.case.has_profile:
            self.assignment.announce(f"profiling {self.case.name}")
            profile = operator_times(base, head, chosen, self.settings.seconds / 4)
            if not profile.operators:
                notes.append("The runtime gave no profile, so the loss is not split by operator.")
        return profile.model_copy(update={"comparisons": found, "notes": tuple(notes)})


def _not_failed(sides: Sequence[TimedSide]) -> list[TimedSide]:
    return [side for side in sides if not side.failure]
