"""Judges a compilation that the timed processes were spared by a cache on disk.

Each of them has a new home and temporary folder, so this is for a cache that lies elsewhere. Only
one cold load of each side is known then, which can raise a doubt but cannot confirm a loss.
"""

from statistics import median

from ulpgate.wording import quantity
from workers.runtime.compile_caches import ColdLoad, ColdLoads
from workers.suites.performance.side import TimedSide

CACHED, CACHED_SECONDS = 2, 0.2
"""A load that left files filled a cache if it was longer than the timed ones by both of these."""
UNSEEN, UNSEEN_SECONDS = 3, 0.5
"""The same for a case's first process, of which no file is known."""
LONGER, LONGER_SECONDS = 1.5, 0.1
WAY_OUT = "Keep the compile cache in HOME or TMPDIR, so that the compilation can be timed"


class CachedCompile:
    def __init__(self, side: TimedSide) -> None:
        self.side = side
        self.usual = median(each.load_time + each.first.elapsed for each in side.processes)
        self._loads = ColdLoads(side.workspace, side.assignment.target)

    def record_first_process(self) -> None:
        """So that a second attempt, which finds the cache filled, does not clear the doubt."""
        side, first = self.side, self.side.first_process
        seconds = first.load_time + first.first.elapsed if first else 0
        is_far_longer = seconds > max(UNSEEN * self.usual + UNSEEN_SECONDS, self.cold)
        if is_far_longer and side.assignment.target.runs_own_code:
            self._loads.add(side.model, seconds, side.workspace.root)

    @property
    def cold(self) -> float:
        return max(self._loads.longest_own(self.side.model), self.usual)

    @property
    def filled_by(self) -> ColdLoad | None:
        """The load that filled the cache, if there is a cache."""
        cold = (it for it in self._loads.of(self.side.model) if self._is_cold(it.seconds))
        return max(cold, key=lambda it: it.seconds, default=None)

    def doubt(self, base: "CachedCompile") -> str:
        """Why this side's compilation may be longer than base's, with the way out."""
        if not (load := self.filled_by):
            return ""
        where = f" ({load.file})" if load.file else ""
        if not self._is_cold(self.cold) and self._may_differ_from(base.side):
            return f"Head loads from a cache that another commit filled{where}. {WAY_OUT}"
        if self.cold > LONGER * base.cold + LONGER_SECONDS:
            after, before = (quantity(each.cold, "s") for each in (self, base))
            return (
                f"Head first compiled for {after} and base for {before}; later loads seem to come "
                f"from a cache{where}. {WAY_OUT}"
            )
        return ""

    def _is_cold(self, seconds: float) -> bool:
        return seconds > CACHED * self.usual + CACHED_SECONDS

    def _may_differ_from(self, base: TimedSide) -> bool:
        head, environment = self.side, self.side.workspace.environment
        is_built = environment.setup or environment.build or environment.exec
        return bool(is_built or head.assignment.target.runs_own_code or not head.has_model_of(base))
