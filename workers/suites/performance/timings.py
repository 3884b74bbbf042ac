"""What one timed process measured."""

from dataclasses import dataclass, field
from statistics import median

from workers.runtime.probe_messages import Call

COMPILE_TIME = "compile_time"
STALL, STALL_SECONDS = 3, 0.05
"""A call is taken to have compiled if it was longer than usual by this factor and this much."""


@dataclass
class ProcessTimings:
    load_time: float
    first: Call
    turns: dict[str, list[list[float]]] = field(default_factory=dict)
    """The samples of each turn, by the metric that was timed."""
    elapsed: dict[str, list[float]] = field(default_factory=dict)
    """`Call.elapsed` of each call after the first, by the same metrics."""
    peak_memory: float = 0
    device_memory: float | None = None
    own: dict[str, float] = field(default_factory=dict)
    """The values of the adapter's own metrics."""
    waited: float = 0
    """How long the other side's turns took."""
    busy_while_waiting: float = 0
    """The CPU time that this side used in them."""
    is_reniced: bool = False

    @property
    def costs(self) -> dict[str, float]:
        """What has one value for a process. Memory is in bytes, and the rest in seconds."""
        return {
            "load_time": self.load_time,
            "warm_up": self.first.seconds,
            COMPILE_TIME: self.compile_time,
            "peak_memory": self.peak_memory,
        } | ({} if self.device_memory is None else {"device_memory": self.device_memory})

    @property
    def compile_time(self) -> float:
        """The load, and whatever the first call or a stalled one took beyond the usual."""
        usual = {metric: median(calls) for metric, calls in self.elapsed.items()}
        stalls = sum(
            seconds - usual[metric]
            for metric, calls in self.elapsed.items()
            for seconds in calls
            if seconds > STALL * usual[metric] + STALL_SECONDS
        )
        return self.load_time + max(self.first.elapsed - sum(usual.values()), 0) + stalls
