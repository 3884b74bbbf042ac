"""Notices a side that slows the other down, as threads do that spin while they wait for work."""

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from workers.suites.performance.timings import ProcessTimings

BUSIER, BUSIER_SHARE = 1.5, 0.05
"""Head disturbs base if its share of base's turns is more than base's of its own by both."""
BUSY = (
    "Head kept the CPU busy for {:.0%} of base's turns, which slows base down. Have its idle "
    "threads sleep, and not spin"
)
RENICED = "Base's priority was changed while it was timed. Find what does that, and stop it"
_PROCESS_CPU_TIME = 2  # Linux's CPUCLOCK_SCHED.


class CpuClock:
    """The CPU time of a process's descendants. psutil's ticks are longer than a turn."""

    def __init__(self, pid: int) -> None:
        self._seconds: dict[int, float] = {}
        with contextlib.suppress(psutil.Error):  # A dead probe is noticed by whoever asks it next.
            self._seconds = {each.pid: 0 for each in psutil.Process(pid).children(recursive=True)}

    def read(self) -> float:
        for pid in self._seconds:
            with contextlib.suppress(OSError):  # The number is what clock_getcpuclockid gives.
                self._seconds[pid] = time.clock_gettime(~pid << 3 | _PROCESS_CPU_TIME)
        return sum(self._seconds.values())


def is_reniced(pid: int) -> bool:
    """Whether its session's priority was changed, which a sandbox with CUDA cannot prevent."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/autogroup").read_text().split()[-1:] not in ([], ["0"])
    return False


def doubt(base: Sequence[ProcessTimings], head: Sequence[ProcessTimings]) -> str:
    """Why base's times may be too long, with the way out."""
    if any(each.is_reniced for each in base):
        return RENICED
    share = _busy_share(head)
    return BUSY.format(share) if share > BUSIER * _busy_share(base) + BUSIER_SHARE else ""


def _busy_share(processes: Sequence[ProcessTimings]) -> float:
    return sum(it.busy_while_waiting for it in processes) / sum(it.waited for it in processes)
