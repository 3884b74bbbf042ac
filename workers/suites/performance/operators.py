"""Says why head is slower: each operator's time on both sides, from the runtime's profile."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt, ValidationError

from ulpgate.messages.evidence import Evidence, OperatorTime
from workers.host.cores import pin
from workers.host.failures import NoSignalError
from workers.probe import timing
from workers.runtime.placement import asks_for_cpu
from workers.runtime.probe_client import ProbeError
from workers.suites.performance.side import TimedSide

ROUNDS = 3
FEWEST_RUNS, MOST_RUNS = 5, 20


class Usage(BaseModel, frozen=True, allow_inf_nan=False):
    count: NonNegativeInt = 0
    seconds: NonNegativeFloat = 0


class Profile(BaseModel, frozen=True):
    operators: dict[str, Usage] = {}
    has_device_times: bool = False


def operator_times(
    base: TimedSide, head: TimedSide, cores: Sequence[int], seconds: float
) -> Evidence:
    """The largest loss first. Empty if either side has no profile, which fails no case."""
    deadline = time.monotonic() + seconds
    rounds: list[list[Profile]] = []
    with suppress(ProbeError, NoSignalError, ValidationError):
        while not rounds or (len(rounds) < ROUNDS and time.monotonic() < deadline):
            rounds.append(_profiles((base, head), cores, deadline))
            if not all(profile.operators for profile in rounds[-1]):
                return Evidence()
    if not rounds:
        return Evidence()

    before, after = map(_quickest, zip(*rounds, strict=True))
    times = [
        OperatorTime(
            operator=operator,
            base_count=before.get(operator, Usage()).count,
            head_count=after.get(operator, Usage()).count,
            base_seconds=before.get(operator, Usage()).seconds,
            head_seconds=after.get(operator, Usage()).seconds,
        )
        for operator in before | after
    ]
    are_the_devices = all(profile.has_device_times for profile in rounds[0])
    return Evidence(
        operators=tuple(sorted(times, key=lambda row: row.base_seconds - row.head_seconds)),
        has_launch_times=not (are_the_devices or asks_for_cpu(head.assignment.target)),
    )


def _profiles(sides: Sequence[TimedSide], cores: Sequence[int], deadline: float) -> list[Profile]:
    with ExitStack() as stack:
        probes = [stack.enter_context(side.spawn()) for side in sides]
        for side, probe in zip(sides, probes, strict=True):
            side.start(probe, profile=True)
            pin(probe.process.command_pid, cores)
        for run in range(MOST_RUNS):
            if run < FEWEST_RUNS or time.monotonic() < deadline:
                for probe in probes:
                    probe.time(timing.WHOLE, [run])
        return [Profile.model_validate(probe.describe()) for probe in probes]


def _quickest(profiles: Sequence[Profile]) -> dict[str, Usage]:
    """Each operator's least time over the rounds, since an interruption can only add time."""
    usages = [item for profile in profiles for item in profile.operators.items()]
    return dict(sorted(usages, key=lambda item: -item[1].seconds))
