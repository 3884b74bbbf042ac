"""Times one fresh process of each side, in turns, on the same cores."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from workers.host.cores import pin
from workers.runtime.probe_client import ProbeClient
from workers.suites.performance.side import TimedSide

TURN_SECONDS = 0.005
"""Short, so that whatever else the machine does falls on both sides alike."""
MOST_SAMPLES_IN_TURN = 9
FEWEST_BLOCKS, MOST_BLOCKS = 3, 60
SAMPLING_PER_START = 0.35
"""Processes that took long to start are sampled for longer, to make them worth it."""


def sample(sides: Sequence[TimedSide], cores: Sequence[int], seconds: float) -> None:
    """Time one new process of each side. If one fails, raise SideFailedError and keep neither."""
    began = time.monotonic()
    with ExitStack() as stack:
        probes = {side: stack.enter_context(side.spawn()) for side in sides}
        for side, probe in probes.items():
            with side.guard():
                probe.peak_memory()  # No side is to load while another's Python is starting.
        processes = {}
        for side, probe in probes.items():
            with side.guard():
                processes[side] = side.start(probe)
            # Only now, since a compiler may want every core, and a runtime may move its threads.
            pin(probe.process.command_pid, cores)

        metrics = sides[0].case.timed
        share = max(seconds, SAMPLING_PER_START * (time.monotonic() - began)) / len(metrics)
        for metric in metrics:
            for side, turns in _turns(probes, metric, time.monotonic() + share).items():
                processes[side].turns[metric] = turns

        for side, timings in processes.items():
            with side.guard():
                timings.peak_memory, timings.device_memory = probes[side].peak_memory()
    for side, timings in processes.items():
        side.processes.append(timings)


def _turns(
    probes: Mapping[TimedSide, ProbeClient], metric: str, deadline: float
) -> dict[TimedSide, list[list[float]]]:
    def timed(side: TimedSide, count: int) -> list[float]:
        with side.guard():
            return side.case.time(probes[side], metric, count)

    slowest = max(timed(side, 1)[0] for side in probes)
    count = max(1, min(MOST_SAMPLES_IN_TURN, int(TURN_SECONDS / max(slowest, 1e-9))))
    turns: dict[TimedSide, list[list[float]]] = {side: [] for side in probes}
    for _ in _blocks(deadline):
        for side in (*turns, *reversed(turns)):  # ABBA, in which a steady drift cancels.
            turns[side].append(timed(side, count))
    return turns


def _blocks(deadline: float) -> Iterator[int]:
    for block in range(MOST_BLOCKS):
        if block < FEWEST_BLOCKS or time.monotonic() < deadline:
            yield block
