"""Times inferences, each on inputs that the runtime has never seen, and samples their outputs.

A call's inputs depend on its number alone, so base, head and the reference can be given the same.
"""

import math
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from . import wire

WHOLE, OWN = "whole", "own"
"""The parts of a call that can be timed: all of it, or what the adapter says is its own work."""
FACTORS = 251
"""A prime, so that the pattern does not line up with a tensor's rows."""
SAMPLED, FEWEST_SAMPLED = 512, 16
"""How many elements are kept of all the outputs, and of each."""
FETCHED, OF_EVERY = 2, 8
"""How many outputs are copied from the device to be checked. It idles meanwhile."""


class Call(NamedTuple):
    seconds: float
    elapsed: float
    """With all that the adapter did for it outside the timed part."""
    outputs: Any = None
    """A sample of each, by name."""


class Inferences:
    def __init__(self, model: Any, inputs: dict[str, Any], plan: dict[str, Any]) -> None:
        self.model, self.inputs = model, inputs
        self.outputs: list[str] = plan["outputs"]
        self.scaled: list[str] = plan["scaled"]
        self.shuffled: list[str] = plan["shuffled"]
        self.unpadded = np.array(plan["unpadded"]) if plan["unpadded"] else None
        self.binds = self.reports = False
        self.queued = 1
        """How many runs a bound call launches before it waits. Its time is their mean."""

    def warm_up(self) -> Call:
        start = time.perf_counter()
        self.model(self.inputs)
        first = time.perf_counter()
        # The first call settles the method, so that no later time is taken for the whole call's.
        bind = getattr(self.model, "bind_on_device", None)
        self.binds = bool(bind and bind(self.inputs))
        self.reports = not self.binds and self._reported() is not None
        return Call(first - start, time.perf_counter() - start)

    @property
    def is_on_device(self) -> bool:
        """Whether the adapter's own work can be timed apart from the whole call."""
        return self.binds or self.reports

    @property
    def can_queue(self) -> bool:
        return self.binds and getattr(self.model, "can_queue", False) is True

    def call(self, part: str, number: int) -> Call:
        if part == OWN and self.binds:
            return self._bound_call(number)
        inputs = self._varied(number)
        start = time.perf_counter()
        answer = self.model(inputs)
        elapsed = time.perf_counter() - start
        reported = self._reported() if part == OWN and self.reports else None
        return Call(reported or elapsed, elapsed, self._sampled(answer))

    def _bound_call(self, number: int) -> Call:
        """One of its runs has this number's inputs: the last, or each of the others in turn."""
        lap, place = divmod(number, OF_EVERY)
        own = lap % max(self.queued - 1, 1) if place == 1 else self.queued - 1
        feeds = [self._varied(number, (at - own) % self.queued) for at in range(self.queued)]
        began = time.perf_counter()
        runs = deque(map(self.model.bind_on_device, feeds))
        start = time.perf_counter()
        for _ in range(own):
            _launch_next(runs)
        fetch = _launch_next(runs)
        while runs:
            _launch_next(runs)
        end = time.perf_counter()
        outputs = self._sampled(fetch()) if place < FETCHED else None
        return Call((end - start) / self.queued, end - began, outputs)

    def _varied(self, number: int, other: int = 0) -> dict[str, Any]:
        """Values shrink by up to half, or change places, so they stay in their inputs' domains."""
        random, inputs = np.random.default_rng([number, other]), dict(self.inputs)
        for name in self.scaled:
            array = inputs[name]
            factors = (random.uniform(0.75, 1) * random.uniform(0.75, 1, FACTORS)).astype("f")
            inputs[name] = np.asarray(array * np.resize(factors, array.shape), array.dtype)
        for name in self.shuffled:
            inputs[name] = shuffled(inputs[name], random)
        return inputs

    def _reported(self) -> float | None:
        seconds = getattr(self.model, "reported_seconds", None)
        if seconds is not None and not 0 < seconds < math.inf:
            raise ValueError(f"reported_seconds is {seconds}, which is no time")
        return seconds and float(seconds)

    def _sampled(self, answer: Any) -> dict[str, Any]:
        if not isinstance(answer, dict):
            answer = dict(zip(self.outputs, () if answer is None else answer, strict=False))
        real = {name: self._without_padding(value) for name, value in answer.items()}
        return sampled(real, max(FEWEST_SAMPLED, SAMPLED // len(self.outputs)))

    def _without_padding(self, value: Any) -> Any:
        if self.unpadded is None or getattr(value, "shape", ())[:2] != self.unpadded.shape:
            return value
        return np.asarray(value)[self.unpadded]


def _launch_next(runs: deque[Any]) -> Any:
    """Only the last waits. Each is let go, so that the next can have its outputs' memory."""
    run = runs.popleft()
    return run(wait=False) if runs else run()


def shuffled(array: Any, random: Any) -> Any:
    return random.permutation(array.ravel()).reshape(array.shape)


def sampled(outputs: dict[str, Any], count: int = SAMPLED) -> dict[str, Any]:
    """Each output's size, and its values at places that depend on that size alone."""
    samples = {}
    for name, value in outputs.items():
        numbers = wire.flattened(value)
        size = len(numbers)
        if size > count:  # Steps of the golden ratio spread evenly over rows of any length.
            numbers = numbers[(np.arange(count) * 0.6180339887498949 % 1 * size).astype(np.int64)]
        samples[name] = [size, wire.encode(numbers)]
    return samples
