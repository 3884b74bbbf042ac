"""Times one fresh process of each side, in turns, on the same cores."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from ulpgate.messages.results import LATENCY
from workers.host.cores import pin
from workers.runtime.probe_client import ProbeClient
from workers.suites.performance.interference import CpuClock, is_reniced
from workers.suites.performance.side import TimedSide
from workers.suites.performance.timings import ProcessTimings

TURN_SECONDS = 0.005
"""Short, so that whatever else the machine does falls on both sides alike."""
MOST_SAMPLES_IN_TURN = 9
QUEUE_SECONDS, MOST_QUEUED = 0.15, 16
"""Queued runs share the cost of starting a device and waiting for it: 4 ± 1 ms on WebGPU."""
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

        metrics = dict.fromkeys(metric for side in sides for metric in side.timed)
        share = max(seconds, SAMPLING_PER_START * (time.monotonic() - began)) / len(metrics)
        for metric in metrics:
            _take_turns(probes, processes, metric, time.monotonic() + share)

        for side, timings in processes.items():
            with side.guard():
                timings.peak_memory, timings.device_memory = probes[side].peak_memory()
                timings.own = side.own_metrics(probes[side])
            timings.is_reniced = is_reniced(probes[side].process.command_pid)
    for side, timings in processes.items():
        side.processes.append(timings)


def _take_turns(
    probes: Mapping[TimedSide, ProbeClient],
    processes: Mapping[TimedSide, ProcessTimings],
    metric: str,
    deadline: float,
) -> None:
    clocks = {side: CpuClock(probe.process.pid) for side, probe in probes.items()}

    def timed(side: TimedSide, count: int) -> list[float]:
        waiting = {other: clock.read() for other, clock in clocks.items() if other is not side}
        began = time.monotonic()
        with side.guard():
            calls = side.time(probes[side], metric, count)
        for other, before in waiting.items():
            processes[other].busy_while_waiting += clocks[other].read() - before
            processes[other].waited += time.monotonic() - began
        processes[side].elapsed.setdefault(metric, []).extend(call.elapsed for call in calls)
        return [call.seconds for call in calls]

    for side in probes:
        timed(side, 1)
    slowest = max(each.elapsed[metric][0] for each in processes.values())
    count = _how_many(TURN_SECONDS, slowest, MOST_SAMPLES_IN_TURN)
    # Both sides queue alike or not at all, since what one saved by it would hide a loss.
    if metric == LATENCY and all(probe.can_queue for probe in probes.values()):
        count = 1
        for side, probe in probes.items():
            with side.guard():
                probe.queue(_how_many(QUEUE_SECONDS, slowest, MOST_QUEUED))
    for _ in _blocks(deadline):
        for side in (*probes, *reversed([*probes])):  # ABBA, in which a steady drift cancels.
            processes[side].turns.setdefault(metric, []).append(timed(side, count))


def _how_many(seconds: float, each: float, most: int) -> int:
    return max(1, min(most, int(seconds / max(each, 1e-9))))


def _blocks(deadline: float) -> Iterator[int]:
    for block in range(MOST_BLOCKS):
        if block < FEWEST_BLOCKS or time.monotonic() < deadline:
            yield block
