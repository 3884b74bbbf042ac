"""Runs one case: fresh processes of base and head, until the answer is clear or time is up."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ulpgate.config.sections import TimedSuite
from ulpgate.judge.attempts import cause_of
from ulpgate.messages.evidence import Comparison, Evidence
from ulpgate.messages.results import WITH_COPIES, Party
from ulpgate.stats import paired
from ulpgate.stats.paired import Need
from workers.checks.assignment import Assignment, Results
from workers.host import cores
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace
from workers.suites.performance import answers, comparisons, interference
from workers.suites.performance.cached_compiles import CachedCompile
from workers.suites.performance.cases import TimedCase
from workers.suites.performance.operators import operator_times
from workers.suites.performance.sampling import sample
from workers.suites.performance.side import SideFailedError, TimedSide
from workers.suites.performance.timings import COMPILE_TIME

SLICES = 40
"""One pair of processes is sampled for this part of a case's time."""
ALONE_SECONDS, ALONE_PROCESSES = 3, 3
CACHED = "Head's timed loads seem to come from a compile cache, so no gain in them is claimed."
ONLY_BESIDE_HEAD = "it runs alone, and failed beside head"


@dataclass(frozen=True)
class PairedTiming:
    case: TimedCase
    settings: TimedSuite
    assignment: Assignment
    cases: int
    has_new_homes: bool = True
    """Whether each process gets an empty home, and so finds no compile cache there."""

    def run(self) -> Results:
        with TemporaryDirectory(prefix="ulpgate-") as folder:
            sides = [
                self._prepared(workspace, Path(folder, f"{number}.npz"))
                for number, workspace in enumerate(self.assignment.workspaces)
            ]
            first, could_pair = sides[0], len(_not_failed(sides)) == 2
            with cores.reserved(self.assignment.target.threads) as chosen:
                self._measure(sides, chosen)
                has_failed_in_pair = could_pair and _not_failed(sides) == sides[1:]
                evidence = self._evidence(sides, chosen)
            gentler = first.failure and self._gentler(sides)
            if has_failed_in_pair and not gentler:
                self._require_failure_alone(first)
        if gentler:
            yield from gentler.run()
            return
        for side in sides:
            yield side.workspace, side.result(evidence if side is sides[-1] else Evidence())

    def _prepared(self, workspace: Workspace, inputs: Path) -> TimedSide:
        timeout = self.settings.timeout
        side = TimedSide(workspace, self.case, self.assignment, timeout, self.has_new_homes)
        with suppress(SideFailedError):
            side.prepare(inputs)
        return side

    def _require_failure_alone(self, base: TimedSide) -> None:
        """Head may have failed base, as by taking the device's memory, and would seem a fix."""
        assert base.failure
        if (alone := self._prepared(base.workspace, base.inputs)).failure:
            return
        with suppress(SideFailedError):
            sample([alone], (), ALONE_SECONDS / SLICES)
            why = f"{ONLY_BESIDE_HEAD}: {cause_of(base.failure).summary}"
            base.failure = NoSignalError(why, Party.RUNNER, base.failure.log).result(self.case.name)

    def _gentler(self, sides: Sequence[TimedSide]) -> "PairedTiming | None":
        """Another try, if our own method may have failed base, which would excuse any head."""
        if self.has_new_homes and any(side.has_failed_to_start for side in sides):
            return replace(self, has_new_homes=False)
        if any(side.has_refused_inputs for side in sides) and (case := self.case.unvaried()):
            return replace(self, case=case)
        return None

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

    def _evidence(self, sides: Sequence[TimedSide], chosen: Sequence[int]) -> Evidence:
        """Check the timed answers, which may fail a side, and compare the sides if both stand."""
        for side in _not_failed(sides):
            CachedCompile(side).record_first_process()
        unchecked = answers.check(timed) if (timed := _not_failed(sides)) else []
        if len(_not_failed(sides)) < 2:
            return Evidence(notes=tuple(unchecked))
        return self._compared(sides[0], sides[1], chosen, unchecked)

    def _compared(
        self, base: TimedSide, head: TimedSide, chosen: Sequence[int], unchecked: Sequence[str]
    ) -> Evidence:
        pairs = comparisons.pairs_of(base, head, self.settings, self.cases)
        compiled = CachedCompile(head)
        cached = ("load_time", COMPILE_TIME) if compiled.filled_by else ()
        disturbed = interference.doubt(base.processes, head.processes)
        doubts = {
            next(iter(pairs)).metric: disturbed,
            COMPILE_TIME: compiled.doubt(CachedCompile(base)),
        }

        def qualified(each: Comparison) -> Comparison:
            is_proven = not (unchecked or disturbed or each.metric in cached)
            doubt = each.doubt or doubts.get(each.metric, "")
            return each.model_copy(update={"improved": each.improved and is_proven, "doubt": doubt})

        found = tuple(map(qualified, comparisons.compare(base, pairs)))
        notes = [f"Pairs of fresh processes, timed in turns: {len(head.processes)}."]
        notes += [*sorted(self.case.notes), *unchecked]
        notes += [comparisons.OTHER_METHOD] * (base.timed != head.timed)
        notes += [CACHED] * bool(cached)
        profile = Evidence()
        if found[0].confirmed and self.case.has_profile:
            self.assignment.announce(f"profiling {self.case.name}")
            profile = operator_times(base, head, chosen, self.settings.seconds / 4)
            if not profile.operators:
                notes.append("The runtime gave no profile, so the loss is not split by operator.")
        return profile.model_copy(update={"comparisons": found, "notes": tuple(notes)})


def _not_failed(sides: Sequence[TimedSide]) -> list[TimedSide]:
    return [side for side in sides if not side.failure]
