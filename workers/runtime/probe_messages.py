"""What a probe is told and what it answers, as the worker sees them."""

from typing import Any, NamedTuple, Self, TypedDict

from ulpgate.stats.error_statistics import Array
from workers.probe import wire


class Ran(NamedTuple):
    seconds: float
    names: list[str] | None
    """The outputs' names, if the adapter gave them."""


class Sample(NamedTuple):
    """Some of an output's elements."""

    size: int
    values: Array


Outputs = dict[str, Sample]


class Call(NamedTuple):
    """One timed call."""

    seconds: float
    elapsed: float
    """With all that the adapter did for it outside the timed part."""
    outputs: Outputs | None
    """None if they were left on the device."""

    @classmethod
    def read(cls, seconds: float, elapsed: float, outputs: Any) -> Self:
        if outputs is not None:
            outputs = {name: Sample(size, wire.decode(it)) for name, (size, it) in outputs.items()}
        return cls(seconds, elapsed, outputs)


class Started(NamedTuple):
    first: Call
    is_on_device: bool
    """Whether the adapter can leave out the copies: of a decoder's cache, or else of all."""


class TimingPlan(TypedDict):
    outputs: list[str]
    scaled: list[str]
    shuffled: list[str]
    """These two name the inputs that vary from call to call."""
    unpadded: list[list[bool]] | None
    """If the inputs are padded, the real positions. Any answer will do at the others."""


class PeakMemory(NamedTuple):
    host: int
    device: int | None


class Description(TypedDict, total=False):
    """What an adapter can tell of its runs so far."""

    kernels: dict[str, int]
    placement: dict[str, int]
    fused: bool | None
    operators: dict[str, dict[str, float]]
    has_device_times: bool
    metrics: dict[str, object]
