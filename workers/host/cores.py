"""Chooses the CPU cores for a measurement, and keeps processes on them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock

CAN_PIN = hasattr(os, "sched_setaffinity")
LOCKS = Path("/tmp")
"""Two runners on one machine may each have a cache of their own, and do have a temporary folder."""


@contextmanager
def reserved(count: int) -> Iterator[list[int]]:
    """The idlest cores that no other measurement holds; held ones too, if there are too few."""
    if not CAN_PIN:
        yield []
        return
    busy = dict(enumerate(psutil.cpu_percent(0.05, percpu=True)))
    # Core 0 takes most interrupts, so it loses a tie.
    allowed = sorted(psutil.Process().cpu_affinity(), key=lambda core: (busy.get(core, 0), -core))
    with ExitStack() as locks:
        free: list[int] = []
        for core in allowed:
            if len(free) < count:
                with suppress(OSError):  # Held, as a rule: filelock's Timeout is an OSError.
                    locks.enter_context(FileLock(_lock_file(core), blocking=False))
                    free.append(core)
        yield (free + [core for core in allowed if core not in free])[:count]


def pin(pid: int, cores: Sequence[int]) -> None:
    """Move every thread of a process, and of its children, onto these cores."""
    if not cores:
        return
    with suppress(psutil.Error):  # A dead probe is noticed by whoever asks it next.
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            for thread in process.threads():
                with suppress(psutil.Error, OSError):
                    psutil.Process(thread.id).cpu_affinity(list(cores))


def _lock_file(core: int) -> Path:
    return LOCKS / f"ulpgate-{os.getuid()}-core-{core}.lock"
