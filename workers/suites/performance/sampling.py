"""Times one fresh process of each side, in turns, on the same cores."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from workers.host.cores import pin
from workers.suites.performance.side import TimedSide

TURN_SECONDS = 0.005
"""Short, so that whatever else the machine does falls on both sides alike."""
MOST_SAMPLES_IN_TURN = 9
FEWEST_BLOCKS, MOST_BLOCKS = 3, 60
SAMPLING_PER_START = 0.35
"""Processes that took long to start are sampled for longer, to make them worth it."""


def sample(sides: Sequence[TimedSide], cores: Sequence[int], seconds: float) -> None:
    """Add a life to each side. Raises SideFailedError, and adds none, if one of them fails."""
    began = time.monotonic()
    with ExitStack() as stack:
        remotes = {side: stack.enter_context(side.spawn()) for side in sides}

        def ask(side: TimedSide, step: str, **arguments: object) -> dict[str, Any]:
            with side.guard():
                return remotes[side].ask(step, **arguments)

        for side in sides:
            ask(side, "peak_memory")  # No side is to load while another's Python is starting.
        lives = {}
        for side, remote in remotes.items():
            with side.guard():
                lives[side] = side.start(remote)
            # Only now, since a compiler may want every core, and a runtime may move its threads.
            pin(remote.process.command_pid, cores)

        now = time.monotonic()
        deadline = now + max(seconds, SAMPLING_PER_START * (now - began))
        slowest = max(ask(side, "time", count=1)["samples"][0] for side in sides)
        count = max(1, min(MOST_SAMPLES_IN_TURN, int(TURN_SECONDS / max(slowest, 1e-9))))
        for _ in _blocks(deadline):
            for side in (*sides, *reversed(sides)):  # ABBA, in which a steady drift cancels.
                lives[side].turns.append(ask(side, "time", count=count)["samples"])

        for side, life in lives.items():
            memory = ask(side, "peak_memory")
            life.peak_memory, life.device_memory = memory["bytes"], memory.get("device_bytes")
    for side, life in lives.items():
        side.lives.append(life)


def _blocks(deadline: float) -> Iterator[int]:
    for block in range(MOST_BLOCKS):
        if block < FEWEST_BLOCKS or time.monotonic() < deadline:
            yield block
